# nlme.R FILE.csv OUT.json [SPLIT_COLUMN ...]
# Fits the paper's mixed model to heights, once for each split's `fit` rows or else to all rows.
# Prints the seconds that the fits took, and writes the last fit's estimates.
suppressMessages(library(nlme))
arguments <- commandArgs(TRUE)
rows <- read.csv(arguments[1])
rows$months <- if (is.null(rows$age_days)) rows$age_years * 12 else rows$age_days / 30.4375
rows$male <- as.numeric(rows$sex == "male")
rows$design <- with(rows, cbind(
  outer(months, 0:3, "^"), pmax(outer(months, c(3, 6, 12, 18), "-"), 0)^3, male
))
splits <- arguments[-(1:2)]
sets <- if (length(splits)) lapply(splits, function(s) rows[rows[[s]] == "fit", ]) else list(rows)

seconds <- system.time(for (set in sets) {
  fit <- lme(
    height_cm ~ design - 1, data = set, random = ~ months | id,
    correlation = corCAR1(form = ~ months | id),
    control = lmeControl(maxIter = 200, msMaxIter = 200)
  )
})[["elapsed"]]
cat(seconds)

random <- getVarCov(fit)
estimates <- list(
  reml_log_likelihood = logLik(fit),
  fixed_effects = fixef(fit),
  fixed_effect_se = sqrt(diag(vcov(fit))),
  intercept_sd = sqrt(random[1, 1]),
  slope_sd = sqrt(random[2, 2]),
  intercept_slope_correlation = cov2cor(matrix(random, 2))[1, 2],
  residual_sd = fit$sigma,
  rho = coef(fit$modelStruct$corStruct, unconstrained = FALSE)
)
json <- sapply(estimates, function(x) {
  text <- toString(signif(as.numeric(x), 9))
  if (length(x) > 1) paste0("[", text, "]") else text
})
lines <- paste0('  "', names(json), '": ', json, collapse = ",\n")
writeLines(c("{", lines, "}"), arguments[2])
