"""The call that a fit writes, in either language, gives the same model again."""

import re

import numpy as np
import pandas as pd
import pytest

import brmslike
from brmslike import BrmslikeError, bf, custom_family, fit, load, positive, prior
from brmslike.design.table import as_table
from brmslike.families import find_family
from brmslike.families.catalogue import FAMILIES
from brmslike.lazy import pm
from brmslike.pasting import from_r
from brmslike.pasting.entry import read_r
from brmslike.priors.prior import as_priors
from brmslike.results.code.python import python_call
from brmslike.results.code.r import r_call
from brmslike.results.code.r_families import family_code
from brmslike.sampling.settings import Settings
from brmslike.specification.call import ModelCall, as_extras, as_formula
from brmslike.specification.specification import Specification
from tests.pasting.models import MODELS, TABLE, arguments_of
from tests.reference.pasted import CASES, objects_of

pytestmark = pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning")


def specified(formula, data, family="gaussian", prior=None, link=None, data2=None, knots=None, **settings):
    """What `fit` would sample."""
    extras = as_extras(data2, knots, settings.get("drop_unused_levels", True))
    return Specification(ModelCall(as_formula(formula), family, link, as_priors(prior), extras=extras), as_table(data))


def in_r(formula, data=TABLE, **arguments):
    return r_call(specified(formula, data, **arguments), Settings())


def again_from_python(spec, objects):
    return eval(python_call(spec, Settings()), vars(brmslike) | objects | {"fit": specified})


def again_from_r(spec, objects):
    return specified(**read_r(r_call(spec, Settings()), objects).arguments)


@pytest.mark.parametrize("again", [again_from_python, again_from_r])
@pytest.mark.parametrize("name", CASES)
def test_pasted_models_come_back_the_same(name, again):
    objects = objects_of(name)
    arguments = read_r(CASES[name]["code"], objects).arguments
    spec = specified(**arguments)
    assert again(spec, arguments.get("data2", {}) | {"d": arguments["data"]}).has_same_posterior(spec)


@pytest.mark.parametrize("name", MODELS)
def test_own_additions_come_back_the_same(name):
    spec = specified(**arguments_of(name))
    assert again_from_python(spec, {"d": spec.table}).has_same_posterior(spec)
    assert not re.search(r"index\(|indicator\(|bspline\(|term =|flat|factor\(g\)", r_call(spec, Settings()))
    other = again_from_r(spec, {"d": spec.table})
    for ours, theirs in zip(spec.priors.slots, other.priors.slots, strict=True):
        assert str(spec.priors[ours]) == str(other.priors[theirs])
        assert spec.priors[ours].tag == other.priors[theirs].tag
    for key, population in spec.populations.items():
        np.testing.assert_allclose(other.populations[key].matrix, population.matrix, atol=1e-12)


@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_and_link(name):
    for link in FAMILIES[name].links:
        family = find_family(name, link)
        assert find_family(read_r(f"brm(y ~ 1, d, {family_code(family)})", {"d": TABLE}).arguments["family"]) is family


@pytest.mark.parametrize(
    ("formula", "arguments", "expected"),
    [
        ("y ~ x + index(step)", {}, "y ~ 0 + x + factor(step)"),
        ("y ~ indicator(step, 3)", {}, 'relevel(factor(step), "3")'),
        ("y ~ inv_logit(x) + square(x - 1)", {}, "plogis(x) + I((x - 1)^2)"),
        ("y ~ bspline(x, 5)", {}, "library(splines)\nbrm(y ~ bs(x, df = 7, degree = 3, intercept = TRUE)"),
        ("positive ~ 1", {"family": "Gamma"}, 'Gamma(link = "log")'),
        ("count ~ 1", {"family": "poisson", "link": "softplus"}, 'brmsfamily("poisson", link = "softplus")'),
        ("y ~ x", {"prior": prior("uniform(0, 5)", "sigma")}, "prior(uniform(0, 5), class = sigma, ub = 5)"),
        ("y ~ x", {"prior": prior("", "Intercept", lb=0)}, "prior(student_t(3, "),
        ("y ~ x", {"prior": prior("flat", "Intercept")}, 'prior("", class = Intercept)'),
        ("y ~ x", {"prior": prior("normal(0, 1/4)")}, "normal(0, 0.25)"),
        (bf("y ~ a * (step/2) + x/2", "a ~ 1", nl=True), {}, "a * (step * inv(2)) + x/2"),
    ],
)
def test_what_r_or_stan_would_read_otherwise(formula, arguments, expected):
    assert expected in in_r(formula, **arguments)


@pytest.mark.parametrize(
    "term",
    [
        "inv_logit(x)",
        "logit(p1)",
        "Phi(x)",
        "inv_Phi(p1)",
        "fabs(x)",
        "ceil(x)",
        "fmin(x,z)",
        "fmax(x,z)",
        "square(x+z)",
        "pow(t,-x)",
        "inv(t+1)",
        "inv_sqrt(t)",
        "log1m(p1/2)",
        "softplus(x)",
        "log_inv_logit(x)",
        "inv_cloglog(x)",
        "log_sum_exp(x,z)",
        "step(late)",
        "int_step(late)",
        "erf(x-z)",
        "erfc(x-z)",
    ],
)
def test_stans_functions_in_a_linear_term_become_rs(term):
    """They would be refused if the columns differed."""
    assert not re.search(rf"\b{term.partition('(')[0]}\(", in_r(f"y ~ {term}"))


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("y ~ x + z", {"prior": positive("normal(0, 1)", coef="x")}, "bounds on the single coefficient"),
        ("y ~ index(f) * index(kind)", {"prior": prior("normal(0, 1)")}, "index(f) cannot be written"),
        (bf("y ~ a * scale(x)", "a ~ 1", nl=True), {}, "scale() cannot be written"),
        (bf("y ~ ifelse(x > 0, a, 0)", "a ~ 1", nl=True), {}, "ifelse() cannot be written"),
        (bf("y ~ a_1 * x", "a_1 ~ 1", nl=True), {}, "underscore"),
        ("y ~ `x 1`", {"data": TABLE.rename(columns={"x": "x 1"})}, "the name 'x 1'"),
        ("y ~ x", {"data": TABLE.assign(y=np.nan)}, "no observed response"),
    ],
)
def test_what_brms_cannot_say_is_refused(formula, arguments, message):
    with pytest.raises(BrmslikeError, match=re.escape(message)):
        in_r(formula, **arguments)


def test_custom_family_is_named_in_python_and_refused_for_brms():
    wide = custom_family("wide", lambda mu: pm.Normal.dist(mu, 2), ["mu"], ["identity"])
    spec = specified(**read_r("brm(y ~ x, d, wide)", {"d": TABLE, "wide": wide}).arguments)
    assert python_call(spec, Settings()) == 'fit("y ~ x", d, family=wide)'
    with pytest.raises(BrmslikeError, match="custom family 'wide'"):
        r_call(spec, Settings())


def test_settings_are_written_so_that_the_draws_repeat(tmp_path):
    fit("y ~ x", TABLE, chains=2, iter=300, warmup=100, thin=2, seed=7, sample_prior="yes", file=tmp_path / "m")
    model = load(tmp_path / "m")
    pd.testing.assert_frame_equal(eval(model.code(), {"fit": fit, "d": TABLE}).draws(), model.draws())
    pd.testing.assert_frame_equal(from_r(model.code("R"), {"d": TABLE}).draws(), model.draws())
    with pytest.raises(BrmslikeError, match="language='stan'"):
        model.code("stan")
