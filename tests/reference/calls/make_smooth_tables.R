# Writes the simulated tables of the cases on smooths and Gaussian processes. Run it in this folder.
set.seed(14)
write_table <- function(table, name) write.csv(table, file.path("data", name), row.names = FALSE, quote = FALSE)

n <- 150
curves <- data.frame(
  x = round(runif(n, 0, 10), 2), z = round(rnorm(n), 2), v = round(runif(n, -2, 2), 2), w = round(runif(n, 0.5, 2), 2),
  hour = round(runif(n, 0, 24), 1), f = sample(c("a", "b", "c"), n, replace = TRUE), g = sample(paste0("g", 1:6), n, replace = TRUE)
)
level <- match(curves$f, c("a", "b", "c"))
shift <- rnorm(6, sd = 0.7)[match(curves$g, paste0("g", 1:6))]
curves$surface <- with(curves, round(sin(x / 2) * (1 + z / 2) + cos(2 * pi * hour / 24) + shift + rnorm(n, sd = 0.7), 3))
curves$bends <- with(curves, round(sin(x / 2 + level) + v^2 / 3 + tanh(z) + rnorm(n, sd = 0.7), 3))
curves$waves <- with(curves, round(sin(x / 2 + level) + w * cos(1.5 * v) * (1 + z / 4) + rnorm(n, sd = 0.7), 3))
write_table(curves, "curves.csv")

n <- 90
places <- data.frame(east = round(runif(24, 0, 5), 1), north = round(runif(24, 0, 20), 1))
sites <- cbind(places[sample(24, n, replace = TRUE), ], t = sample(12, n, replace = TRUE), dose = sample(8, n, replace = TRUE),
               w = round(runif(n, 0.5, 2), 2), f = sample(c("a", "b"), n, replace = TRUE))
sites$y <- with(sites, round(sin(east) + cos(north / 4) + sin(t / 2 + 2 * (f == "b")) + rnorm(n, sd = 0.8), 3))
sites$count <- with(sites, rpois(n, exp(1 + 0.4 * w * sin(dose) + 0.5 * sin(t / 2) * (f == "b"))))
write_table(sites, "sites.csv")
