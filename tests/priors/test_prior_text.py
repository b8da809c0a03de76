from math import erf, exp, lgamma, log, pi, sqrt

import numpy as np
import pytest

from brmslike import BrmslikeError, prior
from brmslike.priors.numeric import read_prior

X = 0.7
STANS_LOG_DENSITIES = {
    "normal(1, 2)": -log(2 * sqrt(2 * pi)) - (X - 1) ** 2 / 8,
    "std_normal()": -log(sqrt(2 * pi)) - X**2 / 2,
    "student_t(3, 1, 2)": lgamma(2) - lgamma(1.5) - log(2 * sqrt(3 * pi)) - 2 * log(1 + (X - 1) ** 2 / 12),
    "cauchy(1, 2)": -log(2 * pi * (1 + (X - 1) ** 2 / 4)),
    "double_exponential(1, 2)": -log(4) - abs(X - 1) / 2,
    "logistic(1, 2)": -log(2) - (X - 1) / 2 - 2 * log(1 + exp(-(X - 1) / 2)),
    "lognormal(1, 2)": -log(2 * X * sqrt(2 * pi)) - (log(X) - 1) ** 2 / 8,
    "exponential(3)": log(3) - 3 * X,
    "gamma(2, 3)": 2 * log(3) + log(X) - 3 * X,
    "inv_gamma(2, 3)": 2 * log(3) - 3 * log(X) - 3 / X,
    "beta(2, 3)": log(12 * X * (1 - X) ** 2),
    "uniform(-1, 3)": -log(4),
}


@pytest.mark.parametrize("text", STANS_LOG_DENSITIES)
def test_densities_are_stans(text):
    assert read_prior(text).log_density(np.array(X)) == pytest.approx(STANS_LOG_DENSITIES[text])


@pytest.mark.parametrize("text", STANS_LOG_DENSITIES)
@pytest.mark.parametrize("bounds", [(0.01, 0.99), (0.8, 0.9)])
def test_peak_is_the_highest_density_within_the_bounds(text, bounds):
    density = read_prior(text).bounded(*bounds)
    assert density.log_peak() == pytest.approx(density.log_density(np.linspace(*bounds, 10_001)).max(), abs=1e-6)


def test_truncated_quantiles_hold_far_in_a_tail():
    assert read_prior("exponential(1)").bounded(100, np.inf).quantile(np.array(0.5)) == pytest.approx(100 + log(2))
    assert read_prior("normal(0, 1)").bounded(0, np.inf).quantile(np.array(erf(sqrt(0.5)))) == pytest.approx(1)


def test_arguments_may_be_arithmetic():
    assert read_prior("normal(-log(2), pi / 4)").arguments == pytest.approx((-log(2), pi / 4))


def test_dirichlet_takes_both_of_brmss_spellings():
    assert read_prior("dirichlet(2, 1, 1)").arguments == read_prior("dirichlet(c(2, 1, 1))").arguments == (2, 1, 1)


@pytest.mark.parametrize(
    ("text", "where", "message"),
    [
        ("normal", {}, "names a distribution and its numbers"),
        ("normal(0)", {}, "takes 2 numbers"),
        ("normal(0, sd = 1)", {}, "by position"),
        ("normal(0, -1)", {}, "must be positive"),
        ("normal(0, 1/0)", {}, "finite"),
        ("lkj(s)", {}, "f-string"),
        ("Normal(0, 1)", {}, "Did you mean 'normal'"),
        ("lasso(1)", {}, r"lasso\(\) is not supported"),
        ("uniform(2, 1)", {}, "lower end"),
        ("dirichlet(0, 1)", {}, "positive numbers"),
        ("horseshoe(df = 0)", {}, "df must lie between 0 and Inf"),
        (3, {}, "a prior is text"),
        ("normal(0, 1)", {"lb": 1, "ub": 0}, "must lie below"),
        ("normal(0, 1)", {"lb": "0"}, "lb must be a number"),
        ("normal(0, 1)", {"coef": ["x", "z"]}, r"one prior\(\) for each"),
        ("normal(0, 1)", {"coef": " "}, "not blanks"),
    ],
)
def test_bad_priors_are_refused_at_once(text, where, message):
    with pytest.raises(BrmslikeError, match=message):
        prior(text, **where)
