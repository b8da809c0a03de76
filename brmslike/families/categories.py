"""Families whose response is one of several categories, numbered from 1."""

import numpy as np

from brmslike.families.family import Family, Parameter, Support, Values
from brmslike.families.links import PROBABILITY_LINKS, log_between
from brmslike.lazy import Tensor, pt

_NUMBERED = Support("an ordered factor, or whole numbers from 1", lambda y: (y >= 1) & (y == np.round(y)))
_DISC = Parameter("disc", "lognormal(0, 1)", intercept_prior="normal(0, 1)", typical=1.0, fixed=1.0)


def _cumulative_log_density(y: Tensor, p: Values) -> Tensor:
    thresholds, link, rank = p["thresholds"], p.link("mu"), y.astype("int64")
    last = thresholds.shape[-1]
    has_lower, has_upper = rank > 1, rank <= last
    lower = p["disc"] * (thresholds[..., pt.maximum(rank - 2, 0)] - p.etas["mu"])
    upper = p["disc"] * (thresholds[..., pt.minimum(rank, last) - 1] - p.etas["mu"])
    lower_ccdf, upper_cdf = pt.where(has_lower, link.log1m(lower), 0.0), pt.where(has_upper, link.log(upper), 0.0)
    both = has_lower & has_upper
    if p.links["mu"] == "logit":  # the tails' ratio is exp(lower - upper), which saves two softplus
        return lower_ccdf + upper_cdf + pt.where(both, pt.log1mexp(pt.where(both, lower - upper, -1.0)), 0.0)
    return log_between(link.log(lower), lower_ccdf, upper_cdf, link.log1m(upper), both)


def _sratio_log_density(y: Tensor, p: Values) -> Tensor:
    """Pass each threshold before the category's own, then stop."""
    thresholds, link = p["thresholds"], p.link("mu")
    step, rank = pt.arange(1, thresholds.shape[-1] + 1), y[..., None]
    eta = p["disc"][..., None] * (thresholds[..., None, :] - p.etas["mu"][..., None])
    return pt.where(step < rank, link.log1m(eta), pt.where(pt.eq(step, rank), link.log(eta), 0.0)).sum(-1)


def _categorical_log_density(y: Tensor, p: Values) -> Tensor:
    """The first category is the reference; each other has its own predictor, mu2, mu3, ..."""
    logits = [p.etas[f"mu{k}"] for k in range(2, len(p.etas) + 2)]
    log_total, chosen = pt.softplus(logits[0]), pt.eq(y, 2) * logits[0]
    for k, logit in enumerate(logits[1:], start=3):
        log_total, chosen = log_total + pt.softplus(logit - log_total), chosen + pt.eq(y, k) * logit
    return chosen - log_total


FAMILIES = (
    Family(
        "cumulative",
        PROBABILITY_LINKS,
        _NUMBERED,
        None,
        (_DISC,),
        log_density=_cumulative_log_density,
        response="ordinal",
        ordered_thresholds=True,
    ),
    Family(
        "sratio", PROBABILITY_LINKS[:-1], _NUMBERED, None, (_DISC,), log_density=_sratio_log_density, response="ordinal"
    ),
    Family("categorical", ("logit",), _NUMBERED, None, log_density=_categorical_log_density, response="nominal"),
)
