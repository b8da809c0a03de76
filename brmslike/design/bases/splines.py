"""Unpenalised regression splines: R's splines::bs() and splines::ns()."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from brmslike.checks import whole_number
from brmslike.design.bases.arguments import MAX_COLUMNS, MAX_DEGREE, finite_numbers, flag
from brmslike.errors import BrmslikeError, listing, warn
from brmslike.lazy import interpolate

CUBIC = 3


@dataclass(frozen=True, eq=False)
class BSpline:
    """R's `bs()`. Beyond the boundary the outermost polynomial pieces continue."""

    knots: np.ndarray  # the inner ones
    boundary_knots: np.ndarray
    degree: int
    intercept: bool

    @classmethod
    def learn(
        cls,
        x: np.ndarray,
        df: float | None = None,
        knots: ArrayLike | None = None,
        degree: float = 3,
        intercept: bool = False,
        boundary_knots: ArrayLike | None = None,
    ) -> Self:
        """As in R, `knots` overrides `df`, which puts knots at quantiles of x."""
        degree = whole_number("degree", degree, 1, MAX_DEGREE)
        intercept = flag("intercept", intercept)
        boundary = _boundary(x, boundary_knots)
        return cls(_inner_knots(x, df, knots, boundary, least_df=degree + intercept), boundary, degree, intercept)

    @classmethod
    def on_quantiles(cls, x: np.ndarray, n_knots: float, degree: float = 3) -> Self:
        """The basis of Statistical Rethinking, with `n_knots + degree - 1` columns that sum to one.

        The knots are evenly spaced quantiles of x, and `n_knots` counts both ends.
        """
        probabilities = np.linspace(0, 1, whole_number("n_knots", n_knots, 2, MAX_COLUMNS))
        return cls.learn(x, knots=np.quantile(x, probabilities[1:-1]), degree=degree, intercept=True)

    def matrix(self, x: np.ndarray) -> np.ndarray:
        knots, coefficients = _b_splines(self.knots, self.boundary_knots, self.degree, self.intercept)
        return interpolate.BSpline(knots, coefficients, self.degree)(x)


@dataclass(frozen=True, eq=False)
class NaturalSpline:
    """R's `ns()`: cubic between the boundary knots and straight beyond them."""

    knots: np.ndarray  # all of them, the boundary's repeated
    coefficients: np.ndarray  # B-splines x columns

    @classmethod
    def learn(
        cls,
        x: np.ndarray,
        df: float | None = None,
        knots: ArrayLike | None = None,
        intercept: bool = False,
        boundary_knots: ArrayLike | None = None,
    ) -> Self:
        """As in R, `knots` overrides `df`, which puts knots at quantiles of x."""
        intercept = flag("intercept", intercept)
        boundary = _boundary(x, boundary_knots)
        inner = _inner_knots(x, df, knots, boundary, least_df=1 + intercept)
        all_knots, coefficients = _b_splines(inner, boundary, CUBIC, intercept)
        # Keep the combinations with no curvature at either end. Householder QR picks the same ones as R.
        curvature = interpolate.BSpline(all_knots, coefficients, CUBIC)(boundary, nu=2)
        rotation, _ = np.linalg.qr(curvature.T, mode="complete")
        return cls(all_knots, coefficients @ rotation[:, 2:])

    def matrix(self, x: np.ndarray) -> np.ndarray:
        return with_straight_tails(self.knots, self.coefficients, x)


def with_straight_tails(knots: np.ndarray, coefficients: np.ndarray, x: np.ndarray, degree: int = CUBIC) -> np.ndarray:
    """Splines, one per column of B-spline coefficients, continued along their tangents at both ends."""
    x = np.asarray(x, dtype=float)
    splines = interpolate.BSpline(knots, coefficients, degree)
    nearest = np.clip(x, knots[degree], knots[-degree - 1])
    values = splines(nearest)
    beyond = x != nearest
    values[beyond] += (x - nearest)[beyond, None] * splines(nearest[beyond], nu=1)
    return values


def _b_splines(inner: np.ndarray, boundary: np.ndarray, degree: int, intercept: bool) -> tuple[np.ndarray, np.ndarray]:
    """SciPy's knots and coefficients for R's columns. A knot on the boundary gives a column of zeros."""
    low, high = boundary
    knots = np.concatenate([[low] * (degree + 1), inner[(inner > low) & (inner < high)], [high] * (degree + 1)])
    columns = np.eye(len(knots) - degree - 1, len(inner) + degree + 1, k=int(np.sum(inner == low)))
    return knots, columns if intercept else columns[:, 1:]


def _boundary(x: np.ndarray, given: ArrayLike | None) -> np.ndarray:
    if given is None:
        if np.ptp(x) == 0:
            raise BrmslikeError(f"a spline needs a variable that varies, but every value is {x[0]:g}. Remove the term.")
        return np.array([np.min(x), np.max(x)], dtype=float)
    boundary = np.sort(finite_numbers("Boundary.knots", given))
    if len(boundary) != 2 or boundary[0] == boundary[1]:
        raise BrmslikeError(f"Boundary.knots must be two different numbers, not ({listing(boundary)}).")
    return boundary


def _inner_knots(
    x: np.ndarray, df: float | None, given: ArrayLike | None, boundary: np.ndarray, least_df: int
) -> np.ndarray:
    df = least_df if df is None else whole_number("df", df, 1, MAX_COLUMNS)
    if given is None:
        if df < least_df:
            warn(f"df = {df} is too small for this spline, so it has {least_df} columns.")
        return _quantile_knots(np.asarray(x), df - least_df, boundary) if df > least_df else np.empty(0)
    knots = np.sort(finite_numbers("knots", given))
    if len(knots) > MAX_COLUMNS:
        raise BrmslikeError(f"there are {len(knots):,} knots. Give at most {MAX_COLUMNS}.")
    low, high = boundary
    outside = knots[(knots < low) | (knots > high)]
    if len(outside):
        raise BrmslikeError(
            f"knots must lie between the boundary knots, {low:g} and {high:g}, unlike {listing(outside)}. "
            "Move them, or widen Boundary.knots."
        )
    return knots


def _quantile_knots(x: np.ndarray, count: int, boundary: np.ndarray) -> np.ndarray:
    low, high = boundary
    inside = x[(x >= low) & (x <= high)]
    if not len(inside):
        raise BrmslikeError(f"no value lies between the boundary knots, {low:g} and {high:g}. Widen Boundary.knots.")
    knots = np.quantile(inside, np.linspace(0, 1, count + 2)[1:-1])
    # Ties can put quantiles on the boundary. R moves those an eighth of the way to the next knot.
    for edge in boundary:
        on_edge = knots == edge
        if on_edge.all():
            raise BrmslikeError(
                f"so many values equal {edge:g} that every knot falls on that boundary. Give knots instead of df."
            )
        if on_edge.any():
            gaps = knots[~on_edge] - edge
            knots[on_edge] += gaps[np.abs(gaps).argmin()] / 8
    return knots
