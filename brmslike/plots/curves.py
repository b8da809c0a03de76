"""Density curves of draws."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from brmslike.lazy import arviz_arrays

type Curve = tuple[NDArray[np.float64], NDArray[np.float64]]

_FEW_VALUES = 30
_POINTS = 256


def finite(values: ArrayLike) -> NDArray[np.float64]:
    numbers = np.asarray(values, dtype=float).ravel()
    return numbers[np.isfinite(numbers)]


def bulk(values: NDArray[np.float64]) -> tuple[float, float]:
    """The range of the draws, less far outliers in the last percent of each tail, which would flatten the rest."""
    first, lower = np.quantile(values, [0.01, 0.25], method="lower")
    upper, last = np.quantile(values, [0.75, 0.99], method="higher")
    reach = 3 * (upper - lower)
    return max(values.min(), min(first, lower - reach)), min(values.max(), max(last, upper + reach))


def density(values: ArrayLike, edges: NDArray[np.float64] | None = None) -> Curve:
    """A kernel estimate; or a histogram's outline, given `edges` or a few whole numbers. A constant has no curve."""
    draws = finite(values)
    if not draws.size or (edges is None and np.ptp(draws) == 0):
        return np.empty(0), np.empty(0)
    if edges is None and np.ptp(draws) <= _FEW_VALUES and (draws == np.round(draws)).all():
        edges = np.arange(draws.min() - 0.5, draws.max() + 1)
    if edges is not None:
        heights = np.histogram(draws, edges)[0] / np.diff(edges) / draws.size
        return np.repeat(edges, 2), np.concatenate([[0], np.repeat(heights, 2), [0]])
    return smooth_density(draws)


def smooth_density(values: ArrayLike) -> Curve:
    """ArviZ's kernel estimate, which stays within the draws' range and so respects a parameter's bounds."""
    draws = finite(values)
    low, high = bulk(draws) if draws.size else (0, 0)
    kept = draws[(draws >= low) & (draws <= high)]
    if not kept.size or np.ptp(kept) == 0:
        return np.empty(0), np.empty(0)
    low, extent = kept.min(), np.ptp(kept)
    scaled = (kept - low) / extent
    spread = min(scaled.std(), np.ptp(np.quantile(scaled, [0.25, 0.75])) / 1.34) or scaled.std()
    # Silverman's rule, kept within what ArviZ's grid resolves and what its reflection at the ends covers.
    bandwidth = float(np.clip(0.9 * spread * kept.size**-0.2, 1 / _POINTS, 0.08))
    grid, heights, _ = arviz_arrays.array_stats.kde(scaled, grid_len=_POINTS, bw=bandwidth)
    return low + extent * grid, heights / extent * kept.size / draws.size
