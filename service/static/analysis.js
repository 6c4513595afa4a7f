// Step 2: choose a kind of job and its options, and submit it.

import { post } from "./api.js";
import { choicesFor, namesSource } from "./choices.js";
import { $, el, latestOnly, onSubmit } from "./dom.js";
import { attempt, clearErrors } from "./errors.js";
import { form } from "./form.js";
import { kinds } from "./kinds.js";
import { hear, tell } from "./news.js";

const ALWAYS_IN_VIEW = ["measure", "method", "group", "group_by"];
const section = $("#analysis");
const nextForm = latestOnly();

let dataset = null;
let options = null;
let isSubmitting = false;

export function startAnalysis() {
  $("#kinds").append(...[...kinds.values()].map(kindCard));
  $("#kinds input").checked = true;
  $("#kinds").onchange = () => showOptions();
  onSubmit($("#order"), submit);
  hear("dataset", useDataset);
}

function kindCard({ name, title, summary }) {
  const radio = el("input", { type: "radio", name: "kind", value: name });
  return el(
    "label",
    {},
    radio,
    el("strong", {}, title),
    el("span", { className: "hint" }, summary),
  );
}

const chosenKind = () => kinds.get($("#order").elements.kind.value);

function useDataset(chosen, suggestion) {
  dataset = chosen;
  $("#order").hidden = !dataset;
  $("#needs-data").hidden = Boolean(dataset);
  if (suggestion) $("#order").elements.kind.value = suggestion.kind;
  if (dataset) showOptions(suggestion?.options);
  else clearErrors(section);
}

function showOptions(suggested = {}) {
  const [kind, signal] = [chosenKind(), nextForm()];
  $("#run").disabled = true;
  $("#options").replaceChildren();
  attempt(section, async () => {
    const special = await choicesFor(kind, dataset);
    signal.throwIfAborted();
    const layout = { main: mainOptions(kind), more: "More options", required: kind.required };
    options = form(schemasOf(kind, suggested), { ...layout, special });
    $("#options").replaceChildren(options.node);
    $("#run").disabled = false;
  });
}

function mainOptions({ options, required, example }) {
  const sources = Object.keys(options).filter((name) => namesSource(name, options[name]));
  return [...required, ...Object.keys(example), ...sources, ...ALWAYS_IN_VIEW];
}

/** The required options first, and with the suggested values as defaults. */
function schemasOf({ options, required }, suggested) {
  const all = Object.keys(options);
  const names = new Set([...all.filter((name) => required.includes(name)), ...all]);
  const schema = (name) => ({
    ...options[name],
    default: suggested[name] ?? options[name].default,
  });
  return Object.fromEntries([...names].map((name) => [name, schema(name)]));
}

async function submit() {
  if (isSubmitting) return;
  isSubmitting = true;
  await attempt(section, async () => {
    const job = await post(chosenKind().path, { ...options.read(), dataset: dataset.id });
    location.hash = job.id;
    tell("changed");
  });
  isSubmitting = false;
}
