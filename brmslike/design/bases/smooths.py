"""Penalised smooths, s(), as the unpenalised and penalised columns of a mixed model.

The scales are those of brms and mgcv, so a prior on `b` or `sds` means what it does there:

1. Build k basis functions and their penalty.
2. Scale the penalty so that its 1-norm is the squared infinity-norm of the basis matrix.
3. Keep the combinations that sum to zero over the rows.
4. Rotate and stretch the penalised combinations until their penalty is the identity.
5. Give each unpenalised column the mean squared length of the penalised ones.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from brmslike.checks import whole_number
from brmslike.design.bases import penalised_cubics, thin_plate
from brmslike.design.bases.arguments import MAX_COLUMNS, as_points, check_conditioning
from brmslike.design.bases.splines import cubic_with_straight_tails
from brmslike.errors import BrmslikeError, suggestion

_CUBICS = {
    "cr": penalised_cubics.cubic_regression_spline,
    "bs": penalised_cubics.b_spline,
    "ps": penalised_cubics.p_spline,
}
_BASES = ("tp", *_CUBICS)
_DEFAULT_K = {1: 10, 2: 30, 3: 110}  # by number of variables


@dataclass(frozen=True, eq=False)
class Smooth:
    """One s() term. Each column is a polynomial plus, if it is penalised, a spline."""

    bs: str
    origin: np.ndarray  # subtracted from x first
    knots: np.ndarray
    spline_weights: np.ndarray  # B-splines or radial functions x penalised columns
    penalised_polynomials: np.ndarray  # monomials x penalised columns
    unpenalised_polynomials: np.ndarray  # monomials x unpenalised columns

    @classmethod
    def learn(
        cls,
        x: np.ndarray,
        bs: str = "tp",
        k: float | None = None,
        by: np.ndarray | None = None,
    ) -> Self:
        """Learn the smooth from all training rows.

        Parameters
        ----------
        x : array of shape (rows, variables)
        bs : {"tp", "cr", "bs", "ps"}
            Only "tp" takes two or three variables.
        k : int, optional
            The size of the basis before centring. None or -1 gives mgcv's default.
        by : array of shape (rows,), optional
            Its dtype matters. `matrices` never applies it: the caller multiplies the rows.

            For a factor, pass a *boolean* mask of the first level that gets a smooth, which is the second level
            of an ordered factor. The one result serves every level, multiplied by that level's indicator: knots,
            penalty and centring come from all rows, and only the scale of Xs from the masked ones.

            For a numeric variable, pass its values as *floats*, even if they are all 0 or 1. Unless they are
            constant the smooth is not centred, and Xs gains a constant column.
        """
        x = as_points(x)
        _check_basis(bs, x.shape[1])
        origin = x.mean(axis=0)
        x = x - origin
        distinct = np.unique(x)[:, None] if x.shape[1] == 1 else np.unique(x, axis=0)
        monomials = thin_plate.monomials(x)
        k = _basis_size(k, bs, distinct, monomials.shape[1])
        _check_spread(monomials)
        rank = k - monomials.shape[1]
        by = np.ones(len(x), dtype=bool) if by is None else np.asarray(by)
        centred = by.dtype == bool or np.ptp(by) == 0

        knots, weights, polynomials, penalty = _basis(bs, distinct, k)
        basis = _splines(bs, x, knots, weights) + monomials @ polynomials
        # mgcv gives the columns of a thin plate basis a root mean square of one.
        sizes = _root_mean_squares(basis) if bs == "tp" else np.ones(k)
        basis /= sizes
        penalty = penalty / np.outer(sizes, sizes)
        penalty *= np.linalg.norm(basis, np.inf) ** 2 / np.linalg.norm(penalty, 1)
        whitening = _whitening(penalty, rank, basis.mean(axis=0) if centred else None)

        unpenalised = _unpenalised_polynomials(monomials, centred)
        if bs == "tp" and rank == 1:  # the penalty is diagonal already, so mgcv skips step 5
            if not centred:  # and there its constant comes last
                unpenalised = np.roll(unpenalised, -1, axis=1)
            unpenalised /= _root_mean_squares(monomials @ unpenalised)
        else:
            unpenalised *= _matching_scales(monomials @ unpenalised, basis @ whitening, by)
        whitening /= sizes[:, None]
        return cls(bs, origin, knots, weights @ whitening, polynomials @ whitening, unpenalised)

    def matrices(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """brms's Xs and Zs: the unpenalised columns, and those whose coefficients are normal(0, sds)."""
        x = as_points(x) - self.origin
        monomials = thin_plate.monomials(x)
        splines = _splines(self.bs, x, self.knots, self.spline_weights)
        return monomials @ self.unpenalised_polynomials, splines + monomials @ self.penalised_polynomials


