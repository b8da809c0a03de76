# Writes the table and the marginal means that test_marginal_means.py expects. Run it with Rscript from this folder.
library(emmeans)
set.seed(15)
n <- 90
d <- data.frame(
  arm = sample(c("control", "high", "low"), n, TRUE, c(0.5, 0.3, 0.2)),
  site = sample(c("north", "south"), n, TRUE, c(0.8, 0.2)),
  stage = sample(1:3, n, TRUE, c(0.6, 0.25, 0.15)),
  smoker = rbinom(n, 1, 0.2),
  age = round(runif(n, 20, 80)),
  years = round(runif(n, 1, 5), 1)
)
d$y <- round(with(d, 2 * (arm == "high") * (1 + (site == "south")) + stage + 3 * smoker + 4 * log(age) + rnorm(n)), 2)
d$k <- with(d, rpois(n, years * exp(0.5 * (arm == "high") + (site == "south"))))
write.csv(d, "emmeans_table.csv", row.names = FALSE)

linear <- lm(y ~ arm * site + factor(stage) + smoker + log(age), d)
counts <- glm(k ~ arm + site + offset(log(years)), poisson, d)
plain <- function(means) setNames(as.data.frame(means)[c(attr(summary(means), "estName"), "SE")], c("mean", "se"))
jsonlite::write_json(list(
  arm = plain(emmeans(linear, "arm")),
  arm_by_site = plain(emmeans(linear, "arm", by = "site")),
  overall = plain(emmeans(linear, ~1)),
  age = plain(emmeans(linear, "age", at = list(age = c(30, 60), stage = 1:2))),
  contrasts = plain(contrast(emmeans(linear, "arm", by = "site"), "trt.vs.ctrl")),
  df = linear$df.residual,
  coefficients = unname(coef(counts)),
  linpred = plain(emmeans(counts, "arm")),
  epred = plain(emmeans(counts, "arm", regrid = "response"))
), "emmeans.json", dataframe = "columns", digits = 8, auto_unbox = FALSE, pretty = TRUE)
