# Run each case's code with brms and store what it gives under the file's "reference" key.
#
#   Rscript make_calls.R calls/cox.json [more cases ...]

source("make_cases.R")

# Of these there are many, so only the first three are kept.
NUMEROUS <- "^(r_|Ymi_|Yl_|Xme_|rcar|err\\[)"
WORKING <- "^(z[^io]|z$|s_|L|Cor|lp__|lprior|Intercept|ordered_|udf|dfm|hs_|sdb|R2D2_(phi|tau))"

object_from <- function(entry, folder) {
  file <- file.path(folder, entry$file)
  if (entry$kind == "table") {
    return(declare_factors(read.csv(file, na.strings = "", check.names = FALSE), entry))
  }
  data.matrix(read.csv(file, row.names = 1, check.names = FALSE))
}

# NULL where brms has no answer, as for the LOO of missing values.
if_defined <- function(value) {
  value <- try(value, silent = TRUE)
  if (!inherits(value, "try-error") && all(is.finite(unlist(value)))) value
}

make_call <- function(path) {
  case <- jsonlite::read_json(path)
  workspace <- list2env(lapply(case$objects, object_from, dirname(path)))
  workspace$brm <- function(...) {
    brms::brm(..., chains = CHAINS, warmup = WARMUP, iter = WARMUP + (case$draws %||% 2500), seed = SEED,
              backend = "cmdstanr", refresh = 0, silent = 2)
  }
  fit <- eval(str2expression(case$code), workspace)
  all <- variables(fit)
  is_numerous <- grepl(NUMEROUS, all)
  kept <- all[ifelse(is_numerous, cumsum(is_numerous) <= 3, !grepl(WORKING, all))]
  priors <- as.data.frame(prior_summary(fit))[c("prior", "class", "coef", "group", "resp", "dpar", "nlpar")]
  five_rows <- function(draws) matrix(if (is.matrix(draws)) draws[, 1:5] else draws[, 1:5, ], nrow(draws))
  case$reference <- list(
    brms = format(packageVersion("brms")), nobs = nobs(fit),
    prior_table = unname(lapply(split(priors, seq_len(nrow(priors))), as.list)),
    parameters = apply(unclass(as_draws_array(fit, variable = kept)), 3, parameter_summary),
    epred = if_defined(prediction_summary(five_rows(posterior_epred(fit)))),
    loo = if_defined(criterion_summary(loo(fit))), waic = if_defined(criterion_summary(waic(fit))))
  writeLines(layout(case), path)
  message(path, ": largest R-hat ", round(max(rhat(fit), na.rm = TRUE), 3))
}

for (path in commandArgs(trailingOnly = TRUE)) make_call(path)
