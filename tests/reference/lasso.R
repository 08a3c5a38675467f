# Rscript tests/reference/lasso.R, from the project's root. The data are simulated here and frozen with the answers.
library(glmnet)
set.seed(1)
n <- 400
group <- sample(5, n, replace = TRUE, prob = c(.4, .3, .2, .07, .03))
age <- round(rnorm(n, 35, 10))
x <- cbind(age, round(age / 5 + rnorm(n), 1), rpois(n, 1), outer(group, 2:5, "==") * 1, (group == 2) * age, 1)
y <- rbinom(n, 1, plogis(0.5 - 0.05 * age + 0.6 * x[, 3] + 0.8 * (group == 3)))
weights <- sample(c(0.5, 1, 3), n, replace = TRUE)
folds <- sample(rep(1:5, length.out = n))
offset <- round(rnorm(n, 2 + y / 2), 1)

tight <- list(thresh = 1e-14, maxit = 1e7)
answers <- function(alpha, weights, offset = NULL) {
  fit <- glmnet(x, y, "binomial", weights = weights, offset = offset, alpha = alpha, nlambda = 40, control = tight)
  # Given the penalties, cv.glmnet fits each fold at them and does not interpolate.
  folded <- function(measure) {
    cv <- cv.glmnet(x, y, family = "binomial", weights = weights, offset = offset, alpha = alpha, lambda = fit$lambda, foldid = folds,
                    type.measure = measure, control = tight)
    list(scores = cv$cvm, errors = cv$cvsd, best = cv$index[1] - 1, sparsest = cv$index[2] - 1)
  }
  exact <- glmnet(x, y, "binomial", weights = weights, offset = offset, alpha = alpha, lambda = fit$lambda, control = tight)
  list(penalties = fit$lambda, coefficients = unname(t(as.matrix(coef(exact)))), explained = exact$dev.ratio,
       auc = folded("auc"), deviance = folded("deviance"))
}

jsonlite::write_json(
  list(glmnet = as.character(packageVersion("glmnet")), x = unname(x), y = y, weights = weights, folds = folds,
       offset = offset, lasso_offset = answers(1, rep(1, n), offset),
       lasso = answers(1, rep(1, n)), ridge = answers(0, rep(1, n)),
       lasso_weighted = answers(1, weights), ridge_weighted = answers(0, weights)),
  "tests/reference/lasso.json", digits = I(10), auto_unbox = TRUE)
