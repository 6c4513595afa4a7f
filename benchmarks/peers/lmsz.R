# Usage: lmsz.R ROWS.csv [OUT.csv]. ROWS has chart, age, sex (1 is male) and z.
# Fits the 30 LMSz candidates to each chart, and prints the median CPU seconds for a chart.
# With OUT, it adds the 15 splines, fits to a tight tolerance, and writes the estimates there.
suppressMessages(library(gamlss))
arguments <- commandArgs(TRUE)
exact <- length(arguments) > 1
means <- c("0", "1", "sex", "age", "age+sex", "age*sex")
if (exact) means <- c(means, "pb(age)", "pb(age)+sex", "pb(age)*sex")
candidates <- expand.grid(sd = means[1:5], mean = means, stringsAsFactors = FALSE)
control <- gamlss.control(trace = FALSE)
if (exact) control <- gamlss.control(c.crit = 1e-9, n.cyc = 500, trace = FALSE)

fit <- function(mean, sd) {
  gamlss(as.formula(paste("z ~", mean)), sigma.formula = as.formula(paste("~", sd)),
         family = NO, data = rows, control = control)
}
joined <- function(values) paste(signif(values, 6), collapse = " ")
estimates <- function(model) {
  straight <- is.null(model$mu.s) && length(coef(model)) && length(coef(model, "sigma"))
  errors <- if (straight) vcov(model, type = "se")
  data.frame(df = round(model$df.fit, 3), deviance = round(deviance(model), 4),
             coefficients = joined(c(0, coef(model), coef(model, "sigma"))[-1]),
             standard_errors = joined(c(0, errors)[-1]))
}

everything <- read.csv(arguments[1])
seconds <- table <- NULL
for (rows in split(everything, everything$chart)) {
  time <- system.time(models <- Map(fit, candidates$mean, candidates$sd), gcFirst = FALSE)
  seconds <- c(seconds, time[["user.self"]] + time[["sys.self"]])
  if (exact) {
    found <- do.call(rbind, lapply(models, estimates))
    table <- rbind(table, cbind(chart = rows$chart[1], candidates[2:1], found))
  }
}
if (exact) write.csv(table, arguments[2], row.names = FALSE, quote = FALSE)
cat(median(seconds))
