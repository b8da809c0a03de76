"""The basis functions of one smooth and their penalty, as mgcv has them before it centres or rescales them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import comb
from typing import NamedTuple

import numpy as np

from brmslike.checks import whole_number
from brmslike.design.bases import penalised_splines, thin_plate
from brmslike.design.bases.arguments import MAX_COLUMNS, as_points
from brmslike.design.bases.splines import CUBIC, with_straight_tails
from brmslike.errors import BrmslikeError, listing, suggestion, warn

BASES = ("tp", "ts", "cr", "cs", "cc", "bs", "ps")
THIN_PLATES = ("tp", "ts")
_DEFAULT_WIGGLES = {1: 8, 2: 27, 3: 100}  # of a thin plate, by number of variables
_DEFAULT_K = 10  # of the others
_SHRINKAGE = 0.1
_HIGHEST_ORDER = 5


@dataclass(frozen=True, eq=False)
class Functions:
    """Functions of a smooth's variables, each a spline plus a polynomial."""

    bs: str
    origin: np.ndarray  # subtracted from x first
    knots: np.ndarray
    weights: np.ndarray  # B-splines or radial functions x functions
    polynomials: np.ndarray  # monomials x functions
    order: int  # the monomials have lower degrees than this
    degree: int = CUBIC  # of the B-splines

    def __call__(self, x: np.ndarray) -> np.ndarray:
        x = as_points(x) - self.origin
        values = thin_plate.monomials(x, self.order) @ self.polynomials
        if not self.weights.any():
            return values
        if self.bs in THIN_PLATES:
            return values + thin_plate.radial_sums(x, self.knots, self.weights, self.order)
        if self.bs == "cc":
            first, last = self.knots[[CUBIC, -CUBIC - 1]]
            x = first + (x - first) % (last - first)
        return values + with_straight_tails(self.knots, self.weights, x[:, 0], self.degree)

    def combined(self, combinations: np.ndarray) -> "Functions":
        return replace(self, weights=self.weights @ combinations, polynomials=self.polynomials @ combinations)


class RawSmooth(NamedTuple):
    functions: Functions
    values: np.ndarray  # on the training rows
    penalty: np.ndarray
    unpenalised: np.ndarray  # the combinations that have no penalty, the constant first
    is_centred: bool = False  # already, so that it takes no constraint

    @property
    def rank(self) -> int:
        return len(self.penalty) - self.unpenalised.shape[1]


def raw_smooth(
    x: np.ndarray, bs: str, k: float | None, m: Sequence[float] | None = None, knots: np.ndarray | None = None
) -> RawSmooth:
    """`x` is rows x variables and `knots` is knots x variables. `m` has mgcv's meaning for each basis."""
    x = as_points(x)
    _check_basis(bs, x.shape[1])
    orders = [whole_number("m", each, 0, _HIGHEST_ORDER) for each in (() if m is None else np.ravel(m).tolist())]
    if len(orders) > 2:
        raise BrmslikeError("m takes one number or two: several penalties on one basis are not supported.")
    if knots is not None and not np.isfinite(knots).all():
        raise BrmslikeError("knots= must hold only finite numbers.")
    origin = x.mean(axis=0)
    distinct = np.unique(x - origin)[:, None] if x.shape[1] == 1 else np.unique(x - origin, axis=0)
    knots = None if knots is None else as_points(knots) - origin
    if bs in THIN_PLATES:
        raw = _thin_plate(x, origin, distinct, bs, k, orders, knots)
    else:
        raw = _piecewise(x, origin, distinct[:, 0], bs, k, orders, None if knots is None else knots[:, 0])
    return _shrunk(raw) if bs in ("ts", "cs") else raw


def _check_basis(bs: str, variables: int) -> None:
    if not isinstance(bs, str) or bs not in BASES:
        raise BrmslikeError(f"the basis bs = {bs!r} is not supported here.{suggestion(bs, BASES)}")
    if variables not in _DEFAULT_WIGGLES:
        raise BrmslikeError(f"a smooth takes one to three variables, not {variables}. Use a sum of several smooths.")
    if variables > 1 and bs not in THIN_PLATES:
        raise BrmslikeError(f"bs = {bs!r} takes one variable, not {variables}. Use bs = 'tp', or t2().")


def _basis_size(k: float | None, default: int, least: int, count: int, of: str = "distinct values") -> int:
    is_default = k is None or (np.isscalar(k) and k == -1)
    k = default if is_default else whole_number("k", k, least, MAX_COLUMNS)
    if k > count:
        mend = f"Set k to at most {count}." if count >= least else f"This smooth needs {least}: use a linear term."
        raise BrmslikeError(f"{'the default ' * is_default}k = {k} is more than the number of {of}, {count}. {mend}")
    return k


