// Putting something under a name: what a job fitted, or an LMS table from a file.
import { checkReadable, json, posting } from "./api.js";
import { referencePath } from "./choices.js";
import { number, text, tick } from "./controls.js";
import { $, confirmed, el, fill, onSubmit } from "./dom.js";
import { attempt, clearErrors } from "./errors.js";
import { field, form, grid, valuesOf } from "./form.js";
import { tell } from "./news.js";
import { questionnaire } from "./questions.js";
import { queryOf } from "./spec.js";
import { titled } from "./words.js";

const PUBLISHABLE = ["chart", "norm", "model", "standard"];
const NAME_TAKEN = 428;

export function offerPublishing(job) {
  const section = $("#publishing");
  section.hidden = !PUBLISHABLE.includes(job.kind);
  section.open = false;
  clearErrors(section);
  const name = nameField();
  const options = [
    field("note", "Note", text(), "What this version is. Name no child in it."),
    field("min_children", titled("min_children"), number(5), "Anything smaller is left out."),
    ...(job.kind === "chart" ? [smallChangesField()] : []),
  ];
  const about = "What is published holds no rows or ids, and stays when the data are erased.";
  fill($("form", section), [
    el("p", { className: "hint" }, about),
    grid([name, ...options]),
    el("button", { className: "primary" }, "Publish"),
  ]);
  onSubmit($("form", section), () =>
    attempt(section, () => put(name.read(), posting({ job: job.id, ...valuesOf(options) }))),
  );
}

export function startTableUpload() {
  const section = $("#table-upload");
  const [name, picker, asked] = [
    nameField(),
    el("input", { type: "file", required: true }),
    el("div"),
  ];
  const { sex_codes, ...schemas } = queryOf("put", "/v1/references/{reference}");
  const options = form(schemas, { more: "What the file does not say" });
  const questions = questionnaire(asked);
  picker.onchange = questions.forget;
  fill($("form", section), [
    grid([field("file", "File", { node: picker }), name]),
    asked,
    options.node,
    el("button", { className: "primary" }, "Upload the table"),
  ]);
  const upload = async () => {
    const [[file], body] = [picker.files, new FormData()];
    await checkReadable(file);
    body.append("file", file);
    const query = { ...questions.read(), ...options.read() };
    const published = await put(name.read(), { body, query }).catch((problem) => {
      throw questions.ask(problem);
    });
    if (!published) return;
    questions.forget();
    $("form", section).reset(); // or the next table would get this one's sex, measure and unit
  };
  onSubmit($("form", section), () => attempt(section, upload));
}

function smallChangesField() {
  const about =
    "A chart that gained or lost fewer than five children keeps its last shape, so that " +
    "comparing the two versions does not show those children's ages.";
  return field("hide_small_changes", titled("hide_small_changes"), tick(true), about);
}

function nameField() {
  const control = text();
  control.node.required = true;
  return field("name", "Name", control, "Letters, digits and hyphens, such as clinic-genes.");
}

/** A name that is taken gets a new version only once the user has agreed. */
async function put(name, request) {
  const path = referencePath(name);
  const send = (headers) =>
    json(path, { ...request, method: "PUT", headers: { ...request.headers, ...headers } });
  const published = await send().catch(async (problem) => {
    if (problem.status !== NAME_TAKEN) throw problem;
    const { version } = await json(path);
    const warning = el(
      "p",
      {},
      `Everyone who uses it gets the new one. Version ${version} is kept.`,
    );
    const agrees = await confirmed(`Add a version to ${name}?`, "Add a version", warning);
    return agrees && send({ "If-Match": `"${version}"` });
  });
  if (!published) return;
  tell("changed");
  location.hash = `references/${published.name}`;
  tell("published");
  return published;
}
