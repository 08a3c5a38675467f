# Writes validate.json: a simulated sample, and what R makes of it. Run from this folder.
suppressMessages({library(pROC); library(survival); library(sandwich); library(irr); library(jsonlite)})
set.seed(1)
n <- 240
d <- data.frame(person = sample(120, n, TRUE), group = sample(c("a", "b"), n, TRUE, c(0.6, 0.4)))
lasting <- rnorm(120)[d$person]
d$points <- pmin(pmax(round(4 + lasting + rnorm(n)), 0), 8)
d$risk <- round(plogis(-0.5 + 0.6 * lasting + rnorm(n, sd = 0.7)), 4)
d$y <- rbinom(n, 1, plogis(-0.5 + 1.2 * lasting))
d$days <- ceiling(rexp(n, 1 / 12))
d$first <- pmin(d$points %/% 2, 3)
d$second <- pmin(pmax(d$first + sample(-1:1, n, TRUE), 0), 3)

curve <- function(x, keep = TRUE) roc(d$y[keep], x[keep], direction = "<", levels = 0:1)
paired <- roc.test(curve(d$points), curve(d$risk))
unpaired <- roc.test(curve(d$points, d$group == "b"), curve(d$points, d$group == "a"), paired = FALSE)
model <- glm(y ~ points * group, binomial, d, control = list(epsilon = 1e-14))
km <- function(...) {
  s <- summary(survfit(Surv(days, y) ~ 1, d, conf.type = "log-log", ...), times = c(7, 30))
  list(estimate = 1 - s$surv, low = 1 - s$upper, high = 1 - s$lower, n = s$n.risk)
}
harrell <- function(fit) c(fit$concordance, sqrt(fit$var))
tables <- table(factor(d$group, c("b", "a")), factor(d$y, 1:0), d$points)
sizes <- apply(tables, c(1, 3), sum)
weight <- sizes[1, ] * sizes[2, ] / colSums(sizes)
gaps <- tables[1, 1, ] / sizes[1, ] - tables[2, 1, ] / sizes[2, ]

write_json(list(
  data = as.list(d),
  auc = as.numeric(ci.auc(curve(d$risk))),
  paired = unname(c(paired$statistic, paired$p.value)),
  unpaired = unname(c(unpaired$statistic, unpaired$p.value)),
  youden = coords(curve(d$points), "best")$threshold,
  wilson = as.numeric(prop.test(sum(d$y), n, correct = FALSE)$conf.int),
  two_rates_p = prop.test(table(d$group, d$y), correct = FALSE)$p.value,
  model = list(estimate = unname(coef(model)), se = unname(sqrt(diag(vcov(model)))),
               se_by_person = unname(sqrt(diag(vcovCL(model, cluster = d$person, type = "HC0"))))),
  intercept = unname(coef(summary(glm(y ~ 1, binomial, d, offset = qlogis(risk), control = list(epsilon = 1e-14))))[1, 1:2]),
  slope = unname(coef(summary(glm(y ~ qlogis(risk), binomial, d, control = list(epsilon = 1e-14))))[2, 1:2]),
  km = km(),
  km_by_person = km(cluster = d$person),
  harrell = harrell(concordance(Surv(days, y) ~ points, d, reverse = TRUE)),
  harrell_by_person = harrell(concordance(Surv(days, y) ~ points, d, reverse = TRUE, cluster = person)),
  kappa = sapply(c("unweighted", "equal", "squared"), function(w) kappa2(d[c("first", "second")], w)$value, USE.NAMES = FALSE),
  mantel_haenszel = weighted.mean(gaps[weight > 0], weight[weight > 0]),
  holm = p.adjust(c(0.01, 0.04, 0.03, 0.005), "holm")
), "validate.json", digits = 14, auto_unbox = TRUE)
