// Step 3: follow the job that the address names, until it ends.
import { json, post, Problem } from "./api.js";
import { $, fill, latestOnly, pause } from "./dom.js";
import { attempt, clearErrors } from "./errors.js";
import { kinds } from "./kinds.js";
import { hear, tell } from "./news.js";
import { showOutcome } from "./outcome.js";
import { showUploadOf } from "./upload.js";
import { titled, when } from "./words.js";

const PASSING_FAULTS = [0, 502, 503, 504];
const PAUSE_MS = 300;
const RETRY_MS = 2000;
const STATUS_NAMES = { queued: "Waiting", succeeded: "Done" };
const section = $("#job");
const nextJob = latestOnly();

export const isUnfinished = ({ status }) => ["queued", "running"].includes(status);
export const statusName = ({ status }) => STATUS_NAMES[status] ?? titled(status);
export const openJobId = () => location.hash.match(/^#(job_\w+)$/)?.[1];

export function startJob() {
  addEventListener("hashchange", open);
  hear("erased", (id) => id === openJobId() && close());
  // Or its result would seem to be of the new data.
  hear("dataset", (_, { forJob } = {}) => openJobId() && !forJob && close());
  open();
}

function close() {
  history.replaceState(null, "", "#files");
  open();
  tell("changed");
}

function open() {
  const [id, signal] = [openJobId(), nextJob()];
  clearErrors(section);
  $("#outcome").hidden = $("#progress").hidden = $("#cancel").hidden = true;
  fill($("#job-title"), "Result");
  fill($("#job-facts"), !id && "Run an analysis, or open a saved one.");
  fill($("#share-done"));
  fill($("#report-place"));
  say("");
  if (!id) return;
  $("#job-title").focus();
  attempt(section, async () => {
    const job = await follow(`/v1/jobs/${id}`, signal);
    tell("changed");
    if (job.status === "failed") throw new Problem({ detail: job.error.message });
    if (job.status === "succeeded") await showOutcome(job, signal);
  });
}

async function follow(path, signal) {
  for (let headers = {}, seen = false; ; headers = { Prefer: "wait=1" }) {
    const job = await json(path, { headers, signal }).catch(waitOut);
    if (job && !seen) await showUploadOf(job, signal);
    if (job) show(job);
    if (job && !isUnfinished(job)) return job;
    if (seen || !job) await pause(job ? PAUSE_MS : RETRY_MS);
    seen ||= Boolean(job);
  }
}

/** The job outlives a restart of the service, so the page waits for it. */
function waitOut(problem) {
  if (!PASSING_FAULTS.includes(problem.status)) throw problem;
  say("No answer from the service; trying again…");
}

function show(job) {
  if (!isUnfinished(job) && document.activeElement === $("#cancel")) $("#job-title").focus();
  const used = Object.entries(job.source_labels).map(
    ([name, label]) => `${titled(name)}: ${label}`,
  );
  fill($("#job-title"), `Result: ${kinds.get(job.kind).title}`);
  fill($("#job-facts"), [job.label, ...used, when(job.created_at)].join(" · "));
  $("#progress").hidden = $("#cancel").hidden = !isUnfinished(job);
  $("#progress").value = job.progress;
  fill($("#share-done"), isUnfinished(job) && `${Math.floor(100 * job.progress)}% done`);
  $("#cancel").onclick = () => attempt(section, () => post(job.links.cancel));
  say(statusName(job), job.status);
}

/** Only a change is written, so that a screen reader does not repeat itself. */
function say(text, status) {
  const line = $("#job-status");
  line.className = status ? `badge ${status}` : "";
  if (line.textContent !== text) line.textContent = text;
}
