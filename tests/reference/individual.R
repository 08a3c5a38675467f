# Frozen lme4 fits for tests/models/probit and tests/studies/individual. It takes a few minutes.
# Usage: Rscript individual.R toenail.csv nlsy97_arrests.csv > individual.json  (the second is the parquet file as CSV)
suppressMessages({library(lme4); library(jsonlite)})
paths <- commandArgs(trailingOnly = TRUE)

described <- function(fit) {
  list(estimate = as.list(fixef(fit)), se = as.list(sqrt(diag(as.matrix(vcov(fit))))),
       tau = unname(getME(fit, "theta")), log_likelihood = as.numeric(logLik(fit)), n = nobs(fit))
}

toenail <- read.csv(paths[1])
toenail$y <- toenail$outcome == "moderate or severe"
fit <- glmer(y ~ treatment + time + (1 | patientID), toenail, binomial("probit"), nAGQ = 100)
deviance_at <- update(fit, devFunOnly = TRUE)
points <- list(c(0.05, -0.5, 0, -0.1), c(1, -1, 0.3, -0.15), c(2.7, -1, -0.3, -0.22))  # tau, then the coefficients

nlsy <- subset(read.csv(paths[2]), year < 2010)
nlsy$sex <- relevel(factor(nlsy$sex), "Male")
nlsy$race <- relevel(factor(nlsy$race_ethnicity), "Non-Black non-Hispanic")
nlsy$decades <- (nlsy$age - 20) / 10
arrests <- glmer(arrested ~ decades + sex + race + years_since_last_interview + (1 | person_id), nlsy,
                 binomial("probit"), nAGQ = 17, control = glmerControl(optimizer = "bobyqa"))

cat(toJSON(list(
  toenail = described(fit),
  toenail_points = lapply(points, function(p) list(point = p, log_likelihood = -deviance_at(p) / 2)),
  nlsy = described(arrests)
), digits = 10, auto_unbox = TRUE, pretty = TRUE))
