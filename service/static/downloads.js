// Saving what a job made. A link cannot carry the key, so each file is fetched and then saved.

import { call } from "./api.js";
import { $, el } from "./dom.js";
import { attempt } from "./errors.js";
import { fileName, titled } from "./words.js";

const FIGURE_FORMATS = ["svg", "png", "pdf"];
const CHILDREN = { female: "Girls", male: "Boys" };
const MOST_PRINTABLE = 16;
const KEEP_MS = 60_000;

export function offerDownloads({ id, kind, links }, selection, charts) {
  const file = (name, path, format, query = selection) => {
    return { label: format.toUpperCase(), stem: [kind, name], path, query, format };
  };
  const table = ([name, path]) => offer(titled(name), [file(name, path, "csv")]);
  const figure = ([name, path]) => {
    const fileAs = (format) => file(name, path.replace(/svg$/, format), format);
    return offer(titled(name), FIGURE_FORMATS.map(fileAs));
  };
  const whole = [
    offer("Report", [file("report", links.report, "html")]),
    offer("Full result", [file("result", links.result, "json", {})]),
  ];
  $("#files-offered").replaceChildren(
    ...shelf("Results", whole),
    ...shelf("Tables", Object.entries(links.tables).map(table)),
    ...shelf("Figures", Object.entries(links.figures).map(figure)),
    ...shelf("A4 charts, as PDF", printable(id, selection, charts)),
  );
}

function printable(id, selection, charts) {
  const selected = charts.filter((chart) =>
    Object.entries(selection).every(([name, value]) => chart[name] === value),
  );
  if (selected.length > MOST_PRINTABLE) {
    return [el("span", { className: "hint" }, "Pick a group to get its printable charts.")];
  }
  const path = `/v1/references/${id}/chart.pdf`;
  const file = ({ group, measure, sex }) => {
    const query = { ...(group !== null && { group }), measure, sex };
    return { label: CHILDREN[sex], stem: ["chart"], path, query, format: "pdf" };
  };
  const title = ({ group, measure }) => [group, titled(measure)].filter(Boolean).join(" · ");
  return [...Map.groupBy(selected, title)].map(([name, sexes]) => offer(name, sexes.map(file)));
}

const shelf = (title, offers) => (offers.length ? [el("dt", {}, title), el("dd", {}, offers)] : []);

/** A title, with a button for each of its files. */
function offer(title, files) {
  const buttons = files.map((file) => {
    const onclick = ({ currentTarget }) => save(file, currentTarget);
    return el("button", { ariaLabel: `${title} ${file.label}`, onclick }, file.label);
  });
  return el("span", { className: "offer" }, el("span", {}, title), buttons);
}

async function save({ stem, path, query, format }, button) {
  button.ariaBusy = "true";
  await attempt($("#downloads"), async () => {
    const href = URL.createObjectURL(await (await call(path, { query })).blob());
    el("a", { href, download: fileName([...stem, ...Object.values(query)], format) }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEEP_MS);
  });
  button.ariaBusy = null;
}
