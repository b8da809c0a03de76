"""The Wiener diffusion model of reaction times and decisions.

Evidence starts at the share `bias` of the way between two boundaries `bs` apart, and drifts by `mu` with unit noise.
The response is `ndt` plus the time until it meets a boundary, and `dec` is 1 if that is the upper one.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy import special

from brmslike.families.family import ABOVE_ZERO, Family, Parameter, Values, probability
from brmslike.lazy import Tensor, pt

NDT = Parameter("ndt", "uniform(0, min_Y)", intercept_prior="(flat)", is_below_response=True)

_SHORT_TIME = 0.3  # on either side of it, the terms below leave an error under 1e-14
_LEAST_DRIFT = 1e-4  # in draws: its effect goes by its square, and NumPy's Wald draws lose precision below it
_LONGEST_EXIT = 16.0  # an exit from (-1, 1) takes longer with a chance of 3e-9


def _log_standard_passage(time: Tensor, start: Tensor) -> Tensor:
    """The log density of first meeting 0 rather than 1, with no drift.

    One series converges quickly for short times and another for long ones (Navarro and Fuss, 2009). Each has its
    leading term taken out, so that its logarithm holds in the tails.
    """
    is_short = time < _SHORT_TIME
    short, long = pt.where(is_short, time, _SHORT_TIME), pt.where(is_short, _SHORT_TIME, time)
    images = start + sum((start + 2 * k) * pt.exp(-2 * k * (start + k) / short) for k in (-2, -1, 1, 2))
    decay = math.pi**2 * long / 2
    waves = sum(k * pt.exp((1 - k * k) * decay) * pt.sin(k * math.pi * start) for k in (1, 2, 3, 4))
    by_images = pt.log(images) - start**2 / (2 * short) - 1.5 * pt.log(short) - 0.5 * math.log(2 * math.pi)
    return pt.where(is_short, by_images, pt.log(math.pi * waves) - decay)


def _log_density(y: Tensor, p: Values) -> Tensor:
    """The upper boundary is the lower one of the mirrored process."""
    is_upper, is_possible = p["dec"] > 0, y > p["ndt"]
    drift, start = pt.where(is_upper, -p["mu"], p["mu"]), pt.where(is_upper, 1 - p["bias"], p["bias"])
    time = pt.where(is_possible, y - p["ndt"], 1.0)
    by_drift = -drift * (p["bs"] * start + drift * time / 2)
    return pt.where(
        is_possible, by_drift - 2 * p.log("bs") + _log_standard_passage(time / p["bs"] ** 2, start), -np.inf
    )


def _mean(p: Values) -> Tensor:
    """Over both decisions: the mean distance travelled, divided by the drift. Mirrored so that the drift is upwards."""
    start, pull = pt.where(p["mu"] < 0, 1 - p["bias"], p["bias"]), 2 * abs(p["mu"]) * p["bs"]
    reaches_upper = pt.expm1(-pull * start) / pt.expm1(-pull)
    near_no_drift = start * (1 - start) * (1 + pull * (1 - 2 * start) / 6)
    return p["ndt"] + p["bs"] ** 2 * pt.where(pull < 1e-5, near_no_drift, 2 * (reaches_upper - start) / pull)


def _exit_times(rng: np.random.Generator, drift: np.ndarray) -> np.ndarray:
    """From (-1, 1), starting at 0. Times to the boundary ahead alone are proposed, and at least half are accepted."""
    times, waiting = np.empty(len(drift)), np.arange(len(drift))
    while len(waiting):
        times[waiting] = proposed = rng.wald(1 / np.maximum(np.abs(drift[waiting]), _LEAST_DRIFT), 1.0)
        chance = sum((-1) ** n * (2 * n + 1) * np.exp(-2 * n * (n + 1) / proposed) for n in range(15))
        waiting = waiting[(rng.random(len(waiting)) > chance) | (proposed > _LONGEST_EXIT)]
    return times


def _draw(rng: np.random.Generator, values: Mapping[str, np.ndarray]) -> np.ndarray:
    """Reaction times, over both decisions, with no steps of time (Tuerlinckx and others, 2001).

    The evidence leaves the widest interval around it that fits between the boundaries, by a side that is independent
    of the time taken. One side is a boundary; from the other, it starts again.
    """
    drift, width, start, delay = (np.ravel(values[name]) for name in ("mu", "bs", "bias", "ndt"))
    if not ((width > 0) & (start >= 0) & (start <= 1) & (delay >= 0) & np.isfinite(drift * width**2)).all():
        raise ValueError("bs > 0, 0 <= bias <= 1, ndt >= 0")
    times, position, moving = np.array(delay, float), np.array(start, float), np.arange(len(drift))
    while len(moving):
        step = np.minimum(position[moving], 1 - position[moving])
        radius = step * width[moving]
        times[moving] += radius**2 * _exit_times(rng, drift[moving] * radius)
        goes_up = rng.random(len(moving)) < special.expit(2 * drift[moving] * radius)
        position[moving] += np.where(goes_up, step, -step)
        moving = moving[(position[moving] > 0) & (position[moving] < 1)]
    return times.reshape(np.shape(values["mu"]))


wiener = Family(
    "wiener",
    ("identity", "log", "softplus", "squareplus"),
    ABOVE_ZERO,
    None,
    (
        Parameter("bs", "gamma(1, 1)", intercept_prior="normal(-0.6, 1.3)", typical=1.5),
        NDT,
        replace(probability("bias"), typical=0.5),
    ),
    mean=_mean,
    log_density=_log_density,
    required_terms=("dec",),
    random=_draw,
)

FAMILIES = (wiener,)
