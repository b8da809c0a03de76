# Writes importance.json: log-likelihoods of autocorrelated chains, with what R's loo and posterior make of them.
set.seed(1)
chain <- function(rho) as.numeric(arima.sim(list(ar = rho), 500, sd = sqrt(1 - rho^2)))
rows <- expand.grid(rho = c(-0.3, 0.1, 0.6, 0.95), distance = c(0.5, 3))
log_lik <- sapply(seq_len(nrow(rows)), function(i) {
  signif(dnorm(rows$distance[i], 0.5 * c(chain(rows$rho[i]), chain(rows$rho[i])), log = TRUE), 5)
})
r_eff <- loo::relative_eff(exp(log_lik), chain_id = rep(1:2, each = 500))
found <- suppressWarnings(loo::loo(log_lik, r_eff = r_eff))
jsonlite::write_json(list(
  log_lik = t(log_lik), r_eff = r_eff, k = found$diagnostics$pareto_k, elpd = found$pointwise[, "elpd_loo"],
  rhat_of_first_chain = apply(log_lik[1:500, ], 2, posterior::rhat)
), "importance.json", digits = NA)
