"""Whether the draws can be trusted: R-hat and effective sample sizes by ArviZ, and NUTS's own reports."""

import numpy as np
import pandas as pd

from brmslike.errors import listing
from brmslike.lazy import arviz_arrays
from brmslike.sampling.sample import Samples
from brmslike.sampling.settings import Settings

_HIGH_RHAT = 1.01
_LEAST_ESS_PER_CHAIN = 100
_SATURATED = 0.01  # the share of draws at the largest tree depth


def convergence(values: np.ndarray, names: list[str], chains: int) -> pd.DataFrame:
    """NaN for a constant."""
    table = pd.DataFrame(np.nan, index=names, columns=["Rhat", "Bulk_ESS", "Tail_ESS"])
    varies = (values != values[0]).any(axis=0) & np.isfinite(values).all(axis=0)
    by_chain = values.T[varies].reshape(varies.sum(), chains, len(values) // chains)
    if varies.any() and by_chain.shape[-1] >= 8:
        arrays = arviz_arrays.array_stats
        # ArviZ wants two chains for R-hat, so a single one is cut in half.
        halves = by_chain if chains > 1 else by_chain[..., : len(values) // 2 * 2].reshape(len(by_chain), 2, -1)
        with np.errstate(all="ignore"):
            found = (
                arrays.rhat(halves),
                arrays.ess(by_chain, method="bulk"),
                arrays.ess(by_chain, method="tail", prob=(0.05, 0.95)),
            )
        table.loc[varies] = np.column_stack(found)
    return table


def trouble(samples: Samples, table: pd.DataFrame, settings: Settings, default_delta: float) -> str:
    """What went wrong with NUTS and what to try, or nothing. `table` is `convergence`'s."""
    found, control = [], settings.control or {}
    size = settings.chains * settings.draws
    if divergent := int(samples.statistics["diverging"].sum()):
        delta = control.get("adapt_delta", default_delta)
        higher = next((value for value in (0.95, 0.99, 0.999) if value > delta), None)
        mend = f'control={{"adapt_delta": {higher}}} or tighter priors' if higher else "tighter priors"
        found.append(f"{divergent:,} of {size:,} transitions were divergent, which can bias the estimates: try {mend}.")
    if (saturated := int(samples.statistics["reached_max_treedepth"].sum())) > _SATURATED * size:
        depth = int(control.get("max_treedepth", 10))
        found.append(
            f'{saturated:,} transitions hit the largest tree depth: try control={{"max_treedepth": {depth + 2}}}.'
        )
    if len(high := table.Rhat[table.Rhat > _HIGH_RHAT].sort_values(ascending=False)):
        found.append(
            f"R-hat reaches {high.iloc[0]:.3f} ({listing(high.index, 3)}), so the chains disagree: "
            "try a larger iter or tighter priors, and look at plot_trace()."
        )
    ess = table[["Bulk_ESS", "Tail_ESS"]].min(axis=1)
    if len(low := ess[ess < _LEAST_ESS_PER_CHAIN * settings.chains].sort_values()):
        found.append(
            f"The effective sample size is as low as {low.iloc[0]:.0f} ({listing(low.index, 3)}): try a larger iter."
        )
    return " ".join(found)
