// The API's names, numbers and times, as people read them.

const SPELLINGS = {
  aic: "AIC",
  bic: "BIC",
  bmi: "BMI",
  df: "df",
  fcr: "FCR",
  fdr: "FDR",
  fhir: "FHIR",
  fpca: "fPCA",
  gp: "GP",
  lme: "LME",
  lms: "LMS",
  lmsz: "LMSz",
  mse: "MSE",
  nmse: "nMSE",
  rmse: "RMSE",
  wmse: "wMSE",
  z: "z",
  years: "in years",
  months: "in months",
  dmy: "day, month, year",
  mdy: "month, day, year",
  ymd: "year, month, day",
};

export function titled(name) {
  if (/\d/.test(name)) return name;
  const spelt = (word, i) => SPELLINGS[word] ?? (i ? word : word[0].toUpperCase() + word.slice(1));
  return name.split(/[_-]/).map(spelt).join(" ");
}

export const counted = (n, one, many) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;

export const sizeOf = ({ rows, children }) =>
  `${counted(rows, "row", "rows")}, ${counted(children, "child", "children")}`;

export const when = (time) =>
  new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" });

/** Any text may be a group or an id, so only its letters and digits reach a file's name. */
export function fileName(parts, extension) {
  const plain = (part) => part.replace(/[^\p{L}\p{N}-]+/gu, "_").slice(0, 40);
  return `${parts.map(plain).join("-")}.${extension}`;
}
