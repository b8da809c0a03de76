"""Choosing the sampler."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from brmslike import limits
from brmslike.errors import BrmslikeError, listing
from brmslike.sampling import exact
from brmslike.sampling.settings import APPROXIMATIONS, Settings, seed_sequence
from brmslike.specification.identification import check_identified
from brmslike.specification.linear import linear_parts
from brmslike.specification.specification import Specification


@dataclass(frozen=True)
class Samples:
    sampler: str  # "exact", "nuts", "prior", or the name of an approximation
    draws: dict[str, np.ndarray]  # by variable, chain after chain on the first axis
    statistics: dict[str, np.ndarray] = field(
        default_factory=dict
    )  # of NUTS, chains x draws; an approximation's pareto_k
    prior: dict[str, np.ndarray] = field(default_factory=dict)  # under sample_prior="yes"
    # Up to limits.UNCONSTRAINED parameters: "points" in the sampler's space, and the inputs that it tuned.
    unconstrained: dict[str, np.ndarray] = field(default_factory=dict)
    tables: int = 1  # imputed ones, whose chains follow one another


def sample(spec: Specification, settings: Settings) -> Samples:
    # The modules that need PyMC are imported only on the paths that use them, since that takes seconds.
    size, (seeds, prior_seeds) = settings.chains * settings.draws, seed_sequence(settings.seed).spawn(2)
    keys = [variable.key for variable in spec.variables if not variable.derive]
    if size * sum(len(variable.names) for variable in spec.variables) > limits.STORED_VALUES:
        raise BrmslikeError(
            f"{size:,} draws of this model are past the limit of {limits.STORED_VALUES:,} values. Lower iter."
        )

    prior = {}
    if settings.sample_prior != "no":
        from brmslike.sampling.prior import sample_prior

        if settings.sample_prior == "only":
            require_proper_priors(spec)
        prior = spec.with_derived(sample_prior(spec, keys, size, np.random.default_rng(prior_seeds)))
    if settings.sample_prior == "only" and not (settings.needs_kernel or spec.plan.measurements):
        return Samples("prior", prior)

    parts = {} if settings.sample_prior == "only" else linear_parts(spec)
    check_identified(spec, parts)
    if "mu" in parts and exact.applies(spec) and not settings.needs_kernel:
        draws = exact.sample_exact(spec, parts["mu"], size, np.random.default_rng(seeds))
        if draws is not None:
            return Samples("exact", spec.with_derived(draws), prior=prior)

    with _collector_paused():
        from brmslike.sampling.nuts import Nuts

        nuts = Nuts(spec, parts.values(), settings)
    if settings.algorithm in APPROXIMATIONS:
        from brmslike.sampling.approximations import approximate

        sampler, (points, statistics) = settings.algorithm, approximate(nuts, seeds)
    else:
        sampler, (points, statistics) = "nuts", nuts.sample(seeds)
    tuned = {key: value for key, value in nuts.inputs.items() if value is not spec.inputs[key]}
    return Samples(
        sampler,
        spec.with_derived(nuts.results(keys, points)),
        statistics,
        prior if settings.sample_prior == "yes" else {},
        {"points": points, **tuned} if nuts.space.size <= limits.UNCONSTRAINED else {},
    )


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Importing PyMC and compiling make millions of lasting objects, which the collector would scan again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def require_proper_priors(spec: Specification) -> None:
    for outcome in spec.outcomes:
        if np.isnan(outcome.response.y).any():
            raise outcome.formula.response.error("the priors alone cannot impute its missing values. Drop those rows.")
    if flat := spec.flat_priors():
        names = listing("_".join(filter(None, [s.class_, s.group, s.dpar, s.resp, s.nlpar, s.coef])) for s in flat)
        raise BrmslikeError(f"a flat prior cannot be sampled. Give a proper prior to {names}.")
