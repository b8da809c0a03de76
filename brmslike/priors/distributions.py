"""The distributions that a prior can name, in Stan's parameterisation."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from brmslike.families.links import log_normal_cdf
from brmslike.lazy import Tensor, optimize, pt, stats

_ANY, _POSITIVE = (-math.inf, math.inf), (0.0, math.inf)


@dataclass(frozen=True)
class Distribution:
    pymc: str  # the class, if there is one
    parameters: tuple[str, ...]
    positive: tuple[str, ...]  # the parameters that must exceed 0
    scipy: Callable[..., tuple[Any, ...]]  # a scipy.stats distribution, then its shapes, location and scale
    mode: Callable[..., float]
    support: Callable[..., tuple[float, float]] = lambda *_: _ANY
    keywords: Callable[..., dict[str, Tensor]] | None = None  # of the class, where they are not `parameters`
    log_density: Callable[..., Tensor] | None = None  # of a value and the parameters, where PyMC has no exact one
    below_one: tuple[str, ...] = ()  # the parameters that are probabilities


def _location_scale(pymc: str, scipy: str, location: str, scale: str) -> Distribution:
    return Distribution(pymc, (location, scale), (scale,), lambda m, s: (getattr(stats, scipy), m, s), lambda m, s: m)


def _beta_mode(a: float, b: float) -> float:
    return (a - 1) / (a + b - 2) if min(a, b) > 1 else float(a > b)


def _mode_between(low: float, high: float, distribution: Any, *arguments: float) -> float:
    """Of a density with one peak and no formula for it."""
    found = optimize.minimize_scalar(
        lambda share: -distribution.logpdf(low + share * (high - low), *arguments),
        bounds=(0, 1),
        options={"xatol": 1e-12},
    )
    return low + found.x * (high - low)


def _special_case(general: Distribution, parameters: tuple[str, ...], convert: Callable[..., Any]) -> Distribution:
    """`convert` turns the parameters, which are all positive, into those of `general`."""
    return Distribution(
        general.pymc,
        parameters,
        parameters,
        lambda *given: general.scipy(*convert(*given)),
        lambda *given: general.mode(*convert(*given)),
        general.support,
        lambda *given: dict(zip(general.parameters, convert(*given), strict=True)),
    )


@cache
def _von_mises() -> Any:
    """From -pi to pi wherever its mode lies. SciPy's own moves its ends with the mode."""

    def cdf(self: Any, x: np.ndarray, mu: np.ndarray, kappa: np.ndarray) -> np.ndarray:
        return stats.vonmises.cdf(x, kappa, mu) - stats.vonmises.cdf(-math.pi, kappa, mu)

    methods = {
        "_argcheck": lambda self, mu, kappa: kappa > 0,
        "_logpdf": lambda self, x, mu, kappa: stats.vonmises.logpdf(x, kappa, mu),
        "_cdf": cdf,
    }
    return type("VonMises", (stats.rv_continuous,), methods)(a=-math.pi, b=math.pi)


def _skew_normal_log_density(x: Tensor, xi: Tensor, omega: Tensor, alpha: Tensor) -> Tensor:
    z = (x - xi) / omega
    return 0.5 * math.log(2 / math.pi) - pt.log(omega) - z**2 / 2 + log_normal_cdf(alpha * z)


def _exp_mod_normal_log_density(x: Tensor, mu: Tensor, sigma: Tensor, rate: Tensor) -> Tensor:
    z, ratio = (x - mu) / sigma, sigma * rate
    return pt.log(rate) + ratio * (ratio / 2 - z) + log_normal_cdf(z - ratio)


def _frechet_log_density(x: Tensor, shape: Tensor, scale: Tensor) -> Tensor:
    power = -shape * pt.log(x / scale)
    return pt.log(shape / x) + power - pt.exp(power)


def _loglogistic_log_density(x: Tensor, scale: Tensor, shape: Tensor) -> Tensor:
    power = shape * pt.log(x / scale)
    return pt.log(shape / x) + power - 2 * pt.softplus(power)


