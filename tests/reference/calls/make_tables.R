# Simulates the tables and matrices of the cases in this folder. Run it here: Rscript make_tables.R
set.seed(13)
keep <- function(table, name, ...) {
  is_number <- vapply(as.data.frame(table), is.double, TRUE)
  if (is.data.frame(table)) table[is_number] <- lapply(table[is_number], signif, 5)
  write.csv(table, file.path("data", paste0(name, ".csv")), row.names = is.matrix(table), na = "", quote = FALSE)
}
n <- 120
d <- data.frame(x = rnorm(n), z = rnorm(n), f = rep(c("a", "b", "c"), 40), g = rep(sprintf("g%02d", 1:12), each = 10),
                t = runif(n, 0.5, 3), step = sample(1:4, n, TRUE), trials = sample(6:15, n, TRUE))
u <- rnorm(12, 0, 0.7)[factor(d$g)]
shared <- rnorm(n)
d <- within(d, {
  y <- 1 + 0.7 * x + u + 0.6 * shared + rnorm(n, 0, 0.6)
  w <- -0.5 + 0.4 * x - 0.5 * z + 0.8 * u + 0.7 * shared + rnorm(n, 0, 0.6)
  heavy <- 0.5 * x + rt(n, 4) * exp(0.3 * z)
  curve <- 3 * (1 - exp(-0.9 * t)) + rnorm(n, 0, 0.1 * (1 + t))
  count <- rnbinom(n, mu = t * exp(0.4 + 0.4 * x + 0.5 * u), size = 3)
  positive <- rgamma(n, 4, 4 / exp(0.3 + 0.3 * x))
  time <- 0.3 + rlnorm(n, -0.7 + 0.2 * x, 0.45)
  censored <- rbinom(n, 1, 0.2)
  choice <- rbinom(n, 1, plogis(0.8 + x))
  angle <- (0.6 + 0.4 * x + rnorm(n, 0, 0.6) + pi) %% (2 * pi) - pi
  share <- pmin(pmax(plogis(0.5 * x + rnorm(n, 0, 0.9)) * 1.4 - 0.2, 0), 1)
  hits <- rbinom(n, trials, plogis(0.3 * x + rnorm(n, 0, 0.7))) * rbinom(n, 1, 0.75)
  rating <- findInterval(0.9 * x + 0.5 * u + rlogis(n), c(-1.2, 0, 1.3)) + 1
  rating0 <- rating * rbinom(n, 1, 0.8)
  gapped <- c(1, 2, 4, 5)[rating]
  uneven <- ifelse(f == "a", pmin(rating, 3), rating)
  kind <- c("p", "q", "r")[1 + (x + rlogis(n) > -0.5) + (z + rlogis(n) > 0.7)]
  two <- ifelse(runif(n) < plogis(0.4 + z), rnorm(n, -2 + 0.5 * x, 0.7), rnorm(n, 3 + 0.2 * x, 0.7))
  two_counts <- rpois(n, ifelse(runif(n) < 0.6, 2, 14))
  early <- seq_len(n) <= 80
  late <- seq_len(n) > 30
})
parts <- matrix(rgamma(3 * n, 9 * prop.table(exp(cbind(0, 0.3 + 0.5 * d$x, -0.4 * d$x)), 1)), n)
d[c("p1", "p2")] <- round(prop.table(parts + 0.02, 1)[, 1:2], 4)
d$p3 <- round(1 - d$p1 - d$p2, 4)
d[c("k1", "k2", "k3")] <- t(sapply(seq_len(n), function(i) rmultinom(1, d$trials[i], parts[i, ])))
d$early <- as.integer(d$early)
d$late <- as.integer(d$late)
d$w_late <- ifelse(d$late == 1, d$w, NA)
keep(d, "mixed")

# Values that are missing or mismeasured.
n <- 60
m <- data.frame(z = rnorm(n), g = rep(sprintf("g%02d", 1:12), each = 5), se = runif(n, 0.2, 0.5))
x <- 0.5 * m$z + rnorm(n)
v <- 0.5 * x + rnorm(n)
level <- rnorm(12)
m <- within(m, {
  y <- 1 + 0.8 * x - 0.4 * z + 0.3 * v + 0.5 * level[factor(g)] + rnorm(n, 0, 0.7)
  x_noisy <- x + rnorm(n, 0, se)
  v_noisy <- v + rnorm(n, 0, 0.3)
  y_noisy <- y + rnorm(n, 0, se)
  x_gaps <- replace(x, sample(n, 10), NA)
  y_gaps <- replace(y, sample(n, 6), NA)
  positive_gaps <- replace(exp(0.5 * x), sample(n, 8), NA)
  level_noisy <- (level + rnorm(12, 0, 0.3))[factor(g)]
  level_se <- 0.3
})
keep(m, "gaps")

# Repeated visits, shuffled, with some visits missed.
p <- expand.grid(time = 1:6, id = sprintf("i%02d", 1:20))
p$x <- rnorm(120)
e <- c(replicate(20, arima.sim(list(ar = 0.55, ma = 0.25), 6)))
p <- within(p, {
  y <- 1 + 0.6 * x + e
  se <- runif(120, 0.2, 0.5)
  count <- rpois(120, exp(1.6 + 0.3 * x + 0.45 * e))
})
keep(p[sample(120, 108), ], "visits")

# Areas on a 5 x 6 grid, each seen twice, and species on a tree.
cells <- expand.grid(row = 1:5, column = 1:6)
W <- 1 * (as.matrix(dist(cells, "manhattan")) == 1)
dimnames(W) <- rep(list(sprintf("a%02d", 1:30)), 2)
field <- sin(cells$row * 0.9) * 0.6 + cos(cells$column * 0.7) * 0.6 + rnorm(30, 0, 0.2)
a <- data.frame(area = rep(rownames(W), 2), x = rnorm(60))
a$count <- rpois(60, exp(1.5 + 0.3 * a$x + field))
keep(a, "areas")
keep(W, "neighbours")
one <- data.frame(x = rnorm(30))
one$y <- c(solve(diag(30) - 0.5 * W / rowSums(W), 1 + 0.7 * one$x + rnorm(30, 0, 0.7)))
keep(one, "places")
keep(W / rowSums(W), "weights")
keep(exp(-as.matrix(dist(cells)) / 2) |> `dimnames<-`(dimnames(W)), "distances")


# spectra.csv, the matrix predictor, holds 3 columns of independent standard normal numbers, one row for each of mixed.csv.
