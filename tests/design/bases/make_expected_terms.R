# Writes expected_terms.json: brms's columns, names and priors for whole terms. Run it in this folder.
suppressMessages(library(brms))
set.seed(2)

n <- 60
train <- data.frame(
  x = round(rgamma(n, 3), 2), z = round(runif(n, -3, 8), 2), v = round(rnorm(n), 2), w = round(rnorm(n, 1), 2),
  month = rep(1:12, 5), f = sample(c("a", "b", "c"), n, replace = TRUE), g = rep(c("p", "q"), n / 2), y = 0
)
train$o <- as.ordered(train$f)
new <- train[1:4, ]
new[c("x", "z", "month")] <- list(c(-2, 1.234, 3.3, 15), c(9, 0.5, 2, -5), c(-3, 0.5, 6.5, 27))
shown <- c(1, 2, 20, 29, 40)
recorded <- function(fitted, predicted) unname(rbind(fitted[shown, , drop = FALSE], predicted))
empty_fit <- function(term, knots = NULL) brm(as.formula(paste("y ~", term)), train, knots = knots, empty = TRUE)

smooth <- function(term, ...) {
  knots <- if (...length()) list(...)
  fit <- empty_fit(term, knots)
  fitted <- standata(fit)
  predicted <- standata(fit, newdata = new)
  part <- function(name) recorded(fitted[[name]], predicted[[name]])
  Zs <- lapply(grep("^Zs_", names(fitted), value = TRUE), part)
  list(term = term, knots = knots, names = I(as.character(colnames(fitted$Xs))), Xs = if (fitted$Ks) part("Xs"),
       ranks = I(sapply(Zs, ncol)), ZsZs = lapply(Zs, function(Z) signif(tcrossprod(Z), 9)))
}

# The covariance of the term between the training rows, with all sdgp at 0.7 and the lscale at 0.2, 0.3, and so on.
process <- function(term) {
  fit <- empty_fit(term)
  data <- standata(fit)
  priors <- subset(prior_summary(fit), class == "lscale" & nzchar(coef))
  frame <- brms:::frame_gp(as.formula(paste("y ~", term)), fit$data)
  lengths <- matrix(0.1 + 0.1 * seq_along(frame$sfx2[[1]]), data$Kgp_1, byrow = TRUE)
  covariance <- matrix(0, n, n)
  for (j in seq_len(data$Kgp_1)) {
    own <- function(name) data[[paste0(name, "_1", if (length(frame$cons[[1]])) paste0("_", j))]]
    X <- own("Xgp")
    between <- if (is.na(frame$k)) {
      brms:::cov_gp(X, sdgp = 0.7, lscale = lengths[j, ], cov = frame$cov)
    } else {
      X %*% (c(brms:::spd_gp(own("slambda"), 0.7, lengths[j, , drop = FALSE], frame$cov)) * t(X))
    }
    points <- own("Jgp") %||% seq_len(nrow(X))
    rows <- own("Igp") %||% seq_len(n)
    covariance[rows, rows] <- covariance[rows, rows] + between[points, points] * tcrossprod(own("Cgp") %||% rep(1, n))
  }
  list(term = term, sdgp = I(frame$sfx1[[1]]), lscale = I(c(t(frame$sfx2[[1]]))),
       priors = as.list(setNames(priors$prior, priors$coef)), covariance = signif(covariance[shown, 1:12], 9))
}

