"""Refitting without some rows. Refits keep the whole table's coding and priors."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from brmslike.checks import whole_number
from brmslike.design.frame import Memory, copied
from brmslike.design.misread import refuse_look_alike_levels
from brmslike.design.scope import Scope
from brmslike.errors import BrmslikeError
from brmslike.formula.syntax import Name
from brmslike.jobs import run_jobs
from brmslike.results.criteria import LOO_COLUMNS, Criterion, log_mean_exp
from brmslike.results.posterior import Posterior
from brmslike.sampling.settings import Settings, seed_sequence
from brmslike.specification.specification import ModelCall, Specification


class _Fold(NamedTuple):
    call: ModelCall
    table: pd.DataFrame
    memory: Memory
    settings: Settings
    resp: str | None
    held_out: np.ndarray  # positions


def _log_predictive_density(log_lik: np.ndarray) -> np.ndarray:
    return log_mean_exp(log_lik.T)


def _held_out_elpd(fold: _Fold) -> tuple[np.ndarray, str]:
    keep = np.ones(len(fold.table), dtype=bool)
    keep[fold.held_out] = False
    try:
        refit = Posterior.sample(Specification(fold.call, fold.table[keep], copied(fold.memory)), fold.settings)
    except BrmslikeError as error:
        raise BrmslikeError(f"the model cannot be refitted without {Scope(fold.table).rows(~keep)}: {error}") from error
    log_lik = refit.predicting(fold.table.iloc[fold.held_out], resp=fold.resp).log_lik()
    return log_lik.by_row(_log_predictive_density), refit.trouble


def _refit(fit: Posterior, folds: Sequence[np.ndarray], seed: int | None, executor: Executor | None) -> np.ndarray:
    """The held-out log predictive density of the folds' rows, fold after fold."""
    if fit.samples.tables > 1:
        raise BrmslikeError("refitting without some rows is not supported for a fit of several imputed tables.")
    spec, settings = fit.specification, replace(fit.settings, sample_prior="no", progress=False)
    for outcome, rows in product(fit.outcomes, folds):
        held_out = np.flatnonzero(np.isin(outcome.positions, fit.outcomes[0].positions[rows]))
        for term in spec.terms:
            if term.serves(outcome.resp):
                term.check_held_out(held_out)
    seeds = seed_sequence(fit.settings.seed if seed is None else seed).generate_state(len(folds)).tolist()
    resp, positions = (
        fit.outcomes[0].resp if len(fit.outcomes) < len(spec.outcomes) else None,
        fit.outcomes[0].positions,
    )
    jobs = (
        _Fold(spec.call, spec.scope.table, spec.scope.memory, replace(settings, seed=own), resp, positions[rows])
        for rows, own in zip(folds, seeds, strict=True)
    )
    return np.concatenate(run_jobs(_held_out_elpd, jobs, len(folds), executor, fit.settings.progress))


def reloo(fit: Posterior, loo: Criterion, executor: Executor | None) -> Criterion:
    high = np.flatnonzero(loo.pareto_k.to_numpy() > loo.k_threshold)
    if not len(high):
        return loo
    columns = {name: loo.pointwise[name].to_numpy(copy=True) for name in LOO_COLUMNS}
    columns["elpd"][high], columns["pareto_k"][high] = _refit(fit, list(high[:, None]), None, executor), 0.0
    columns["mcse"][high] = columns["ess"][high] = np.nan
    return Criterion.of("loo", fit.outcomes, loo.ndraws, **columns)


def kfold(
    fit: Posterior, count: int | None, group: str | None, folds: Any, seed: int | None, executor: Executor | None
) -> Criterion:
    lppd = fit.predicting().log_lik().by_row(_log_predictive_density)
    membership = _membership(fit.outcomes[0].scope, count, group, folds, seed)
    rows = [np.flatnonzero(membership == fold) for fold in np.unique(membership)]
    if len(rows) < 2:
        raise BrmslikeError("kfold needs at least two folds.")
    elpd = np.empty(len(membership))
    elpd[np.concatenate(rows)] = _refit(fit, rows, seed, executor)
    return Criterion.of("kfold", fit.outcomes, fit.ndraws, elpd=elpd, lppd=lppd, fold=membership + 1)


def _membership(scope: Scope, count: int | None, group: str | None, folds: Any, seed: int | None) -> np.ndarray:
    if folds is not None:
        if (
            count is not None
            or group is not None
            or np.shape(folds) != (scope.size,)
            or pd.isna(np.asarray(folds)).any()
        ):
            raise BrmslikeError(f"folds= stands alone, and gives a fold for each of the {scope.size} rows of fit.data.")
        return pd.factorize(np.asarray(folds), sort=True)[0]
    units = np.arange(scope.size)
    if group is not None:
        if not isinstance(group, str):
            raise BrmslikeError(f"group= takes the name of a column, not a {type(group).__name__}. See folds=.")
        units = pd.factorize(Scope(scope.table).factor(Name(group)).codes)[0]
        if not scope.knows("column", Name(group)):
            refuse_look_alike_levels(scope.table, [group], [], can_be_meant=False)
    available = int(units.max()) + 1
    usual = min(10, available) if group is None else available
    count = usual if count is None else whole_number("K", count, 2)
    if count > available:
        raise BrmslikeError(f"K is {count}, but there are only {available} {'rows' if group is None else 'groups'}.")
    # With no seed the split is still fixed, so that models are compared on the same folds.
    return (np.random.default_rng(seed_sequence(seed or 0)).permutation(available) % count)[units]
