"""Families of real-valued responses."""

import math
from collections.abc import Callable

from brmslike.families.family import (
    ABOVE_ZERO,
    ANY_NUMBER,
    PHI,
    SHAPE,
    SIGMA,
    Family,
    OfResponse,
    Parameter,
    Support,
    TruncatedMean,
    Values,
)
from brmslike.families.links import POSITIVE, POSITIVE_LINKS, PROBABILITY_LINKS, REAL, REAL_LINKS, UNIT, log_normal_cdf
from brmslike.lazy import Tensor, pm, pt

_LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)


def _z(y: Tensor, p: Values) -> Tensor:
    return (y - p["mu"]) / p["sigma"]


def _by_edge_terms(edge: OfResponse) -> TruncatedMean:
    """For a density whose partial mean has the closed form mu F(y) - exp(edge(y))."""

    def mean(p: Values, lb: Tensor | None, ub: Tensor | None, log_mass: Tensor) -> Tensor:
        low, high = (0.0 if y is None else pt.where(pt.isinf(y), 0.0, pt.exp(edge(y, p) - log_mass)) for y in (lb, ub))
        return p["mu"] + low - high

    return mean


def by_size_bias(
    log_mean: Callable[[Values], Tensor], tails: Callable[[Tensor, Values], tuple[Tensor, Tensor]]
) -> TruncatedMean:
    """For a positive response, from the tails of the density proportional to y f(y)."""

    def mean(p: Values, lb: Tensor | None, ub: Tensor | None, log_mass: Tensor) -> Tensor:
        below_lb, above_lb = (0.0, 1.0) if lb is None else tails(pt.maximum(lb, 0), p)
        below_ub, above_ub = (1.0, 0.0) if ub is None else tails(ub, p)
        return pt.exp(log_mean(p) - log_mass) * (below_ub * above_lb - below_lb * above_ub)

    return mean


