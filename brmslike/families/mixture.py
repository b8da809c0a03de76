"""Finite mixtures. Each component's parameters have its number after their names: mu1, sigma1, mu2, ...

The weights are a simplex `theta`, or all but one have a formula, theta1, theta2, ..., and go through a softmax.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from brmslike.errors import BrmslikeError
from brmslike.families.family import Family, OfResponse, Support, Values
from brmslike.lazy import Tensor, pm, pt

_MOST_COMPONENTS = 20


def mixture(components: Sequence[Family], ordered: bool | None) -> Family:
    """As in brms, the intercepts are ordered where all the components are of one family, unless told otherwise."""
    _check(components)
    first, each = components[0], list(enumerate(components, start=1))

    def weighted(of: Callable[[Family], OfResponse | None]) -> OfResponse | None:
        if not all(map(of, components)):
            return None

        def log_sum(y: Tensor, p: Values) -> Tensor:
            parts = (of(family)(y, of_component(p, family, k)) for k, family in each)  # type: ignore[misc]
            return reduce(_log_add, (weight + x for weight, x in zip(log_weights(p, len(each)), parts, strict=True)))

        return log_sum

    def mean(p: Values) -> Tensor:
        means = (family.mean(of_component(p, family, k)) for k, family in each)  # type: ignore[misc]
        return sum(pt.exp(weight) * x for weight, x in zip(log_weights(p, len(each)), means, strict=True))

    def distribution(p: Values) -> Tensor:
        drawn = [family.distribution(of_component(p, family, k)) for k, family in each]  # type: ignore[misc]
        left, chosen = pm.Uniform.dist(pt.zeros_like(p.etas["mu1"]), 1), drawn[0]
        for weight, following in zip(log_weights(p, len(each)), drawn[1:], strict=False):
            left = left - pt.exp(weight)
            chosen = pt.where(left > 0, following, chosen)
        return chosen

    narrowest = max((family.support for family in components), key=lambda support: (support.ends[0], -support.ends[1]))
    return Family(
        f"mixture({', '.join(family.name for family in components)})",
        ("identity",),
        Support(
            narrowest.wording, lambda y: np.all([f.support.contains(y) for f in components], axis=0), narrowest.ends
        ),
        distribution if all(family.distribution for family in components) else None,
        tuple(replace(parameter, name=f"{parameter.name}{k}") for k, family in each for parameter in family.parameters),
        mean=mean if all(family.mean for family in components) else None,
        log_density=weighted(lambda family: family.logp),
        log_cdf=weighted(lambda family: family.log_cdf),
        log_ccdf=weighted(lambda family: family.log_ccdf),
        kind="trials" if any(family.has_trials for family in components) else first.kind,
        required_terms=tuple(dict.fromkeys(term for family in components for term in family.required_terms)),
        vectors=frozenset({"theta"}),
        log_scale=any(family.log_scale for family in components),
        components=tuple(components),
        ordered_components=len({family.name for family in components}) == 1 if ordered is None else ordered,
    )


def _check(components: Sequence[Family]) -> None:
    if not 2 <= len(components) <= _MOST_COMPONENTS:
        raise BrmslikeError(f"a mixture takes from 2 to {_MOST_COMPONENTS} families, not {len(components)}.")
    for family in components:
        if family.vectors or family.by_category:
            raise BrmslikeError(f"the family {family} is not supported in a mixture.")
    if len({family.discrete for family in components}) > 1:
        raise BrmslikeError("a mixture cannot join families of counts with continuous ones.")


def _log_add(a: Tensor, b: Tensor) -> Tensor:
    top = pt.maximum(a, b)
    return pt.where(pt.isinf(top), top, top + pt.log(pt.exp(a - top) + pt.exp(b - top)))


def of_component(p: Values, family: Family, k: int) -> Values:
    """With that component's parameters under their plain names."""
    names = ["mu", *(parameter.name for parameter in family.parameters)]
    links = {name: p.links[f"{name}{k}"] for name in names if f"{name}{k}" in p.links}
    return Values({**p.etas, **{name: p.etas[f"{name}{k}"] for name in names}}, {"mu": "identity", **links}, p.vectors)


def log_weights(p: Values, count: int) -> list[Tensor]:
    if "theta" in p:
        return [pt.log(p["theta"][..., k]) for k in range(count)]
    logits = [p.etas.get(f"theta{k + 1}", pt.constant(0.0, dtype="float64")) for k in range(count)]
    log_total = reduce(_log_add, logits)
    return [logit - log_total for logit in logits]
