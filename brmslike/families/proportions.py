"""Families of proportions that may be exactly 0 or 1."""

from brmslike.families.continuous import beta, beta_shapes
from brmslike.families.family import PHI, Family, Parameter, Support, Values, probability
from brmslike.families.links import UNIT
from brmslike.lazy import Tensor, pm, pt

_CLOSED_UNIT = Support("numbers from 0 to 1", lambda y: (y >= 0) & (y <= 1), UNIT)


def _is_inside(y: Tensor) -> Tensor:
    return (y > 0) & (y < 1)


def _inflated_log_density(y: Tensor, p: Values) -> Tensor:
    inside = p.log1m("zoi") + beta.logp(pt.where(_is_inside(y), y, 0.5), p)
    return pt.where(_is_inside(y), inside, p.log("zoi") + pt.where(y > 0, p.log("coi"), p.log1m("coi")))


zero_one_inflated_beta = Family(
    "zero_one_inflated_beta",
    beta.links,
    _CLOSED_UNIT,
    lambda p: pt.where(pm.Bernoulli.dist(p["zoi"]), pm.Bernoulli.dist(p["coi"]), pm.Beta.dist(*beta_shapes(p))),
    (PHI, probability("zoi"), probability("coi")),
    UNIT,
    mean=lambda p: p["zoi"] * p["coi"] + (1 - p["zoi"]) * p["mu"],
    log_density=_inflated_log_density,
)


def _width(p: Values) -> Tensor:
    """xbeta is a beta distribution stretched from -kappa to 1 + kappa, with what lies outside moved to 0 and 1."""
    return 1 + 2 * p["kappa"]


def _extended_log_density(y: Tensor, p: Values) -> Tensor:
    inside = beta.logp((y + p["kappa"]) / _width(p), p) - pt.log(_width(p))
    at_end = p.only_where(~_is_inside(y))
    a, b = beta_shapes(at_end)
    outside = pt.betainc(pt.where(y > 0, b, a), pt.where(y > 0, a, b), at_end["kappa"] / _width(at_end))
    return pt.where(_is_inside(y), inside, pt.log(outside))


def _extended_mean(p: Values) -> Tensor:
    """The stretched mean, with what is gained by moving up to 0 and less what is lost by moving down to 1."""
    (a, b), edge = beta_shapes(p), p["kappa"] / _width(p)

    def moved(near: Tensor, far: Tensor) -> Tensor:
        return edge * pt.betainc(near, far, edge) - near / p["phi"] * pt.betainc(near + 1, far, edge)

    return _width(p) * (p["mu"] + moved(a, b) - moved(b, a)) - p["kappa"]


xbeta = Family(
    "xbeta",
    beta.links,
    _CLOSED_UNIT,
    lambda p: pt.clip(pm.Beta.dist(*beta_shapes(p)) * _width(p) - p["kappa"], 0, 1),
    (PHI, Parameter("kappa", "gamma(0.01, 0.01)", typical=0.2)),
    UNIT,
    mean=_extended_mean,
    log_density=_extended_log_density,
)

FAMILIES = (zero_one_inflated_beta, xbeta)
