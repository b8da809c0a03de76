"""The gradients of the families' tails and series, against finite differences."""

import numpy as np
import pytensor.tensor as pt
import pytest

from brmslike.model.interpreter import Interpreter
from brmslike.model.likelihood import Likelihood
from tests.families.test_likelihoods import REFERENCES, points, setting


def assert_gradient(form, arrays, rows):
    """Against finite differences, with no NaN from a branch that is not taken."""
    free = {name: pt.dscalar() for name in arrays}
    constants = {name: pt.constant(np.array(x, float)) for name, x in rows.items()}
    total = Likelihood(form, free | constants).log_likelihood().sum()
    point = {name: x.reshape(()) for name, x in arrays.items()}
    value, gradient = Interpreter(free, [total]), Interpreter(free, pt.grad(total, list(free.values())))(point)
    for name, found in zip(free, gradient, strict=True):
        above, below = (value(point | {name: np.asarray(point[name] + step)})[0] for step in (1e-6, -1e-6))
        assert found == pytest.approx((above - below) / 2e-6, rel=1e-5, abs=1e-6), name


@pytest.mark.parametrize(
    "name",
    [
        "discrete_weibull",
        "com_poisson",
        "shifted_lognormal",
        "frechet",
        "inverse.gaussian",
        "von_mises",
        "asym_laplace",
    ],
)
def test_gradient_under_censoring(name):
    low, middle, high = points(name)
    rows = {"y": [middle, middle, high, low], "censored": [0, 1, 1, 1]}
    rows |= {"cens_lower": [-np.inf, -np.inf, high, low], "cens_upper": [np.inf, middle, np.inf, high]}
    assert_gradient(*setting(name, **REFERENCES[name][0]), rows)


def test_gradient_with_a_bound_before_the_shift():
    form, arrays = setting("shifted_lognormal", **REFERENCES["shifted_lognormal"][0])
    assert_gradient(form, arrays, {"y": [1, 2], "trunc_lower": [0.2, 0.2], "trunc_upper": [3, np.inf]})


def test_gradient_of_a_concentrated_von_mises():
    rows = {"y": [0.4, -1], "trunc_lower": [0.3, -2], "trunc_upper": [np.inf, -0.9]}
    assert_gradient(*setting("von_mises", mu=0.5, kappa=300), rows)


def test_gradient_of_wiener():
    assert_gradient(*setting("wiener", mu=0.8, bs=1.6, bias=0.35, ndt=0.3), {"y": [0.31, 0.6, 9], "dec": [0, 1, 1]})
