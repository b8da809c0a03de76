"""Marks of a table that was misread or mistyped. Each would give a plausible fit of another model, so is refused."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from brmslike.design.columns import missing_in
from brmslike.design.values import label_of
from brmslike.errors import BrmslikeError, listing
from brmslike.formula.syntax import Call, Name, Node, is_call, quote_name

_TOTAL = re.compile(r"\W*(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal|overall|all)\b", re.IGNORECASE)
_FEW_SUMMANDS, _MANY_SUMMANDS = 3, 8
_ROUNDING = 1e-6
_INVISIBLE = re.compile(r"[\x00\xad\u200b-\u200f\u2060\ufeff]")
# What pandas, Polars, readr and data.table call a column with no header; then what row numbers are often called.
_NO_HEADER = re.compile(r"Unnamed: ?\d+(\.\d+)?|\s*|\.\.\.\d+|__index_level_\d+__")
_ROW_NUMBERS = re.compile(r"X(\.\d+)?|V1|index|level_\d+|row\.?names?")


def refuse_misread_file(table: pd.DataFrame, used: Sequence[str], planned: Sequence[str]) -> None:
    _refuse_repeated_header(table, used)
    if table.shape[1] and table.columns[-1] not in planned:
        _refuse_shifted_columns(table)


def _refuse_repeated_header(table: pd.DataFrame, used: Sequence[str]) -> None:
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


def _refuse_shifted_columns(table: pd.DataFrame) -> None:
    """Where rows end in a separator and the header does not, pandas takes the first column for an index."""
    if any(name is not None for name in table.index.names):
        return
    name, last = table.columns[-1], table.iloc[:, -1]
    is_empty = last.dtype.kind == "f" and not _NO_HEADER.fullmatch(name) and last.isna().all()
    if is_empty and not _counts_rows(table.index):
        raise BrmslikeError(
            f"the last column, {name!r}, is empty and the index holds values. If the file's rows end in a separator, "
            "every column has its neighbour's name: read it with index_col=False. If not, call reset_index(drop=True)."
        )


def _counts_rows(index: pd.Index) -> bool:
    """Whether pandas's own row numbers could have become this index, by filtering, sorting or joining tables."""
    if index.dtype.kind not in "iu" or index.min() < 0:
        return False
    steps = np.diff(index.to_numpy(np.int64))
    if index[0] == 0 and np.sum(steps == 1) >= len(steps) / 2:
        return True
    is_filtered = (steps > 0).all() and (steps > 1).any()
    is_shuffled = (steps < 0).any() and index.is_unique and index.max() < 2 * len(index)
    return bool(is_filtered or is_shuffled)


def refuse_totals(table: pd.DataFrame, used: Sequence[str], complete: np.ndarray) -> None:
    """A first or last row that sums the others. Without a label that says so, it takes more than chance would give."""
    numeric = [name for name in used if table[name].dtype.kind in "iuf"]
    fitted = np.flatnonzero(complete)
    for position in dict.fromkeys([len(table) - 1, int(fitted[-1]), 0]):
        summands = {name: _summands(table[name], position) for name in numeric}
        summed = [name for name in numeric if len(summands[name]) >= _FEW_SUMMANDS]
        if not summed:
            continue
        label = table.index[position]
        finding = f"row {listing([label])} holds the sum of the other rows in {listing(summed)}"
        if any(isinstance(cell, str) and _TOTAL.match(cell) for cell in (label, *table.iloc[position])):
            raise BrmslikeError(f"{finding}, and is labelled a total. Drop it before fitting.")
        if complete[position] and sum(_evidence(summands[name]) for name in summed) >= 1:
            raise BrmslikeError(f"{finding}. If it is a row of totals, drop it. If not, move it from the table's end.")


def _summands(column: pd.Series, position: int) -> np.ndarray:
    """The other rows' values, zeros aside, if they add up to this row's; otherwise none."""
    values = column.to_numpy(float, na_value=np.nan)
    with np.errstate(all="ignore"):
        is_sum = abs(np.nansum(values) - 2 * values[position]) < _ROUNDING * abs(values[position])
    if not is_sum:
        return np.empty(0)
    rest = np.nan_to_num(np.delete(values, position))
    return rest[rest != 0]


def _evidence(summands: np.ndarray) -> float:
    """Many values of one sign hardly ever add up to another by chance. A few may, and so may a few repeated codes."""
    if (summands > 0).all() or (summands < 0).all():
        return 1.0 if len(summands) >= _MANY_SUMMANDS else 0.5
    return 0.5 if len(np.unique(summands)) > len(summands) / 2 else 0.0


def refuse_row_numbers(table: pd.DataFrame, names: Iterable[Name]) -> None:
    """Among the columns that a `.` brought into the formula."""
    for name in names:
        if name.place.text[name.place.start : name.place.end] != ".":
            continue
        column = table[name.name]
        is_counter = column.dtype.kind in "iu" and column.is_monotonic_increasing and column.is_unique
        if _NO_HEADER.fullmatch(name.name) or (_ROW_NUMBERS.fullmatch(name.name) and is_counter):
            removal = f", or write . - {quote_name(name.name)}" if name.name else ""
            raise name.error(
                f"'.' would make a predictor of the column {name.name!r}, which looks like the file's row names. "
                f"Drop it (index_col=0 in read_csv){removal}. If it is a predictor, rename it."
            )


def refuse_look_alike_levels(
    table: pd.DataFrame, used: Iterable[str], formulas: Iterable[Node], *, can_be_meant: bool = True
) -> None:
    """factor(x) anywhere in the formulas says that the levels of x are meant as they stand."""
    calls = (node for formula in formulas for node in formula.walk() if isinstance(node, Call))
    meant = {node for call in calls if is_call(call, "factor", "as.factor") for node in call.arguments}
    for name in used:
        column = table[name]
        if column.dtype.kind not in "OU" or Name(name) in meant:
            continue
        spellings = defaultdict(set)
        for level in column[~missing_in(column)].unique().tolist():
            spellings[_as_it_reads(label_of(level))].add(label_of(level))
        if alike := [level for group in spellings.values() if len(group) > 1 for level in sorted(group)]:
            way = f"write factor({quote_name(name)})" if can_be_meant else "give them names that differ more"
            raise BrmslikeError(
                f"the column {name!r} has levels that differ only in case or spaces, a final full stop or their "
                f"encoding: {listing(alike)}. If they are one level, spell them alike. "
                f"If they are meant to differ, {way}."
            )


def _as_it_reads(level: str) -> str:
    visible = level if level.isascii() else unicodedata.normalize("NFKC", level)
    return " ".join(_INVISIBLE.sub("", visible).split()).casefold().removesuffix(".")
