"""The piecewise polynomial bases of s() and their penalties: Wood (2017), Generalized Additive Models, section 5.3."""

from typing import NamedTuple

import numpy as np

from brmslike.design.bases.splines import CUBIC
from brmslike.errors import BrmslikeError
from brmslike.lazy import interpolate


class PenalisedSpline(NamedTuple):
    knots: np.ndarray  # of B-splines
    weights: np.ndarray  # B-splines x basis functions
    penalty: np.ndarray
    unpenalised: np.ndarray  # the combinations of basis functions that have no penalty, the constant first


def cubic_regression_spline(distinct: np.ndarray, k: int, given: np.ndarray | None) -> PenalisedSpline:
    """Natural splines that are each one at one of k knots, by default quantiles, and zero at the others."""
    places = _quantiles(distinct, k) if given is None else _checked(given, k, f"k = {k} knots")
    width = np.ptp(places)  # interpolate on a unit range, so the units of x cannot upset the solver
    cardinal = interpolate.make_interp_spline(places / width, np.eye(k), bc_type="natural")
    lines = np.vander(places, 2, increasing=True)
    return PenalisedSpline(cardinal.t * width, cardinal.c, _roughness(cardinal.t, cardinal.c, CUBIC, 2), lines)


def cyclic_spline(distinct: np.ndarray, k: int, given: np.ndarray | None) -> PenalisedSpline:
    """The same for splines that join up smoothly. The last knot is the first again, which leaves k - 1 of them."""
    if given is None or len(given) == 2:
        places = _quantiles(distinct if given is None else np.union1d(distinct, given), k)
    else:
        places = _checked(given, k, f"its two ends or k = {k} knots")
    width = np.ptp(places)
    cardinal = interpolate.make_interp_spline(places / width, np.eye(k - 1)[np.arange(k) % (k - 1)], bc_type="periodic")
    penalty = _roughness(cardinal.t, cardinal.c, CUBIC, 2)
    return PenalisedSpline(cardinal.t * width, cardinal.c, penalty, np.ones((k - 1, 1)))


def b_spline(distinct: np.ndarray, k: int, given: np.ndarray | None, degree: int, order: int) -> PenalisedSpline:
    """B-splines, penalised by their derivative of this order."""
    if given is not None and len(given) == 4 < k + degree + 1:
        given = _with_wide_ends(np.sort(given), k, degree)
    knots = _b_spline_knots(distinct, k, given, degree, "its two ends, four")
    on_unit_range = knots / np.ptp(knots)
    nodes, _ = _gauss_points(on_unit_range, degree, degree + 1)
    values = interpolate.BSpline(on_unit_range, np.eye(k), degree)(nodes)
    polynomials = np.linalg.lstsq(values, np.vander(nodes, order, increasing=True))[0]
    return PenalisedSpline(knots, np.eye(k), _roughness(on_unit_range, np.eye(k), degree, order), polynomials)


def p_spline(distinct: np.ndarray, k: int, given: np.ndarray | None, degree: int, order: int) -> PenalisedSpline:
    """B-splines, penalised by the differences of this order of their coefficients."""
    differences = np.diff(np.eye(k), n=order, axis=0)
    knots = _b_spline_knots(distinct, k, given, degree, "its two ends")
    trends = np.vander(np.linspace(-1, 1, k), order, increasing=True)
    return PenalisedSpline(knots, np.eye(k), differences.T @ differences, trends)


def _quantiles(distinct: np.ndarray, k: int) -> np.ndarray:
    return np.quantile(distinct, np.linspace(0, 1, k))


def _checked(given: np.ndarray, count: int, choices: str) -> np.ndarray:
    if len(given) != count:
        raise BrmslikeError(f"knots= gives {len(given)} for this smooth, which takes {choices}. Change knots= or k.")
    if np.any(np.diff(given) <= 0):
        raise BrmslikeError("the knots of this smooth must be in increasing order, with no repeats.")
    return given


def _b_spline_knots(distinct: np.ndarray, k: int, given: np.ndarray | None, degree: int, choices: str) -> np.ndarray:
    """Evenly spaced over the data or between two given ends, unless all are given."""
    if given is None or len(given) == 2:
        ends = distinct if given is None else given
        margin = 0.001 * np.ptp(ends)
        step = (np.ptp(ends) + 2 * margin) / (k - degree)
        knots = ends.min() - margin + step * np.arange(-degree, k + 1)
    else:
        knots = _checked(given, k + degree + 1, f"{choices} or all {k + degree + 1} knots")
        ends = knots[degree : k + 1]
    if distinct.min() < ends.min() or distinct.max() > ends.max():
        raise BrmslikeError("the knots of this smooth do not cover the range of the data. Widen them.")
    return knots


def _with_wide_ends(four: np.ndarray, k: int, degree: int) -> np.ndarray:
    """The outer two bound the basis, and its inner knots are evenly spaced between the middle two."""
    steps = (four[3] - four[0]) / (k - degree) * np.arange(degree + 1)
    return np.concatenate([four[0] - steps[::-1], np.linspace(four[1], four[2], k - degree - 1), four[3] + steps])


def _gauss_points(knots: np.ndarray, degree: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights, so many between each two knots."""
    breaks = knots[degree : len(knots) - degree]
    half_widths = np.diff(breaks)[:, None] / 2
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (breaks[:-1, None] + half_widths * (1 + nodes)).ravel(), (half_widths * weights).ravel()


def _roughness(knots: np.ndarray, coefficients: np.ndarray, degree: int, order: int) -> np.ndarray:
    """Integrals of products of derivatives, by enough Gauss points to be exact."""
    nodes, weights = _gauss_points(knots, degree, degree - order + 1)
    derivatives = interpolate.BSpline(knots, coefficients, degree)(nodes, nu=order) * np.sqrt(weights)[:, None]
    return derivatives.T @ derivatives
