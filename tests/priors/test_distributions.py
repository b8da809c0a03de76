"""Each prior's density, against the formula in Stan's functions reference."""

import math

import bambi
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import integrate, special

from brmslike import BrmslikeError, fit, prior
from brmslike.model.graph import in_pymc
from brmslike.model.interpreter import Interpreter
from brmslike.priors.distributions import DISTRIBUTIONS
from brmslike.priors.numeric import read_prior

exp, gamma, erfc = np.exp, special.gamma, special.erfc
ROOT_2, ROOT_2PI = math.sqrt(2), math.sqrt(2 * math.pi)
STAN = {
    "normal(1, 2)": lambda y, m, s: exp(-(((y - m) / s) ** 2) / 2) / (s * ROOT_2PI),
    "cauchy(1, 2)": lambda y, m, s: 1 / (math.pi * s * (1 + ((y - m) / s) ** 2)),
    "double_exponential(1, 2)": lambda y, m, s: exp(-abs(y - m) / s) / (2 * s),
    "logistic(1, 2)": lambda y, m, s: 1 / (4 * s * np.cosh((y - m) / (2 * s)) ** 2),
    "student_t(4, 1, 2)": lambda y, n, m, s: (
        (1 + ((y - m) / s) ** 2 / n) ** (-(n + 1) / 2) / (s * n**0.5 * special.beta(0.5, n / 2))
    ),
    "lognormal(1, 0.5)": lambda y, m, s: exp(-(((np.log(y) - m) / s) ** 2) / 2) / (s * y * ROOT_2PI),
    "exponential(2)": lambda y, b: b * exp(-b * y),
    "gamma(3, 2)": lambda y, a, b: b**a / gamma(a) * y ** (a - 1) * exp(-b * y),
    "inv_gamma(3, 2)": lambda y, a, b: b**a / gamma(a) * y ** (-a - 1) * exp(-b / y),
    "beta(3, 2)": lambda y, a, b: y ** (a - 1) * (1 - y) ** (b - 1) / special.beta(a, b),
    "uniform(1, 3)": lambda y, a, b: 1 / (b - a) + 0 * y,
    "gumbel(1, 2)": lambda y, m, b: exp(-(y - m) / b - exp(-(y - m) / b)) / b,
    "weibull(3, 2)": lambda y, a, s: a / s * (y / s) ** (a - 1) * exp(-((y / s) ** a)),
    "chi_square(5)": lambda y, n: 2 ** (-n / 2) / gamma(n / 2) * y ** (n / 2 - 1) * exp(-y / 2),
    "inv_chi_square(5)": lambda y, n: 2 ** (-n / 2) / gamma(n / 2) * y ** (-n / 2 - 1) * exp(-1 / (2 * y)),
    "scaled_inv_chi_square(5, 2)": lambda y, n, s: (
        (n / 2) ** (n / 2) / gamma(n / 2) * s**n * y ** (-n / 2 - 1) * exp(-n * s**2 / (2 * y))
    ),
    "pareto(2, 3)": lambda y, low, a: a * low**a / y ** (a + 1),
    "pareto_type_2(-1, 2, 3)": lambda y, m, s, a: a / s * (1 + (y - m) / s) ** (-a - 1),
    "frechet(3, 2)": lambda y, a, s: a / s * (y / s) ** (-a - 1) * exp(-((y / s) ** -a)),
    "loglogistic(2, 3)": lambda y, a, b: b / a * (y / a) ** (b - 1) / (1 + (y / a) ** b) ** 2,
    "rayleigh(2)": lambda y, s: y / s**2 * exp(-(y**2) / (2 * s**2)),
    "skew_normal(1, 2, -3)": lambda y, m, s, a: (
        exp(-(((y - m) / s) ** 2) / 2) * erfc(-a * (y - m) / (s * ROOT_2)) / (s * ROOT_2PI)
    ),
    "exp_mod_normal(1, 2, 0.7)": lambda y, m, s, r: (
        r / 2 * exp(r / 2 * (2 * m + r * s**2 - 2 * y)) * erfc((m + r * s**2 - y) / (ROOT_2 * s))
    ),
    "skew_double_exponential(1, 2, 0.3)": lambda y, m, s, t: (
        2 * t * (1 - t) / s * exp(-2 * np.where(y < m, (1 - t) * (m - y), t * (y - m)) / s)
    ),
    "von_mises(2.5, 3)": lambda y, m, k: exp(k * np.cos(y - m)) / (2 * math.pi * special.i0(k)),
    "beta_proportion(0.3, 8)": lambda y, m, k: (
        y ** (m * k - 1) * (1 - y) ** ((1 - m) * k - 1) / special.beta(m * k, (1 - m) * k)
    ),
}
SHARES = np.array([0.001, 0.2, 0.5, 0.9, 0.999])
TABLE = pd.DataFrame({"y": [0.3, -1.0, 2.0, 0.7], "x": [1.0, 2.0, 4.0, 3.0]})


