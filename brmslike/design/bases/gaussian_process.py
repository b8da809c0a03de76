"""What brms's gp() learns from the table: its points or its basis, and the default prior for the length scale.

The approximation is that of Riutort-Mayol et al. (2023), Statistics and Computing 33, 17.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from brmslike import limits
from brmslike.checks import whole_number
from brmslike.design.bases.arguments import MAX_COLUMNS, as_points, finite_numbers, flag
from brmslike.errors import BrmslikeError, listing
from brmslike.lazy import optimize

_TAIL_PROBABILITY = 0.01
_FALLBACK_PRIOR = "normal(0, 0.5)"
_BLOCK_CELLS = 2**20


@dataclass(frozen=True, eq=False)
class HilbertBasis:
    """Products of sine waves that vanish on the edge of a box around the training points."""

    unit: float  # x is divided by this: the largest distance between training points, or 1
    origin: np.ndarray  # the middle of the box, in that unit
    half_widths: np.ndarray
    frequencies: np.ndarray  # brms's slambda: basis functions x variables, the first variable changing fastest

    @classmethod
    def learn(cls, x: np.ndarray, k: float, c: ArrayLike = 1.25, scale: bool = True, gr: bool = True) -> Self:
        """Use k waves per variable. `c`, one number or one per variable, sets the size of the box.

        The box is centred on the mean of the distinct points or, without `gr`, of all the rows.
        """
        points = _distinct_points(x)
        variables = points.shape[1]
        k = whole_number("k", k, 1, MAX_COLUMNS)
        if k**variables > MAX_COLUMNS:
            raise BrmslikeError(
                f"k = {k} in {variables} variables makes {k**variables:,} basis functions, "
                f"and the limit is {MAX_COLUMNS:,}. Lower k."
            )
        factors = finite_numbers("c", c)
        if len(factors) not in (1, variables) or np.any((factors <= 0) | (factors > 1e6)):
            raise BrmslikeError(
                f"c must be one positive number up to 1e6, or one per variable, not ({listing(factors)})."
            )
        unit = _diameter(points) if flag("scale", scale) else 1.0
        origin = (points if gr else as_points(x)).mean(axis=0) / unit
        # brms takes one range over all the variables together.
        half_widths = np.full(variables, max(1.0, np.ptp(points / unit - origin))) * factors
        waves = np.indices((k,) * variables).reshape(variables, -1)[::-1].T + 1
        return cls(unit, origin, half_widths, waves * np.pi / (2 * half_widths))

    def matrix(self, x: np.ndarray) -> np.ndarray:
        """brms's Xgp, with a row for every row of x, repeated ones included."""
        from_edge = as_points(x) / self.unit - self.origin + self.half_widths
        values = np.full((len(from_edge), len(self.frequencies)), np.prod(self.half_widths) ** -0.5)
        for distances, frequencies in zip(from_edge.T, self.frequencies.T, strict=True):
            values *= np.sin(np.outer(distances, frequencies))
        return values


@dataclass(frozen=True, eq=False)
class ExactPoints:
    """The distinct points of an exact process, each as far as possible from those before it.

    In that order the first few values set the broad shape, and later ones add ever finer detail.
    """

    unit: float  # as in HilbertBasis
    points: np.ndarray  # in the table's units

    @classmethod
    def learn(cls, x: np.ndarray, scale: bool = True) -> Self:
        points = _distinct_points(x)
        if len(points) > limits.PROCESS_POINTS:
            raise BrmslikeError(
                f"an exact Gaussian process takes at most {limits.PROCESS_POINTS:,} distinct points, and this one has "
                f"{len(points):,}. Give k= for an approximate one, as in gp(x, k = 20)."
            )
        order = [int(np.linalg.norm(points - points.mean(axis=0), axis=1).argmin())]
        gaps = np.full(len(points), np.inf)
        for _ in points[1:]:
            gaps = np.minimum(gaps, np.linalg.norm(points - points[order[-1]], axis=1))
            gaps[order[-1]] = -1
            order.append(int(gaps.argmax()))
        return cls(_diameter(points) if scale else 1.0, points[order])

    def distances(self, first: np.ndarray, second: np.ndarray, isotropic: bool) -> np.ndarray:
        """In the unit of the length scales: one matrix if the process is isotropic, or else one for each variable."""
        along = np.abs(first.T[:, :, None] - second.T[:, None, :]) / self.unit
        return np.linalg.norm(along, axis=0, keepdims=True) if isotropic else along


def length_scale_prior(x: np.ndarray, scale: bool = True) -> str:
    """brms's default prior for an isotropic `lscale`.

    It is the inverse gamma with 1% of its mass above the largest distance between points and 1% below the
    smallest, which counts as at least a hundredth of the largest.
    """
    from scipy.spatial import KDTree
    from scipy.special import gammainccinv, gammaincinv

    points = _distinct_points(x)
    largest = _diameter(points)
    unit = largest if flag("scale", scale) else 1.0
    smallest = max(KDTree(points).query(points, k=2)[0][:, 1].min(), largest / 100)

    def excess_spread(shape: float) -> float:  # the ratio of two quantiles depends on the shape alone
        return gammainccinv(shape, _TAIL_PROBABILITY) / gammaincinv(shape, _TAIL_PROBABILITY) - largest / smallest

    widest, narrowest = 1.0, 1e6
    if excess_spread(narrowest) > 0:  # all distances are equal
        return _FALLBACK_PRIOR
    shape = optimize.brentq(excess_spread, widest, narrowest)
    return f"inv_gamma({_rounded(shape)}, {_rounded(gammaincinv(shape, _TAIL_PROBABILITY) * largest / unit)})"


def _rounded(value: float) -> str:
    """Six decimals, as brms writes, unless that leaves zero."""
    return f"{round(value, 6):.15g}" if round(value, 6) else f"{value:.6g}"


def to_15_digits(points: np.ndarray) -> np.ndarray:
    """brms compares rows to 15 digits, so 0.1 + 0.2 and 0.3 are one point."""
    return np.reshape([float(f"{value:.15g}") for value in points.ravel().tolist()], points.shape)


def _distinct_points(x: np.ndarray) -> np.ndarray:
    points = as_points(x)
    _, first = np.unique(to_15_digits(points), axis=0, return_index=True)
    if len(first) < 2:
        raise BrmslikeError("a Gaussian process needs at least two distinct values. Remove the term.")
    return points[first]


def _diameter(points: np.ndarray) -> float:
    """The largest distance between two points."""
    from scipy.spatial.distance import cdist

    radii = np.linalg.norm(points - (points.min(axis=0) + points.max(axis=0)) / 2, axis=1)
    largest = cdist(points[[radii.argmax()]], points).max()
    # By the triangle inequality, only points this far from the middle can be further apart.
    outer = points[radii + radii.max() >= largest]
    rows = max(1, _BLOCK_CELLS // max(1, len(outer)))
    for start in range(0, len(outer), rows):
        largest = max(largest, cdist(outer[start : start + rows], outer[start:]).max())
    return float(largest)
