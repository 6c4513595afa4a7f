// The kinds of job. One that is not listed here goes by its own name, and offers every selector.
import { described } from "./spec.js";
import { titled } from "./words.js";

// `needs` is what a dataset must have. `pooled` are the tables and figures that show no one child,
// `main` is the download that most people come for, and `byMeasure` is a short table whose rows
// each begin with a measure.
const FAMILIAR = {
  assessments: {
    title: "Assess each child",
    summary: "Which children need a closer look, and why",
    needs: ["ids", "growth"],
    selectors: ["sex", "id"],
  },
  "z-scores": {
    title: "z-scores and centiles",
    summary: "Every measurement against a reference, a chart or a norm",
    selectors: ["measure", "sex", "id"],
    byMeasure: "age_bands",
    main: ["scores", "Download the scores"],
  },
  cleaning: {
    title: "Clean the records",
    summary: "Find copied values, wrong units and slips, and keep the rest",
    needs: ["growth"],
    selectors: ["measure", "id"],
    pooled: { tables: ["counts"] },
    byMeasure: "counts",
    main: ["cleaned", "Download the cleaned file"],
  },
  chart: {
    title: "Growth charts",
    summary: "Centile charts for a disorder, such as one for each gene",
    selectors: ["group", "measure", "sex"],
  },
  comparison: {
    title: "Model comparison",
    summary: "Which growth model predicts these children best",
    needs: ["visits"],
    selectors: ["id"],
    pooled: {
      tables: ["summary", "ranking", "subgroups", "failures"],
      figures: ["errors", "age_strata", "subgroups", "sensitivity"],
    },
  },
  model: {
    title: "Growth model",
    summary: "Learn how these children grow, to predict from",
    needs: ["visits"],
    selectors: ["sex"],
  },
  predictions: {
    title: "Predictions",
    summary: "Each child's size at later ages, from a growth model",
    needs: ["model"],
    selectors: ["id"],
  },
  standard: {
    title: "Growth standard",
    summary: "Learn the growth patterns of healthy children, to screen against",
    needs: ["visits"],
    selectors: ["sex"],
    without: ["published"], // it takes the place of a file
  },
  screenings: {
    title: "Screening",
    summary: "Whose pattern in one measure is unusual, against a standard",
    needs: ["ids"],
    selectors: ["sex", "id"],
  },
  norm: {
    title: "Size-adjusted norm",
    summary: "A norm, such as for bone density, that allows for body size",
    selectors: ["sex"],
  },
};

export const kinds = new Map(Object.keys(FAMILIAR).map((name) => [name, null]));
for (const kind of described) {
  const plain = { title: titled(kind.name), needs: [], pooled: {}, without: [] };
  kinds.set(kind.name, { ...kind, ...plain, ...FAMILIAR[kind.name] });
}
