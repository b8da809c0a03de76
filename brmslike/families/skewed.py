"""Further families of skewed real responses."""

import math
from dataclasses import replace

from brmslike.families.continuous import by_size_bias, gamma_tails, lognormal
from brmslike.families.diffusion import NDT
from brmslike.families.family import (
    ABOVE_ZERO,
    ANY_NUMBER,
    SHAPE,
    SIGMA,
    Family,
    OfResponse,
    Parameter,
    Values,
    probability,
)
from brmslike.families.links import POSITIVE, POSITIVE_LINKS, REAL_LINKS, log_normal_cdf
from brmslike.lazy import Tensor, pm, pt


def _after_shift(function: OfResponse | None, before: float) -> OfResponse:
    assert function
    return lambda y, p: pt.where(y > p["ndt"], function(pt.where(y > p["ndt"], y - p["ndt"], 1.0), p), before)


def _shifted_truncated_mean(p: Values, lower: Tensor | None, upper: Tensor | None, log_mass: Tensor) -> Tensor:
    assert lognormal.truncated_mean
    lower, upper = (None if end is None else end - p["ndt"] for end in (lower, upper))
    return p["ndt"] + lognormal.truncated_mean(p, lower, upper, log_mass)


shifted_lognormal = Family(
    "shifted_lognormal",
    lognormal.links,
    ABOVE_ZERO,
    lambda p: p["ndt"] + pm.LogNormal.dist(p["mu"], p["sigma"]),
    (SIGMA, NDT),
    mean=lambda p: p["ndt"] + pt.exp(p["mu"] + p["sigma"] ** 2 / 2),
    log_density=_after_shift(lognormal.log_density, -math.inf),
    log_cdf=_after_shift(lognormal.log_cdf, -math.inf),
    log_ccdf=_after_shift(lognormal.log_ccdf, 0.0),
    truncated_mean=_shifted_truncated_mean,
    log_scale=True,
)


def _frechet_log_scale(p: Values) -> Tensor:
    return p.log("mu") - pt.gammaln(1 - 1 / p["nu"])


def _frechet_exponent(y: Tensor, p: Values) -> Tensor:
    """log(-log F(y))"""
    return p["nu"] * (_frechet_log_scale(p) - pt.log(y))


frechet = Family(
    "frechet",
    POSITIVE_LINKS,
    ABOVE_ZERO,
    lambda p: pt.exp(_frechet_log_scale(p)) * pm.Exponential.dist(pt.ones_like(p["nu"])) ** (-1 / p["nu"]),
    (Parameter("nu", "gamma(2, 0.1)", ("logm1", "identity"), "normal(2.7, 0.8)", (1.0, math.inf)),),
    POSITIVE,
    log_density=lambda y, p: p.log("nu") - pt.log(y) + _frechet_exponent(y, p) - pt.exp(_frechet_exponent(y, p)),
    log_cdf=lambda y, p: -pt.exp(_frechet_exponent(y, p)),
    log_ccdf=lambda y, p: pt.log1mexp(-pt.exp(_frechet_exponent(y, p))),
    truncated_mean=by_size_bias(
        lambda p: p.log("mu"), lambda y, p: gamma_tails(1 - 1 / p["nu"], pt.exp(_frechet_exponent(y, p)))[::-1]
    ),
    terms=("mi",),
)


def _wald_parts(y: Tensor, p: Values) -> tuple[Tensor, Tensor]:
    """z and r, such that F(y) = Phi(z) + exp(r)."""
    root, inverse_root = pt.sqrt(p["shape"] * y) / p["mu"], pt.sqrt(p["shape"] / y)
    z = root - inverse_root
    return z, pt.log(pt.erfcx((root + inverse_root) / math.sqrt(2)) / 2) - z**2 / 2


def _wald_log_cdf(y: Tensor, p: Values) -> Tensor:
    z, reflected = _wald_parts(y, p)
    return log_normal_cdf(z) + pt.softplus(reflected - log_normal_cdf(z))


def _wald_log_ccdf(y: Tensor, p: Values) -> Tensor:
    z, reflected = _wald_parts(y, p)
    return log_normal_cdf(-z) + pt.log1mexp(reflected - log_normal_cdf(-z))


