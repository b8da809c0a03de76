"""Families of counts that can vary less than a Poisson count does, as well as more."""

import math
from typing import Any

from brmslike.families.counts import poisson
from brmslike.families.family import COUNTS, SHAPE, Family, Values
from brmslike.families.links import POSITIVE, PROBABILITY_LINKS, UNIT
from brmslike.lazy import Tensor, pm, pt

_SINGLE_TERMS = 32  # after which the Euler-Maclaurin formula is exact to about 1e-7


def _log_reaches(k: Tensor, p: Values) -> Tensor:
    """log P(y >= k) of the discrete Weibull, for k from 1."""
    return p.log("mu") * k ** p["shape"]


def _weibull_log_density(y: Tensor, p: Values) -> Tensor:
    positive = pt.maximum(y, 1)
    reached = _log_reaches(positive, p)
    step = reached * pt.expm1(p["shape"] * pt.log1p(1 / positive))
    return pt.where(y > 0, reached + pt.log1mexp(step), p.log1m("mu"))


def _sum_of_reaches(p: Values, first: Tensor, last: Tensor, log_unit: Tensor) -> Tensor:
    """Of P(y >= k) from `first` to `last`: term by term, then by the Euler-Maclaurin formula, as tails can be long."""

    def term(k: Tensor) -> Tensor:
        return pt.exp(_log_reaches(k, p) - log_unit)

    def end(k: Tensor, sign: int) -> Tensor:
        return pt.where(term(k) > 0, term(k) * (0.5 + sign * _log_reaches(k, p) * p["shape"] / (12 * k)), 0.0)

    total = sum(pt.where(first + i <= last, term(first + i), 0.0) for i in range(_SINGLE_TERMS))
    start, power = first + _SINGLE_TERMS, 1 / p["shape"]
    low, high = -_log_reaches(start, p), -_log_reaches(last, p)
    share = pt.gammainc(power, high) * pt.gammaincc(power, low) - pt.gammainc(power, low) * pt.gammaincc(power, high)
    integral = pt.exp(pt.gammaln(1 + power) - power * pt.log(-p.log("mu")) + pt.log(pt.maximum(share, 0)) - log_unit)
    return total + pt.where(start <= last, integral + end(start, -1) + end(last, 1), 0.0)


def _ends(lower: Tensor | None, upper: Tensor | None) -> tuple[Tensor, Tensor]:
    """The first and last counts in (lower, upper]."""
    first = pt.constant(0.0, dtype="float64") if lower is None else pt.maximum(lower + 1, 0)
    return first, pt.constant(math.inf, dtype="float64") if upper is None else upper


def _weibull_truncated_mean(p: Values, lower: Tensor | None, upper: Tensor | None, log_mass: Tensor) -> Tensor:
    """The lowest count, and the chance of reaching each further one."""
    first, last = _ends(lower, upper)
    beyond = pt.where(pt.isinf(last), 0.0, (last - first) * pt.exp(_log_reaches(last + 1, p) - log_mass))
    return first + _sum_of_reaches(p, first + 1, last, log_mass) - beyond


discrete_weibull = Family(
    "discrete_weibull",
    (*PROBABILITY_LINKS, "identity"),
    COUNTS,
    lambda p: pt.floor(pm.Exponential.dist(-p.log("mu")) ** (1 / p["shape"])),
    (SHAPE,),
    UNIT,
    mean=lambda p: _weibull_truncated_mean(p, None, None, 0.0),
    log_density=_weibull_log_density,
    log_cdf=lambda y, p: pt.log1mexp(_log_reaches(y + 1, p)),
    log_ccdf=lambda y, p: _log_reaches(y + 1, p),
    truncated_mean=_weibull_truncated_mean,
    kind="count",
)


def _sums() -> Any:
    from brmslike.families import com_poisson_sums

    return com_poisson_sums


def _log_total(p: Values, lower: Tensor | None = None, upper: Tensor | None = None) -> Tensor:
    return _sums().log_total(p.log("mu"), p["shape"], *_ends(lower, upper))


def _com_poisson_mean(p: Values, lower: Tensor | None = None, upper: Tensor | None = None, _: Tensor = None) -> Tensor:
    return _sums().mean(p.log("mu"), p["shape"], *_ends(lower, upper))


# P(y) is proportional to mu^y / y!^shape, which is the model that brms samples. Its R functions for predictions and
# log likelihoods take (mu^y / y!)^shape instead, and so disagree with its own posterior.
com_poisson = Family(
    "com_poisson",
    poisson.links,
    COUNTS,
    None,
    (SHAPE,),
    POSITIVE,
    mean=_com_poisson_mean,
    log_density=lambda y, p: y * p.log("mu") - p["shape"] * pt.gammaln(y + 1) - _log_total(p),
    log_cdf=lambda y, p: _log_total(p, upper=y) - _log_total(p),
    log_ccdf=lambda y, p: _log_total(p, lower=y) - _log_total(p),
    truncated_mean=_com_poisson_mean,
    kind="count",
    random=lambda rng, values: _sums().draw(rng, values["mu"], values["shape"]),
)

FAMILIES = (discrete_weibull, com_poisson)
