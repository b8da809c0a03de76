# Simulate tables/responses.csv, tables/groups.csv and tables/design.csv. Run from this folder.

save_table <- function(table, name) {
  write.csv(table, file.path("tables", paste0(name, ".csv")), row.names = FALSE, quote = FALSE, na = "")
}

# Independent rows: shared predictors, then one response for each family or combination of terms.
responses <- function(n = 200) {
  x <- round(rnorm(n), 2)
  z <- round(runif(n, -1.5, 1.5), 2)
  f <- sample(c("a", "b", "c"), n, TRUE)
  o <- sample(4, n, TRUE)
  u <- round(runif(n, 0.5, 3), 2)
  size <- sample(5:20, n, TRUE)
  s <- round(runif(n, 0.2, 0.8), 2)
  shift <- unname(c(a = 0, b = 0.5, c = -0.4)[f])
  unless <- function(p) runif(n) > p
  positive <- function(y) pmax(round(y, 3), 0.001)
  # Counts in [low, high], by inverting the distribution function.
  within <- function(cdf, quantile, low, high, ...) quantile(runif(n, cdf(low - 1, ...), cdf(high, ...)), ...)
  d <- data.frame(x, z, f, o = c("low", "mid", "high", "top")[o], u, size, s, w = sample(c(0.5, 1, 2), n, TRUE))
  for (name in paste0("v", 1:4)) d[[name]] <- round(rnorm(n), 1)

  p <- plogis(-0.3 + 0.6 * x)
  d$successes <- rbinom(n, size, rbeta(n, 6 * p, 6 * (1 - p)))
  d$wait <- positive(rexp(n, exp(-1 - 0.5 * x - shift)))
  d$latency <- round(rnorm(n, 3 + 0.8 * x, 0.6) + rexp(n, 1 / 1.2), 2)
  d$zi_count <- unless(0.3) * rnbinom(n, size = 3, mu = exp(1.8 + 0.4 * x))
  d$zi_successes <- unless(0.25) * rbinom(n, size, p)
  d$zi_share <- unless(0.2) * positive(rbeta(n, 8 * p, 8 * (1 - p)))
  d$hu_poisson <- unless(0.35) * within(ppois, qpois, 1, Inf, lambda = exp(0.6 + 0.4 * x))
  d$hu_count <- unless(plogis(-1 + z)) * within(pnbinom, qnbinom, 1, Inf, size = 3, mu = exp(1.6 + 0.4 * x))
  d$hu_amount <- unless(0.25) * positive(rgamma(n, 3, 3 / exp(1 + 0.4 * x)))

  stops <- sapply(c(-1.3, -0.7, 0), function(threshold) unless(exp(-exp(threshold - 0.6 * x - shift))))
  d$stage <- max.col(cbind(stops, TRUE), "first")
  d$heavy <- round(1 + 0.7 * z + sqrt(s^2 + 0.8^2) * rt(n, 1 + exp(0.7 + 0.5 * x)), 2)
  d$bounded <- within(ppois, qpois, 2, 9, lambda = u * exp(0.9 + 0.3 * x))

  amount <- positive(rgamma(n, 4, 4 / exp(1.2 + 0.4 * x)))
  d$amount_cens <- ifelse(amount < 1.5, "left", ifelse(amount > 7, "right", ifelse(unless(0.7), "interval", "none")))
  interval <- d$amount_cens == "interval"
  d$amount <- ifelse(interval, floor(amount), pmin(pmax(amount, 1.5), 7))
  d$amount_upper <- d$amount + interval

  visits <- rnbinom(n, size = 2 * exp(shift), mu = exp(1.7 + 0.4 * x))
  d$visits <- pmin(visits, 14)
  d$visits_cens <- as.integer(visits > 14)

  scale <- exp(1.4 + 0.3 * x)
  life <- qweibull(runif(n, pweibull(1, 2, scale), 1), 2, scale)
  d$life <- positive(pmin(life, 6))
  d$life_cens <- as.integer(life > 6)

  step <- c(0, 0.6, 0.8, 1)[o]
  d$answer <- ifelse(unless(exp(-exp(-1.3 + 1.4 * step + 0.2 * x + 0.6 * step * x))), "yes", "no")
  d$wave <- round(rnorm(n, 2 * sin(2.5 * z), exp(-0.5 + 0.5 * cos(2 * z))), 2)
  d$varying <- round(rnorm(n, 1 + u * sin(2 * z), 0.8), 2)
  d$surface <- round(rnorm(n, sin(1.3 * x) * cos(1.2 * z) + 0.5 * z, 0.7), 2)
  d$event <- rbinom(n, 1, plogis(0.3 + 1.4 * x - z))
  d$yield <- round(rnorm(n, 4 + 2 * shift + 0.5 * x + z), 2)
  d
}

