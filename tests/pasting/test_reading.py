"""R code gives the arguments of `fit` that brms would act on, or an error that points into it."""

import re

import numpy as np
import pandas as pd
import pytest

from brmslike import BrmslikeError, BrmslikeWarning, bf, fit, lf, nlf, prior, set_mecor, set_rescor
from brmslike.families import find_family
from brmslike.pasting import from_r
from brmslike.pasting.entry import read_r
from tests.pasting.models import TABLE

MATRIX = np.eye(2)
OBJECTS = {"d": TABLE, "A": MATRIX}


def read(code, **settings):
    return read_r(code, OBJECTS, **settings).arguments


def settings_of(text, **settings):
    found = read(f"brm(y ~ x, d, {text})", **settings)
    return {name: value for name, value in found.items() if name not in ("formula", "data")}


@pytest.mark.parametrize(
    "code",
    [
        "brm(y ~ x + z, d)",
        "brm(data = d, y ~ x + z)",
        "brm(form = y ~ x + z, 'data' = d,)",
        "\ufefflibrary(brms); require('brms')\r\n\r\nfit <- brms::brm(y ~ x + # one\r\n  z, d) # done\r\n",
        "f = y ~ x +\n z\nbrm(f, d) -> m",
        "y ~ x + z -> f; g <- h <- f\n(m <-\n brm(g, d\n))",
        "brm(y ~ x\n + z, d)",
        "brm('y ~ x + z', d)",
        r"brm(as.formula(paste('y ~\n', paste0(c('x', 'z'), collapse = ' + '))), d)",
        "brm(formula(y ~ x + z), as.data.frame(d))",
        "d |> brm(formula = y ~ x + z)",
        "d |>\n brm(y ~ x + z, data = _)",
        "m <- d %>% brm(y ~ x + z, data = .)",
        "d |> brm(y ~ x + z)",
        "bf(y ~ x + z) |> brm(d)",
        "options(mc.cores = parallel::detectCores())\ndata('d', package = 'brms')\nbrm(y ~ x + z, brms::d)",
        "brm(y ~ x + z, d, refresh = 0, silent = 2, backend = 'cmdstanr', threads = threading(2), cores = nc, "
        "save_pars = save_pars(all = TRUE), normalize = F, future = T, stanvars = NULL, seed = NA, prior = NULL, "
        "algorithm = 'sampling', init = 'random', control = list(stepsize = 0.1), empty = FALSE, fit = NA)",
    ],
)
def test_ways_to_write_one_model(code):
    found = read(code)
    assert found.keys() == {"formula", "data"}
    assert str(found["formula"]) == "y ~ x + z"
    assert found["data"] is TABLE


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("bf(y ~ x, sigma ~ z, nu = 2 * 2)", bf("y ~ x", "sigma ~ z", nu=4)),
        ("brmsformula(y ~ x, sigma = ~z, sparse = TRUE)", bf("y ~ x", "sigma ~ z")),
        ("bf(y ~ a * b, flist = list(a ~ 1, b ~ x), nl = T)", bf("y ~ a * b", "a ~ 1", "b ~ x", nl=True)),
        ("bf(y ~ a * x) + lf(a ~ 1) + set_nl()", bf("y ~ a * x", "a ~ 1", nl=True)),
        ("bf(bf(y ~ a * x, nl = TRUE), a ~ 1)", bf("y ~ a * x", "a ~ 1", nl=True)),
        ("bf(y ~ x, nlf(sigma ~ a * z, a ~ 1))", bf("y ~ x") + nlf("sigma ~ a * z") + lf("a ~ 1")),
        ("bf(y ~ x, sigma ~ a, a ~ 1) + set_nl(dpar = 'sigma')", bf("y ~ x") + nlf("sigma ~ a") + lf("a ~ 1")),
        ("bf(y ~ 0 + f, cmc = FALSE, center = FALSE)", bf("y ~ 0 + f", cmc=False, center=False)),
        ("bf(y ~ x) + lf(sigma ~ z, center = FALSE)", bf("y ~ x") + lf("sigma ~ z", center=False)),
        ("bf(y ~ x) + acformula(~ar(t))", bf("y ~ x", autocor="~ar(t)")),
        ("bf(y ~ x) + student", bf("y ~ x", family="student()")),
        ("bf(y ~ x, sigma2 = 'sigma1') + set_mecor(F)", bf("y ~ x", sigma2="sigma1") + set_mecor(False)),
        ("mvbf(y ~ x, bf(w ~ z), rescor = FALSE)", bf("y ~ x") + bf("w ~ z") + set_rescor(False)),
        (
            "bf(y ~ x) + bf(w ~ z) + student()",
            bf("y ~ x", family="student()") + bf("w ~ z", family="student()"),
        ),
        ("bf(mvbind(y, w) ~ x) + lf(sigma ~ z, resp = 'w')", bf("y ~ x") + bf("w ~ x", "sigma ~ z")),
    ],
)
def test_formulas(code, expected):
    assert read(f"brm({code}, d)")["formula"] == expected


