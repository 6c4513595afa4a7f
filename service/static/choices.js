// Controls for the options that name something of the owner's: a column, a reference or a job.
import { json, list } from "./api.js";
import { asChoices, choose, date, select, suggesting, ticks } from "./controls.js";
import { $ } from "./dom.js";
import { hasType } from "./form.js";
import { referenceName, when } from "./words.js";

const ABOUT_COLUMNS = /\b(columns?|covariates)\b/i;
const POOLED = "\t"; // no column has this name
const TABLES = ["builtin", "table"];

export const referencePath = (name) => `/v1/references/${encodeURIComponent(name)}`;
export const describeReference = (name, signal) => json(referencePath(name), { signal });

/** All that the owner can work against, as `{value, label, origin}`. */
export async function savedSources(signal) {
  const succeeded = (kind) => list("/v1/jobs", { query: { kind, status: "succeeded" }, signal });
  const [named, ...jobs] = await Promise.all([
    list("/v1/references", { signal }),
    ...["chart", "norm", "model", "standard"].map(succeeded),
  ]);
  const ofName = ({ name, origin }) => ({ value: name, label: referenceName(name), origin });
  const ofJob = ({ id, label, kind, created_at }) => {
    return { value: id, label: `${label} (${when(created_at)})`, origin: kind };
  };
  return [
    ...named.items.map(ofName),
    ofName({ name: "healthy", origin: "standard" }),
    ...jobs.flatMap(({ items }) => items.map(ofJob)),
  ];
}

export const sourceChoices = (sources, origins) =>
  sources.filter(({ origin }) => origins.includes(origin)).map((one) => [one.value, one.label]);

/** What can have made the source that an option names; nothing, for any other option. */
export function originsOf(kind, name, schema) {
  if (!hasType(schema, "string")) return undefined;
  const references = {
    standard: TABLES,
    "z-scores": [...TABLES, "chart", "norm"],
  };
  const reference = references[kind.name] ?? [...TABLES, "chart"];
  return { baseline: TABLES, reference, model: ["model"], standard: ["standard"] }[name];
}

/** The `special` of a form with this kind's options. */
export function choicesFor(kind, dataset, sources) {
  const groups = async () => (await describeReference(chosenReference())).groups;
  return (name, schema, value) => {
    const origins = originsOf(kind, name, schema);
    if (origins) {
      const control = choose(sourceChoices(sources, origins), value);
      control.node.required = true; // or, once the chosen one is erased, the default would stand in
      return control;
    }
    if (name === "group") return suggesting("groups", groups, value);
    if (name === "group_by" && kind.name === "chart" && keptColumns(dataset).length) {
      return groupsOrPooled(columnsOf(dataset), value);
    }
    if (name === "since") return date(value);
    if (name === "measure" || name === "outcome") {
      const isOpen = !schema.default && !kind.required.includes(name);
      const measures = measuresOf(dataset);
      return isOpen ? select(measures, value, "Automatic") : choose(measures, value);
    }
    if (name === "measures") return ticks(measuresOf(dataset), value, false);
    if (!ABOUT_COLUMNS.test(schema.description) || schema.enum) return null;
    const [columns, isNeeded] = [columnsOf(dataset), kind.required.includes(name)];
    if (hasType(schema, "string")) return select(columns, value, isNeeded ? "Choose…" : "None");
    return hasType(schema.items, "string") ? ticks(columns, value) : null;
  };
}

/** Any spare column may hold a gene or a disorder, so children are pooled only on request. */
function groupsOrPooled(columns, value) {
  const choices = [...columns, [POOLED, "None: pool all children"]];
  const { node, read } = choose(choices, value === null ? POOLED : value);
  node.required = true;
  return { node, read: () => (read() === POOLED ? null : read()) };
}

export const chosenReference = () => $("#options [data-field=reference] select")?.value;

const keptColumns = ({ columns }) =>
  columns.filter(({ role }) => !role).map(({ name }) => [name, name]);

/** Any numeric column without a role may be a measure too. */
function measuresOf({ measures, columns }) {
  const numeric = columns.filter(({ numeric }) => numeric !== false);
  return [...asChoices(measures), ...keptColumns({ columns: numeric })];
}

/** The columns without a role come first. A long table's measures serve as columns too. */
function columnsOf(dataset) {
  const isOffered = ({ role }) => role && !/^(ignore|id|measure|value)$|unit$/.test(role);
  const known = dataset.columns.filter(isOffered);
  const isImplied = (measure) => !known.some(({ role }) => role.startsWith(measure));
  return [
    ...keptColumns(dataset),
    ...new Map(known.map(({ name, role }) => [role, name])),
    ...asChoices(dataset.measures.filter(isImplied)),
  ];
}
