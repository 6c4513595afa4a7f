// Step 3: follow the job that the address names, until it ends.

import { json, post, Problem } from "./api.js";
import { $, latestOnly, pause } from "./dom.js";
import { attempt, clearErrors } from "./errors.js";
import { kinds } from "./kinds.js";
import { hear, tell } from "./news.js";
import { showOutcome } from "./outcome.js";
import { titled, when } from "./words.js";

const PASSING_FAULTS = [0, 502, 503, 504];
const PAUSE_MS = 300;
const RETRY_MS = 2000;
const section = $("#job");
const nextJob = latestOnly();

export const isUnfinished = ({ status }) => ["queued", "running"].includes(status);
export const openJobId = () => location.hash.match(/^#(job_\w+)$/)?.[1];

export function startJob() {
  addEventListener("hashchange", open);
  hear("erased", (id) => id === openJobId() && close());
  hear("dataset", () => openJobId() && close()); // or its result would seem to be of the new data
  open();
}

function close() {
  history.replaceState(null, "", "/");
  open();
  tell("changed");
}

function open() {
  const [id, signal] = [openJobId(), nextJob()];
  clearErrors(section);
  $("#outcome").hidden = $("#progress").hidden = $("#cancel").hidden = true;
  $("#job-title").textContent = "Result";
  $("#job-facts").textContent = id ? "" : "Run an analysis, or open an earlier job.";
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
  for (let headers = {}; ; headers = { Prefer: "wait=1" }) {
    const job = await json(path, { headers, signal }).catch(waitOut);
    if (job) show(job);
    if (job && !isUnfinished(job)) return job;
    await pause(job ? PAUSE_MS : RETRY_MS);
  }
}

/** The job outlives a restart of the service, so the page waits for it. */
function waitOut(problem) {
  if (!PASSING_FAULTS.includes(problem.status)) throw problem;
  say("No answer from the service; trying again…");
}

function show(job) {
  if (!isUnfinished(job) && document.activeElement === $("#cancel")) $("#job-title").focus();
  $("#job-title").textContent = `Result: ${kinds.get(job.kind).title}`;
  $("#job-facts").textContent = `${when(job.created_at)} · ${job.id}`;
  $("#progress").hidden = $("#cancel").hidden = !isUnfinished(job);
  $("#progress").value = job.progress;
  if (!job.progress) $("#progress").removeAttribute("value");
  $("#cancel").onclick = () => attempt(section, () => post(job.links.cancel));
  say(titled(job.status), job.status);
}

/** Only a change is written, so that a screen reader does not repeat itself. */
function say(text, status) {
  const line = $("#job-status");
  line.className = status ? `badge ${status}` : "";
  if (line.textContent !== text) line.textContent = text;
}
