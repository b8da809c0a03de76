# brms's log marginal likelihoods and leave-one-out summaries, for test_evidence.py. Run it in this folder.
library(brms)
set.seed(1)
d <- data.frame(g = rep(1:12, each = 8), x = round(rnorm(96), 2))
d$y <- rnbinom(96, mu = exp(1 + rnorm(12, 0, 0.6)[d$g] + (0.4 + rnorm(12, 0, 0.3)[d$g]) * d$x), size = 4)
fit <- brm(y ~ x + (1 + x | g), d, family = negbinomial(), init = 0,
           prior = prior(normal(0, 1), class = b) + prior(inv_gamma(5, 30), class = shape),
           chains = 4, iter = 1500, warmup = 500, seed = 1, refresh = 0, backend = "rstan",
           save_pars = save_pars(all = TRUE))
stopifnot(max(rhat(fit), na.rm = TRUE) < 1.02)
result <- list(
  brms = as.character(packageVersion("brms")), data = as.list(d),
  log_evidence = bridge_sampler(fit, repetitions = 2, silent = TRUE)$logml,
  loo_R2 = loo_R2(fit)[1, ], loo_mean = loo_epred(fit)[1:8],
  loo_sd = sqrt(loo_predict(fit, type = "var")[1:8]))
jsonlite::write_json(result, "evidence.json", auto_unbox = TRUE, digits = 6)
