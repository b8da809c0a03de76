"""The von Mises family, of angles from -pi to pi."""

import math
from functools import reduce

import numpy as np

from brmslike.families.family import Family, Parameter, Support, Values
from brmslike.lazy import Tensor, pm, pt

_LOG_FALL = 36.0  # of the density, beyond which nothing more is added to a tail
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(24)


def _log_peak(p: Values) -> Tensor:
    return -pt.log(2 * math.pi * pt.ive(0.0, p["kappa"]))


def _log_arc(start: Tensor, end: Tensor, p: Values) -> Tensor:
    """The log probability between two angles that are measured from the mode, within a turn of it.

    There is no closed form. Each half turn on which the density only rises or only falls is integrated by
    Gauss-Legendre quadrature, as far as the density still counts beside its highest value on the arc.
    """
    kappa, turn = p["kappa"], 2 * math.pi
    mirrored = [(turn + start, turn + end), (-end, -start), (start, end), (turn - end, turn - start)]
    halves = [(pt.clip(near, 0, math.pi), pt.clip(far, 0, math.pi)) for near, far in mirrored]
    top = reduce(pt.maximum, (pt.where(far > near, pt.cos(near), -1.0) for near, far in halves))

    def integral(near: Tensor, far: Tensor) -> Tensor:
        lowest = pt.cos(near) - _LOG_FALL / kappa
        length = pt.where(lowest > -1, pt.minimum(far, pt.arccos(pt.where(lowest > -1, lowest, 0.0))), far) - near
        angles = near[..., None] + length[..., None] * (1 + _NODES) / 2
        heights = pt.exp(kappa[..., None] * pt.minimum(pt.cos(angles) - top[..., None], 0))
        return length / 2 * (heights * _WEIGHTS).sum(-1)

    return _log_peak(p) + kappa * (top - 1) + pt.log(sum(integral(*half) for half in halves))


def _mode(p: Values) -> Tensor:
    """Under the identity link, mu may lie in another turn."""
    return p["mu"] - 2 * math.pi * pt.floor(p["mu"] / (2 * math.pi) + 0.5)


von_mises = Family(
    "von_mises",
    ("tan_half", "identity"),
    Support("angles from -pi to pi", lambda y: np.abs(y) <= math.pi, (-math.pi, math.pi)),
    lambda p: pm.VonMises.dist(p["mu"], p["kappa"]),
    (Parameter("kappa", "gamma(2, 0.01)", intercept_prior="normal(5, 0.8)"),),
    log_density=lambda y, p: _log_peak(p) + p["kappa"] * (pt.cos(y - p["mu"]) - 1),
    log_cdf=lambda y, p: _log_arc(-math.pi - _mode(p), y - _mode(p), p),
    log_ccdf=lambda y, p: _log_arc(y - _mode(p), math.pi - _mode(p), p),
    terms=("mi",),
    intercept_priors=(("tan_half", "student_t(1, 0, 1)"),),
)

FAMILIES = (von_mises,)
