"""Families of counts and of successes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from brmslike.families.continuous import beta_shapes
from brmslike.families.family import COUNTS, PHI, SHAPE, Family, OfValues, Support, TruncatedMean, Values
from brmslike.families.links import POSITIVE, PROBABILITY_LINKS, UNIT
from brmslike.lazy import Tensor, pm, pt

_COUNT_LINKS = ("log", "identity", "sqrt", "softplus", "squareplus")
_SUCCESS_LINKS = (*PROBABILITY_LINKS, "identity", "log")
_LARGE_SHAPE = 1e5  # from here Stirling's series is exact to rounding, and a difference of gammaln is not


def _log_successes(y: Tensor, trials: Tensor, p: Values) -> Tensor:
    if p.links["mu"] == "logit":  # one softplus instead of two
        return y * p.etas["mu"] + trials * p.log1m("mu")
    return pt.where(y > 0, y * p.log("mu"), 0.0) + pt.where(y < trials, (trials - y) * p.log1m("mu"), 0.0)


def _log_choose(n: Tensor, k: Tensor) -> Tensor:
    return pt.gammaln(n + 1) - pt.gammaln(k + 1) - pt.gammaln(n - k + 1)


def _by_size_bias(mean: OfValues, biased: Callable[[Values], tuple[Family, Values]]) -> TruncatedMean:
    """y P(y) is the mean times P(y - 1) of the same family with other parameters, so the sum has a closed form."""

    def truncated_mean(p: Values, lower: Tensor | None, upper: Tensor | None, log_mass: Tensor) -> Tensor:
        family, q = biased(p)
        if lower is not None:
            lower = pt.where(lower < 1, -np.inf, lower - 1)
        if upper is None:
            return mean(p) * pt.exp(family.log_mass(lower, None, q) - log_mass)
        log_share = family.log_mass(lower, pt.where(upper < 1, np.inf, upper - 1), q) - log_mass
        return pt.where(upper < 1, 0.0, mean(p) * pt.exp(log_share))

    return truncated_mean


def _expected_successes(p: Values) -> Tensor:
    return p["trials"] * p["mu"]


def _one_trial_fewer(p: Values) -> Values:
    return p.with_values(trials=pt.maximum(p["trials"] - 1, 0))


def _one_success_more(p: Values) -> Values:
    return _one_trial_fewer(p).with_values(mu=(p["mu"] * p["phi"] + 1) / (p["phi"] + 1), phi=p["phi"] + 1)


def _one_shape_more(p: Values) -> Values:
    return p.with_values(mu=p["mu"] * (1 + 1 / p["shape"]), shape=p["shape"] + 1)


bernoulli = Family(
    "bernoulli",
    _SUCCESS_LINKS,
    Support("0 and 1, or two levels", lambda y: (y == 0) | (y == 1)),
    lambda p: pm.Bernoulli.dist(p["mu"]),
    mu_bounds=UNIT,
    log_density=lambda y, p: _log_successes(y, 1.0, p),
    kind="binary",
)

binomial: Family = Family(
    "binomial",
    _SUCCESS_LINKS,
    COUNTS,
    lambda p: pm.Binomial.dist(p["trials"].astype("int64"), p["mu"]),
    mu_bounds=UNIT,
    mean=_expected_successes,
    log_density=lambda y, p: _log_choose(p["trials"], y) + _log_successes(y, p["trials"], p),
    log_cdf=lambda y, p: pt.log(pt.betainc(p["trials"] - y, y + 1, pt.exp(p.log1m("mu")))),
    log_ccdf=lambda y, p: pt.log(pt.betainc(y + 1, p["trials"] - y, p["mu"])),
    truncated_mean=_by_size_bias(_expected_successes, lambda p: (binomial, _one_trial_fewer(p))),
    kind="trials",
)


def _log_rising(x: Tensor, steps: Tensor) -> Tensor:
    """log(x (x + 1) ... (x + steps - 1))"""
    stirling = (x + steps - 0.5) * pt.log1p(steps / x) + steps * (pt.log(x) - 1) - steps / (12 * x * (x + steps))
    return pt.where(x > _LARGE_SHAPE, stirling, pt.gammaln(x + steps) - pt.gammaln(x))


def _beta_binomial_log_density(y: Tensor, p: Values) -> Tensor:
    (a, b), n = beta_shapes(p), p["trials"]
    return _log_choose(n, y) + _log_rising(a, y) + _log_rising(b, n - y) - _log_rising(p["phi"], n)


def _beta_binomial_log_tail(y: Tensor, p: Values, *, upper: bool) -> Tensor:
    """A sum over the counts, on a last axis; there is no closed form."""
    counts = pt.arange(pt.max(p["trials"]) + 1, dtype="float64")
    wide = Values({name: eta[..., None] for name, eta in p.etas.items()}, p.links)
    is_summed = (counts > y[..., None] if upper else counts <= y[..., None]) & (counts <= wide["trials"])
    chances = pt.exp(_beta_binomial_log_density(pt.minimum(counts, wide["trials"]), wide))
    return pt.log((chances * is_summed).sum(-1))


beta_binomial: Family = replace(
    binomial,
    name="beta_binomial",
    links=_SUCCESS_LINKS[:-1],
    distribution=lambda p: pm.Binomial.dist(p["trials"].astype("int64"), pm.Beta.dist(*beta_shapes(p))),
    parameters=(PHI,),
    log_density=_beta_binomial_log_density,
    log_cdf=lambda y, p: _beta_binomial_log_tail(y, p, upper=False),
    log_ccdf=lambda y, p: _beta_binomial_log_tail(y, p, upper=True),
    truncated_mean=_by_size_bias(_expected_successes, lambda p: (beta_binomial, _one_success_more(p))),
    sums_over_trials=True,
)

poisson: Family = Family(
    "poisson",
    _COUNT_LINKS,
    COUNTS,
    lambda p: pm.Poisson.dist(pt.minimum(p["mu"], 1e18)),  # NumPy draws no larger counts, and wide priors reach them
    mu_bounds=POSITIVE,
    log_density=lambda y, p: y * p.log("mu") - p["mu"] - pt.gammaln(y + 1),
    log_cdf=lambda y, p: pt.log(pt.gammaincc(y + 1, p["mu"])),
    log_ccdf=lambda y, p: pt.log(pt.gammainc(y + 1, p["mu"])),
    truncated_mean=_by_size_bias(lambda p: p["mu"], lambda p: (poisson, p)),
    kind="count",
    terms=("rate",),
)


def _negbinomial_log_density(y: Tensor, p: Values) -> Tensor:
    log_ratio = p.log("mu") - p.log("shape")
    return _log_rising(p["shape"], y) - pt.gammaln(y + 1) + y * log_ratio - (y + p["shape"]) * pt.softplus(log_ratio)


negbinomial: Family = replace(
    poisson,
    name="negbinomial",
    distribution=lambda p: pm.Poisson.dist(pm.Gamma.dist(p["shape"], p["shape"] / p["mu"])),
    parameters=(replace(SHAPE, prior="inv_gamma(0.4, 0.3)"),),
    log_density=_negbinomial_log_density,
    log_cdf=lambda y, p: pt.log(pt.betainc(p["shape"], y + 1, p["shape"] / (p["shape"] + p["mu"]))),
    log_ccdf=lambda y, p: pt.log(pt.betainc(y + 1, p["shape"], p["mu"] / (p["shape"] + p["mu"]))),
    truncated_mean=_by_size_bias(lambda p: p["mu"], lambda p: (negbinomial, _one_shape_more(p))),
)


def _with_shape(p: Values) -> Values:
    """The geometric's shape is 1, or under rate() the exposure."""
    return p if "shape" in p else p.with_values(shape=pt.ones_like(p["mu"]))


def _as_negbinomial(function: Callable[..., Tensor] | None) -> Callable[..., Tensor]:
    assert function
    return lambda *given: function(*(_with_shape(x) if isinstance(x, Values) else x for x in given))


geometric = replace(
    poisson,
    name="geometric",
    distribution=_as_negbinomial(negbinomial.distribution),
    log_density=_as_negbinomial(negbinomial.log_density),
    log_cdf=_as_negbinomial(negbinomial.log_cdf),
    log_ccdf=_as_negbinomial(negbinomial.log_ccdf),
    truncated_mean=_as_negbinomial(negbinomial.truncated_mean),
)

FAMILIES = (bernoulli, binomial, beta_binomial, poisson, negbinomial, geometric)