def gamma_tails(shape: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
    return pt.gammainc(shape, x), pt.gammaincc(shape, x)


gaussian: Family = Family(
    "gaussian",
    REAL_LINKS,
    ANY_NUMBER,
    lambda p: pm.Normal.dist(p["mu"], p["sigma"]),
    (SIGMA,),
    log_density=lambda y, p: -0.5 * _z(y, p) ** 2 - (p.log("sigma") + _LOG_SQRT_2PI),
    log_cdf=lambda y, p: log_normal_cdf(_z(y, p)),
    log_ccdf=lambda y, p: log_normal_cdf(-_z(y, p)),
    truncated_mean=_by_edge_terms(lambda y, p: 2 * p.log("sigma") + gaussian.logp(y, p)),
    terms=("se", "mi"),
)


def _student_log_cdf(t: Tensor, nu: Tensor) -> Tensor:
    tail = pt.betainc(nu / 2, 0.5, nu / (nu + t**2)) / 2
    return pt.log(pt.where(t < 0, tail, 1 - tail))


def _student_truncated_mean(p: Values, lb: Tensor | None, ub: Tensor | None, log_mass: Tensor) -> Tensor:
    """With nu up to 1, a tail that is not cut off has an infinite mean. At 1 itself the closed form is a limit."""
    p = p.with_values(nu=pt.where(abs(p["nu"] - 1) < 1e-7, 1 - 1e-7, p["nu"]))
    in_open_tail = pt.where(p["nu"] > 1, 0.0, math.inf)

    def edge(y: Tensor | None) -> Tensor:
        if y is None:
            return in_open_tail
        height = pt.exp(2 * p.log("sigma") + student.logp(y, p) - log_mass)
        return pt.where(pt.isinf(y), in_open_tail, (p["nu"] + _z(y, p) ** 2) * height)

    return p["mu"] + (edge(lb) - edge(ub)) / (p["nu"] - 1)


student = Family(
    "student",
    REAL_LINKS,
    ANY_NUMBER,
    lambda p: pm.StudentT.dist(p["nu"], mu=p["mu"], sigma=p["sigma"]),
    (SIGMA, Parameter("nu", "gamma(2, 0.1)", ("logm1", "identity"), "normal(2.7, 0.8)", typical=10.0, default_lb=1.0)),
    log_cdf=lambda y, p: _student_log_cdf(_z(y, p), p["nu"]),
    log_ccdf=lambda y, p: _student_log_cdf(-_z(y, p), p["nu"]),
    truncated_mean=_student_truncated_mean,
    terms=("se", "mi"),
)


def _skew_location_scale(p: Values) -> tuple[Tensor, Tensor]:
    """brms's mu and sigma are the mean and the standard deviation."""
    shift = math.sqrt(2 / math.pi) * p["alpha"] / pt.sqrt(1 + p["alpha"] ** 2)
    scale = p["sigma"] / pt.sqrt(1 - shift**2)
    return p["mu"] - scale * shift, scale


def _skew_log_density(y: Tensor, p: Values) -> Tensor:
    location, scale = _skew_location_scale(p)
    z = (y - location) / scale
    return math.log(2) - _LOG_SQRT_2PI - pt.log(scale) - z**2 / 2 + log_normal_cdf(p["alpha"] * z)


def _skew_log_tail(y: Tensor, p: Values, sign: int) -> Tensor:
    location, scale = _skew_location_scale(p)
    z = sign * (y - location) / scale
    return pt.log(pt.erfc(-z / math.sqrt(2)) / 2 - 2 * pt.owens_t(z, sign * p["alpha"]))


skew_normal = Family(
    "skew_normal",
    REAL_LINKS,
    ANY_NUMBER,
    lambda p: pm.SkewNormal.dist(p["alpha"], *_skew_location_scale(p)),
    (
        SIGMA,
        Parameter(
            "alpha", "normal(0, 4)", ("identity", "log", "softplus", "squareplus"), "normal(0, 4)", REAL, typical=0.0
        ),
    ),
    log_density=_skew_log_density,
    log_cdf=lambda y, p: _skew_log_tail(y, p, 1),
    log_ccdf=lambda y, p: _skew_log_tail(y, p, -1),
    terms=("se", "mi"),
)


def _exgaussian_parts(y: Tensor, p: Values) -> tuple[Tensor, Tensor]:
    """The normal part's z, and log(beta x density). brms's mu is the mean of the sum."""
    z, ratio = _z(y + p["beta"], p), p["sigma"] / p["beta"]
    return z, ratio * (ratio / 2 - z) + log_normal_cdf(z - ratio)


def _exgaussian_log_cdf(y: Tensor, p: Values) -> Tensor:
    z, excess = _exgaussian_parts(y, p)
    return log_normal_cdf(z) + pt.log1mexp(excess - log_normal_cdf(z))


def _exgaussian_log_ccdf(y: Tensor, p: Values) -> Tensor:
    z, excess = _exgaussian_parts(y, p)
    return excess + pt.softplus(log_normal_cdf(-z) - excess)


exgaussian = Family(
    "exgaussian",
    REAL_LINKS[:5],
    ANY_NUMBER,
    lambda p: pm.Normal.dist(p["mu"] - p["beta"], p["sigma"]) + pm.Exponential.dist(scale=p["beta"]),
    (SIGMA, Parameter("beta", "gamma(1, 0.1)", intercept_prior="normal(1.7, 1.3)", typical=None)),
    log_density=lambda y, p: _exgaussian_parts(y, p)[1] - p.log("beta"),
    log_cdf=_exgaussian_log_cdf,
    terms=("mi",),
    log_ccdf=_exgaussian_log_ccdf,
)


def _lognormal_biased_tails(y: Tensor, p: Values) -> tuple[Tensor, Tensor]:
    z = (_z(pt.log(y), p) - p["sigma"]) / math.sqrt(2)
    return pt.erfc(-z) / 2, pt.erfc(z) / 2


lognormal = Family(
    "lognormal",
    ("identity", "inverse"),
    ABOVE_ZERO,
    lambda p: pm.LogNormal.dist(p["mu"], p["sigma"]),
    (SIGMA,),
    mean=lambda p: pt.exp(p["mu"] + p["sigma"] ** 2 / 2),
    log_density=lambda y, p: gaussian.logp(pt.log(y), p) - pt.log(y),
    log_cdf=lambda y, p: log_normal_cdf(_z(pt.log(y), p)),
    log_ccdf=lambda y, p: log_normal_cdf(-_z(pt.log(y), p)),
    truncated_mean=by_size_bias(lambda p: p["mu"] + p["sigma"] ** 2 / 2, _lognormal_biased_tails),
    terms=("mi",),
    log_scale=True,
)

gamma = Family(
    "gamma",
    POSITIVE_LINKS,
    ABOVE_ZERO,
    lambda p: pm.Gamma.dist(p["shape"], p["shape"] / p["mu"]),
    (SHAPE,),
    POSITIVE,
    terms=("mi",),
    log_cdf=lambda y, p: pt.log(pt.gammainc(p["shape"], y * p["shape"] / p["mu"])),
    log_ccdf=lambda y, p: pt.log(pt.gammaincc(p["shape"], y * p["shape"] / p["mu"])),
    truncated_mean=by_size_bias(
        lambda p: p.log("mu"), lambda y, p: gamma_tails(p["shape"] + 1, y * p["shape"] / p["mu"])
    ),
)

exponential = Family(
    "exponential",
    POSITIVE_LINKS,
    ABOVE_ZERO,
    lambda p: pm.Exponential.dist(scale=p["mu"]),
    mu_bounds=POSITIVE,
    terms=("mi",),
    log_cdf=lambda y, p: pt.log1mexp(-y / p["mu"]),
    log_ccdf=lambda y, p: -y / p["mu"],
    truncated_mean=by_size_bias(lambda p: p.log("mu"), lambda y, p: gamma_tails(2.0, y / p["mu"])),
)


def _weibull_log_scale(p: Values) -> Tensor:
    return p.log("mu") - pt.gammaln(1 + 1 / p["shape"])


def _weibull_log_hazard(y: Tensor, p: Values) -> Tensor:
    """The log of the cumulative hazard."""
    return p["shape"] * (pt.log(y) - _weibull_log_scale(p))


weibull = Family(
    "weibull",
    POSITIVE_LINKS,
    ABOVE_ZERO,
    lambda p: pt.exp(_weibull_log_scale(p)) * pm.Exponential.dist(pt.ones_like(p["shape"])) ** (1 / p["shape"]),
    (SHAPE,),
    POSITIVE,
    log_density=lambda y, p: p.log("shape") - pt.log(y) + _weibull_log_hazard(y, p) - pt.exp(_weibull_log_hazard(y, p)),
    terms=("mi",),
    log_cdf=lambda y, p: pt.log1mexp(-pt.exp(_weibull_log_hazard(y, p))),
    log_ccdf=lambda y, p: -pt.exp(_weibull_log_hazard(y, p)),
    truncated_mean=by_size_bias(
        lambda p: p.log("mu"), lambda y, p: gamma_tails(1 + 1 / p["shape"], pt.exp(_weibull_log_hazard(y, p)))
    ),
)


def beta_shapes(p: Values) -> tuple[Tensor, Tensor]:
    return p["mu"] * p["phi"], pt.exp(p.log1m("mu")) * p["phi"]


def _beta_biased_tails(y: Tensor, p: Values) -> tuple[Tensor, Tensor]:
    (a, b), y = beta_shapes(p), pt.minimum(y, 1)
    return pt.betainc(a + 1, b, y), pt.betainc(b, a + 1, 1 - y)


beta = Family(
    "beta",
    (*PROBABILITY_LINKS, "identity", "log"),
    Support("numbers between 0 and 1, both left out", lambda y: (y > 0) & (y < 1), UNIT),
    lambda p: pm.Beta.dist(*beta_shapes(p)),
    (PHI,),
    UNIT,
    terms=("mi",),
    log_cdf=lambda y, p: pt.log(pt.betainc(*beta_shapes(p), y)),
    log_ccdf=lambda y, p: pt.log(pt.betainc(*beta_shapes(p)[::-1], 1 - y)),
    truncated_mean=by_size_bias(lambda p: p.log("mu"), _beta_biased_tails),
)

FAMILIES = (gaussian, student, skew_normal, exgaussian, lognormal, gamma, exponential, weibull, beta)
