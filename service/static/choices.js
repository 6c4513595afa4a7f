// Controls for the options that name something of the owner's: a column, a reference or a job.

import { json, list } from "./api.js";
import { select, suggesting, ticks } from "./controls.js";
import { $ } from "./dom.js";
import { hasType } from "./form.js";
import { jobName } from "./kinds.js";

const SOURCES = {
  baseline: () => references(({ origin }) => ["builtin", "table"].includes(origin)),
  reference: async () => (await Promise.all([references(), jobs("chart"), jobs("norm")])).flat(),
  model: () => jobs("model"),
  standard: () => jobs("standard"),
};
const ABOUT_COLUMNS = /\b(columns?|covariates)\b/i;

export const namesSource = (name, schema) => name in SOURCES && hasType(schema, "string");

/** The `special` of a form with these options. */
export async function choicesFor(kind, dataset) {
  const named = Object.entries(kind.options).filter((option) => namesSource(...option));
  const sources = new Map(
    await Promise.all(named.map(async ([name]) => [name, await SOURCES[name]()])),
  );
  return (name, schema) => {
    const blank = kind.required.includes(name) ? "Choose…" : "None";
    if (sources.has(name)) return source(name, sources.get(name), schema.default);
    if (name === "group" && sources.has("reference"))
      return suggesting("groups", groupsOfReference);
    if (!ABOUT_COLUMNS.test(schema.description) || schema.enum) return null;
    if (hasType(schema, "string")) return select(columnsOf(dataset), schema.default, blank);
    return hasType(schema.items, "string") ? ticks(columnsOf(dataset), schema.default) : null;
  };
}

export const describeReference = (name, signal) =>
  json(`/v1/references/${encodeURIComponent(name)}`, { signal });

function source(name, choices, usual) {
  const note = choices.length ? "" : `There is none yet: run a growth ${name} first.`;
  return { ...select(choices, usual, !choices.length && "None yet"), note };
}

async function references(suits = () => true) {
  const { items } = await list("/v1/references");
  return items.filter(suits).map(({ name }) => [name, name]);
}

async function jobs(kind) {
  const { items } = await list("/v1/jobs", { query: { kind, status: "succeeded" } });
  return items.map((job) => [job.id, jobName(job)]);
}

async function groupsOfReference() {
  return (await describeReference($("#options [data-field=reference] select").value)).groups;
}

/** The columns without a role come first. A long table's measures serve as columns too. */
function columnsOf({ columns, measures }) {
  const kept = columns.filter(({ role }) => !role);
  const known = columns.filter(({ role }) => role && !/^(ignore|measure|value)$|unit$/.test(role));
  const implied = measures.filter((measure) => !known.some(({ role }) => role.startsWith(measure)));
  return [
    ...kept.map(({ name }) => [name, name]),
    ...new Map(known.map(({ name, role }) => [role, name])),
    ...implied.map((measure) => [measure, measure]),
  ];
}
