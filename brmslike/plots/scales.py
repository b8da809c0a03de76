"""Axes that stay legible when values span many orders of magnitude, as under a wide prior."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from brmslike.plots.curves import finite

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_WHOLE_BINS = 60
_WIDE = 20  # the 99th percentile of the sizes, over the interquartile range and over the lower quartile
_WIDE_COUNTS = 8
_LARGEST = 1e100  # Matplotlib's margins and ticks overflow long before the floats do


@dataclass(frozen=True)
class Scale:
    """Linear or logarithmic; or, where there are zeros or negative values, logarithmic beyond a knee on each side."""

    kind: str = "linear"  # or log, or asinh
    knee: float = 1.0

    @classmethod
    def suiting(cls, parts: list[np.ndarray], wanted: str | None, *, are_counts: bool = False) -> Scale:
        """Logarithmic if that is wanted, or if a linear axis would squeeze the middle of some part into a sliver."""
        thinned = [finite(part[:: 1 + part.size // 100_000]) for part in parts]
        nonzero = [part[part != 0] for part in thinned if part.any()]
        if wanted == "linear" or not nonzero:
            return cls()
        top = max(np.quantile(np.abs(part), 0.99) for part in nonzero)
        small = min(np.quantile(np.abs(part), 0.25) for part in nonzero)
        spread = min(np.ptp(np.quantile(part, [0.25, 0.75])) for part in nonzero)
        room = max(MOST_WHOLE_BINS, _WIDE_COUNTS * small) if are_counts else _WIDE * max(small, spread)
        if wanted is None and top <= room:
            return cls()
        if are_counts:
            return cls("asinh", 3.0)
        if not any((part <= 0).any() for part in parts):
            return cls("log")
        knee = min(np.quantile(np.abs(part), 0.75 if (part < 0).any() else 0.25) for part in nonzero)
        return cls("asinh", float(np.clip(knee, 1 / _LARGEST, _LARGEST)))

    def forward(self, values: Any) -> np.ndarray:
        """Positions along the axis."""
        if self.kind == "linear":
            return np.asarray(values, dtype=float)
        if self.kind == "log":
            return np.log10(np.clip(values, 1 / _LARGEST, _LARGEST))
        return np.arcsinh(np.clip(values, -_LARGEST, _LARGEST) / self.knee)

    def inverse(self, positions: Any) -> np.ndarray:
        positions = np.asarray(positions, dtype=float)
        if self.kind == "linear":
            return positions
        return 10**positions if self.kind == "log" else self.knee * np.sinh(positions)

    def spaced(self, low: float, high: float, count: int) -> np.ndarray:
        """Values that lie evenly along the axis."""
        start, end = self.forward([low, high])
        values = self.inverse(np.linspace(start, end, count))
        values[[0, -1]] = low, high
        return values

    def name(self, text: str) -> str:
        return text if self.kind == "linear" else f"{text} (log scale)"

    def apply(self, ax: Axes, axis: str, low: float, high: float) -> None:
        """Show this range along "x" or "y", with a margin."""
        start, end = self.forward([low, high])
        if self.kind != "linear":
            getattr(ax, f"set_{axis}scale")(self.kind, **({"linear_width": self.knee} if self.kind == "asinh" else {}))
            if self.kind == "asinh":
                ticks = self._ticks(low, high)
                getattr(ax, f"set_{axis}ticks")(ticks, [_tick_text(tick) for tick in ticks])
                getattr(ax, f"set_{axis}ticks")([], minor=True)
        if start < end:
            margin = 0.03 * (end - start)
            ax.set(**{f"{axis}lim": self.inverse([start - margin, end + margin])})

    def _ticks(self, low: float, high: float) -> list[float]:
        """Zero and round numbers on each side of it, as many as there is room for."""
        room = np.ptp(self.forward([low, high])) / 9
        first, last = np.log10([self.knee, np.clip(max(-low, high), self.knee, _LARGEST)])
        sizes = [0.0]
        for size in np.outer(10.0 ** np.arange(np.floor(first), last + 1), [1, 3] if room < 0.85 else [1]).ravel():
            if self.forward(size) - self.forward(sizes[-1]) >= room:
                sizes.append(size)
        return sorted({tick for size in sizes for tick in (size, -size) if low <= tick <= high})


def _tick_text(value: float) -> str:
    if value == 0 or 1e-3 <= abs(value) < 1e4:
        return f"{value:g}".replace("-", "−")
    digit, exponent = f"{value:.0e}".split("e")
    return f"${digit[:-1] if digit.endswith('1') else digit + '×'}10^{{{int(exponent)}}}$"
