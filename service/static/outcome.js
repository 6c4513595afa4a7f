// A succeeded job: its report in place, narrowed to the group, measure, sex or child picked.

import { call } from "./api.js";
import { describeReference } from "./choices.js";
import { asChoices, asThemselves, select, suggesting } from "./controls.js";
import { showCurves } from "./curves.js";
import { $, el, latestOnly, onSubmit, pause } from "./dom.js";
import { offerDownloads } from "./downloads.js";
import { attempt } from "./errors.js";
import { field, valuesOf } from "./form.js";
import { kinds } from "./kinds.js";
import { offerPublishing } from "./publishing.js";
import { queryOf } from "./spec.js";
import { CHILDREN, titled } from "./words.js";

const SELECTORS = queryOf("get", "/v1/jobs/{id}/report");
const SAMPLED_CHARACTERS = 2 ** 21;
const SETTLE_MS = 250; // arrow keys change a choice many times
const nextReport = latestOnly();

export async function showOutcome(job, signal) {
  const charts = job.kind === "chart" ? await chartsOf(job, signal) : [];
  const names = kinds.get(job.kind).selectors ?? Object.keys(SELECTORS);
  const inResult = valuesInResult(job, signal);
  const made = await Promise.all(names.map((name) => selector(name, charts, inResult)));
  const fields = made.flat();
  const show = () => attempt($("#job"), () => showSelection(job, valuesOf(fields), charts, signal));
  $("#selection").replaceChildren(...fields.map(({ node }) => node));
  $("#selection").onchange = show;
  onSubmit($("#selection"), () => {}); // Enter in a text field has already made a change
  offerCurves(job, charts);
  offerPublishing(job);
  $("#outcome").hidden = false;
  await show();
}

function offerCurves(job, charts) {
  const place = Object.assign($("#job-curves-place"), { hidden: !charts.length, open: false });
  place.ontoggle = () => place.open && showCurves($("#job-curves"), job.id, charts);
}

/** The group, measure and sex of each chart. */
async function chartsOf(job, signal) {
  return (await describeReference(job.id, signal)).coverage;
}

/** A list offers only what the result has. There may be too many children for a list. */
async function selector(name, charts, inResult) {
  if (name === "id") {
    const control = suggesting("known-id", () => inResult(name));
    return field(name, "Child", control, "Type any child's id.");
  }
  const charted = [...new Set(charts.map((chart) => chart[name]))].filter(Boolean);
  const known = charts.length ? charted : await inResult(name);
  const choices = name === "group" ? asThemselves(known) : asChoices(known);
  return known.length > 1 ? field(name, titled(name), select(choices, "", "All")) : [];
}

async function showSelection(job, selection, charts, jobSignal) {
  const signal = AbortSignal.any([jobSignal, nextReport()]);
  $("#report-place").replaceChildren();
  offerDownloads(job, selection, charts);
  $("#report-status").textContent = "Drawing the report…";
  try {
    if (Object.keys(selection).length) await pause(SETTLE_MS);
    const report = await (await call(job.links.report, { query: selection, signal })).text();
    $("#report-place").replaceChildren(frameFor(report));
  } finally {
    if (!signal.aborted) $("#report-status").textContent = "";
  }
}

/**
 * It runs no script, and shares the page's origin only so that it can be measured.
 * Each report gets a new one: in a reused frame, Back would bring up another job's report.
 */
function frameFor(report) {
  const frame = el("iframe", { id: "report", title: "Report", sandbox: "allow-same-origin" });
  frame.onload = () => {
    const root = frame.contentDocument.documentElement;
    const fit = () => (frame.style.height = `${root.offsetHeight + 2}px`);
    fit();
    new ResizeObserver(() => requestAnimationFrame(fit)).observe(root);
    if (document.activeElement === $("#job-title")) $("#job-title").scrollIntoView();
  };
  return Object.assign(frame, { srcdoc: report });
}

/** Gives the values that the result has for a selector. Of a long one's ids, it gives the first. */
function valuesInResult(job, signal) {
  let start;
  return async (name) => {
    const { text, isWhole } = await (start ??= startOfResult(job, signal));
    const found = text.matchAll(new RegExp(String.raw`"${name}":("(?:[^"\\]|\\.)*")`, "g"));
    const values = [...found].map(([, quoted]) => JSON.parse(quoted));
    if (!isWhole && name === "sex") values.push(...Object.keys(CHILDREN));
    if (!isWhole && name === "measure") values.push(...(await measuresOf(job, signal)));
    return [...new Set(values)];
  };
}

/** The result may be too large to fetch whole. */
async function startOfResult(job, signal) {
  const { body } = await call(job.links.result, { signal });
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let start = "";
  for (let chunk; start.length < SAMPLED_CHARACTERS && !(chunk = await reader.read()).done;) {
    start += chunk.value;
  }
  reader.cancel();
  const text = start.replace(/"provenance":.*?"input_sha256"/, "");
  return { text, isWhole: start.length < SAMPLED_CHARACTERS };
}

async function measuresOf({ kind, links }, signal) {
  const path = links.tables[kinds.get(kind).byMeasure];
  const table = path ? await (await call(path, { signal })).text() : "";
  const firstCells = table.matchAll(/\n(?:"((?:[^"]|"")+)"|([^,"\r\n]+))/g);
  return [...firstCells].map(([, quoted, plain]) => plain ?? quoted.replaceAll('""', '"'));
}
