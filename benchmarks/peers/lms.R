# lms.R FILE COLUMN: the seconds that gamlss takes for Box-Cox Cole-Green curves on a searched
# power of age, then the deviance, that power, and the degrees of freedom of L, M and S.
suppressMessages(library(gamlss))
pdf(NULL) # or lms() would leave a plot behind
arguments <- commandArgs(trailingOnly = TRUE)
file <- read.csv(arguments[1])
rows <- data.frame(value = file[[arguments[2]]], age = file$age_years)
started <- proc.time()[["elapsed"]]
chatter <- capture.output(suppressWarnings(
  fit <- lms(value, age, data = rows, families = "BCCGo", trans.x = TRUE, calibration = FALSE)
))
seconds <- proc.time()[["elapsed"]] - started
cat(seconds, deviance(fit), fit$power, fit$nu.df, fit$mu.df, fit$sigma.df, "\n")
