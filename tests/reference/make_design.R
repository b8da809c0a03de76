# Write design.json: the population-level design matrix that brms builds for each formula.
# Run from this folder. Nothing is compiled.

suppressPackageStartupMessages(library(brms))
library(splines)
icuSetCollate(locale = "en_US")

FACTORS <- list(f = c("c", "a", "b"), g = c("u", "v"), o = c("low", "mid", "high", "top"))
table <- read.csv("tables/design.csv")
for (name in names(FACTORS)) table[[name]] <- factor(table[[name]], FACTORS[[name]], ordered = name == "o")
stopifnot(levels(factor(table$fruit)) == c("apple", "Banana", "cherry"))

CHOSEN <- c(
  # Operators and the order of terms and columns
  "I(-x^2) + I(x^2^3) + I((-z)^2) + I(2^-x)", "x + g %in% f + z", "x * z - z:x", "x:z + z:x", "f:g", "g:f",
  "x:z:w + g:f + w:x + z", "f/x", "x - 1 + 1", "(x + z):(f + g)", "(x + z)/g", "f/g/x", "(x + f + flag)^2 - x:f",
  "0 + Intercept + g", "0 + Intercept + x * f", ". - fruit - o - dose",
  # Text, ordered and logical columns
  "fruit", "0 + fruit:x", "o * g", "0 + o:x", "0 + flag", "flag:x", "I(!flag) + I(x > 0 & z < 4) + I(k != 2) + I(w >= 15)",
  # Making factors
  "factor(k, levels = c(10, 2, 5))", 'factor(fruit, levels = c("cherry", "apple", "Banana"))',
  'factor(k, labels = c("few", "some", "many"))', "factor(dose)", "0 + factor(k / 3)", "factor(k * 10000)",
  'relevel(f, "a") * x', 'relevel(factor(k), ref = "5")', "ordered(k)", "factor(k, ordered = TRUE):x + x",
  "factor(o)", "interaction(f, g)", "0 + interaction(g, flag)",
  "cut(z, 4)", 'cut(z, c(0, 2, 4, 6), labels = c("short", "medium", "long"))',
  "cut(z, c(0, 2, 4, 8), right = FALSE)", "0 + cut(z, c(0.5, 2, 6), include.lowest = TRUE)",
  "0 + cut(x, breaks = c(-Inf, -0.5, 0.5, Inf))", "cut(z, c(0, 2, 4, 6), labels = FALSE)",
  "C(f, contr.sum)", "C(f, helmert) * x", 'C(o, "contr.treatment") + C(g, sum)',
  # Functions
  "ifelse(x > 0, x, 0) + ifelse(flag, z, -z)", 'ifelse(w > 12, "tall", "short")',
  'I(f %in% c("a", "b")) + I(k %in% c(2, 10))', "I(w %% 3) + I(w %/% 3) + I(x %% 0.7)", "pmin(x, 0) + pmax(x, z, 1)",
  "log1p(z) + expm1(x) + log10(w) + log2(w) + log(w, base = 3)", "floor(x) + ceiling(x) + round(z) + sign(x)",
  "as.integer(f) + as.integer(flag) + as.integer(x) + as.numeric(o)",
  "scale(x) + I(scale(x)^2) + scale(z, center = FALSE) + scale(w, 10, 2)",
  "I(x - mean(x)) + I(z/sd(z)) + I(w/max(w)) + I(w - median(w))",
  "poly(z, 3) + poly(x, degree = 2):g", "bs(z, df = 6)", "bs(x, knots = 0, degree = 1, Boundary.knots = c(-2, 2))",
  "ns(x, 4)", "ns(z, knots = c(2, 4), Boundary.knots = c(1, 5))",
  # How R writes numbers and names
  "I(x * 1e3) + I(x * 0.50) + I(x/100000) + I(x + 1e-4)", "I(x * 10000) + I(x * 123456) + I(x + 0.001) + I(x * 2L)",
  "I(x * .5) + I(x * 1.5e10) + I(x + 0.00012) + I(x ** 2)", "body.mass * g + I(body.mass/w) + I((x + z) * (w - 1))"
)

random_terms <- function(depth) {
  if (depth == 0 || runif(1) < 0.12) return(sample(c("x", "z", "w", "f", "g", "o", "flag"), 1))
  operator <- sample(c(" + ", " - ", " * ", ":", "^", "/", " %in% "), 1, prob = c(7, 2, 4, 4, 2, 2, 2))
  if (operator == "^") return(sprintf("(%s + %s)^%d", random_terms(depth - 1), random_terms(0), sample(2:3, 1)))
  text <- paste0(random_terms(depth - 1), operator, random_terms(depth - 1))
  if (runif(1) < 0.4) paste0("(", text, ")") else text
}

random_formula <- function() {
  frames <- c("%s", "0 + %s", "1 + %s", "-1 + %s", "%s - 1", "%s + 0", "0 + %s + 1")
  sprintf(sample(frames, 1, prob = c(8, 2, 1, 1, 1, 1, 1)), random_terms(sample(2:3, 1)))
}

design_case <- function(terms) {
  formula <- paste("y ~", terms)
  # brms takes a bare contrast name for a variable, so the names are supplied as extra data.
  contrasts <- list(contr.sum = contr.sum, helmert = contr.helmert, sum = contr.sum)
  X <- standata(as.formula(formula, env = globalenv()), table, data2 = contrasts)$X
  values <- matrix(signif(replace(X, abs(X) < 1e-12, 0), 7), nrow(X))
  list(formula = formula, columns = I(colnames(X)), X = values)
}

cases <- lapply(CHOSEN, design_case)
set.seed(2024)
seen <- CHOSEN
while (length(cases) < length(CHOSEN) + 90) {
  terms <- random_formula()
  if (terms %in% seen || length(labels(terms(as.formula(paste("y ~", terms))))) == 0) next
  seen <- c(seen, terms)
  case <- design_case(terms)
  if (length(case$columns) %in% 3:30) cases <- c(cases, list(case))
}

as_json <- function(x) jsonlite::toJSON(x, auto_unbox = TRUE, digits = NA)
header <- as_json(list(name = "design", source = "simulated by make_tables.R", brms = format(packageVersion("brms")),
                       data = "tables/design.csv", factors = FACTORS, ordered = I("o"), logical = I("flag")))
rows <- paste(vapply(cases, as_json, ""), collapse = ",\n")
writeLines(c(sub("}$", ",\"cases\":[", header), rows, "]}"), "design.json")
