// Forms from JSON Schemas. A field, like a whole form, is `{node, read}`.

import * as controls from "./controls.js";
import { el, prose } from "./dom.js";
import { titled } from "./words.js";

let fieldsMade = 0;

/**
 * The `main` options in view, and the rest folded away under `more`.
 * `special(name, schema)` may give the control for an option, in place of the one for its type.
 */
export function form(schemas, { main = [], more, required = [], special = () => null }) {
  const fields = Object.entries(schemas).map(([name, schema]) => {
    const control = special(name, schema) ?? controlFor(schema, special);
    const label = titled(name) + (required.includes(name) ? " (required)" : "");
    return { name, ...field(name, label, control, schema.description) };
  });
  const shown = fields.filter(({ name }) => main.includes(name));
  const folded = fields.filter(({ name }) => !main.includes(name));
  const fold = folded.length && el("details", {}, el("summary", {}, more), grid(folded));
  return { node: el("div", {}, shown.length && grid(shown), fold), read: () => valuesOf(fields) };
}

/** A control with its label, its description and a place for its error. */
export function field(name, label, control, description) {
  const id = `field-${++fieldsMade}`;
  const isGroup = control.node.tagName === "DIV";
  const hint = [description, control.note].filter(Boolean).join(" ");
  const node = el(
    isGroup ? "fieldset" : "div",
    { className: "field", "data-field": name },
    isGroup ? el("legend", {}, label) : el("label", { htmlFor: id }, label),
    Object.assign(control.node, { id }),
    el("p", { className: "error", role: "alert", id: `${id}-error` }),
    el("p", { className: "hint", id: `${id}-hint` }, prose(hint)),
    control.extra,
  );
  (isGroup ? node : control.node).setAttribute("aria-describedby", `${id}-error ${id}-hint`);
  return { name, node, read: control.read };
}

export function valuesOf(fields) {
  const values = fields.map(({ name, read }) => [name, read()]);
  return Object.fromEntries(values.filter(([, value]) => value !== undefined));
}

const grid = (fields) =>
  el(
    "div",
    { className: "fields" },
    fields.map(({ node }) => node),
  );

export const hasType = (schema, type) => [schema?.type].flat().includes(type);

function controlFor(schema, special) {
  const { anyOf, items, additionalProperties, default: usual } = schema;
  if (anyOf?.[0].enum) return oneVariant(anyOf, usual, special);
  if (anyOf) return controlFor({ ...anyOf[0], default: usual }, special);
  if (items?.anyOf?.[0].enum) return someVariants(items.anyOf, usual, special);
  if (schema.enum)
    return controls.select(controls.asChoices(schema.enum), usual, !usual && "Automatic");
  if (items?.enum) return controls.ticks(controls.asChoices(items.enum), usual);
  if (additionalProperties?.enum) return controls.codes(additionalProperties.enum);
  if (hasType(schema, "boolean")) return controls.tick(usual);
  if (hasType(schema, "number") || hasType(schema, "integer")) return controls.number(usual);
  if (hasType(items, "number")) return controls.numbers(usual);
  return hasType(schema, "string") ? controls.text(usual) : controls.jsonText();
}

/** A variant, such as a growth model, is a `type` with options of its own. */
function variants([names, ...shapes], picker, special) {
  const forms = new Map();
  for (const {
    description,
    properties: { type, name, ...own },
  } of shapes) {
    const options = form(own, { more: `${titled(type.const)} options`, special });
    options.node
      .querySelector("summary")
      ?.after(el("p", { className: "hint" }, prose(description)));
    forms.set(type.const, options);
  }
  const control = picker(controls.asChoices(names.enum));
  const picked = () => [control.read() ?? []].flat();
  const extra = el("div", { className: "variants" });
  control.node.onchange = () =>
    extra.replaceChildren(...picked().map((type) => forms.get(type).node));
  control.node.onchange();
  const read = () => picked().map((type) => ({ type, ...forms.get(type).read() }));
  return { node: control.node, extra, read };
}

function oneVariant(shapes, usual, special) {
  const control = variants(shapes, (choices) => controls.select(choices, usual?.type), special);
  return { ...control, read: () => control.read()[0] };
}

function someVariants(shapes, usual, special) {
  const types = usual?.map(({ type }) => type);
  return variants(shapes, (choices) => controls.ticks(choices, types), special);
}