# Twenty groups of twelve rows. The means of `age` and `x50` lie far from zero.
groups <- function(k = 20, each = 12) {
  n <- k * each
  g <- rep(seq_len(k), each = each)
  effects <- function(sd, cor = 0) {
    correlation <- diag(1 - cor, length(sd)) + cor
    (matrix(rnorm(k * length(sd)), k) %*% chol(correlation * outer(sd, sd)))[g, , drop = FALSE]
  }
  x <- round(rnorm(n), 2)
  z <- round(runif(n, -1.5, 1.5), 2)
  d <- data.frame(g = sprintf("g%02d", g), x, z, age = round(rnorm(n, 6, 2), 1), x50 = round(rnorm(n, 50, 3), 1),
                  time = rep(seq_len(each), k) / 2)

  e <- effects(c(1.5, 0.3, 0.4), 0.4)
  d$score <- round(rnorm(n, 2 + e[, 1] + (0.6 + e[, 2]) * d$age, exp(0.3 + e[, 3])), 2)
  e <- effects(c(0.9, 0.6, 0.5), 0.4)
  d$y <- round(rnorm(n, 1 + e[, 1] + (0.5 + e[, 2]) * x + (e[, 3] - 0.4) * z), 2)
  d$rating <- findInterval(rnorm(n, 0.25 * (d$x50 - 50) + effects(0.7)), c(-1, 0, 0.9)) + 1
  e <- effects(c(1, 1))
  odds <- exp(cbind(0, 0.2 + 0.8 * x + e[, 1], -0.2 - 0.6 * x + e[, 2]))
  d$choice <- apply(odds, 1, function(p) sample(c("bus", "car", "train"), 1, prob = p))
  e <- effects(c(1.2, 0.3), 0.5)
  d$mass <- round(rnorm(n, (10 + e[, 1]) * (1 - exp(-exp(e[, 2] - 0.4) * d$time)), 1), 2)
  d
}

# Every cell of f x g has two rows.
design <- function(n = 12) {
  shuffled <- function(values) sample(rep_len(values, n))
  cells <- expand.grid(f = c("c", "a", "b"), g = c("u", "v"))[shuffled(1:6), ]
  data.frame(y = round(rnorm(n, 3), 1), x = shuffled(c(-17, -12, -9, -6, -3, -1, 2, 4, 5, 8, 13, 15) / 10),
             z = shuffled(c(0.5, 1, 1.2, 1.8, 2, 2.6, 3.1, 3.5, 4, 4.4, 5.3, 6)), w = sample(5:20, n),
             k = shuffled(c(10, 2, 5)), dose = shuffled(c(0.25, 1.5, 10, 0.1)), cells, flag = shuffled(c(TRUE, FALSE)),
             fruit = shuffled(c("cherry", "Banana", "apple")), o = shuffled(c("low", "mid", "high", "top")),
             body.mass = round(runif(n, 10, 45), 1))
}

for (name in c("responses", "groups", "design")) {
  set.seed(2024)
  save_table(match.fun(name)(), name)
}
