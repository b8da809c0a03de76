"""Draws reduced to brms's columns: Estimate, Est.Error and quantiles."""

from collections.abc import Sequence
from numbers import Real

import numpy as np
import pandas as pd

from brmslike.errors import BrmslikeError

_MAD_TO_SD = 1.4826


def tail_shares(prob: float) -> tuple[float, float]:
    if not (isinstance(prob, Real) and 0 < prob < 1):
        raise BrmslikeError(f"prob must lie between 0 and 1, such as 0.89, not {prob!r}.")
    return (1 - prob) / 2, (1 + prob) / 2


def estimates(
    draws: np.ndarray, index: Sequence | pd.Index | None = None, prob: float = 0.95, robust: bool = False
) -> pd.DataFrame:
    """One row for each column of draws. `robust` gives the median and the MAD in place of the mean and the sd."""
    shares = tail_shares(prob)
    ordered = np.array(draws.T, order="C", dtype=float)
    ordered.sort(axis=1)  # much quicker than selecting, and it makes the quantiles a look-up
    with np.errstate(invalid="ignore"):
        if robust:
            centre = _quantile(ordered, 0.5)
            spread = _MAD_TO_SD * np.median(np.abs(ordered - centre[:, None]), axis=1)
        else:
            centre, spread = ordered.mean(axis=1), ordered.std(axis=1, ddof=min(1, len(draws) - 1))
        quantiles = {f"Q{100 * share:.6g}": _quantile(ordered, share) for share in shares}
    return pd.DataFrame({"Estimate": centre, "Est.Error": spread, **quantiles}, index=index)


def _quantile(ordered: np.ndarray, share: float) -> np.ndarray:
    position = share * (ordered.shape[1] - 1)
    below, above = ordered[:, int(position)], ordered[:, int(np.ceil(position))]
    return np.where(np.isnan(ordered[:, -1]), np.nan, below + (position % 1) * (above - below))
