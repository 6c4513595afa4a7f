// The kinds of job. One that is not listed here goes by its own name, and offers every selector.

import { described } from "./spec.js";
import { titled, when } from "./words.js";

const FAMILIAR = {
  "z-scores": { title: "z-scores", selectors: ["measure", "id"] },
  chart: { title: "Growth charts", selectors: ["group", "measure", "sex"] },
  comparison: { title: "Model comparison", selectors: ["id"] },
  model: { title: "Growth model", selectors: ["sex"] },
  predictions: { title: "Predictions", selectors: ["id"] },
  standard: { title: "Growth standard", selectors: ["sex"] },
  screenings: { title: "Screening", selectors: ["sex", "id"] },
  norm: { title: "Size-adjusted norm", selectors: ["sex"] },
};

export const kinds = new Map(Object.keys(FAMILIAR).map((name) => [name, null]));
for (const kind of described) {
  kinds.set(kind.name, { ...kind, title: titled(kind.name), ...FAMILIAR[kind.name] });
}

export const jobName = (job) => `${kinds.get(job.kind).title}, ${when(job.created_at)}`;
