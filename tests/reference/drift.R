# Rscript tests/reference/drift.R FOLDER, from the project's root, where FOLDER holds iowa.csv.
d <- read.csv(file.path(commandArgs(TRUE)[1], "iowa.csv"), na.strings = "")
commonest_first <- function(x) relevel(factor(x), names(which.max(table(x[d$Fiscal.Year.Released <= 2011]))))
d <- na.omit(data.frame(year = d$Fiscal.Year.Released, y = as.integer(d$Return.to.Prison == "Yes"),
                        age = commonest_first(d$Age.At.Release), sex = commonest_first(d$Sex),
                        offense = commonest_first(d$Offense.Type)))
fit <- function(formula, rows) glm(formula, binomial, rows, control = glm.control(1e-13))
old <- fit(y ~ age + sex + offense, d[d$year <= 2011, ])
d$link <- predict(old, d)
d$risk <- plogis(d$link)
by_year <- function(measure) sapply(2012:2015, function(year) unname(measure(d[d$year == year, ])))

new <- fit(y ~ age + sex + offense, d[d$year == 2015, ])
both <- transform(d[d$year <= 2011 | d$year == 2015, ], later = year == 2015)
rao <- anova(fit(y ~ age + sex + offense + later, both), fit(y ~ (age + sex + offense) * later, both), test = "Rao")

jsonlite::write_json(
  list(slope = by_year(function(r) coef(lm(y ~ 0 + risk, r))),
       auc = by_year(function(r) as.numeric(pROC::auc(r$y, r$risk, levels = 0:1, direction = "<"))),
       observed_over_expected = by_year(function(r) sum(r$y) / sum(r$risk)),
       logistic_intercept = by_year(function(r) coef(fit(y ~ offset(link), r))),
       logistic_slope = by_year(function(r) coef(fit(y ~ link, r))[2]),
       coefficients = unname(cbind(coef(summary(old))[, 1:2], coef(summary(new))[, 1:2])[order(coef(old)), ]),
       rao = rao$Rao[2]),
  "tests/reference/drift.json", digits = I(10), auto_unbox = TRUE)
