"""The M-splines of a baseline hazard: cubic B-splines that each integrate to 1 (Ramsay 1988)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from brmslike.checks import whole_number
from brmslike.design.bases.arguments import MAX_COLUMNS
from brmslike.design.bases.splines import CUBIC
from brmslike.errors import BrmslikeError
from brmslike.lazy import interpolate


@dataclass(frozen=True, eq=False)
class HazardBasis:
    knots: np.ndarray  # all of them, the boundary's repeated

    @classmethod
    def learn(cls, times: np.ndarray, df: float = 5) -> Self:
        """As in brms, the boundary lies a fiftieth of the range beyond the times, and the other knots at quantiles."""
        inner = whole_number("df", df, CUBIC + 1, MAX_COLUMNS) - CUBIC - 1
        if not np.ptp(times):
            raise BrmslikeError("a baseline hazard needs times that differ.")
        low, high = max(times.min() - np.ptp(times) / 50, 0.0), times.max() + np.ptp(times) / 50
        knots = np.quantile(times, np.linspace(0, 1, inner + 2)[1:-1])
        if (np.diff([low, *knots, high]) <= 0).any():  # many ties
            knots = np.linspace(low, high, inner + 2)[1:-1]
        return cls(np.concatenate([[low] * (CUBIC + 1), knots, [high] * (CUBIC + 1)]))

    def matrices(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each spline at the times, and its integral up to them."""
        if ((times < self.knots[0]) | (times > self.knots[-1])).any():
            raise BrmslikeError(f"the baseline hazard is known only from {self.knots[0]:g} to {self.knots[-1]:g}.")
        widths = self.knots[CUBIC + 1 :] - self.knots[: -CUBIC - 1]
        splines = interpolate.BSpline(self.knots, np.diag((CUBIC + 1) / widths), CUBIC)
        return splines(times), splines.antiderivative()(times)
