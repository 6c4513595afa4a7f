// Each error is shown at the column or field that it names, or else in the section that caused it.

import { Problem } from "./api.js";
import { $, el, prose } from "./dom.js";

/** Runs `work`, and shows any problem in `section`. */
export async function attempt(section, work) {
  clearErrors(section);
  try {
    await work();
  } catch (error) {
    if (error instanceof Problem) show(section, error.errors);
    else if (error.name !== "AbortError") throw error;
  }
}

export function clearErrors(section) {
  for (const slot of section.querySelectorAll(".error")) slot.replaceChildren();
  for (const input of section.querySelectorAll("[aria-invalid]")) input.ariaInvalid = null;
}

function show(section, faults) {
  for (const fault of faults) {
    const place = placeOf(fault, section) ?? section;
    const slot = $(":scope > .error", place);
    slot.append(el("span", {}, whereInFile(fault), prose(fault.message)));
    for (let node = slot; node !== section; node = node.parentElement) {
      if (node.tagName === "DETAILS") node.open = true;
    }
    if (place.matches(".field")) $("input, select, textarea", place).ariaInvalid = "true";
    slot.scrollIntoView({ block: "nearest" });
  }
  $("[aria-invalid]", section)?.focus();
}

function placeOf({ field, column }, section) {
  const find = (key, name) =>
    [...section.querySelectorAll(`[data-${key}]`)].find((node) => node.dataset[key] === name);
  const atField = find("field", field?.split(".")[0]);
  const atColumn = find("column", column);
  return field === "columns" ? (atColumn ?? atField) : (atField ?? atColumn);
}

function whereInFile({ row, column }) {
  return row ? `Row ${row}${column ? `, ${column}` : ""}: ` : "";
}
