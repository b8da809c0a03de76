"""Thin plate regression splines: Wood (2003), Journal of the Royal Statistical Society B 65, 95-114.

A thin plate spline is a weighted sum of radial functions, one per knot, plus an unpenalised polynomial.
The regression spline confines the weights to the leading eigenvectors of the radial matrix.
"""

from contextlib import AbstractContextManager
from itertools import product

import numpy as np

from brmslike.design.bases.arguments import check_conditioning

MAX_KNOTS = 2000
_BLOCK_CELLS = 2**16  # a block of radial values this size stays in the processor's cache


def default_order(variables: int) -> int:
    """Of the derivative that is penalised."""
    return 3 if variables == 3 else 2


def monomials(x: np.ndarray, order: int) -> np.ndarray:
    """The unpenalised functions, the constant first: those of a lower degree than the order."""
    powers = [each[::-1] for each in product(range(order), repeat=x.shape[1]) if sum(each) < order]
    return np.column_stack([np.prod(x**each, axis=1) for each in powers])


def choose_knots(distinct: np.ndarray) -> np.ndarray:
    """All the sorted distinct points, or a fixed sample of them if they are many."""
    if len(distinct) <= MAX_KNOTS:
        return distinct
    if distinct.shape[1] == 1:
        return distinct[np.linspace(0, len(distinct) - 1, MAX_KNOTS).round().astype(int)]
    # An even stride through a grid could pick only a few of its lines.
    return np.random.default_rng(0).choice(distinct, MAX_KNOTS, replace=False)


def radial_basis(knots: np.ndarray, k: int, order: int) -> tuple[np.ndarray, np.ndarray]:
    """The radial weights (knots x functions) and the penalty of the functions that join the monomials to make k."""
    radial = _radial(knots, knots, order)
    directions = _leading_eigenvectors(radial, k) if k < len(knots) else np.eye(k)
    # The weights must be orthogonal to the monomials. Any basis of that subspace spans the same curves, but the
    # scale of the penalty depends on it: mgcv's comes from reflecting onto the last coordinates.
    constraints = (directions.T @ monomials(knots, order))[::-1]
    if abs(constraints[0, 0]) < 1e-9:  # symmetric knots: do not let rounding error choose the reflection
        constraints[0, 0] = 0.0
    rotation, _ = np.linalg.qr(constraints, mode="complete")
    weights = directions @ rotation[::-1, constraints.shape[1] :]
    return weights, weights.T @ radial @ weights


def radial_sums(x: np.ndarray, knots: np.ndarray, weights: np.ndarray, order: int) -> np.ndarray:
    """At each row of x, the weighted sums of the radial functions: one per column of weights."""
    if x.shape[1] == 1 and order == 2:
        return _sums_of_cubes(x[:, 0], knots[:, 0], weights)
    sums = np.empty((len(x), weights.shape[1]))
    rows = _BLOCK_CELLS // len(knots)
    with _one_thread():
        for start in range(0, len(x), rows):
            sums[start : start + rows] = _radial(x[start : start + rows], knots, order) @ weights
    return sums


def _one_thread() -> AbstractContextManager:
    """On a busy machine, waking BLAS's threads for each of many small products costs far more than the products."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


def _radial(x: np.ndarray, knots: np.ndarray, order: int) -> np.ndarray:
    """r^(2 order - variables), times log(r) in two dimensions, up to a positive factor that later scaling removes."""
    from scipy.spatial.distance import cdist

    squared = cdist(x, knots, "sqeuclidean")
    if x.shape[1] == 2:
        squared += np.finfo(float).tiny  # makes 0 log(0) vanish
    values = np.log(squared) if x.shape[1] == 2 else np.sqrt(squared)
    squares = (2 * order - x.shape[1]) // 2
    for _ in range(squares):
        values *= squared
    return values if squares % 2 else -values


def _sums_of_cubes(x: np.ndarray, knots: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sums of weight * |x - knot|^3 over sorted knots, at a cost per row that is independent of their number.

    Between two knots the sum is one cubic in x, whose coefficients are running totals over the knots.
    """
    interval = np.searchsorted(knots, x)
    sums = np.zeros((len(x), weights.shape[1]))
    for power, binomial in enumerate([1, -3, 3, -1]):
        terms = binomial * knots[:, None] ** power * weights
        below = np.cumulative_sum(terms, axis=0, include_initial=True)
        sums *= x[:, None]
        sums += (2 * below - below[-1])[interval]
    return sums


def _leading_eigenvectors(matrix: np.ndarray, k: int) -> np.ndarray:
    """Those of the k eigenvalues largest in magnitude, from the most positive to the most negative."""
    from scipy.sparse.linalg import eigsh

    with _one_thread():
        if len(matrix) > 10 * k:
            start = np.random.default_rng(0).normal(size=len(matrix))
            # ARPACK's stopping rule is absolute for tiny eigenvalues, hence the division.
            values, vectors = eigsh(matrix / max(matrix.max(), -matrix.min()), k, v0=start)
        else:
            values, vectors = np.linalg.eigh(matrix)
    largest = np.argsort(-np.abs(values))[:k]
    kept = largest[np.argsort(-values[largest])]
    check_conditioning(values[kept])
    return vectors[:, kept] * np.copysign(1, vectors[0, kept])
