"""Zero-inflated and hurdle families, each made from a plain one. `zi` and `hu` are the chance of the zero part."""

from dataclasses import replace

import numpy as np

from brmslike.families import continuous, counts
from brmslike.families.family import Family, OfValues, Support, TruncatedMean, Values, probability
from brmslike.lazy import Tensor, pm, pt


def _log_add(a: Tensor, b: Tensor) -> Tensor:
    return a + pt.softplus(b - a)


def _scaled(base: Family, log_factor: OfValues) -> TruncatedMean:
    """Above 0 the density is a multiple of the base's, and 0 adds nothing to a mean."""
    mean = base.truncated_mean
    assert mean
    return lambda p, lower, upper, log_mass: mean(p, lower, upper, log_mass - log_factor(p))


def _with_zeros(prefix: str, base: Family) -> Family:
    """A mixture of a point at 0 and `base`."""
    chance = {"zero_inflated": "zi", "hurdle": "hu"}[prefix]
    draw, mean, log_cdf, log_ccdf = base.distribution, base.mean, base.log_cdf, base.log_ccdf
    assert draw and mean and log_cdf and log_ccdf
    has_zeros = bool(base.support.contains(np.zeros(())))

    def inside(y: Tensor) -> Tensor:
        """A value at which the base is defined."""
        return y if has_zeros else pt.where(y > 0, y, 1.0 if base.discrete else 0.5)

    def log_density(y: Tensor, p: Values) -> Tensor:
        rest = p.log1m(chance) + base.logp(inside(y), p)
        return pt.where(y > 0, rest, _log_add(p.log(chance), rest) if has_zeros else p.log(chance))

    def mixed_log_cdf(y: Tensor, p: Values) -> Tensor:
        mixed = _log_add(p.log(chance), p.log1m(chance) + log_cdf(inside(y), p))
        return mixed if has_zeros else pt.where(y > 0, mixed, p.log(chance))

    def mixed_log_ccdf(y: Tensor, p: Values) -> Tensor:
        above = log_ccdf(inside(y), p)
        return p.log1m(chance) + (above if has_zeros else pt.where(y > 0, above, 0.0))

    wording = base.support.wording if has_zeros else f"0, and {base.support.wording}"
    return replace(
        base,
        name=f"{prefix}_{base.name}",
        support=Support(wording, lambda y: (y == 0) | base.support.contains(y), base.support.ends),
        distribution=lambda p: pt.where(pm.Bernoulli.dist(p[chance]), 0, draw(p)),
        parameters=(*base.parameters, probability(chance)),
        mean=lambda p: mean(p) * (1 - p[chance]),
        terms=(),
        log_density=log_density,
        log_cdf=mixed_log_cdf,
        log_ccdf=mixed_log_ccdf,
        truncated_mean=_scaled(base, lambda p: p.log1m(chance)),
    )


def _without_zero(base: Family, later_events: OfValues) -> Family:
    """Counts from 1. Seen as events in unit time, these are the first event and those after it."""
    log_ccdf = base.log_ccdf
    assert log_ccdf

    def log_positive(p: Values) -> Tensor:
        return pt.log1mexp(base.logp(pt.constant(0.0, dtype="float64"), p))

    return replace(
        base,
        support=base.support._replace(
            wording="whole numbers from 1", contains=lambda y: (y > 0) & base.support.contains(y)
        ),
        distribution=lambda p: 1 + pm.Poisson.dist(later_events(p)),
        mean=lambda p: pt.exp(p.log("mu") - log_positive(p)),
        log_density=lambda y, p: base.logp(y, p) - log_positive(p),
        log_cdf=lambda y, p: pt.log1mexp(log_ccdf(y, p) - log_positive(p)),
        log_ccdf=lambda y, p: log_ccdf(y, p) - log_positive(p),
        truncated_mean=_scaled(base, lambda p: -log_positive(p)),
    )


def _log_survival_at_first(log_none: Tensor) -> Tensor:
    """A draw of the log chance of no event before the first one, given that there is one."""
    return pt.log1p(pm.Uniform.dist(pt.zeros_like(log_none), 1) * pt.expm1(log_none))


def _poisson_rate_after_first(p: Values) -> Tensor:
    return pt.maximum(p["mu"] + _log_survival_at_first(-p["mu"]), 0)


def _negbinomial_rate_after_first(p: Values) -> Tensor:
    mu, shape = p["mu"], p["shape"]
    first = shape / mu * pt.expm1(-_log_survival_at_first(-shape * pt.log1p(mu / shape)) / shape)
    return pm.Gamma.dist(shape + 1, shape / mu + first) * pt.maximum(1 - first, 0)


FAMILIES = (
    *(
        _with_zeros("zero_inflated", base)
        for base in (counts.poisson, counts.negbinomial, counts.binomial, continuous.beta)
    ),
    _with_zeros("zero_inflated", replace(counts.beta_binomial, links=counts.binomial.links)),
    _with_zeros("hurdle", _without_zero(counts.poisson, _poisson_rate_after_first)),
    _with_zeros("hurdle", _without_zero(counts.negbinomial, _negbinomial_rate_after_first)),
    _with_zeros("hurdle", continuous.gamma),
    _with_zeros("hurdle", continuous.lognormal),
)
