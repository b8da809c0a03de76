# Writes expected.json from R's own bases. Run it in this folder: Rscript make_expected.R
suppressMessages({library(brms); library(splines)})
set.seed(1)

n <- 40
train <- data.frame(
  x = round(rgamma(n, 3), 2), z = round(runif(n, -3, 8), 2), v = round(rnorm(n), 2), w = round(rnorm(n, 1), 2),
  tied = c(rep(0, 16), 1:12, rep(13, 12)), dummy = rep(0:1, n / 2), two = 2,
  f = factor(sample(c("a", "b", "c"), n, replace = TRUE)), y = 0
)
train$near <- round(100 * train$x)
train$far <- 1e9 + train$near
train$uneven <- train$tied^1.5
train$o <- as.ordered(train$f)
new <- train[1:4, ]
new[c("x", "z", "tied")] <- list(c(-2, 1.234, 3.3, 15), c(9, 0.5, 2, -5), c(-1, 0, 6.5, 15))
new$near <- round(100 * new$x)
new$far <- 1e9 + new$near
new$uneven <- new$tied * 4
train$even <- rep(1:20, 2)
new$even <- new$x * 2
new$f <- factor(c("a", "b", "c", "b"))
new$o <- as.ordered(new$f)
long <- data.frame(x = round(rnorm(300), 3), z = round(runif(300), 3), v = round(runif(300), 3), y = 0)

# To keep the file small, a matrix is recorded at a few training rows and then at the new rows.
shown <- c(1, 2, 20, 29, 40)
recorded <- function(fitted, predicted) unname(rbind(fitted[shown, , drop = FALSE], predicted))

plain <- function(fun, variable, ...) {
  basis <- suppressWarnings(match.fun(fun)(train[[variable]], ...))
  predicted <- suppressWarnings(predict(basis, new[[variable]]))
  list(variable = variable, arguments = list(...), matrix = recorded(basis, predicted))
}

standata_pair <- function(term, data) {
  fit <- brm(as.formula(paste("y ~", term)), data, empty = TRUE)
  list(fitted = standata(fit), predicted = standata(fit, newdata = new), priors = prior_summary(fit))
}

call_text <- function(fun, variables, arguments) {
  named <- if (length(arguments)) paste(names(arguments), "=", sapply(arguments, deparse))
  paste0(fun, "(", paste(c(variables, named), collapse = ", "), ")")
}

smooth <- function(variables, ..., by = NULL, table = "train") {
  term <- call_text("s", c(variables, if (!is.null(by)) paste("by =", by)), list(...))
  pair <- standata_pair(term, get(table))
  part <- function(name) recorded(pair$fitted[[name]], pair$predicted[[name]])
  Zs <- lapply(grep("^Zs_", names(pair$fitted), value = TRUE), part)
  list(
    term = term, table = table, variables = I(variables), arguments = list(...), by = by,
    Xs = part("Xs"), ranks = I(sapply(Zs, ncol)), ZsZs = lapply(Zs, tcrossprod)
  )
}

process <- function(variables, ...) {
  term <- call_text("gp", variables, list(...))
  pair <- standata_pair(term, train)
  every_row <- function(data) data$Xgp_1[data$Jgp_1, , drop = FALSE]
  list(
    term = term, variables = I(variables), arguments = list(...),
    matrix = recorded(every_row(pair$fitted), every_row(pair$predicted)), frequencies = pair$fitted$slambda_1,
    prior = with(pair$priors, prior[class == "lscale" & nzchar(prior)])
  )
}

every_basis <- function(...) lapply(c("tp", "cr", "bs", "ps"), function(bs) smooth(..., bs = bs))

expected <- list(
  versions = sapply(c("base", "brms", "mgcv"), function(name) format(packageVersion(name)), simplify = FALSE),
  train = train, long = long, new = new, shown = shown - 1,
  contrasts = lapply(c(2, 3, 4, 7, 12), function(levels) unname(contr.poly(levels))),
  poly = list(
    plain("poly", "x", degree = 1), plain("poly", "x", degree = 6), plain("poly", "tied", degree = 3),
    plain("poly", "x", degree = 3, raw = TRUE),
    # predict.poly loses digits near 1e9, so record the same polynomials from shifted values.
    modifyList(plain("poly", "near", degree = 3), list(variable = "far"))
  ),
  bs = list(
    plain("bs", "x"), plain("bs", "x", df = 7), plain("bs", "x", df = 5, degree = 1, intercept = TRUE),
    plain("bs", "x", knots = c(4, 2, 2), degree = 2), plain("bs", "x", df = 6, Boundary.knots = c(1.5, 5)),
    plain("bs", "tied", df = 8), plain("bs", "tied", knots = c(0, 4), intercept = TRUE), plain("bs", "far", df = 5)
  ),
  ns = c(
    lapply(1:6, function(df) plain("ns", "x", df = df)),
    lapply(2:6, function(df) plain("ns", "x", df = df, intercept = TRUE)),
    list(
      plain("ns", "x", knots = c(4, 2)), plain("ns", "x", df = 3, Boundary.knots = c(1.5, 5)),
      plain("ns", "tied", df = 6), plain("ns", "tied", knots = c(0, 4)), plain("ns", "far", df = 4)
    )
  ),
  smooths = c(
    every_basis("x"), every_basis("uneven", k = 6), every_basis("x", by = "w"),
    list(
      smooth("x", k = 3), smooth("x", k = 4), smooth("x", k = 25), smooth("uneven", k = 14), smooth("far"),
      smooth("even"), smooth("tied", k = 14), smooth(c("x", "z"), k = 40),
      smooth("x", bs = "cr", k = 3), smooth("x", bs = "ps", k = 4), smooth("x", bs = "bs", k = 30),
      smooth("x", by = "f"), smooth("x", by = "o", bs = "cr"), smooth("x", by = "f", k = 3),
      smooth("x", by = "dummy"), smooth("x", by = "two"), smooth("x", by = "w", k = 3),
      smooth(c("x", "z")), smooth(c("x", "z"), k = 4), smooth(c("x", "z"), k = 12),
      smooth(c("x", "z"), k = 12, by = "f"), smooth(c("x", "z", "v"), k = 20),
      smooth("x", table = "long"), smooth(c("x", "z"), k = 15, table = "long"), smooth(c("x", "z", "v"), table = "long")
    )
  ),
  mirrored = lapply(c(5, 6, 10), function(k) smooth("tied", k = k)),
  gp = list(
    process("x", k = 6), process("tied", k = 5, c = 2), process("tied", k = 4, scale = FALSE),
    process(c("x", "z"), k = 3, c = c(1.5, 2)), process(c("x", "z", "v"), k = 2, scale = FALSE),
    process("dummy", k = 2)
  )
)
jsonlite::write_json(expected, "expected.json", digits = I(12), auto_unbox = TRUE, dataframe = "columns", null = "null")
