"""The distributions that a prior can name, in Stan's parameterisation."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from brmslike.lazy import stats

_ANY, _POSITIVE = (-math.inf, math.inf), (0.0, math.inf)


@dataclass(frozen=True)
class Distribution:
    pymc: str  # the class, whose keywords are `parameters`
    parameters: tuple[str, ...]
    positive: tuple[str, ...]  # the parameters that must exceed 0
    scipy: Callable[..., tuple[Any, ...]]  # a scipy.stats distribution, then its shapes, location and scale
    mode: Callable[..., float]
    support: Callable[..., tuple[float, float]] = lambda *_: _ANY


def _location_scale(pymc: str, scipy: str, location: str, scale: str) -> Distribution:
    return Distribution(pymc, (location, scale), (scale,), lambda m, s: (getattr(stats, scipy), m, s), lambda m, s: m)


def _beta_mode(a: float, b: float) -> float:
    return (a - 1) / (a + b - 2) if min(a, b) > 1 else float(a > b)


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
}