kernels <- c("exp_quad", "matern32", "matern52", "exponential")
expected <- list(
  train = train, new = new, shown = shown - 1,
  smooths = list(
    smooth('s(month, bs = "cc")'), smooth('s(month, bs = "cc", k = 12)', month = c(0.5, 12.5)),
    smooth('s(x, bs = "cc", k = 4)', x = c(0, 2, 3, 6)), smooth('s(x, bs = "cc", k = 5, by = w)'),
    smooth('s(x, bs = "cc", k = 5, by = g)'),
    smooth('s(x, bs = "cr", k = 4)', x = c(1, 2, 4, 5)), smooth("s(x, k = 5)", x = c(0, 1, 2.5, 3, 5, 7, 9)),
    smooth("s(x, k = 4)", x = c(0, 1, 2.5, 7)), smooth("s(x, z, k = 5)", x = c(1, 2, 3, 5, 6, 2), z = c(0, 5, -2, 7, 1, 2)),
    smooth('s(x, bs = "ps")', x = c(-1, 12)), smooth('s(x, bs = "ps", k = 5)', x = c(-4, -3, -1, 0, 3, 12, 13, 15, 16)),
    smooth('s(x, bs = "bs")', x = c(-1, 12)), smooth('s(x, bs = "bs", k = 7)', x = c(-2, 1, 6, 15)),
    smooth('s(x, bs = "bs", k = 5)', x = c(-4, -3, -1, 0, 3, 12, 13, 15, 16)),
    smooth("s(x, m = 1)"), smooth("s(x, m = 3, k = 7)"), smooth("s(x, m = c(2, 0))"), smooth("s(x, m = 1, by = g)"),
    smooth("s(x, z, m = 3, k = 12)"), smooth("s(x, z, v, m = 2, k = 12)"), smooth("s(x, m = c(2, 0), by = w, k = 5)"),
    smooth('s(x, bs = "ps", m = 1)'), smooth('s(x, bs = "ps", m = c(2, 3))'), smooth('s(x, bs = "ps", m = c(2, 0))'),
    smooth('s(x, bs = "bs", m = 2)'), smooth('s(x, bs = "bs", m = c(3, 1))'), smooth('s(x, bs = "bs", m = c(2, 2))'),
    smooth('s(x, bs = "ts")'), smooth('s(x, z, bs = "ts", k = 9)'), smooth('s(x, bs = "ts", by = w, k = 5)'),
    smooth('s(x, bs = "cs")'), smooth('s(z, bs = "cs", k = 5)'),
    smooth('s(f, bs = "re")'), smooth('s(f, x, bs = "re")'), smooth('s(f, g, bs = "re")'), smooth('s(f, bs = "re", by = w)'),
    smooth('s(x, f, bs = "fs", k = 5, m = 1)'), smooth('s(f, month, bs = "fs", k = 5, xt = list(bs = "cc"))'),
    smooth('s(x, f, bs = "fs", k = 5)'), smooth('s(z, f, bs = "fs")'), smooth('s(x, f, bs = "fs", k = 5, xt = "cr")'),
    smooth("t2(x, z)"), smooth("t2(x, z, k = c(4, 3))"), smooth("t2(x, k = 6)"), smooth("t2(x, z, v, k = 4)"),
    smooth('t2(x, z, bs = "ps")'), smooth('t2(x, z, bs = "tp")'), smooth('t2(x, z, bs = "tp", k = 4, full = TRUE)'),
    smooth('t2(x, month, bs = c("tp", "cc"))', month = c(0.5, 12.5)), smooth('t2(x, z, bs = "tp", m = 1)'),
    smooth('t2(x, z, bs = "tp", k = 4, by = g)'), smooth('t2(x, z, bs = "tp", k = 4, by = w)'),
    smooth('t2(x, z, v, d = c(2, 1), k = c(6, 4), bs = c("cr", "tp"))'), smooth('t2(x, z, bs = c("ts", "tp"), k = 4)'),
    smooth('t2(x, z, v, bs = "tp", k = 4, full = TRUE)')
  ),
  processes = lapply(c(
    sprintf('gp(x, cov = "%s")', kernels), sprintf('gp(x, z, cov = "%s", iso = FALSE)', kernels),
    sprintf('gp(x, z, k = 4, cov = "%s")', kernels), sprintf('gp(x, z, k = 4, cov = "%s", iso = FALSE)', kernels),
    'gp(x, v, cov = "matern32", scale = FALSE)', 'gp(x, k = 6, cov = "matern52")', "gp(month, gr = FALSE)",
    "gp(x, by = f)", "gp(x, by = w)", "gp(x, by = f, cmc = FALSE)", "gp(x, by = o)", "gp(x, by = o, cmc = FALSE)",
    "gp(x, z, by = g, iso = FALSE)", "gp(x, z, by = g, iso = FALSE, k = 3)", "gp(x, by = w, k = 5)",
    "gp(month, by = f, k = 5, gr = FALSE)", "gp(month, by = f, k = 5, cmc = FALSE)"
  ), process)
)
jsonlite::write_json(expected, "expected_terms.json", digits = I(12), auto_unbox = TRUE, dataframe = "columns", null = "null")
