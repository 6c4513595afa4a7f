// The owner's jobs and uploads: find one, open it, delete it.

import { erase, list } from "./api.js";
import { asChoices, select } from "./controls.js";
import { $, el, latestOnly } from "./dom.js";
import { attempt } from "./errors.js";
import { field, valuesOf } from "./form.js";
import { isUnfinished, openJobId } from "./job.js";
import { jobName, kinds } from "./kinds.js";
import { hear, tell } from "./news.js";
import { queryOf } from "./spec.js";
import { useEarlierUpload } from "./upload.js";
import { sizeOf, titled, when } from "./words.js";

const REFRESH_MS = 2000;

export function startEarlier() {
  const titles = [...kinds.values()].map(({ name, title }) => [name, title]);
  const statuses = asChoices(queryOf("get", "/v1/jobs").status.enum);
  const filters = [
    field("kind", "Kind", select(titles, "", "All")),
    field("status", "Status", select(statuses, "", "All")),
  ];
  $("#job-filters").append(...filters.map(({ node }) => node));
  const jobs = () => ({ limit: 8, ...valuesOf(filters) });
  $("#job-filters").onchange = keepListed($("#jobs"), "/v1/jobs", jobs, jobEntry);
  keepListed($("#uploads"), "/v1/datasets", () => ({ limit: 4 }), uploadEntry);
}

function jobEntry(job) {
  const link = el("a", { href: `#${job.id}` }, kinds.get(job.kind).title);
  link.ariaCurrent = job.id === openJobId() ? "true" : null;
  const badge = el("span", { className: `badge ${job.status}` }, titled(job.status));
  const warning = "Its result and its copy of the data are erased for good.";
  return { head: [link, job.status !== "succeeded" && badge], name: jobName(job), warning };
}

function uploadEntry(dataset) {
  const onclick = () => useEarlierUpload(dataset);
  const head = el("button", { className: "link", onclick }, sizeOf(dataset));
  const warning = "Jobs that used it keep their own copy until you delete them too.";
  return { head, name: `the upload of ${when(dataset.created_at)}`, warning };
}

/** Keeps `section` up to date with a list, and gives the function that refreshes it. */
function keepListed(section, path, query, entry) {
  const nextListing = latestOnly();
  let pages = 1;
  const refresh = () =>
    attempt(section, async () => {
      const signal = nextListing();
      const { items, next } = await list(path, { pages, query: query(), signal });
      showRows(
        section,
        items.map((item) => row(section, path, item, entry(item))),
        next,
      );
      if (items.some(isUnfinished)) setTimeout(() => signal.aborted || refresh(), REFRESH_MS);
    });
  $(".older", section).onclick = () => {
    pages += 1;
    refresh();
  };
  hear("changed", refresh);
  hear("erased", refresh);
  refresh();
  return refresh;
}

/** Rows that have not changed stay, and so keep the focus. */
function showRows(section, rows, hasOlder) {
  const listing = $("ul", section);
  const hadFocus = section.contains(document.activeElement);
  const wanted = rows.map(
    (row) => [...listing.children].find((old) => old.isEqualNode(row)) ?? row,
  );
  for (const old of [...listing.children]) if (!wanted.includes(old)) old.remove();
  wanted.forEach((row, i) => row.isConnected || listing.insertBefore(row, listing.children[i]));
  $(".empty", section).hidden = rows.length > 0;
  $(".older", section).hidden = !hasOlder;
  if (hadFocus && !section.contains(document.activeElement)) $("h2", section).focus();
}

function row(section, path, { id, created_at }, { head, name, warning }) {
  const onclick = () =>
    confirm(`Delete ${name}? ${warning}`) &&
    attempt(section, () => erase(`${path}/${id}`).then(() => tell("erased", id)));
  return el(
    "li",
    { "data-id": id },
    el("div", {}, head, el("time", { className: "hint", dateTime: created_at }, when(created_at))),
    el("button", { className: "quiet", ariaLabel: `Delete ${name}`, onclick }, "Delete"),
  );
}