def test_every_distribution_has_a_reference():
    assert {read_prior(text).name for text in STAN} == set(DISTRIBUTIONS)


@pytest.mark.parametrize("text", STAN)
def test_numbers(text):
    numeric = read_prior(text)
    y = numeric.quantile(SHARES)

    def density(x):
        return STAN[text](x, *numeric.arguments)

    np.testing.assert_allclose(exp(numeric.log_density(y)), density(y), rtol=1e-9)
    between = [integrate.quad(density, y[i], y[i + 1])[0] for i in range(len(y) - 1)]
    np.testing.assert_allclose(between, np.diff(SHARES), rtol=1e-6)
    assert numeric.log_mass() == pytest.approx(0, abs=1e-9)
    grid = np.linspace(max(numeric.lb, y[0] - 1) + 1e-9, y[3], 200_001)
    assert -1e-12 <= numeric.log_peak() - np.log(density(grid).max()) < 1e-3


@pytest.mark.parametrize("text", STAN)
def test_arguments_that_are_arrays(text):
    numeric = read_prior(text)
    y, last = numeric.quantile(SHARES[1:4]), numeric.arguments[-1] * np.array([1.0, 1.1, 1.2])
    varied = type(numeric)(numeric.name, (*numeric.arguments[:-1], last))
    np.testing.assert_allclose(exp(varied.log_density(y)), STAN[text](y, *varied.arguments), rtol=1e-9)


@pytest.mark.parametrize("text", STAN)
def test_graph(text):
    numeric, value = read_prior(text), pt.dvector()
    given = zip(DISTRIBUTIONS[numeric.name].parameters, numeric.arguments, strict=True)
    kind, arguments = in_pymc(numeric.name, {name: pt.constant(x, dtype="float64") for name, x in given})
    y = numeric.quantile(SHARES)
    (found,) = Interpreter({"y": value}, [pm.logp(kind.dist(**arguments), value)])({"y": y})
    np.testing.assert_allclose(exp(found), STAN[text](y, *numeric.arguments), rtol=1e-7)


@pytest.mark.parametrize(
    ("given", "text"),
    [
        (bambi.Prior("Weibull", alpha=3, beta=2), "weibull(3, 2)"),
        (bambi.Prior("Pareto", alpha=3, m=2), "pareto(2, 3)"),
        (bambi.Prior("SkewNormal", alpha=3, mu=1, sigma=2), "skew_normal(1, 2, 3)"),
        (bambi.Prior("InverseGamma", alpha=3, beta=2), "inv_gamma(3, 2)"),
        (bambi.Prior("Beta", alpha=3, beta=2), "beta(3, 2)"),
    ],
)
def test_from_bambi(given, text):
    assert prior(given).text == text


def test_a_mass_that_has_no_formula_is_refused():
    priors = [prior("normal(0, 1)"), prior("skew_normal(b_x, 1, 2)", "sigma")]
    with pytest.raises(BrmslikeError, match=r"skew_normal\(\) with a parameter among its arguments"):
        fit("y ~ x", TABLE, prior=priors)
