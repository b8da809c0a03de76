"""Families with a predictor for each category but a reference: mu2, mu3, ... if that is the first.

The response is one category, numbered from 1, or has a count or a share for each on its last axis.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import special

from brmslike.families.correlated import correlated_log_density
from brmslike.families.family import COUNTS, PHI, SIGMA, Family, Support, Values
from brmslike.families.ordinal import NUMBERED
from brmslike.lazy import Tensor, pt

type Arrays = Mapping[str, np.ndarray]


def _numbers(names: Mapping[str, object]) -> tuple[list[int], int]:
    """Of the other categories, and of the reference. Under refcat = NA that is the last, with the predictor mu0."""
    own = sorted(int(name[2:]) for name in names if name.startswith("mu") and name != "mu0")
    return own, next(k for k in range(1, len(own) + 2) if k not in own)


def _logit(p: Values, category: int) -> Tensor:
    return p.etas[f"mu{category}"] - p.etas["mu0"] if "mu0" in p.etas else p.etas[f"mu{category}"]


def _log_shares(p: Values) -> list[Tensor]:
    own, reference = _numbers(p.etas)
    logits = [_logit(p, k) for k in own]
    log_total = pt.softplus(logits[0])
    for logit in logits[1:]:
        log_total = log_total + pt.softplus(logit - log_total)
    shares = [logit - log_total for logit in logits]
    shares.insert(reference - 1, -log_total)
    return shares


def _shares(p: Values) -> Tensor:
    return pt.exp(pt.stack(_log_shares(p), axis=-1))


def _categorical_log_density(y: Tensor, p: Values) -> Tensor:
    own, reference = _numbers(p.etas)
    return _log_shares(p)[reference - 1] + sum(pt.eq(y, k) * _logit(p, k) for k in own)


def _log_orderings(y: Tensor) -> Tensor:
    return pt.gammaln(y.sum(-1) + 1) - pt.gammaln(y + 1).sum(-1)


def _multinomial_log_density(y: Tensor, p: Values) -> Tensor:
    return _log_orderings(y) + sum(y[..., k] * share for k, share in enumerate(_log_shares(p)))


def _concentrations(p: Values) -> list[Tensor]:
    return [pt.exp(share) * p["phi"] for share in _log_shares(p)]


def _dirichlet_log_density(y: Tensor, p: Values) -> Tensor:
    parts = ((a - 1) * pt.log(y[..., k]) - pt.gammaln(a) for k, a in enumerate(_concentrations(p)))
    return pt.gammaln(p["phi"]) + sum(parts)


def _dirichlet_multinomial_log_density(y: Tensor, p: Values) -> Tensor:
    parts = (pt.gammaln(a + y[..., k]) - pt.gammaln(a) for k, a in enumerate(_concentrations(p)))
    return _log_orderings(y) + pt.gammaln(p["phi"]) - pt.gammaln(p["phi"] + y.sum(-1)) + sum(parts)


def _logistic_normal_log_density(y: Tensor, p: Values) -> Tensor:
    own, reference = _numbers(p.etas)
    standardised = [(pt.log(y[..., k - 1] / y[..., reference - 1]) - p[f"mu{k}"]) / p[f"sigma{k}"] for k in own]
    log_jacobian = pt.log(y).sum(-1) + sum(p.log(f"sigma{k}") for k in own)
    return correlated_log_density(standardised, p["lncor"]) - log_jacobian


def _stacked(values: Arrays, stem: str) -> np.ndarray:
    return np.stack([values[f"{stem}{k}"] for k in _numbers(values)[0]], axis=-1)


def _softmax(values: Arrays, logits: np.ndarray) -> np.ndarray:
    return special.softmax(
        np.insert(logits - np.asarray(values.get("mu0", 0.0))[..., None], _numbers(values)[1] - 1, 0.0, axis=-1),
        axis=-1,
    )


def _random_shares(rng: np.random.Generator, values: Arrays) -> np.ndarray:
    """Gamma variables in proportion, by their logarithms, since one of a small shape is often below any float."""
    shapes = _softmax(values, _stacked(values, "mu")) * values["phi"][..., None]
    return special.softmax(np.log(rng.gamma(shapes + 1)) + np.log(rng.random(shapes.shape)) / shapes, axis=-1)


def _random_counts(rng: np.random.Generator, values: Arrays) -> np.ndarray:
    shares = _random_shares(rng, values) if "phi" in values else _softmax(values, _stacked(values, "mu"))
    return rng.multinomial(values["trials"].astype(np.int64), shares)


def _random_logistic_normal(rng: np.random.Generator, values: Arrays) -> np.ndarray:
    mu = _stacked(values, "mu")
    deviates = (values["lncor"] @ rng.standard_normal((*mu.shape, 1)))[..., 0]
    return _softmax(values, mu + _stacked(values, "sigma") * deviates)


categorical = Family(
    "categorical", ("logit",), NUMBERED, None, log_density=_categorical_log_density, kind="nominal", by_category=("mu",)
)
multinomial = replace(
    categorical,
    name="multinomial",
    support=COUNTS,
    kind="counts",
    mean=lambda p: _shares(p) * p["trials"][..., None],
    log_density=_multinomial_log_density,
    random=_random_counts,
    vectors=frozenset({"y"}),
)
dirichlet = replace(
    multinomial,
    name="dirichlet",
    support=Support("shares between 0 and 1, both left out", lambda y: (y > 0) & (y < 1)),
    parameters=(PHI,),
    kind="shares",
    mean=_shares,
    log_density=_dirichlet_log_density,
    random=_random_shares,
)

FAMILIES = (
    categorical,
    multinomial,
    dirichlet,
    replace(
        multinomial, name="dirichlet_multinomial", parameters=(PHI,), log_density=_dirichlet_multinomial_log_density
    ),
    replace(
        dirichlet,
        name="logistic_normal",
        links=("identity",),
        parameters=(SIGMA,),
        by_category=("mu", "sigma"),
        mean=None,
        log_density=_logistic_normal_log_density,
        random=_random_logistic_normal,
        vectors=frozenset({"y", "lncor"}),
    ),
)