def _thin_plate(
    x: np.ndarray,
    origin: np.ndarray,
    distinct: np.ndarray,
    bs: str,
    k: float | None,
    orders: list[int],
    given: np.ndarray | None,
) -> RawSmooth:
    variables = x.shape[1]
    order = orders[0] if orders and 2 * orders[0] > variables else thin_plate.default_order(variables)
    if orders and orders[0] not in (0, order):
        warn(f"a thin plate in {variables} variables has no m = {orders[0]}, so as in mgcv it has m = {order}.")
    if orders[1:] and (orders[1] or bs == "ts"):
        raise BrmslikeError('a second number in m must be 0, which leaves the unpenalised part out of bs = "tp".')
    flat = comb(order + variables - 1, variables)
    default = flat + _DEFAULT_WIGGLES[variables]
    if given is None:
        k, knots = _basis_size(k, default, flat + 1, len(distinct)), thin_plate.choose_knots(distinct)
    else:
        knots = np.unique(given, axis=0)
        k = _basis_size(k, default, flat + 1, len(knots), "distinct knots")
        if len(given) > min(len(x), thin_plate.MAX_KNOTS):
            raise BrmslikeError(f"a thin plate takes no more knots than rows, and at most {thin_plate.MAX_KNOTS:,}.")
        _check_spread(thin_plate.monomials(knots, order))
    _check_spread(thin_plate.monomials(x - origin, order))

    weights, penalty = thin_plate.radial_basis(knots, k, order)
    rank = k - flat
    functions = Functions(bs, origin, knots, np.pad(weights, [(0, 0), (0, flat)]), np.eye(k)[rank:], order)
    values = functions(x)
    sizes = root_mean_squares(values)  # which mgcv makes one
    functions, values = functions.combined(np.diag(1 / sizes)), values / sizes
    penalty = np.pad(penalty, (0, flat)) / np.outer(sizes, sizes)
    if not orders[1:]:
        return RawSmooth(functions, values, penalty, np.diag(sizes)[:, rank:])
    means = values.mean(axis=0)
    centred = np.eye(k, rank)
    centred[rank] = -means[:rank]  # of the constant
    return RawSmooth(functions.combined(centred), values @ centred, penalty[:rank, :rank], np.empty((rank, 0)), True)


def _piecewise(
    x: np.ndarray,
    origin: np.ndarray,
    distinct: np.ndarray,
    bs: str,
    k: float | None,
    orders: list[int],
    given: np.ndarray | None,
) -> RawSmooth:
    degree = CUBIC
    if bs in ("bs", "ps"):
        degree, order = _degree_and_order(bs, orders)
        if degree == 1:  # beyond the data, such a basis does not give mgcv's values
            raise BrmslikeError("a smooth of degree 1 is not supported. Give m a higher degree, or use bs(degree = 1).")
        k = _basis_size(k, _DEFAULT_K, max(degree, order) + 1, len(distinct))
        make = penalised_splines.b_spline if bs == "bs" else penalised_splines.p_spline
        spline = make(distinct, k, given, degree, order)
    elif orders not in ([], [2]):
        raise BrmslikeError(f"bs = {bs!r} always penalises the second derivative: it has no m = {listing(orders)}.")
    elif bs == "cc":
        count = len(distinct if given is None else np.union1d(distinct, given))
        spline = penalised_splines.cyclic_spline(distinct, _basis_size(k, _DEFAULT_K, 4, count), given)
    else:
        spline = penalised_splines.cubic_regression_spline(
            distinct, _basis_size(k, _DEFAULT_K, 3, len(distinct)), given
        )
    functions = Functions(bs, origin, spline.knots, spline.weights, np.zeros((2, len(spline.penalty))), 2, degree)
    return RawSmooth(functions, functions(x), spline.penalty, spline.unpenalised)


def _degree_and_order(bs: str, orders: list[int]) -> tuple[int, int]:
    """Of the splines, and of the derivatives or differences that are penalised."""
    if not orders:
        return CUBIC, 2
    if bs == "ps":
        return orders[0] + 1, orders[-1]
    degree, order = orders if len(orders) == 2 else (orders[0], orders[0] - 1)
    if not degree or order > degree:
        raise BrmslikeError('for bs = "bs", m is a degree of at least 1, then a derivative of at most that order.')
    return degree, order


def _check_spread(monomials: np.ndarray) -> None:
    sizes = root_mean_squares(monomials)
    if not sizes.all() or np.linalg.matrix_rank(monomials / sizes, rtol=1e-10) < len(sizes):
        raise BrmslikeError(
            "one of the smooth's variables has too few distinct values or is determined by the others. Remove it."
        )


def _shrunk(raw: RawSmooth) -> RawSmooth:
    """Penalise the rest too, a little less than the smoothest wiggle, so that the whole term can shrink to zero."""
    directions = axes_of(raw.unpenalised)
    factors = _SHRINKAGE ** np.array([1, 2] if raw.functions.bs == "cs" else [1])
    smoothest = np.linalg.eigvalsh(raw.penalty)[-raw.rank]
    penalty = raw.penalty + smoothest * (directions * factors) @ directions.T
    return raw._replace(penalty=penalty, unpenalised=raw.unpenalised[:, :0])


def axes_of(span: np.ndarray) -> np.ndarray:
    """Orthonormal axes of a penalty's null space: the projection of the first coordinate, then of the next ones.

    Any axes are eigenvectors, and mgcv takes those that LAPACK returns. They are these unless rounding interferes.
    """
    axes = np.linalg.qr(span)[0]
    used = axes[np.abs(axes).sum(axis=1) > 1e-9]
    return axes @ np.linalg.qr(used.T)[0] if span.size else span


def root_mean_squares(columns: np.ndarray) -> np.ndarray:
    return np.linalg.norm(columns, axis=0) / np.sqrt(len(columns))
