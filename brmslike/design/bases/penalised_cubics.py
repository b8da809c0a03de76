"""The cubic spline bases of s() and their penalties: Wood (2017), Generalized Additive Models, section 5.3.

Each function returns B-spline knots, the B-spline coefficients of its k basis functions, and their k x k penalty.
"""

import numpy as np

from brmslike.design.bases.splines import CUBIC
from brmslike.lazy import interpolate

type PenalisedCubic = tuple[np.ndarray, np.ndarray, np.ndarray]


def cubic_regression_spline(distinct: np.ndarray, k: int) -> PenalisedCubic:
    """Natural splines that are each one at one of k quantiles and zero at the others."""
    quantiles = np.quantile(distinct, np.linspace(0, 1, k))
    width = np.ptp(quantiles)  # interpolate on a unit range, so the units of x cannot upset the solver
    cardinal = interpolate.make_interp_spline(quantiles / width, np.eye(k), bc_type="natural")
    return cardinal.t * width, cardinal.c, _curvature_penalty(cardinal.t, cardinal.c)


def b_spline(distinct: np.ndarray, k: int) -> PenalisedCubic:
    """Evenly spaced B-splines, penalised by their curvature."""
    knots = _even_knots(distinct, k)
    return knots, np.eye(k), _curvature_penalty(knots / np.ptp(knots), np.eye(k))


def p_spline(distinct: np.ndarray, k: int) -> PenalisedCubic:
    """Evenly spaced B-splines, penalised by the second differences of their coefficients."""
    differences = np.diff(np.eye(k), n=2, axis=0)
    return _even_knots(distinct, k), np.eye(k), differences.T @ differences


def _even_knots(distinct: np.ndarray, k: int) -> np.ndarray:
    margin = 0.001 * np.ptp(distinct)
    step = (np.ptp(distinct) + 2 * margin) / (k - CUBIC)
    return distinct.min() - margin + step * np.arange(-CUBIC, k + 1)


def _curvature_penalty(knots: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """Integrals of products of second derivatives. Two Gauss points per interval are exact for them."""
    breaks = knots[CUBIC:-CUBIC]
    half_widths = np.diff(breaks)[:, None] / 2
    nodes = breaks[:-1, None] + half_widths * (1 + np.array([-1, 1]) / np.sqrt(3))
    curvature = interpolate.BSpline(knots, coefficients, CUBIC)(nodes, nu=2) * np.sqrt(half_widths)[..., None]
    return np.tensordot(curvature, curvature, axes=([0, 1], [0, 1]))
