"""Penalised smooths, s(), as the unpenalised and penalised columns of a mixed model.

The scales are those of brms and mgcv, so a prior on `b` or `sds` means what it does there:

1. Build k basis functions and their penalty.
2. Scale the penalty so that its 1-norm is the squared infinity-norm of the basis matrix.
3. Keep the combinations that sum to zero over the rows.
4. Rotate and stretch the penalised combinations until their penalty is the identity.
5. Give each unpenalised column the mean squared length of the penalised ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from brmslike.design.bases import thin_plate
from brmslike.design.bases.arguments import check_conditioning
from brmslike.design.bases.raw_smooths import Functions, raw_smooth, root_mean_squares
from brmslike.design.bases.splines import CUBIC
from brmslike.errors import BrmslikeError


@dataclass(frozen=True, eq=False)
class Smooth:
    """One s() term, as two sets of `Functions`. The defaults are for fits saved in format 1."""

    bs: str
    origin: np.ndarray
    knots: np.ndarray
    spline_weights: np.ndarray  # of the penalised columns
    penalised_polynomials: np.ndarray
    unpenalised_polynomials: np.ndarray
    unpenalised_weights: np.ndarray | None = None
    order: int | None = None
    degree: int = CUBIC

    @classmethod
    def learn(
        cls,
        x: np.ndarray,
        bs: str = "tp",
        k: float | None = None,
        by: np.ndarray | None = None,
        m: Sequence[float] | None = None,
        knots: np.ndarray | None = None,
    ) -> Self:
        """Learn the smooth from all training rows.

        Parameters
        ----------
        x : array of shape (rows, variables)
        bs : {"tp", "ts", "cr", "cs", "cc", "bs", "ps"}
            Only "tp" and "ts" take two or three variables.
        k : int, optional
            The size of the basis before centring. None or -1 gives mgcv's default.
        by : array of shape (rows,), optional
            Its dtype matters. `matrices` never applies it: the caller multiplies the rows.

            For a factor, pass a *boolean* mask of the first level that gets a smooth, which is the second level
            of an ordered factor. The one result serves every level, multiplied by that level's indicator: knots,
            penalty and centring come from all rows, and only the scale of Xs from the masked ones.

            For a numeric variable, pass its values as *floats*, even if they are all 0 or 1. Unless they are
            constant the smooth is not centred, and Xs gains a constant column.
        m, knots : optional
            As in `raw_smooth`.
        """
        raw = raw_smooth(x, bs, k, m, knots)
        by = np.ones(len(raw.values), dtype=bool) if by is None else np.asarray(by)
        centred = is_centred(by) and not raw.is_centred
        means = raw.values.mean(axis=0)
        penalty = raw.penalty * np.linalg.norm(raw.values, np.inf) ** 2 / np.linalg.norm(raw.penalty, 1)
        penalised = whitening(penalty, raw.rank, means if centred else None)

        unpenalised = raw.unpenalised.copy()
        if unpenalised.size:  # each less its mean, after the constant unless centring removes it
            constant = unpenalised[:, 0] / (means @ unpenalised[:, 0])
            unpenalised[:, 1:] -= np.outer(constant, means @ unpenalised[:, 1:])
            unpenalised = unpenalised[:, 1:] if centred else unpenalised
        if bs == "tp" and raw.rank == 1:  # the penalty is diagonal already, so mgcv skips step 5
            if not centred:  # and there its constant comes last
                unpenalised = np.roll(unpenalised, -1, axis=1)
            unpenalised /= root_mean_squares(raw.values @ unpenalised)
        else:
            unpenalised *= matching_scales(raw.values @ unpenalised, raw.values @ penalised, by)
        return cls.of(raw.functions, unpenalised, penalised)

    @classmethod
    def of(cls, functions: Functions, unpenalised: np.ndarray, penalised: np.ndarray) -> Self:
        """From two sets of combinations of a basis."""
        flat, wiggly = functions.combined(unpenalised), functions.combined(penalised)
        shared = functions.bs, functions.origin, functions.knots
        parts = wiggly.weights, wiggly.polynomials, flat.polynomials, flat.weights
        return cls(*shared, *parts, functions.order, functions.degree)

    def matrices(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """brms's Xs and Zs: the unpenalised columns, and those whose coefficients are normal(0, sds)."""
        order = self.order or thin_plate.default_order(len(self.origin))

        def columns(weights: np.ndarray | None, polynomials: np.ndarray) -> np.ndarray:
            weights = np.empty((0, 0)) if weights is None else weights
            return Functions(self.bs, self.origin, self.knots, weights, polynomials, order, self.degree)(x)

        unpenalised = columns(self.unpenalised_weights, self.unpenalised_polynomials)
        return unpenalised, columns(self.spline_weights, self.penalised_polynomials)


def is_centred(by: np.ndarray) -> bool:
    """Whether a smooth that is multiplied by this, as `Smooth.learn` takes it, must sum to zero."""
    if not by.any():
        raise BrmslikeError("the by variable is zero in every row, so the smooth has no effect. Remove the term.")
    return bool(by.dtype == bool or np.ptp(by) == 0)


def whitening(penalty: np.ndarray, rank: int, constraint: np.ndarray | None = None) -> np.ndarray:
    """Combinations of the basis, orthogonal to `constraint`, whose penalty is the identity. Roughest first."""
    allowed = np.eye(len(penalty)) if constraint is None else orthogonal_to(constraint)
    values, vectors = np.linalg.eigh(allowed.T @ penalty @ allowed)
    values, vectors = values[::-1][:rank], vectors[:, ::-1][:, :rank]
    check_conditioning(values.clip(min=0))
    return allowed @ vectors / np.sqrt(values)


def orthogonal_to(constraint: np.ndarray) -> np.ndarray:
    return np.linalg.qr(constraint[:, None], "complete")[0][:, 1:]


def matching_scales(unpenalised: np.ndarray, penalised: np.ndarray, by: np.ndarray) -> np.ndarray:
    """Factors that make each unpenalised column as large as the penalised ones, once rows are multiplied by `by`."""
    row_weights = np.square(by, dtype=float)
    squares = row_weights @ unpenalised**2
    # A level whose rows all sit at the mean of x says nothing of the scale: take it from all rows then.
    if np.any(squares / row_weights.sum() < np.finfo(float).eps * np.mean(unpenalised**2, axis=0)):
        return matching_scales(unpenalised, penalised, np.ones(len(by)))
    return np.sqrt(np.mean(row_weights @ penalised**2) / squares)
