# Fit cases with brms and store what it gives under each file's "reference" key.
#
#   Rscript make_cases.R cases/exponential.json [more cases ...]
#
# README.md describes a case and the R packages needed. A case on "book:NAME" reads NAME.csv
# from the folder in BOOK_TABLES, which book_tables.py fills.

suppressPackageStartupMessages(library(brms))

CHAINS <- 4
WARMUP <- 1000
SEED <- 1234
QUANTILES <- c(q5 = 0.05, q50 = 0.5, q95 = 0.95)
# Stan's working variables, which brms does not report.
HIDDEN <- "^(z|zs|zgp|s|L)_|^Intercept($|_|\\[)|^(lp__|lprior)$"

as_json <- function(x) {
  rounded <- function(x) if (is.list(x)) lapply(x, rounded) else if (is.double(x)) signif(x, 6) else x
  jsonlite::toJSON(rounded(x), auto_unbox = TRUE, digits = NA, null = "null", na = "null")
}

# JSON with one line for each key, and for each row of the long entries.
layout <- function(x, depth = 1) {
  keys <- names(x)
  lines <- vapply(seq_along(x), function(i) {
    long <- isTRUE(keys[i] %in% c("reference", "prior_table", "parameters")) && length(x[[i]]) > 0
    text <- if (long) layout(x[[i]], depth + 1) else if (is.null(x[[i]])) "null" else as_json(x[[i]])
    paste0(strrep(" ", depth), if (!is.null(keys)) sprintf("\"%s\": ", keys[i]), text)
  }, "")
  ends <- if (is.null(keys)) c("[", "]") else c("{", "}")
  paste0(ends[1], "\n", paste(lines, collapse = ",\n"), "\n", strrep(" ", depth - 1), ends[2])
}

declare_factors <- function(table, case) {
  for (name in intersect(names(table), names(case$factors))) {
    table[[name]] <- factor(table[[name]], unlist(case$factors[[name]]), ordered = name %in% case$ordered)
  }
  table
}

case_table <- function(case, folder) {
  path <- if (startsWith(case$data, "book:")) {
    file.path(Sys.getenv("BOOK_TABLES"), paste0(sub("book:", "", case$data), ".csv"))
  } else {
    file.path(folder, case$data)
  }
  declare_factors(read.csv(path, na.strings = "", check.names = FALSE), case)
}

model_arguments <- function(case, table) {
  formulas <- lapply(case$formula, as.formula, env = globalenv())
  list(formula = do.call(bf, c(formulas, case$fixed, nl = case$nl)), data = table,
       family = do.call(brmsfamily, c(list(case$family), link = case$link)),
       prior = Reduce(c, lapply(case$priors, function(row) do.call(set_prior, row))),
       sample_prior = case$sample_prior)
}

sample_case <- function(case, table) {
  do.call(brm, c(model_arguments(case, table), list(
    chains = CHAINS, cores = 1, warmup = WARMUP, iter = WARMUP + (case$draws %||% 4000), seed = SEED,
    control = if (length(case$control)) case$control, backend = "cmdstanr", refresh = 0, silent = 2)))
}

# Everything that brms reports, but only the first six group effects.
reported_draws <- function(fit) {
  names <- variables(fit)
  names <- names[!grepl(HIDDEN, names)]
  is_effect <- startsWith(names, "r_")
  unclass(as_draws_array(fit, variable = names[!is_effect | cumsum(is_effect) <= 6]))
}

parameter_summary <- function(draws) {
  c(lapply(QUANTILES, function(p) quantile(draws, p, names = FALSE)), ess_bulk = round(posterior::ess_bulk(draws)))
}

# Quantiles by row of the new data; a row's categories stay together.
prediction_summary <- function(draws) {
  if (length(dim(draws)) == 3) draws <- matrix(aperm(draws, c(1, 3, 2)), nrow(draws))
  lapply(QUANTILES, function(p) as.list(unname(apply(draws, 2, quantile, p))))
}

criterion_summary <- function(result) {
  estimates <- result$estimates
  summary <- list(elpd = estimates[1, "Estimate"], se = estimates[1, "SE"], p = estimates[2, "Estimate"])
  if (inherits(result, "psis_loo")) summary$max_k <- max(loo::pareto_k_values(result))
  summary
}

prior_rows <- function(fit) {
  table <- as.data.frame(prior_summary(fit))
  table <- table[nzchar(table$prior), c("prior", "class", "coef", "group", "dpar", "nlpar")]
  lapply(seq_len(nrow(table)), function(i) as.list(table[i, ]))
}

# For counts, brms samples with the lower truncation bound included, but its expected values and
# log-likelihoods leave the bound out. A case's "bound_lowered" response gives those the sampled model.
with_bound_lowered <- function(fit, case) {
  if (!is.null(case$bound_lowered)) fit$formula$formula[[2]] <- str2lang(case$bound_lowered)
  fit
}

results <- function(case, fit) {
  lowered <- with_bound_lowered(fit, case)
  newdata <- declare_factors(data.frame(lapply(case$newdata, unlist), check.names = FALSE), case)
  saw_data <- case$sample_prior != "only"
  set.seed(SEED)
  list(brms = format(packageVersion("brms")), nobs = nobs(fit), prior_table = prior_rows(fit),
       parameters = apply(reported_draws(fit), 3, parameter_summary),
       epred = prediction_summary(posterior_epred(lowered, newdata)),
       predict = prediction_summary(posterior_predict(fit, newdata, ntrys = 100)),
       loo = if (saw_data) criterion_summary(loo(lowered)),
       waic = if (saw_data) criterion_summary(waic(lowered)),
       bayes_R2 = if (saw_data && case$family != "categorical") mean(bayes_R2(lowered, summary = FALSE)))
}

make_case <- function(path) {
  case <- jsonlite::read_json(path)
  fit <- sample_case(case, case_table(case, dirname(path)))
  divergences <- sum(nuts_params(fit, pars = "divergent__")$Value)
  rhat <- max(apply(reported_draws(fit), 3, posterior::rhat), na.rm = TRUE)
  health <- sprintf("%s: %d divergences, largest R-hat %.3f", case$name, divergences, rhat)
  if (nchains(fit) < CHAINS || divergences > 3 || rhat > 1.01) {
    stop(health, ". Raise the case's adapt_delta or tighten its priors.", call. = FALSE)
  }
  case$reference <- results(case, fit)
  writeLines(layout(case), path)
  message(health)
  invisible(fit)
}

if (sys.nframe() == 0) for (path in commandArgs(trailingOnly = TRUE)) make_case(path)
