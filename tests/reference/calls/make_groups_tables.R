# Simulates the tables and matrices of the groups_*.json cases. Run it here: Rscript make_groups_tables.R
set.seed(14)
n <- 144
size <- 24
labels <- sprintf("g%02d", 1:size)
kinship <- exp(-as.matrix(dist(matrix(runif(2 * size), size))) / 0.3) * tcrossprod(runif(size, 0.8, 1.25))
dimnames(kinship) <- list(labels, labels)
arm <- rep(c("low", "high"), size / 2)
spread <- ifelse(arm == "low", 0.5, 1.3)

g <- rep(1:size, each = n / size)
first <- sample(5:size, n, TRUE)
second <- sample(size, n, TRUE)
h <- sample(12, n, TRUE)
d <- data.frame(g = labels[g], arm = arm[g], h = sprintf("h%02d", h), x = rnorm(n), step = sample(1:4, n, TRUE),
                g1 = labels[first], g2 = labels[second], arm1 = arm[first], arm2 = arm[second],
                h2 = sprintf("h%02d", sample(12, n, TRUE)),
                w1 = runif(n, 0.2, 2), w2 = runif(n, 0.2, 2), x1 = rnorm(n), x2 = rnorm(n))
u <- rnorm(size) * spread
v <- 0.4 * u + rnorm(size, 0, 0.5) * spread
heavy <- 0.6 * rt(12, 3)
related <- t(chol(kinship)) %*% matrix(rnorm(2 * size), size) * spread
share <- d$w1 / (d$w1 + d$w2)
d$y <- 1 + 0.5 * d$x + u[g] + v[g] * d$x + heavy[h] + rnorm(n, 0, 0.7)
d$shared <- 1 + 0.4 * d$x + share * (u[first] + v[first] * d$x1) + (1 - share) * (u[second] + v[second] * d$x2) +
  0.5 * (d$w1 * heavy[h] + d$w2 * heavy[factor(d$h2)]) + rnorm(n, 0, 0.6)
d$mass <- 0.5 * d$x + related[g, 1] + rnorm(n, 0, 0.8)
d$size <- 1 + 0.6 * related[g, 1] + 0.8 * related[g, 2] + rnorm(n, 0, 0.8)
d$rating <- findInterval(0.5 * d$x + (0.5 + 0.4 * v[g]) * (d$step - 1) + heavy[h] + rlogis(n), c(0, 1.5)) + 1
d$x_noisy <- d$x + rnorm(n, 0, 0.3)
d$se <- 0.3
d$x1_gaps <- replace(d$x1, sample(n, 15), NA)
is_number <- vapply(d, is.double, TRUE)
d[is_number] <- lapply(d[is_number], signif, 5)
write.csv(d, "data/groups.csv", row.names = FALSE, na = "", quote = FALSE)
shuffled <- sample(size)
write.csv(signif(kinship, 6)[shuffled, shuffled], "data/kinship.csv", quote = FALSE)
