"""brms's default priors that follow the data."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from brmslike.formula.syntax import format_number

SCALED_LINKS = ("identity", "log", "inverse", "sqrt", "1/mu^2")  # under the others, the priors ignore the response
_LEAST_SCALE = 2.5
_MAD_TO_SD = 1.4826


def _rounded(value: float) -> float:
    """To one decimal, as in R. Python breaks ties otherwise, and a median often ends in 5."""
    size = abs(value)
    if size >= 1e14:
        return value
    tenths = math.floor(10 * size)
    down, up = tenths / 10, math.ceil(10 * size) / 10
    goes_down = size - down < up - size or (size - down == up - size and tenths % 2 == 0)
    return math.copysign(down if goes_down else up, value)


class ResponseScale(NamedTuple):
    """The response's median and spread on a link's scale, as brms rounds them."""

    location: float = 0.0
    scale: float = _LEAST_SCALE

    @classmethod
    def of(cls, y: np.ndarray, link: str, forward: Callable[[np.ndarray], np.ndarray]) -> "ResponseScale":
        if link not in SCALED_LINKS:
            return cls()
        with np.errstate(all="ignore"):
            linked = forward(np.where(y == 0, 0.1, y) if link in ("log", "inverse", "1/mu^2") else y)
            median = float(np.median(linked))
            spread = float(_MAD_TO_SD * np.median(np.abs(linked - median)))
        location = _rounded(median) if math.isfinite(median) else 0.0
        return cls(location, max(_LEAST_SCALE, _rounded(spread)) if math.isfinite(spread) else _LEAST_SCALE)

    def intercept_prior(self, mean_offset: float = 0.0) -> str:
        return f"student_t(3, {format_number(self.location - mean_offset)}, {format_number(self.scale)})"

    def spread_prior(self) -> str:
        """For sigma and for every standard deviation."""
        return f"student_t(3, 0, {format_number(self.scale)})"
