"""Link functions. Logarithms come straight from the linear predictor, so they hold far into the tails."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from brmslike.lazy import Tensor, pt

_SQRT2 = math.sqrt(2)
REAL, POSITIVE, UNIT = (-math.inf, math.inf), (0.0, math.inf), (0.0, 1.0)


@dataclass(frozen=True)
class Link:
    forward: Callable[[np.ndarray], np.ndarray]  # on data, for default priors and starting values
    inverse: Callable[[Tensor], Tensor]
    reach: tuple[float, float]  # of the inverse
    log_inverse: Callable[[Tensor], Tensor] | None = None
    log1m_inverse: Callable[[Tensor], Tensor] | None = None

    def log(self, eta: Tensor) -> Tensor:
        return self.log_inverse(eta) if self.log_inverse else pt.log(self.inverse(eta))

    def log1m(self, eta: Tensor) -> Tensor:
        return self.log1m_inverse(eta) if self.log1m_inverse else pt.log1p(-self.inverse(eta))


def log_normal_cdf(z: Tensor) -> Tensor:
    """From the nearer tail, whose area is `scaled * exp(-z^2 / 2)`."""
    is_low = z < 0
    scaled = pt.erfcx(pt.where(is_low, -z, z) / _SQRT2) / 2
    return pt.log(pt.where(is_low, scaled, 1 - scaled * pt.exp(-(z**2) / 2))) - pt.where(is_low, z**2 / 2, 0.0)


def log_between(lower_cdf: Tensor, lower_ccdf: Tensor, upper_cdf: Tensor, upper_ccdf: Tensor, both: Tensor) -> Tensor:
    """The log probability of an interval, from the log tails at its ends; those of an absent end are 0.

    F(b) - F(a) = F(b) S(a) - F(a) S(b), which cancels in neither tail.
    """
    outer = upper_cdf + lower_ccdf
    return outer + pt.where(both, pt.log1mexp(pt.where(both, lower_cdf + upper_ccdf - outer, -1.0)), 0.0)


def _symmetric(forward: Callable[[np.ndarray], np.ndarray], log_cdf: Callable[[Tensor], Tensor]) -> Link:
    return Link(forward, lambda x: pt.exp(log_cdf(x)), UNIT, log_cdf, lambda x: log_cdf(-x))


def _softit(x: Tensor) -> Tensor:
    return pt.softplus(x) / (1 + pt.softplus(x))


LINKS = {
    "identity": Link(lambda y: y, lambda x: x, REAL),
    "log": Link(np.log, lambda x: pt.exp(x), POSITIVE, lambda x: x),
    "logm1": Link(lambda y: np.log(y - 1), lambda x: 1 + pt.exp(x), (1.0, math.inf)),
    "inverse": Link(lambda y: 1 / y, lambda x: 1 / x, REAL),
    "1/mu^2": Link(lambda y: y**-2.0, lambda x: 1 / pt.sqrt(x), (-math.inf, math.inf)),
    "tan_half": Link(lambda y: np.tan(y / 2), lambda x: 2 * pt.arctan(x), (-math.pi, math.pi)),
    "sqrt": Link(np.sqrt, lambda x: x**2, POSITIVE),
    "softplus": Link(lambda y: y + np.log(-np.expm1(-y)), lambda x: pt.softplus(x), POSITIVE),
    "squareplus": Link(lambda y: y - 1 / y, lambda x: (x + pt.sqrt(x**2 + 4)) / 2, POSITIVE),
    "logit": Link(special.logit, lambda x: pt.sigmoid(x), UNIT, lambda x: -pt.softplus(-x), lambda x: -pt.softplus(x)),
    "probit": _symmetric(special.ndtri, log_normal_cdf),
    "probit_approx": _symmetric(special.ndtri, lambda x: -pt.softplus(-0.07056 * x**3 - 1.5976 * x)),
    "cauchit": _symmetric(lambda y: np.tan(np.pi * (y - 0.5)), lambda x: pt.log(0.5 + pt.arctan(x) / math.pi)),
    "cloglog": Link(
        lambda y: np.log(-np.log1p(-y)),
        lambda x: -pt.expm1(-pt.exp(x)),
        UNIT,
        lambda x: pt.log1mexp(-pt.exp(x)),
        lambda x: -pt.exp(x),
    ),
    "softit": Link(lambda y: np.log(np.expm1(y / (1 - y))), _softit, UNIT),
}

PROBABILITY_LINKS = ("logit", "probit", "probit_approx", "cloglog", "cauchit", "softit")
POSITIVE_LINKS = ("log", "identity", "inverse", "softplus", "squareplus")
REAL_LINKS = ("identity", "log", "inverse", "softplus", "squareplus", *PROBABILITY_LINKS)