def _wald_biased_tails(y: Tensor, p: Values) -> tuple[Tensor, Tensor]:
    z, reflected = _wald_parts(y, p)
    return pt.erfc(-z / math.sqrt(2)) / 2 - pt.exp(reflected), pt.erfc(z / math.sqrt(2)) / 2 + pt.exp(reflected)


inverse_gaussian = Family(
    "inverse.gaussian",
    ("1/mu^2", "inverse", "identity", "log", "softplus", "squareplus"),
    ABOVE_ZERO,
    None,
    (SHAPE,),
    POSITIVE,
    log_density=lambda y, p: (
        (p.log("shape") - pt.log(2 * math.pi * y**3) - p["shape"] * (y / p["mu"] - 1) ** 2 / y) / 2
    ),
    log_cdf=_wald_log_cdf,
    log_ccdf=_wald_log_ccdf,
    truncated_mean=by_size_bias(lambda p: p.log("mu"), _wald_biased_tails),
    terms=("mi",),
    random=lambda rng, values: rng.wald(values["mu"], values["shape"]),
)


def _laplace_scales(p: Values) -> tuple[Tensor, Tensor]:
    """Of the exponential tails below and above mu."""
    return p["sigma"] / pt.exp(p.log1m("quantile")), p["sigma"] / p["quantile"]


def _laplace_log_outer_tail(y: Tensor, p: Values) -> Tensor:
    """The one that leads away from mu."""
    (below, above), distance = _laplace_scales(p), y - p["mu"]
    return pt.where(distance < 0, p.log("quantile") + distance / below, p.log1m("quantile") - distance / above)


def _laplace_log_density(y: Tensor, p: Values) -> Tensor:
    z = (y - p["mu"]) / p["sigma"]
    return p.log("quantile") + p.log1m("quantile") - p.log("sigma") - z * (p["quantile"] - (z < 0))


def _laplace_log_tail(y: Tensor, p: Values, is_outer: Tensor) -> Tensor:
    outer = _laplace_log_outer_tail(y, p)
    return pt.where(is_outer, outer, pt.log1mexp(outer))


def _laplace_truncated_mean(p: Values, lower: Tensor | None, upper: Tensor | None, log_mass: Tensor) -> Tensor:
    """Each outer tail is an exponential distribution, so the integral of (y - mu) f(y) over it has a closed form."""
    (below, above), mu = _laplace_scales(p), p["mu"]
    lower, upper = (pt.as_tensor(far) if end is None else end for end, far in ((lower, -math.inf), (upper, math.inf)))

    def up_to(y: Tensor) -> Tensor:
        """That integral from minus infinity, but for the whole of it above mu."""
        beyond = pt.exp(_laplace_log_outer_tail(y, p) - log_mass) * (abs(y - mu) + pt.where(y < mu, below, above))
        return pt.where(pt.isinf(y), 0.0, -beyond)

    whole = pt.where((lower < mu) & (mu <= upper), (above - below) * pt.exp(-log_mass), 0.0)
    return mu + whole + up_to(upper) - up_to(lower)


def _laplace_draw(p: Values) -> Tensor:
    below, above = _laplace_scales(p)
    return p["mu"] + pm.Exponential.dist(scale=above) - pm.Exponential.dist(scale=below)


asym_laplace = Family(
    "asym_laplace",
    REAL_LINKS[:5],
    ANY_NUMBER,
    _laplace_draw,
    (SIGMA, replace(probability("quantile"), typical=0.5)),
    mean=lambda p: p["mu"] + _laplace_scales(p)[1] - _laplace_scales(p)[0],
    log_density=_laplace_log_density,
    log_cdf=lambda y, p: _laplace_log_tail(y, p, y < p["mu"]),
    log_ccdf=lambda y, p: _laplace_log_tail(y, p, y >= p["mu"]),
    truncated_mean=_laplace_truncated_mean,
    terms=("mi",),
)

FAMILIES = (shifted_lognormal, frechet, inverse_gaussian, asym_laplace)
