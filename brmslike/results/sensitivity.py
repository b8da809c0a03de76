"""How much the posterior moves when the prior or the likelihood is raised to a power (Kallioinen and others 2024)."""

from __future__ import annotations

import warnings

import numpy as np
import pandas as pd

from brmslike.errors import BrmslikeError
from brmslike.results.draws import as_dataset, by_chain, printed
from brmslike.results.posterior import Posterior
from brmslike.specification.specification import Specification
from brmslike.terms.plan import Arrays


def log_prior(spec: Specification, draws: Arrays, tag: str | None = None) -> np.ndarray:
    """Up to a constant, of the top-level priors: those of group-level effects and the like are part of the model."""
    parts = [extra(draws) for slot, extra in spec.plan.log_priors if tag is None or spec.priors.tag(slot) == tag]
    for block in spec.plan.blocks:
        if block.key in draws and not block.latent_shape:
            for prior, column in zip(block.priors, draws[block.key].reshape(-1, len(block.priors)).T, strict=True):
                if tag is None or prior.tag == tag:
                    given = spec.references.given(prior, draws)
                    parts.append(given.log_density(column) - (given.log_mass() if prior.references else 0.0))
    if tag is not None and not parts:
        raise BrmslikeError(f"no prior has the tag {tag!r}.")
    return sum(parts, np.zeros(len(next(iter(draws.values())))))


def prior_sensitivity(fit: Posterior, tag: str | None) -> pd.DataFrame:
    import arviz_stats
    import xarray

    spec, draws, chains = fit.specification, fit.samples.draws, fit.nchains
    if spec.plan.dependences or fit.samples.tables > 1:
        raise BrmslikeError("prior_sensitivity is not supported with autocorrelation or several imputed tables.")
    responses = [None] if spec.has_rescor else [outcome.resp or None for outcome in spec.outcomes]
    everything = Posterior(spec, fit.settings, fit.samples)
    chunks = (chunk for resp in responses for _, chunk in everything.predicting(resp=resp).log_lik().chunks())
    log_likelihood = sum(np.nansum(values, axis=1) for values in chunks)
    varying = [variable for variable in printed(spec.variables) if np.ptp(draws[variable.key], axis=0).any()]
    groups = {
        "posterior": as_dataset(varying, draws, chains),
        "log_prior": by_chain({"total": log_prior(spec, draws, tag).reshape(chains, -1)}),
        "log_likelihood": by_chain({"total": np.reshape(log_likelihood, (chains, -1))}),
    }
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of ArviZ's own use of xarray
        return arviz_stats.psense_summary(xarray.DataTree.from_dict(groups))
