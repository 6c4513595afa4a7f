// Step 1: take files, show how they were read, and read them again with corrections.

import { call, erase, json, Problem } from "./api.js";
import { select } from "./controls.js";
import { $, el, latestOnly, onSubmit, prose } from "./dom.js";
import { attempt, clearErrors } from "./errors.js";
import { field, form } from "./form.js";
import { hear, tell } from "./news.js";
import { uploadQuery } from "./spec.js";
import { counted, sizeOf, titled, when } from "./words.js";

const section = $("#data");
const { columns: mappingSchema, expires_in_days, ...readingSchemas } = uploadQuery;
const NO_ROLE = { keep: "other (keep)", ignore: "other (do not store)" };
const ROLES = mappingSchema.additionalProperties.enum.map((role) => [role, NO_ROLE[role] ?? role]);
const nextReading = latestOnly();

/** `{name, files, options, mapping, suggestion, dataset}`. An earlier upload has no files. */
let current = null;

export function startUpload() {
  $("#files").onchange = ({ target }) => {
    takeFiles([...target.files]);
    target.value = "";
  };
  for (const button of $("#examples").querySelectorAll("button")) {
    button.onclick = () => takeExample(button.dataset);
  }
  acceptDrops();
  $("#reading").oninput = awaitReading;
  onSubmit($("#reading"), read);
  hear("erased", (id) => id === current?.dataset?.id && begin(null));
}

export function useEarlierUpload(dataset) {
  begin({ name: `The upload of ${when(dataset.created_at)}`, mapping: new Map() });
  accept(dataset);
  $("#read-status").focus();
}

/** Anywhere on the page, since a near miss would make the browser open the file instead. */
function acceptDrops() {
  const highlight = (isOn) => $("#drop").classList.toggle("over", isOn);
  document.ondragleave = () => highlight(false);
  document.ondragover = (event) => {
    event.preventDefault();
    highlight(true);
  };
  document.ondrop = (event) => {
    event.preventDefault();
    highlight(false);
    takeFiles([...event.dataTransfer.files]);
  };
}

function takeExample({ file, kind, options }) {
  attempt(section, async () => {
    const content = await (await call(`/static/${file}`, { signal: nextReading() })).blob();
    const example = new File([content], `${file} (simulated)`);
    takeFiles([example], { kind, options: JSON.parse(options) });
  });
}

function takeFiles(files, suggestion) {
  if (!files.length) return;
  const name = files.length > 1 ? counted(files.length, "file", "files") : files[0].name;
  const options = form({ ...readingSchemas, expires_in_days }, { more: "Reading options" });
  begin({ name, files, options, mapping: new Map(), suggestion });
  read();
}

function begin(upload) {
  nextReading();
  current = upload;
  clearErrors(section);
  $("#reading").hidden = $("#read-again").hidden = true;
  $("#corrections").disabled = !upload?.files;
  $("#reading-options").replaceChildren(upload?.options?.node ?? "");
  $("#read-status").replaceChildren();
  showColumns([]);
  tell("dataset", null);
}

function read() {
  attempt(section, async () => {
    const superseded = current.dataset;
    say("reading…");
    accept(await send(current).catch(refuse));
    tell("changed");
    if (superseded) await erase(`/v1/datasets/${superseded.id}`).then(() => tell("changed"));
  });
}

async function send({ files, options, mapping }) {
  const [signal, body] = [nextReading(), new FormData()];
  await Promise.all(files.map(checkReadable));
  for (const file of files) body.append("file", file, "file"); // its name may be a patient's
  const query = { ...options.read(), columns: Object.fromEntries(mapping) };
  return json("/v1/datasets", { method: "POST", body, query, signal });
}

/** A browser will not read a file that was saved again after it was chosen. */
function checkReadable(file) {
  const detail = `${file.name} has changed or moved, or is a folder. Choose the file again.`;
  const firstByte = file.slice(0, 1).arrayBuffer();
  return firstByte.catch(() => Promise.reject(new Problem({ detail })));
}

function accept(dataset) {
  current.dataset = dataset;
  const measures = dataset.measures.map(titled).join(", ") || "No growth measures";
  say(`${sizeOf(dataset)}. ${measures}.`, dataset.notices);
  if ($("#reading").contains(document.activeElement)) $("#read-status").focus();
  showColumns(dataset.columns);
  $("#reading").hidden = false;
  $("#read-again").hidden = true;
  tell("dataset", dataset, current.suggestion);
}

function refuse(problem) {
  if (problem.name === "AbortError") throw problem;
  say("not read.");
  if (problem.columns?.length) showColumns(problem.columns);
  $("#reading").hidden = $("#read-again").hidden = false;
  tell("dataset", null);
  throw problem;
}

/** No analysis may run on a reading that differs from the one on show. */
function awaitReading() {
  nextReading();
  $("#read-again").hidden = false;
  say("read it again to apply your changes.");
  tell("dataset", null);
}

function say(status, notices = []) {
  $("#read-status").replaceChildren(el("strong", {}, current.name), `: ${status}`);
  const shown = notices.map(({ message }) => el("p", { className: "notice" }, prose(message)));
  $("#read-notices").replaceChildren(...shown);
}

function showColumns(columns) {
  for (const header of current?.mapping.keys() ?? []) {
    if (!columns.some(({ name }) => name === header)) current.mapping.delete(header);
  }
  $("#mapping").hidden = !columns.length;
  $("#columns").replaceChildren(...columns.map(columnField));
}

function columnField({ name, role }) {
  const control = select(ROLES, current.mapping.get(name) ?? role ?? "keep");
  control.node.onchange = () => current.mapping.set(name, control.read());
  const { node } = field("column", name, control);
  node.dataset.column = name;
  return node;
}
