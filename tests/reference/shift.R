# Rscript tests/reference/shift.R, from the project's root. The data are simulated here and frozen with the answers.
library(sandwich)
set.seed(2)
n <- 600
person <- sample(300, n, replace = TRUE)
d <- data.frame(a = rpois(n, 2), b = rbinom(n, 1, .4), later = rbinom(n, 1, .5))
d$y <- rbinom(n, 1, plogis(-1 + .4 * d$a + d$b - d$later * (.3 + .2 * d$a) + rnorm(300)[person]))
d$risk <- round(plogis(-1 + .4 * d$a + d$b), 3)

origin <- lm(y ~ 0 + risk, d)
tight <- glm.control(1e-13)
common <- glm(y ~ a + b + later, binomial, d, control = tight)
rao <- anova(common, glm(y ~ (a + b) * later, binomial, d, control = tight), test = "Rao")
se <- function(covariance) unname(sqrt(diag(covariance)))

jsonlite::write_json(
  c(d, list(person = person, slope = unname(coef(origin)), slope_se = se(vcovHC(origin, "HC0")),
    slope_se_by_person = se(vcovCL(origin, person, type = "HC0", cadjust = FALSE)),
    coefficients = unname(coef(common)), se = se(vcov(common)), se_by_person = se(vcovCL(common, person, type = "HC0")),
    rao = c(rao$Rao[2], rao$Df[2], rao[["Pr(>Chi)"]][2]))),
  "tests/reference/shift.json", digits = I(10), auto_unbox = TRUE)