def test_constants_fill_calls_but_never_replace_columns_parameters_or_terms():
    code = """
    k <- 5; x <- 1; a <- 2; low <- -1; other <- 0
    brm(bf(y | trunc(lb = low) ~ exp(a * x), a ~ s(x, k = k) + bs(z, knots = at) + other, nl = TRUE), d,
        data2 = list(at = c(0, 0.5), A = A))
    """
    found = read(code)
    assert found["formula"].lines() == [
        "y | trunc(lb = (-1)) ~ exp(a * x)",
        "a ~ s(x, k = 5) + bs(z, knots = c(0, 0.5)) + other",
    ]
    assert found["data2"] == {"A": MATRIX}


@pytest.mark.parametrize(
    ("code", "name", "link"),
    [
        ("gaussian", "gaussian", "identity"),
        ("brms::student", "student", "identity"),
        ("'poisson'", "poisson", "log"),
        ("poisson(sqrt)", "poisson", "sqrt"),
        ("c('binomial', 'probit')", "binomial", "probit"),
        ("c('binomial', link = 'probit')", "binomial", "probit"),
        ("bernoulli(link = chosen)", "bernoulli", "cloglog"),
        ("Gamma", "gamma", "inverse"),
        ("stats::Gamma()", "gamma", "inverse"),
        ("'Gamma'", "gamma", "log"),
        ("brmsfamily('Gamma')", "gamma", "log"),
        ("Beta()", "beta", "logit"),
    ],
)
def test_families_have_the_links_that_brms_gives_them(code, name, link):
    family = find_family(read(f"chosen <- 'cloglog'\nbrm(y ~ x, d, {code})")["family"])
    assert (family.name, family.link) == (name, link)


def test_mixtures_and_lists_of_families():
    mixed = find_family(
        read("one <- lognormal(); n <- 2; brm(y ~ 1, d, mixture(one, Gamma, nmix = c(n, 1)))")["family"]
    )
    assert [(one.name, one.link) for one in mixed.components] == [("lognormal", "identity")] * 2 + [
        ("gamma", "inverse")
    ]
    assert settings_of("list(gaussian, 'poisson')") == {"family": ["gaussian()", "poisson"]}


NORMAL = "normal(0, 1)"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("prior(normal(0,1))", [prior(NORMAL)]),
        ("prior('normal(0, 1)', sd, Intercept, g)", [prior(NORMAL, "sd", "Intercept", group="g")]),
        ("prior(normal(0, 1), coef = x:z, nl = a, tag = t)", [prior(NORMAL, coef="x:z", nlpar="a", tag="t")]),
        ("prior(normal(0, 1), Intercept, coef = 2)", [prior(NORMAL, "Intercept", "2")]),
        ("prior(normal(0, 1), lb = -1, ub = NA)", [prior(NORMAL, lb=-1)]),
        ("set_prior('normal(0, 1)', lb = '0', ub = '1e2')", [prior(NORMAL, lb=0, ub=100)]),
        ("prior_(~normal(0, 1), class = quote(sd))", [prior(NORMAL, "sd")]),
        ("prior_string(paste0('normal(0, ', 2 - 1, ')'), cl = 'L')", [prior(NORMAL, "cor")]),
        ("set_prior('normal(0, 1)', coef = c('x', 'z'))", [prior(NORMAL, coef="x"), prior(NORMAL, coef="z")]),
        ("prior(normal(0, 1), dpar = c(mu1, 'mu2'))", [prior(NORMAL, dpar="mu1"), prior(NORMAL, dpar="mu2")]),
        ("set_prior(horseshoe(df = 3))", [prior("horseshoe(df = 3)")]),
        ("set_prior('', 'Intercept')", [prior("flat", "Intercept")]),
        ("empty_prior() + prior(lkj(2), cor) + c(prior(normal(0, 1)), NULL)", [prior("lkj(2)", "cor"), prior(NORMAL)]),
        ("c(prior(cauchy(0, 1)), prior(normal(0, 1)), replace = TRUE)", [prior(NORMAL)]),
    ],
)
def test_priors(code, expected):
    assert settings_of(f"prior = {code}") == {"prior": expected}


