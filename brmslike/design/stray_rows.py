"""Marks of a file that was misread: rows of totals, repeats of the header, and columns under the wrong names."""

import re

import numpy as np
import pandas as pd

from brmslike.errors import BrmslikeError, listing, warn

_TOTAL = re.compile(r"\W*(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal|overall|all)\b", re.IGNORECASE)
_LEAST_SUMMANDS = 3  # fewer add up by chance
_ROUNDING = 1e-6


def check_stray_rows(table: pd.DataFrame, used: list[str]) -> None:
    _refuse_repeated_header(table, used)
    _warn_of_shifted_columns(table)
    columns = (table[name] for name in used)
    numeric = {str(c.name): c.to_numpy(float, na_value=np.nan) for c in columns if c.dtype.kind in "iuf"}
    for position in (-1, 0):
        _check_totals(table, numeric, position)


def _refuse_repeated_header(table: pd.DataFrame, used: list[str]) -> None:
    """Such a row turns every column into text, and would enter a factor as a level."""
    if not used or table.shape[1] < 2 or not all(dtype.kind in "OU" for dtype in table.dtypes):
        return
    rows = table[table[used[0]].astype(str) == used[0]]
    repeats = rows.index[(rows.astype(str).to_numpy(object) == table.columns.to_numpy(object)).all(axis=1)]
    if len(repeats):
        raise BrmslikeError(
            f"the header is repeated in row {listing(repeats, 5)}, which makes every column text. "
            "Remove it from the file, or pass skiprows= to read_csv."
        )


def _warn_of_shifted_columns(table: pd.DataFrame) -> None:
    """Where rows end in a separator and the header does not, pandas takes the first column for an index."""
    index = table.index
    is_like_data = index.names == [None] and index.dtype.kind in "fO"
    if is_like_data and table.shape[1] and table.iloc[:, -1].isna().all():
        warn(
            f"the last column, {table.columns[-1]!r}, is empty and the index holds values. If the file's rows end in "
            "a separator, every column has its neighbour's name: read it with index_col=False."
        )


def _check_totals(table: pd.DataFrame, numeric: dict[str, np.ndarray], position: int) -> None:
    """Certain where the row is also labelled a total; otherwise it takes two columns, and may be chance."""
    summed = [name for name, values in numeric.items() if _is_sum_of_the_rest(values, position)]
    if not summed:
        return
    label = table.index[position]
    finding = f"row {listing([label])} holds the sum of the other rows in {listing(summed)}"
    if any(isinstance(cell, str) and _TOTAL.match(cell) for cell in (label, *table.iloc[position])):
        raise BrmslikeError(f"{finding}, and is labelled a total. Drop it before fitting.")
    if len(summed) > 1:
        warn(f"{finding}. If it is a row of totals, drop it before fitting.")


def _is_sum_of_the_rest(values: np.ndarray, position: int) -> bool:
    total, rest = values[position], values[1:] if position == 0 else values[:-1]
    with np.errstate(all="ignore"):
        is_sum = abs(np.nansum(rest) - total) < _ROUNDING * abs(total)
    return bool(is_sum and np.count_nonzero(np.nan_to_num(rest)) >= _LEAST_SUMMANDS)
