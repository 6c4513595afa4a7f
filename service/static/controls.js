// Inputs, each as `{node, read}`. `read` gives undefined where the service's default is to apply.
// What is not a number goes as it was typed, so that the service refuses it and says why.

import { el } from "./dom.js";
import { titled } from "./words.js";

/** Choices are `[value, label]` pairs. */
export const asChoices = (values) => values.filter(Boolean).map((value) => [value, titled(value)]);

export function select(choices, chosen, blank) {
  const every = blank ? [["", blank], ...choices] : choices;
  const options = every.map(([value, label]) => new Option(label, value, false, value === chosen));
  const node = el("select", {}, options);
  return { node, read: () => node.value || undefined };
}

/** With nothing ticked and no default, the service decides. */
export function ticks(choices, chosen) {
  const boxes = choices.map(([value]) =>
    el("input", { type: "checkbox", value, checked: Boolean(chosen?.includes(value)) }),
  );
  const labels = boxes.map((box, i) => el("label", {}, box, choices[i][1]));
  const read = () => {
    const ticked = boxes.filter((box) => box.checked).map((box) => box.value);
    return ticked.length || chosen ? ticked : undefined;
  };
  return { node: el("div", { className: "ticks" }, labels), read };
}

export function tick(checked) {
  const node = el("input", { type: "checkbox", checked });
  return { node, read: () => node.checked };
}

export function text(value, parse = String, tag = "input") {
  const node = el(tag, { value: value ?? "", autocomplete: "off", spellcheck: false });
  return { node, read: () => (node.value.trim() ? parse(node.value) : undefined) };
}

export const number = (value) => text(value, toNumber);

export function numbers(values) {
  const control = text(values?.join(", "), (typed) => split(typed).map(toNumber));
  return { ...control, note: "Separate numbers with commas." };
}

export function jsonText() {
  return { ...text("", toJson, "textarea"), note: "As JSON." };
}

/** Text that suggests the values which `find` gives when it gets the focus. */
export function suggesting(id, find) {
  const control = text("");
  const datalist = el("datalist", { id });
  control.node.setAttribute("list", id);
  control.node.onfocus = async () => {
    const values = await find().catch(() => []); // the field works without them
    datalist.replaceChildren(...values.map((value) => el("option", { value })));
  };
  return { ...control, extra: datalist };
}

/** A map from codes to meanings, asked for the other way round: each meaning's codes. */
export function codes(meanings) {
  const inputs = meanings.map(() => text("", (typed) => typed.split(",")));
  const labels = inputs.map(({ node }, i) => el("label", {}, titled(meanings[i]), node));
  const pairs = (input, i) => (input.read() ?? []).map((code) => [code.trim(), meanings[i]]);
  const read = () => Object.fromEntries(inputs.flatMap(pairs));
  return { node: el("div", { className: "codes" }, labels), read };
}

const split = (typed) => typed.split(/[\s,;]+/).filter(Boolean);

const toNumber = (typed) => (Number.isFinite(Number(typed)) ? Number(typed) : typed);

function toJson(typed) {
  try {
    return JSON.parse(typed);
  } catch {
    return typed;
  }
}
