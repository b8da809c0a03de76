"""How much the posterior moves when the prior or the likelihood is raised to a power (Kallioinen and others 2024)."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from brmslike.results.draws import as_dataset, by_chain, printed
from brmslike.specification.specification import Specification
from brmslike.terms.plan import Arrays

if TYPE_CHECKING:
    from brmslike.results.fit import Fit


def log_prior(spec: Specification, draws: Arrays) -> np.ndarray:
    """Up to a constant, of the top-level priors: those of group-level effects and the like are part of the model."""
    total = sum((extra(draws) for extra in spec.plan.log_priors), np.zeros(len(next(iter(draws.values())))))
    for block in spec.plan.blocks:
        if block.key in draws:
            columns = draws[block.key].reshape(len(total), -1).T
            total = total + sum(prior.log_density(column) for prior, column in zip(block.priors, columns, strict=True))
    return total


def prior_sensitivity(fit: Fit) -> pd.DataFrame:
    import arviz_stats
    import xarray

    spec, draws, chains = fit.specification, fit.samples.draws, fit.nchains
    log_likelihood = sum(values.sum(axis=1) for _, values in fit.predicting().log_lik().chunks())
    varying = [variable for variable in printed(spec.variables) if np.ptp(draws[variable.key], axis=0).any()]
    groups = {
        "posterior": as_dataset(varying, draws, chains),
        "log_prior": by_chain({"total": log_prior(spec, draws).reshape(chains, -1)}),
        "log_likelihood": by_chain({"total": np.reshape(log_likelihood, (chains, -1))}),
    }
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of ArviZ's own use of xarray
        return arviz_stats.psense_summary(xarray.DataTree.from_dict(groups))