def _check_basis(bs: str, variables: int) -> None:
    if not isinstance(bs, str) or bs not in _BASES:
        raise BrmslikeError(f"the basis bs = {bs!r} is not supported.{suggestion(bs, _BASES)}")
    if variables not in _DEFAULT_K:
        raise BrmslikeError(f"a smooth takes one to three variables, not {variables}. Use a sum of several smooths.")
    if variables > 1 and bs != "tp":
        raise BrmslikeError(f"bs = {bs!r} takes one variable, not {variables}. Use bs = 'tp'.")


def _basis_size(k: float | None, bs: str, distinct: np.ndarray, n_monomials: int) -> int:
    least = 4 if bs in ("bs", "ps") else n_monomials + 1
    count, variables = distinct.shape
    is_default = k is None or (np.isscalar(k) and k == -1)
    k = _DEFAULT_K[variables] if is_default else whole_number("k", k, least, MAX_COLUMNS)
    if k > count:
        mend = f"Set k to at most {count}." if count >= least else f"This smooth needs {least}: use a linear term."
        raise BrmslikeError(
            f"{'the default ' * is_default}k = {k} is more than the number of distinct values, {count}. {mend}"
        )
    return k


def _check_spread(monomials: np.ndarray) -> None:
    sizes = _root_mean_squares(monomials)
    if not sizes.all() or np.linalg.matrix_rank(monomials / sizes, rtol=1e-10) < len(sizes):
        raise BrmslikeError(
            "one of the smooth's variables has too few distinct values or is determined by the others. Remove it."
        )


def _basis(bs: str, distinct: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Knots, then the spline weights, polynomial coefficients and penalty of k basis functions."""
    if bs in _CUBICS:
        knots, weights, penalty = _CUBICS[bs](distinct[:, 0], k)
        return knots, weights, np.zeros((2, k)), penalty
    knots = thin_plate.choose_knots(distinct)
    weights, penalty = thin_plate.radial_basis(knots, k)
    rank = len(penalty)
    return knots, np.pad(weights, [(0, 0), (0, k - rank)]), np.eye(k)[rank:], np.pad(penalty, (0, k - rank))


def _splines(bs: str, x: np.ndarray, knots: np.ndarray, weights: np.ndarray) -> np.ndarray:
    if bs in _CUBICS:
        return cubic_with_straight_tails(knots, weights, x[:, 0])
    return thin_plate.radial_sums(x, knots, weights)


def _whitening(penalty: np.ndarray, rank: int, constraint: np.ndarray | None) -> np.ndarray:
    """Combinations of the basis, orthogonal to `constraint`, whose penalty is the identity. Roughest first."""
    allowed = np.eye(len(penalty)) if constraint is None else np.linalg.qr(constraint[:, None], "complete")[0][:, 1:]
    values, vectors = np.linalg.eigh(allowed.T @ penalty @ allowed)
    values, vectors = values[::-1][:rank], vectors[:, ::-1][:, :rank]
    check_conditioning(values.clip(min=0))
    return allowed @ vectors / np.sqrt(values)


def _unpenalised_polynomials(monomials: np.ndarray, centred: bool) -> np.ndarray:
    """Each monomial less its mean, after the constant unless centring removes it."""
    polynomials = np.eye(monomials.shape[1])
    polynomials[0, 1:] = -monomials[:, 1:].mean(axis=0)
    return polynomials[:, 1:] if centred else polynomials


def _matching_scales(unpenalised: np.ndarray, penalised: np.ndarray, by: np.ndarray) -> np.ndarray:
    """Factors that make each unpenalised column as large as the penalised ones, once rows are multiplied by `by`."""
    row_weights = np.square(by, dtype=float)
    if not row_weights.any():
        raise BrmslikeError("the by variable is zero in every row, so the smooth has no effect. Remove the term.")
    squares = row_weights @ unpenalised**2
    # A level whose rows all sit at the mean of x says nothing of the scale: take it from all rows then.
    if np.any(squares / row_weights.sum() < np.finfo(float).eps * np.mean(unpenalised**2, axis=0)):
        return _matching_scales(unpenalised, penalised, np.ones(len(by)))
    return np.sqrt(np.mean(row_weights @ penalised**2) / squares)


def _root_mean_squares(columns: np.ndarray) -> np.ndarray:
    return np.linalg.norm(columns, axis=0) / np.sqrt(len(columns))
