// Forms from JSON Schemas. A field, like a whole form, is `{node, read}`.
import * as controls from "./controls.js";
import { button, el, fill } from "./dom.js";
import { prose } from "./errors.js";
import { resolved } from "./spec.js";
import { titled } from "./words.js";

let fieldsMade = 0;

/**
 * The `main` options in view, and the rest folded away under `more`. `values` override defaults.
 * `special(name, schema, value)` may give an option's control, in place of the one for its type.
 */
export function form(schemas, { main = [], more, required = [], values = {}, special }) {
  const fields = Object.entries(schemas).map(([name, schema]) => {
    const value = name in values ? values[name] : (schema.default ?? undefined);
    const control = special?.(name, schema, value) ?? controlFor(schema, value, special);
    const label = titled(name) + (required.includes(name) ? " (required)" : "");
    return field(name, label, control, schema.description);
  });
  const shown = fields.filter(({ name }) => !more || main.includes(name));
  const folded = fields.filter((one) => !shown.includes(one));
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
    control.extra,
    el("p", { className: "error", role: "alert", id: `${id}-error` }),
    el("p", { className: "hint", id: `${id}-hint` }, prose(hint)),
  );
  (isGroup ? node : control.node).setAttribute("aria-describedby", `${id}-error ${id}-hint`);
  return { name, node, read: control.read };
}

/** Of the fields that are on show and filled in. */
export function valuesOf(fields) {
  const values = fields.filter(({ node }) => !node.hidden).map(({ name, read }) => [name, read()]);
  return Object.fromEntries(values.filter(([, value]) => value !== undefined));
}

export const nodesOf = (fields) => fields.map(({ node }) => node);
export const grid = (fields) => el("div", { className: "fields" }, nodesOf(fields));
export const hasType = (schema, type) => [schema?.type].flat().includes(type);

function controlFor(schema, value, special) {
  const { anyOf } = schema;
  const items = resolved(schema.items);
  if (anyOf?.[0].enum) return oneVariant(anyOf, value, special);
  if (anyOf) return controlFor(anyOf[0], value, special);
  if (items?.anyOf?.[0].enum) return someVariants(items.anyOf, value, special);
  if (schema.enum) {
    return controls.select(controls.asChoices(schema.enum), value, !schema.default && "Automatic");
  }
  if (items?.enum) {
    return controls.ticks(controls.asChoices(items.enum), value, Boolean(schema.default));
  }
  if (items?.properties) return repeated(items.properties, value, special);
  if (hasType(items, "object")) return controls.rows(value);
  if (hasType(schema, "boolean")) {
    return typeof schema.default === "boolean" ? controls.tick(value) : controls.yesOrNo(value);
  }
  if (hasType(schema, "number") || hasType(schema, "integer")) return controls.number(value);
  return hasType(items, "number") ? controls.numbers(value) : controls.text(value);
}

/** As many small forms as the user adds, such as one for each model to compare. */
function repeated(schemas, given, special) {
  const forms = new Set();
  const add = (values) => {
    const one = form(schemas, { values, special });
    const remove = () => forms.delete(one) && one.node.remove();
    one.node.append(button("Remove", remove));
    adder.before(one.node);
    forms.add(one);
  };
  const adder = button("Add one", () => add({}));
  const node = el("div", { className: "repeated" }, adder);
  given?.forEach(add);
  return { node, read: () => [...forms].map((one) => one.read()) };
}

/** A variant, such as a growth model, is a `type` with options of its own. */
function variants([names, ...shapes], given, picker, special) {
  const forms = new Map();
  for (const { description, properties } of shapes.map(resolved)) {
    const { type, name, ...own } = properties;
    const values = given.find((one) => one?.type === type.const);
    const options = form(own, { more: `${titled(type.const)} options`, values, special });
    const about = el("p", { className: "hint" }, prose(description));
    options.node.querySelector("summary")?.after(about);
    forms.set(type.const, options);
  }
  const control = picker(controls.asChoices(names.enum));
  const picked = () => [control.read() ?? []].flat();
  const extra = el("div", { className: "variants" });
  control.node.onchange = () => fill(extra, nodesOf(picked().map((type) => forms.get(type))));
  control.node.onchange();
  const read = () => picked().map((type) => ({ type, ...forms.get(type).read() }));
  return { node: control.node, extra, read };
}

function oneVariant(shapes, given, special) {
  const picker = (choices) => controls.select(choices, given?.type);
  const control = variants(shapes, [given], picker, special);
  return { ...control, read: () => control.read()[0] };
}

function someVariants(shapes, given, special) {
  const types = given?.map(({ type }) => type);
  return variants(shapes, given ?? [], (choices) => controls.ticks(choices, types), special);
}
