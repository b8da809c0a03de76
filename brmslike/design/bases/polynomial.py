"""Orthogonal and raw polynomials: R's poly() and contr.poly()."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from brmslike.checks import whole_number
from brmslike.design.bases.arguments import MAX_DEGREE, flag
from brmslike.errors import BrmslikeError


@dataclass(frozen=True, eq=False)
class Polynomial:
    """R's `poly(x, degree, raw)`. Unless raw, the columns are centred and orthonormal on the training values."""

    degree: int
    raw: bool
    origin: float
    constant: float  # the polynomial of degree 0
    recurrence: np.ndarray  # column j writes (x - origin) * p_j in terms of p_0 ... p_(j+1)

    @classmethod
    def learn(cls, x: np.ndarray, degree: float = 1, raw: bool = False) -> Self:
        degree = whole_number("degree", degree, 1, MAX_DEGREE)
        if flag("raw", raw):
            return cls(degree, True, 0.0, 1.0, np.empty((0, 0)))
        x = np.asarray(x, dtype=float)
        distinct = len(np.unique(x))
        if degree >= distinct:
            mend = f"Use a degree of at most {distinct - 1}." if distinct > 1 else "Remove the term."
            raise BrmslikeError(f"degree {degree} needs {degree + 1} distinct values, but there are {distinct}. {mend}")
        origin = float(x.mean())
        _, recurrence = _orthonormal_polynomials(x - origin, degree)
        return cls(degree, False, origin, len(x) ** -0.5, recurrence)

    def matrix(self, x: np.ndarray) -> np.ndarray:
        """One column for each degree from 1 up."""
        centred = np.asarray(x, dtype=float) - self.origin
        if self.raw:
            return centred[:, None] ** np.arange(1, self.degree + 1)
        values = np.full((self.degree + 1, len(centred)), self.constant)
        for j, weights in enumerate(self.recurrence.T):
            values[j + 1] = (centred * values[j] - weights[: j + 1] @ values[: j + 1]) / weights[j + 1]
        return values[1:].T


def polynomial_contrasts(n: int) -> np.ndarray:
    """R's `contr.poly(n)`: the (n, n - 1) coding of an ordered factor with n levels."""
    n = whole_number("the number of levels of an ordered factor", n, 2, 95)  # R's limit
    values, _ = _orthonormal_polynomials(np.arange(n) - (n - 1) / 2, n - 1)
    return values[1:].T


def _orthonormal_polynomials(x: np.ndarray, degree: int) -> tuple[np.ndarray, np.ndarray]:
    """Arnoldi's iteration, which never forms the ill-conditioned powers of x. Row j of the values has degree j."""
    values = np.full((degree + 1, len(x)), len(x) ** -0.5)
    recurrence = np.zeros((degree + 1, degree))
    for j in range(degree):
        lower, higher = values[: j + 1], x * values[j]
        for _ in range(2):  # the second pass removes what rounding left
            overlap = lower @ higher
            higher -= overlap @ lower
            recurrence[: j + 1, j] += overlap
        recurrence[j + 1, j] = np.linalg.norm(higher)
        values[j + 1] = higher / recurrence[j + 1, j]
    return values, recurrence
