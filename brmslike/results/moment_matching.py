"""Mending LOO's importance sampling without refits (Paananen, Piironen, Bürkner and Vehtari 2021).

For a row whose weights have a heavy tail, the draws are moved by affine maps until their moments are the weighted
ones, for as long as that lowers Pareto k. Half of the draws are then moved and half are left, and the weights are
taken against that mixture, which covers the posterior both with and without the row.

arviz-stats has the method too. It adds up the scalings and the rotations apart, so that the map of its last step is not
the one that it found where both were needed, and it wants the log-likelihood of all rows in memory.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from brmslike.errors import BrmslikeError
from brmslike.results.criteria import LOO_COLUMNS, Criterion, k_threshold, loo_weights, weighted_elpd
from brmslike.results.left_out import markov_chains
from brmslike.results.posterior import Posterior
from brmslike.sampling.importance import smoothed_weights
from brmslike.sampling.settings import APPROXIMATIONS
from brmslike.sampling.unconstrained import Unconstrained

_MOST_STEPS = 30
_DRAWS_FOR_A_COVARIANCE = 10  # for each parameter

type OfPoints = Callable[[np.ndarray], np.ndarray]


def moment_matched(fit: Posterior, loo: Criterion) -> Criterion:
    if fit.sampler in APPROXIMATIONS or fit.samples.tables > 1:
        raise BrmslikeError("moment_match is not supported for an approximation or for several imputed tables.")
    high = np.flatnonzero(loo.pareto_k.to_numpy() > loo.k_threshold)
    if not len(high):
        return loo
    posterior = Unconstrained(fit.specification, fit.samples)

    def log_lik(row: int, points: np.ndarray) -> np.ndarray:
        moved = Posterior(fit.specification, fit.settings, replace(fit.samples, draws=posterior.draws(points)))
        moved.outcomes = fit.outcomes
        quantity = moved.predicting().log_lik()
        rows = np.arange(len(quantity.layout.table))
        batch = next(batch for batch in quantity.layout.batches if row in rows[batch])
        return quantity.at(batch)[:, list(rows[batch]).index(row)]

    columns = {name: loo.pointwise[name].to_numpy(copy=True) for name in LOO_COLUMNS}
    at_draws = posterior.log_density(posterior.points)
    for row in high.tolist():
        with np.errstate(all="ignore"):
            found = match(posterior.points, at_draws, posterior.log_density, partial(log_lik, row), markov_chains(fit))
        for name, value in found.items():
            columns[name][row] = value
    return Criterion.of("loo", fit.outcomes, loo.ndraws, **columns)


def match(
    points: np.ndarray, at_draws: np.ndarray, log_density: OfPoints, log_lik: OfPoints, chains: int | None
) -> dict[str, float]:
    """One row's new elpd and diagnostics; none if no map helps. `at_draws` is the log density of the points."""
    (log_weights,), (k,), (efficiency,) = loo_weights(log_lik(points)[None], chains)

    def smoothed(log_ratios: np.ndarray) -> tuple[np.ndarray, float]:
        weights, shape = smoothed_weights(np.where(log_ratios < np.inf, log_ratios, -np.inf)[None], efficiency)
        return weights[0], shape[0]

    moved, whole_map = points, np.eye(points.shape[1])
    for _ in range(_MOST_STEPS):
        if k <= k_threshold(len(points)):
            break
        weights = np.exp(log_weights)
        for matrix in _maps(moved, weights):
            tried = (moved - moved.mean(axis=0)) @ matrix + weights @ moved
            new_weights, new_k = smoothed(log_density(tried) - log_lik(tried) - at_draws)
            if new_k < k:
                moved, whole_map, log_weights, k = tried, whole_map @ matrix, new_weights, new_k
                break
        else:
            break
    if moved is points:
        return {}

    half = len(points) // 2
    mixed = np.concatenate([moved[:half], points[half:]])
    origins = (points[half:] - moved.mean(axis=0)) @ np.linalg.inv(whole_map) + points.mean(axis=0)
    if_left = np.concatenate([log_density(moved[:half]), at_draws[half:]])
    if_moved = np.concatenate([at_draws[:half], log_density(origins)]) - np.linalg.slogdet(whole_map)[1]
    values = np.nan_to_num(log_lik(mixed), nan=-np.inf, neginf=-np.inf)
    log_weights = smoothed(if_left - values - np.logaddexp(if_left, if_moved))[0]
    elpd, mcse, ess = map(float, weighted_elpd(values, log_weights, efficiency))
    return {"elpd": elpd, "pareto_k": k, "mcse": mcse, "ess": ess}


def _maps(points: np.ndarray, weights: np.ndarray) -> Iterator[np.ndarray]:
    """Matrices that leave the points' spread alone, match their weighted variances, and their weighted covariance."""
    count, size = points.shape
    if not np.isfinite(weights).all():
        return
    yield np.eye(size)
    deviations = (points - weights @ points) * np.sqrt(weights)[:, None]
    if (scales := np.linalg.norm(deviations, axis=0) / points.std(axis=0)).all():
        yield np.diag(scales)
    if count < _DRAWS_FOR_A_COVARIANCE * size:
        return
    try:
        present = np.linalg.cholesky(np.atleast_2d(np.cov(points.T)), upper=True)
        wanted = np.linalg.cholesky(deviations.T @ deviations, upper=True)
    except np.linalg.LinAlgError:  # too few draws have any weight
        return
    yield np.linalg.solve(present, wanted)
