# Rscript tests/reference/points.R > tests/reference/points.json
cases <- c(120, 90, 0, 150, 80, 40, 20)
events <- c(12, 14, 0, 48, 35, 24, 15)
score <- 0:6
fit <- glm(cbind(events, cases - events) ~ score, family = binomial, control = list(epsilon = 1e-14))
risk <- plogis(coef(fit)[1] + coef(fit)[2] * score)

# Two groups; each group's rates at a share flagged, by linear interpolation between neighboring thresholds.
i <- 1:600
s <- (i * 7) %% 5 + (i %% 3 == 0) * 2
g <- as.integer(i %% 6 < 2)
y <- as.integer((i * 13) %% 11 < s + 1)
cuts <- c(Inf, sort(unique(s), decreasing = TRUE))
share <- sapply(cuts, function(t) mean(s >= t))
at <- function(rows) approx(share, sapply(cuts, function(t) mean(s[rows] >= t)), 0.3)$y
rates <- lapply(0:1, function(k) c(at(g == k & y == 0), 1 - at(g == k & y == 1)))

cat(jsonlite::toJSON(list(
  cases = cases, events = events, line = unname(coef(fit)),
  loss = -sum(events * log(risk) + (cases - events) * log(1 - risk)),
  same_share = rates, auc = as.numeric(pROC::auc(y, s, direction = "<", levels = 0:1))
), digits = NA, auto_unbox = TRUE))