def test_a_name_in_a_prior_is_a_parameter_whatever_the_script_assigns():
    assert read("sigma <- 3; brm(y ~ x, d, prior = prior(normal(0, sigma)))")["prior"] == [prior("normal(0, sigma)")]


def test_settings():
    text = "iter = 4e3, warm = 500, chains = 2L, thin = 2, sample_prior = TRUE, inits = '0', knots = list(x = 0:1), "
    text += "control = list(adapt_delta = .99), max_treedepth = 12, algorithm = 'meanfield', drop_unused_levels = F"
    assert settings_of(text) == {
        "iter": 4000,
        "warmup": 500,
        "chains": 2,
        "thin": 2,
        "sample_prior": True,
        "init": "0",
        "knots": {"x": [0, 1]},
        "control": {"adapt_delta": 0.99, "max_treedepth": 12},
        "algorithm": "meanfield",
        "drop_unused_levels": False,
    }
    assert read("set.seed(4)\nbrm(y ~ x, d)")["seed"] == 4
    assert read("set.seed(4)\nbrm(y ~ x, d, seed = 5)")["seed"] == 5


def test_keywords_take_the_place_of_the_calls_settings():
    assert settings_of("iter = 9000, warmup = 8000, seed = runif(1)", iter=100, seed=2) == {"iter": 100, "seed": 2}
    assert settings_of("chains = 1, init = list(list(sigma = 1))", chains=4) == {"chains": 4, "init": {"sigma": 1}}


def test_starting_values_under_stans_names():
    code = "s <- list(b_a = 2, sigma = 1, z_1 = c(0, 0)); brm(bf(y ~ a * x, a ~ 1, nl = T), d, init = list(s, s))"
    with pytest.warns(BrmslikeWarning, match="'z_1' are for Stan's code"):
        assert read(code)["init"] == [{"b_a_Intercept": 2, "sigma": 1}] * 2


def test_tables_made_in_the_code():
    code = "brm(y ~ f, data.frame(y = c(1:2, NA, -2^2), n = 9, f = factor(rep(c('b', 'a'), each = 2), c('b', 'a'))))"
    expected = pd.DataFrame({"y": [1, 2, np.nan, -4], "n": 9.0, "f": pd.Categorical(list("bbaa"), ["b", "a"])})
    pd.testing.assert_frame_equal(read(code)["data"], expected)
    table = read(f"brm(y ~ x, list(y = d$w, x = 2 * log(d$t), s = seq(0, 1, length.out = {len(TABLE)})))")["data"]
    np.testing.assert_allclose(table, np.c_[TABLE.w, 2 * np.log(TABLE.t), np.linspace(0, 1, len(TABLE))])


def test_fit_is_that_of_the_python_call():
    pasted = from_r("brm(y ~ x, d, prior = prior(normal(0, 1)), seed = 3, iter = 200)", OBJECTS)
    written = fit("y ~ x", TABLE, prior=prior(NORMAL), seed=3, iter=200)
    pd.testing.assert_frame_equal(pasted.draws(), written.draws())


def test_several_imputed_tables():
    pooled = from_r("brm_multiple(y ~ x, tables, chains = 2, iter = 200)", {"tables": [TABLE, TABLE, TABLE]})
    assert pooled.nchains == 6
    assert from_r(pooled.code("r"), {"tables": [TABLE, TABLE]}).nchains == 4


