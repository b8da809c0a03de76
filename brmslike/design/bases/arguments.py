"""Checks shared by the bases, whose arguments arrive from a formula."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from brmslike.errors import BrmslikeError

MAX_DEGREE = 25
MAX_COLUMNS = 2000


def flag(name: str, value: object) -> bool:
    if isinstance(value, Real | np.bool_) and value in (0, 1):
        return bool(value)
    raise BrmslikeError(f"{name} must be TRUE or FALSE, not {value!r}.")


def finite_numbers(name: str, value: ArrayLike) -> np.ndarray:
    """One number or several, as a vector."""
    numbers = np.ravel(value)
    if numbers.dtype.kind not in "iuf" or not np.isfinite(numbers).all():
        raise BrmslikeError(f"{name} must hold only finite numbers, not {value!r}.")
    return numbers.astype(float)


def check_conditioning(eigenvalues: np.ndarray) -> None:
    """Refuse a smooth that would rest on eigenvalues no larger than rounding error."""
    if not np.abs(eigenvalues).min() > np.finfo(float).eps * np.abs(eigenvalues).max():
        raise BrmslikeError(
            "the values are too unevenly spread to build a smooth of this size. "
            "Check for outliers, lower k, or transform the variable, for example with log()."
        )


def as_points(x: ArrayLike) -> np.ndarray:
    """A matrix with one row per point; a vector is one variable."""
    points = np.asarray(x, dtype=float)
    return points[:, None] if points.ndim == 1 else points
