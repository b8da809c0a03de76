"""Rows laid out as series. As in brms, time only orders the rows: a gap counts for nothing."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from brmslike.design.columns import missing_in
from brmslike.design.scope import Scope
from brmslike.design.table import require_column
from brmslike.design.values import Factor
from brmslike.formula.syntax import Name
from brmslike.terms.plan import Arrays

_ISO_DATE = r"\d{4}-\d\d(-\d\d([ T].*)?)?"


@dataclass(frozen=True)
class Series:
    groups: np.ndarray  # a code for each row
    times: np.ndarray

    @classmethod
    def of_rows(cls, key: str, inputs: Arrays) -> "Series":
        return cls(inputs[f"{key}_group"], inputs[f"{key}_when"])

    def row_inputs(self, key: str) -> dict[str, np.ndarray]:
        """These still describe the rows when they are cut to a batch of whole series."""
        return {f"{key}_group": self.groups, f"{key}_when": self.times}

    @cached_property
    def order(self) -> np.ndarray:
        """The rows, series after series and each from its start."""
        return np.lexsort((self.times, self.groups))

    @cached_property
    def previous(self) -> np.ndarray:
        """For each row, the one before it in its series; -1 for the first."""
        previous, earlier, later = np.full(len(self.order), -1), self.order[:-1], self.order[1:]
        previous[later] = np.where(self.groups[earlier] == self.groups[later], earlier, -1)
        return previous

    @cached_property
    def bounds(self) -> np.ndarray:
        """Where each series starts in `order`, and where the last one ends."""
        return np.append(np.flatnonzero(self.previous[self.order] < 0), len(self.order))

    @cached_property
    def numbers(self) -> np.ndarray:
        """For each row, its series, counted from 0."""
        return np.unique(self.groups, return_inverse=True)[1]

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(np.split(self.order, self.bounds[1:-1]))

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Sums by series, of values that have the rows on their first axis."""
        return np.add.reduceat(values[self.order], self.bounds[:-1])

    def repeats(self) -> np.ndarray:
        """Which rows have the time of the row before them."""
        return (self.previous >= 0) & (self.times[self.previous] == self.times)


def read_times(scope: Scope, column: Name) -> np.ndarray:
    """Numbers that order the rows: dates by the calendar, and a factor by its levels."""
    require_column(scope.table, column)
    values = scope.table[column.name]
    if not missing_in(values).any() and (dates := _as_dates(values)) is not None:
        return dates.to_numpy("datetime64[us]").astype(float)
    if values.dtype.kind == "m" and not values.isna().any():
        return values.dt.total_seconds().to_numpy(float)
    value = scope.value(column)
    if not isinstance(value, Factor):
        return scope.numbers(column)
    if value.doubt and not value.ordered:
        raise column.error(f"the times cannot be put in order: {value.doubt}")
    return value.codes.astype(float)


def _as_dates(values: pd.Series) -> pd.Series | None:
    kind = pd.api.types.infer_dtype(values)
    if kind == "period":
        return values.dt.start_time
    if kind in ("datetime64", "datetime", "date") or (kind == "string" and values.str.fullmatch(_ISO_DATE).all()):
        dates = pd.to_datetime(values, format="ISO8601", utc=True, errors="coerce")
        return None if dates.isna().any() else dates.dt.tz_localize(None)
    return None