def test_file_is_reused_as_in_brms_and_leaves_rs_own_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    from_r("brm(y ~ x, d, file = 'm.rds', iter = 200)", OBJECTS)
    assert [path.name for path in tmp_path.iterdir()] == ["m"]
    changed = "brm(y ~ z, d, file = 'm', iter = 200)"
    assert str(from_r(changed, OBJECTS).formula) == "y ~ x"
    assert str(from_r(changed, OBJECTS, file=None).formula) == "y ~ z"
    assert str(from_r(changed, OBJECTS, file_refit="on_change").formula) == "y ~ z"


@pytest.mark.parametrize(
    ("code", "message", "underlined"),
    [
        ("e <- read.csv('d.csv')\nbrm(y ~ x, e)", "line 1, read.csv() is not supported", "read.csv('d.csv')"),
        ("d$x <- 1\nbrm(y ~ x, d)", "only a plain name", "d$x"),
        ("brm(y ~ x, d[1:3, ])", "'[' is not supported", "["),
        ("d %>%\n  filter(x > 0) %>% brm(y ~ x, .)", "line 2, filter() is not supported", "filter(x > 0)"),
        ("f <- y ~ x\n + z\nbrm(f, d)", "has no effect", "+ z"),
        ("brm(y ~ x, epilepsy)", "nor among the objects", "epilepsy"),
        ("brm(y ~ d$x, d)", "no $", "d$x"),
        ("m <- brm(y ~ x, d)\nsummary(m)", "line 2, nothing can follow", "summary(m)"),
        ("f <- y ~ x", "must end with a call of brm()", "y ~ x"),
        ("brm(y ~ x)", "needs a formula and data", "brm(y ~ x)"),
        ("brm(y ~ x, d, stanvars = sv)", "no Stan code", "sv"),
        ("s <- stanvar(1, 'a')", "Stan code", "stanvar(1, 'a')"),
        ("f <- custom_family('a')", "brmslike.custom_family()", "custom_family('a')"),
        ("brm(y ~ x, d, prior = set_prior('a', check = FALSE))", "Stan code", "FALSE"),
        ("brm(y ~ x, d, prior = prior(normal(0, 1), ub = 'min_Y'))", "Stan code", "'min_Y'"),
        ("brm(y ~ x, d, prior = prior(norml(0, 1)))", "Did you mean 'normal'", "norml(0, 1)"),
        ("brm(y ~ x, d, prior = set_prior(normal(0, 1)))", "in quotes", "normal(0, 1)"),
        ("brm(y ~ x, d, priors = p)", "Did you mean 'prior'", "p"),
        ("brm(y ~ x, d, sa = 1)", "could mean any of", "1"),
        ("brm(y ~ x, d, iter = 1, iter = 2)", "twice", "2"),
        ("brm(y ~ x, d, empty = TRUE)", "empty= is not supported", "TRUE"),
        ("brm(y ~ x, d, cov_ranef = list(g = A))", "gr(g, cov = A)", "list(g = A)"),
        ("brm(bf(y ~ x, decomp = 'QR'), d)", "decomp", "'QR'"),
        ("brm(bf(y ~ x) + bf(w ~ x) + lf(sigma ~ x), d)", "which response", "lf(sigma ~ x)"),
        ("brm(y ~ x, d, poisson('logit'))", "link 'logit'", "poisson('logit')"),
        ("options(contrasts = 'contr.sum')", "'contrasts'", "'contr.sum'"),
        ("brm(y ~ x, d, init = function() list())", "'function' is not supported", "function"),
    ],
)
def test_other_code_is_refused_with_a_pointer(code, message, underlined):
    with pytest.raises(BrmslikeError, match=re.escape(message)) as caught:
        read(code)
    *_, line, marks = str(caught.value).splitlines()
    assert line[marks.index("^") : len(marks)] == underlined


@pytest.mark.parametrize(
    ("arguments", "message"),
    [((None,), "expected text"), (("# nothing",), "empty"), (("brm(y ~ x, d)", TABLE), "objects takes a dict")],
)
def test_wrong_arguments(arguments, message):
    with pytest.raises(BrmslikeError, match=message):
        from_r(*arguments)
