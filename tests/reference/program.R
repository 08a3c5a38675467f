# Reference values for the program study, on program.csv (simulated by program_cases(400, seed=7)).
# Needs MatchIt, Matching, numDeriv and jsonlite. Run from this folder: Rscript program.R
cases <- read.csv("program.csv", stringsAsFactors = TRUE)
terms <- c("age", "prior_arrests", "months_served", "substance_use", "offense")
joined <- cases$joined
y <- cases$months_employed
x <- model.matrix(reformulate(terms), cases)
out <- list()

# MatchIt: the effect on the treated, matching with replacement.
matched <- function(...) {
  fit <- MatchIt::matchit(reformulate(terms, "joined"), cases, replace = TRUE, ...)
  w <- fit$weights
  balance <- summary(fit)$sum.matched
  list(
    estimate = weighted.mean(y, w * joined) - weighted.mean(y, w * (1 - joined)),
    matched = sum(w[joined == 1] > 0), first_match = as.integer(fit$match.matrix[, 1]),
    age_after = balance["age", "Means Control"], age_ks = balance["age", "eCDF Max"]
  )
}
out$matchit <- list(
  standardized = matched(distance = "scaled_euclidean"),
  mahalanobis = matched(distance = "mahalanobis"),
  propensity = matched(distance = "glm", link = "linear.logit"),
  three = matched(distance = "mahalanobis", ratio = 3),
  exact = matched(distance = "glm", link = "linear.logit", exact = ~offense),
  age_caliper = matched(distance = "mahalanobis", caliper = c(age = 0.5), std.caliper = FALSE),
  propensity_caliper = matched(distance = "glm", link = "linear.logit", caliper = 0.01)
)

# Matching: Abadie and Imbens's standard errors and bias correction, with and without ties.
abadie <- function(columns, ...) {
  z <- as.matrix(cases[columns])
  scaled <- as.matrix(MatchIt:::transform_covariates(data = z, treat = joined, method = "scaled_euclidean"))
  fit <- Matching::Match(
    y, joined, scaled, Z = z, Weight = 3, Weight.matrix = diag(apply(scaled, 2, var)),
    Var.calc = 3, distance.tolerance = 1e-12, ...
  )
  list(estimate = c(fit$est), se = c(fit$se))
}
for (estimand in c("ATT", "ATE")) for (m in c(1, 4)) for (data in c("distinct", "tied")) {
  columns <- if (data == "tied") c("prior_arrests", "substance_use") else terms[1:4]
  out$abadie[[paste(estimand, m, data)]] <- list(
    nearest = abadie(columns, estimand = estimand, M = m),
    nearest_corrected = abadie(columns, estimand = estimand, M = m, BiasAdjust = TRUE)
  )
}

# Weighting: stacked estimating equations, solved and differentiated numerically.
stacked <- function(equations, start, contrast, cluster = seq_along(y)) {
  slope <- function(at) numDeriv::jacobian(function(theta) colSums(equations(theta)), at)
  theta <- start
  for (step in 1:15) theta <- theta - solve(slope(theta), colSums(equations(theta)))
  influence <- equations(theta) %*% t(solve(slope(theta))) %*% numDeriv::grad(contrast, theta)
  list(estimate = contrast(theta), se = sqrt(sum(rowsum(influence, cluster)^2)))
}
z <- cbind(1, scale(x[, -1]))
p <- ncol(z)
b <- 2 + 1:p
gap <- function(theta) theta[1] - theta[2]
logistic <- function(weights, outcome = y) function(theta) {
  e <- c(plogis(z %*% theta[b]))
  w <- weights(e)
  cbind(joined * w * (outcome - theta[1]), (1 - joined) * w * (outcome - theta[2]), z * (joined - e))
}
on_treated <- logistic(function(e) ifelse(joined == 1, 1, e / (1 - e)))
out$weighted <- list(
  treated = stacked(on_treated, rep(0, p + 2), gap),
  everyone = stacked(logistic(function(e) ifelse(joined == 1, 1 / e, 1 / (1 - e))), rep(0, p + 2), gap),
  by_person = stacked(on_treated, rep(0, p + 2), gap, cluster = (seq_along(y) - 1) %/% 2)
)
balanced <- function(arm, target, mean, slopes) {
  w <- arm * c(exp(z %*% slopes))
  cbind(w * (y - mean), z * (w - target))
}
out$entropy <- list(
  treated = stacked(function(theta) {
    cbind(joined * (y - theta[1]), balanced(1 - joined, joined, theta[2], theta[b]))
  }, rep(0, p + 2), gap),
  everyone = stacked(function(theta) {
    cbind(balanced(joined, 1, theta[1], theta[b]), balanced(1 - joined, 1, theta[2], theta[b + p]))
  }, c(0, 0, 1, rep(0, 2 * p - 1)), gap)
)

# The population design: participants' outcomes carried to the others, and to everyone.
rearrested <- cases$rearrested
modeled <- function(theta) {
  risk <- c(plogis(z %*% theta[b]))
  cbind((1 - joined) * (risk - theta[1]), ifelse(joined == 1, rearrested, risk) - theta[2], z * joined * (rearrested - risk))
}
out$population <- list(
  regression = stacked(modeled, rep(0, p + 2), function(theta) theta[1]),
  regression_everyone = stacked(modeled, rep(0, p + 2), function(theta) theta[2]),
  weighted = stacked(logistic(function(e) (1 - e) / e, rearrested), rep(0, p + 2), function(theta) theta[1]),
  doubly_robust = stacked(function(theta) {
    e <- c(plogis(z %*% theta[b]))
    risk <- c(plogis(z %*% theta[b + p]))
    cbind(
      (1 - joined) * (risk - theta[1]), joined * (1 - e) / e * (rearrested - risk - theta[2]),
      z * (joined - e), z * joined * (rearrested - risk)
    )
  }, rep(0, 2 * p + 2), function(theta) theta[1] + theta[2])
)

selection <- glm(reformulate(terms, "joined"), binomial, cases, control = list(epsilon = 1e-14))
out$selection <- list(
  substance_use = exp(coef(selection)[["substance_use"]]),
  substance_use_se = sqrt(vcov(selection)["substance_use", "substance_use"])
)
jsonlite::write_json(out, "program.json", auto_unbox = TRUE, digits = 12, na = "null")
