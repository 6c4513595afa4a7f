// Step 2: choose a kind of job and its options, and submit it.
import { post } from "./api.js";
import * as choices from "./choices.js";
import { $, el, fill, latestOnly, onSubmit } from "./dom.js";
import { attempt, clearErrors } from "./errors.js";
import { form } from "./form.js";
import { kinds } from "./kinds.js";
import { hear, tell } from "./news.js";

const ALWAYS_IN_VIEW = ["measure", "method", "group", "group_by"];
const OF_A_GROUPED_REFERENCE = ["group", "group_by", "subgroup", "subgroup_by"];
const section = $("#analysis");
const [nextListing, nextDescription] = [latestOnly(), latestOnly()];
const typed = new Map(); // each kind's options, as the user left them
let dataset = null;
let sources = [];
let shown = null; // `{kind, options}`

// Why a kind could only fail, by what it needs.
const LACKS = {
  ids: () => !dataset.columns.some(({ role }) => role === "id") && "Needs a column of ids.",
  growth: () => !dataset.measures.length && "Needs heights, weights or head sizes.",
  visits: () => dataset.rows <= dataset.children && "Needs several visits of each child.",
  model: () => !sources.some(({ origin }) => origin === "model") && "Needs a growth model first.",
};

export function startAnalysis() {
  fill($("#kinds"), [...kinds.values()].map(kindCard));
  $("#kinds").onchange = showOptions;
  $("#options").onchange = showGroupFields;
  onSubmit($("#order"), submit);
  hear("dataset", useDataset);
  hear("changed", refreshSources);
  hear("erased", refreshSources);
  refreshSources();
}

function kindCard({ name, title }) {
  const radio = el("input", { type: "radio", name: "kind", value: name });
  return el("label", {}, radio, el("strong", {}, title), el("span", { className: "hint" }));
}

function useDataset(chosen, { suggestion } = {}) {
  remember();
  dataset = chosen;
  const chart = typed.get("chart");
  if (chart?.group_by === null) delete chart.group_by; // pooling is agreed to for one file
  $("#order").hidden = !dataset;
  $("#needs-data").hidden = Boolean(dataset);
  if (suggestion) {
    $("#order").elements.kind.value = suggestion.kind;
    typed.set(suggestion.kind, suggestion.options);
  }
  showOptions();
}

/** The form is made anew only if the lists in it have changed, so that typing is not disturbed. */
async function refreshSources() {
  const found = await choices.savedSources(nextListing()).catch(() => sources);
  if (JSON.stringify(found) === JSON.stringify(sources)) return;
  sources = found;
  showOptions();
}

function remember() {
  if (!shown) return;
  const { label, ...values } = shown.options.read();
  typed.set(shown.kind.name, values);
  shown = null;
}

function showOptions() {
  const wasOpen = $("#options > div > details")?.open;
  remember();
  clearErrors(section);
  if (!dataset) return;
  showKinds();
  const kind = kinds.get($("#order").elements.kind.value);
  $("#run").hidden = !kind;
  if (!kind) return fill($("#options"));
  const options = form(schemasOf(kind), {
    main: mainOptions(kind),
    more: "More options",
    required: kind.required,
    values: typed.get(kind.name),
    special: choices.choicesFor(kind, dataset, sources),
  });
  shown = { kind, options };
  fill($("#options"), options.node);
  $("#options > div > details").open = wasOpen;
  showGroupFields();
}

function showKinds() {
  for (const radio of $("#order").elements.kind) {
    const { needs, summary } = kinds.get(radio.value);
    const lack = needs.map((need) => LACKS[need]()).find(Boolean);
    radio.disabled = Boolean(lack);
    radio.checked &&= !lack;
    fill($(".hint", radio.parentElement), lack ?? summary);
  }
}

/** A group is asked for only where the reference has groups, and a measure where it is free. */
async function showGroupFields() {
  const [reference, signal] = [choices.chosenReference(), nextDescription()];
  const value = (name) => $(`#options [data-field=${name}] select`)?.value;
  const hide = (name, isHidden) => {
    const node = $(`#options [data-field=${name}]`);
    if (node) node.hidden = isHidden;
  };
  hide("measure", Boolean(value("standard")) && value("standard") !== "healthy");
  if (reference === undefined) return;
  const described = reference && (await choices.describeReference(reference, signal).catch(Object));
  if (signal.aborted) return;
  const hasGroups = Boolean(described.groups?.length || value("reference_by"));
  for (const name of OF_A_GROUPED_REFERENCE) hide(name, !hasGroups);
}

function mainOptions(kind) {
  const { options, required, example } = kind;
  const named = Object.keys(options).filter((name) => choices.originsOf(kind, name, options[name]));
  return [...required, ...Object.keys(example), ...named, ...ALWAYS_IN_VIEW];
}

/** The required options first. */
function schemasOf({ options, required, without }) {
  const all = Object.keys(options).filter((name) => !without.includes(name));
  const names = new Set([...all.filter((name) => required.includes(name)), ...all]);
  return Object.fromEntries([...names].map((name) => [name, options[name]]));
}

function submit() {
  return attempt(section, async () => {
    const job = await post(shown.kind.path, { ...shown.options.read(), dataset: dataset.id });
    location.hash = job.id;
    tell("changed");
  });
}