DISTRIBUTIONS = {
    "normal": _location_scale("Normal", "norm", "mu", "sigma"),
    "cauchy": _location_scale("Cauchy", "cauchy", "alpha", "beta"),
    "double_exponential": _location_scale("Laplace", "laplace", "mu", "b"),
    "logistic": _location_scale("Logistic", "logistic", "mu", "s"),
    "student_t": Distribution(
        "StudentT", ("nu", "mu", "sigma"), ("nu", "sigma"), lambda nu, m, s: (stats.t, nu, m, s), lambda nu, m, s: m
    ),
    "lognormal": Distribution(
        "LogNormal",
        ("mu", "sigma"),
        ("sigma",),
        lambda m, s: (stats.lognorm, s, 0, np.exp(m)),
        lambda m, s: np.exp(m - s * s),
        lambda *_: _POSITIVE,
    ),
    "exponential": Distribution(
        "Exponential", ("lam",), ("lam",), lambda rate: (stats.expon, 0, 1 / rate), lambda _: 0, lambda _: _POSITIVE
    ),
    "gamma": Distribution(
        "Gamma",
        ("alpha", "beta"),
        ("alpha", "beta"),
        lambda shape, rate: (stats.gamma, shape, 0, 1 / rate),
        lambda shape, rate: max(shape - 1, 0) / rate,
        lambda *_: _POSITIVE,
    ),
    "inv_gamma": Distribution(
        "InverseGamma",
        ("alpha", "beta"),
        ("alpha", "beta"),
        lambda shape, scale: (stats.invgamma, shape, 0, scale),
        lambda shape, scale: scale / (shape + 1),
        lambda *_: _POSITIVE,
    ),
    "beta": Distribution(
        "Beta", ("alpha", "beta"), ("alpha", "beta"), lambda a, b: (stats.beta, a, b), _beta_mode, lambda *_: (0.0, 1.0)
    ),
    "uniform": Distribution(
        "Uniform",
        ("lower", "upper"),
        (),
        lambda a, b: (stats.uniform, a, b - a),
        lambda a, b: (a + b) / 2,
        lambda a, b: (a, b),
    ),
    "gumbel": _location_scale("Gumbel", "gumbel_r", "mu", "beta"),
    "weibull": Distribution(
        "Weibull",
        ("alpha", "beta"),
        ("alpha", "beta"),
        lambda shape, scale: (stats.weibull_min, shape, 0, scale),
        lambda shape, scale: scale * max(1 - 1 / shape, 0) ** (1 / shape),
        lambda *_: _POSITIVE,
    ),
    "chi_square": Distribution(
        "ChiSquared", ("nu",), ("nu",), lambda nu: (stats.chi2, nu), lambda nu: max(nu - 2, 0), lambda _: _POSITIVE
    ),
    "pareto": Distribution(
        "Pareto",
        ("m", "alpha"),
        ("m", "alpha"),
        lambda lowest, shape: (stats.pareto, shape, 0, lowest),
        lambda lowest, shape: lowest,
        lambda lowest, shape: (lowest, math.inf),
    ),
    "pareto_type_2": Distribution(
        "",
        ("mu", "lambda", "alpha"),
        ("lambda", "alpha"),
        lambda lowest, scale, shape: (stats.lomax, shape, lowest, scale),
        lambda lowest, *_: lowest,
        lambda lowest, *_: (lowest, math.inf),
        log_density=lambda x, lowest, scale, shape: (
            pt.log(shape / scale) - (shape + 1) * pt.log1p((x - lowest) / scale)
        ),
    ),
    "frechet": Distribution(
        "",
        ("alpha", "sigma"),
        ("alpha", "sigma"),
        lambda shape, scale: (stats.invweibull, shape, 0, scale),
        lambda shape, scale: scale * (shape / (1 + shape)) ** (1 / shape),
        lambda *_: _POSITIVE,
        log_density=_frechet_log_density,
    ),
    "loglogistic": Distribution(
        "",
        ("alpha", "beta"),
        ("alpha", "beta"),
        lambda scale, shape: (stats.fisk, shape, 0, scale),
        lambda scale, shape: scale * (max(shape - 1, 0) / (shape + 1)) ** (1 / shape),
        lambda *_: _POSITIVE,
        log_density=_loglogistic_log_density,
    ),
    "skew_normal": Distribution(
        "SkewNormal",
        ("mu", "sigma", "alpha"),
        ("sigma",),
        lambda xi, omega, alpha: (stats.skewnorm, alpha, xi, omega),
        lambda xi, omega, alpha: _mode_between(xi - omega, xi + omega, stats.skewnorm, alpha, xi, omega),
        log_density=_skew_normal_log_density,
    ),
    "exp_mod_normal": Distribution(
        "",
        ("mu", "sigma", "lambda"),
        ("sigma", "lambda"),
        lambda m, s, rate: (stats.exponnorm, 1 / (s * rate), m, s),
        lambda m, s, rate: _mode_between(m, m + 1 / rate, stats.exponnorm, 1 / (s * rate), m, s),
        log_density=_exp_mod_normal_log_density,
    ),
    "skew_double_exponential": Distribution(
        "AsymmetricLaplace",
        ("mu", "sigma", "tau"),
        ("sigma", "tau"),
        lambda m, s, tau: (stats.laplace_asymmetric, (tau / (1 - tau)) ** 0.5, m, s / (4 * tau * (1 - tau)) ** 0.5),
        lambda m, s, tau: m,
        keywords=lambda m, s, tau: {"kappa": (tau / (1 - tau)) ** 0.5, "mu": m, "b": (4 * tau * (1 - tau)) ** 0.5 / s},
        below_one=("tau",),
    ),
    "von_mises": Distribution(
        "VonMises",
        ("mu", "kappa"),
        ("kappa",),
        lambda mu, kappa: (_von_mises(), mu, kappa),
        lambda mu, kappa: math.remainder(mu, 2 * math.pi),
        lambda *_: (-math.pi, math.pi),
    ),
}
DISTRIBUTIONS |= {
    "rayleigh": _special_case(DISTRIBUTIONS["weibull"], ("sigma",), lambda s: (2.0, math.sqrt(2) * s)),
    "inv_chi_square": _special_case(DISTRIBUTIONS["inv_gamma"], ("nu",), lambda nu: (nu / 2, 0.5)),
    "scaled_inv_chi_square": _special_case(
        DISTRIBUTIONS["inv_gamma"], ("nu", "s"), lambda nu, s: (nu / 2, nu * s**2 / 2)
    ),
    "beta_proportion": replace(
        _special_case(DISTRIBUTIONS["beta"], ("mu", "kappa"), lambda mu, kappa: (mu * kappa, (1 - mu) * kappa)),
        below_one=("mu",),
    ),
}
