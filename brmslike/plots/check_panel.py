"""What one panel of a predictive check is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from brmslike.plots import marks
from brmslike.plots.check_samples import Sample
from brmslike.plots.curves import bulk, finite
from brmslike.plots.scales import Scale
from brmslike.plots.style import INK, PALE
from brmslike.plots.text import Labels, percent

type Drawn = tuple[str, str, marks.Entries]  # the two axes' labels and the legend


@dataclass(frozen=True)
class Check:
    sample: Sample
    peers: list[Sample]  # those of all the fits that must be shown alike, this one among them
    response: str
    is_discrete: bool
    ticks: Mapping[float, str]
    scale: Scale  # of the response
    wanted_scale: str | None
    x: str | None
    stat: str | Callable[[np.ndarray], float]
    width: float
    names: Labels

    def observed_keys(self, key: Any) -> marks.Entries:
        if self.sample.observed is None:
            return []
        how = ", with censored\nvalues drawn within their limits" if self.sample.is_censored.any() else ""
        return [(key, f"Observed{how}")]

    def overlay_keys(self) -> marks.Entries:
        return [*self.observed_keys(marks.line_key(INK)), (marks.line_key(PALE), "Simulated")]

    def bar_keys(self) -> marks.Entries:
        simulated = (marks.line_key(INK), f"Simulated, {percent(self.width)}")
        return [*self.observed_keys(marks.patch_key(PALE, 1)), simulated]

    @property
    def quantity(self) -> str:
        """The response's name, where its values are taken as numbers."""
        first = min(self.ticks, default=None)
        return self.response if first is None else f"{self.response} (levels numbered from {first})"

    @property
    def axis_name(self) -> str:
        return self.scale.name(self.quantity)

    def range_shown(self) -> tuple[float, float]:
        """The bulk of the simulated values, and all the observed ones."""
        ends = []
        for peer in self.peers:
            simulated = peer.simulated[:: 1 + peer.simulated.size // 1_000_000]
            if (positions := finite(self.scale.forward(simulated))).size:
                ends += list(self.scale.inverse(np.clip(bulk(positions), *np.quantile(positions, [0.0005, 0.9995]))))
            if peer.observed is not None:
                ends += [peer.observed.min(), peer.observed.max()]
        low, high = min(ends, default=0.0), max(ends, default=0.0)
        return (round(low, 0), round(high, 0)) if self.is_discrete else (low, high)
