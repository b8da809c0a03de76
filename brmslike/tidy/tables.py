"""Draws in any shape (a fit, an array, a wide or tidy table, a dict of these), brought into one long table."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from brmslike.errors import BrmslikeError, suggestion
from brmslike.tidy.arguments import Names, as_list, check_columns, is_fit

DRAW_COLUMNS = (".chain", ".iteration", ".draw")
VALUE_COLUMNS = (".value", ".epred", ".linpred", ".prediction", ".slope")
NEVER_POOLED = (".model", ".variable", ".category", ".unit")
_KEY_COLUMNS = (*NEVER_POOLED, ".row")


@dataclass(frozen=True)
class LongDraws:
    table: pd.DataFrame
    value: str  # the column that holds the draws
    readable: Mapping[str, str]  # a fit's labels for its variables

    def key_columns(self) -> list[str]:
        """The columns that tell one quantity from another, as opposed to one draw from another.

        The first few columns that, with the draw, tell all the rows apart name the quantities. Any other column is a
        key only if it never changes within a quantity, as a flag computed from the draws does.
        """
        table = self.table
        others = [name for name in table if name not in (self.value, *DRAW_COLUMNS, *VALUE_COLUMNS)]
        keys = [name for name in others if name in _KEY_COLUMNS]
        if ".draw" not in table:
            return keys
        draw = pd.factorize(table[".draw"])[0]
        rows_per_draw = np.bincount(draw).max()
        codes = {name: _codes(table[name]) for name in dict.fromkeys([*keys, *others])}
        codes = {name: found for name, found in codes.items() if name in keys or found.max() < rows_per_draw}
        quantity, told_apart = np.zeros(len(table), dtype=np.intp), draw.max() + 1
        for name, found in codes.items():
            if told_apart == len(table):
                break
            finer = _combined(quantity, found)
            if (count := _combined(finer, draw).max() + 1) > told_apart or name in keys:
                quantity, told_apart = finer, count
        first = np.empty(quantity.max() + 1, dtype=np.intp)
        first[quantity] = np.arange(len(table))
        return [name for name in others if name in codes and (codes[name] == codes[name][first][quantity]).all()]


def _codes(column: pd.Series) -> NDArray[np.intp]:
    try:
        return pd.factorize(column, use_na_sentinel=False)[0]
    except (TypeError, NotImplementedError):  # lists and the like name no quantity
        return np.arange(len(column))


def _combined(first: NDArray[np.intp], second: NDArray[np.intp]) -> NDArray[np.intp]:
    return pd.factorize(first * (second.max() + 1) + second)[0]


def is_numeric(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column) and not pd.api.types.is_bool_dtype(column)


def levels_of(column: pd.Series) -> list[Any]:
    """Distinct values: text as it first appears, categories in their declared order, numbers rising."""
    distinct = column.drop_duplicates().dropna()
    has_order = isinstance(column.dtype, pd.CategoricalDtype) or pd.api.types.is_numeric_dtype(column)
    return (distinct.sort_values() if has_order else distinct).tolist()


def repeated(names: Iterable[Any], counts: int | Sequence[int]) -> pd.Categorical:
    """Each name several times over, as a categorical column that keeps their order."""
    categories = pd.Index(list(names), tupleize_cols=False)
    return pd.Categorical.from_codes(np.repeat(np.arange(len(categories)), counts), categories)


def from_array(
    values: NDArray[Any], rows: pd.DataFrame, name: str, categories: Sequence[Any] = (), draws: Any = None
) -> pd.DataFrame:
    """An array of draws x rows (x categories) as a long table that carries the columns of `rows`."""
    rows = rows.reset_index(drop=True)
    if values.ndim == 3:
        rows = rows.merge(
            pd.DataFrame({".category": repeated(categories or range(1, values.shape[2] + 1), 1)}), how="cross"
        )
    table = rows.take(np.repeat(np.arange(len(rows)), len(values))).reset_index(drop=True)
    table[".draw"] = np.tile(np.arange(1, len(values) + 1) if draws is None else draws, len(rows))
    table[name] = values.reshape(len(values), -1).T.ravel()
    return table


def with_ordered_categories(table: pd.DataFrame, fit: Any) -> pd.DataFrame:
    """The categories of an ordinal response, marked as ordered, so that plots give them ordered colours."""
    if ".category" in table and len(fit.outcomes) == 1 and fit.family.is_ordinal:
        return table.assign(**{".category": table[".category"].cat.as_ordered()})
    return table


def gather(source: Any, value: Names = None, keep: Iterable[str | None] = (), regex: bool = False) -> LongDraws:
    """The draws of `value` in a long table. `keep` names columns that label draws, though they may be numeric."""
    kept = [name for name in keep if name is not None]
    parts = dict(source) if isinstance(source, Mapping) else {None: source}
    if not parts:
        raise BrmslikeError("the dict of draws is empty.")
    readable = {name: text for part in parts.values() if is_fit(part) for name, text in part.labels.items()}
    parts = {key: part if is_fit(part) else _as_table(part) for key, part in parts.items()}
    chosen = _choose(parts, as_list(value), kept, regex)
    names = list(dict.fromkeys(name for each in chosen.values() for name in each))
    stacked = len(names) > 1 or ".variable" in kept or any(is_fit(part) for part in parts.values())
    stacked = stacked and names != [".value"]
    tables = {}
    for key, part in parts.items():
        if chosen[key]:
            table = part.draws(chosen[key]) if is_fit(part) else part
            tables[key] = _stack(table, chosen[key], names, kept) if stacked else table
    if isinstance(source, Mapping):
        table = pd.concat(tables.values(), ignore_index=True)
        table.insert(0, ".model", repeated(tables, [len(each) for each in tables.values()]))
    else:
        table = tables[None]
    check_columns(table, kept)
    return LongDraws(table, ".value" if stacked else names[0], readable)


def _as_table(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.Series):
        source = source.to_frame(source.name if isinstance(source.name, str) else ".value")
    if not isinstance(source, pd.DataFrame):
        try:
            values = np.asarray(source, dtype=float)
        except (TypeError, ValueError):
            raise BrmslikeError(
                f"draws come as a fit, a DataFrame, an array or a dict of these, not this {type(source).__name__}."
            ) from None
        if not 1 <= values.ndim <= 3 or not values.size:
            raise BrmslikeError(f"an array of draws is draws (x rows x categories), but has shape {values.shape}.")
        rows = pd.DataFrame({".row": range(1, values.shape[1] + 1)}) if values.ndim > 1 else pd.DataFrame(index=[0])
        source = from_array(values, rows, ".value")
    if source.empty:
        raise BrmslikeError("the table of draws is empty.")
    return source


def _choose(parts: Mapping[Any, Any], wanted: list[str], kept: list[str], regex: bool) -> dict[Any, list[str]]:
    """The variables to take from each part. One that is asked for must be in some part, not in all."""
    if not wanted:
        return {key: _default_variables(part, kept) for key, part in parts.items()}
    chosen: dict[Any, dict[str, None]] = {key: {} for key in parts}
    known = {key: part.labels if is_fit(part) else {name: name for name in part} for key, part in parts.items()}
    for pattern in wanted:
        matches = {key: _matching(pattern, names, regex) for key, names in known.items()}
        if not any(matches.values()):
            names = dict.fromkeys(str(name) for each in known.values() for name in each)
            raise BrmslikeError(f"the draws have no variable {pattern!r}.{suggestion(pattern, names)}")
        for key, found in matches.items():
            for name in found:
                if not is_fit(parts[key]) and not pd.api.types.is_numeric_dtype(parts[key][name]):
                    raise BrmslikeError(f"the column {name!r} is not numeric, so it cannot hold draws.")
                chosen[key][name] = None
    return {key: list(names) for key, names in chosen.items()}


def _matching(pattern: str, readable: Mapping[str, str], regex: bool) -> list[str]:
    """By name, by readable label, by the stem of indexed names (``r_g``), or by regular expression."""
    if not regex:
        if pattern in readable:
            return [pattern]
        return [name for name, text in readable.items() if text == pattern or str(name).startswith(f"{pattern}[")]
    try:
        return [name for name in readable if re.search(pattern, str(name))]
    except re.error as error:
        raise BrmslikeError(f"{pattern!r} is not a regular expression: {error}.") from None


def _default_variables(part: Any, kept: list[str]) -> list[str]:
    if is_fit(part):
        return list(part.main_variables)
    if ".prediction" in part and ".prediction" not in kept and not is_numeric(part[".prediction"]):
        raise BrmslikeError(
            "these predictions are categories, which have no mean or interval. Count them with value_counts(), "
            "or use epred_draws() for their probabilities."
        )
    names = [name for name in VALUE_COLUMNS if name in part and name not in kept] or [
        name for name in part if is_numeric(part[name]) and name not in (*DRAW_COLUMNS, *_KEY_COLUMNS, *kept)
    ]
    if not names:
        raise BrmslikeError("the table has no numeric column of draws. Name the one that holds them.")
    return names


def _stack(table: pd.DataFrame, names: list[str], order: list[str], kept: list[str]) -> pd.DataFrame:
    """Several columns of draws, one under another."""
    tidy = any(name in table for name in VALUE_COLUMNS)
    carried = [
        name
        for name in table
        if name not in (*names, *VALUE_COLUMNS)
        and (tidy or name in (*DRAW_COLUMNS, *_KEY_COLUMNS, *kept) or not is_numeric(table[name]))
    ]
    long = table[carried].take(np.tile(np.arange(len(table)), len(names))).reset_index(drop=True)
    long[".variable"] = repeated(names, len(table)).set_categories(order)
    long[".value"] = table[names].to_numpy(dtype=float).T.ravel()
    return long


def group_rows(table: pd.DataFrame, by: Sequence[str]) -> tuple[NDArray[np.intp], pd.DataFrame]:
    """Each row's group number, and a table of the groups in order of first appearance."""
    if not by:
        return np.zeros(len(table), dtype=np.intp), pd.DataFrame(index=[0])
    codes = table.groupby(list(by), sort=False, dropna=False, observed=True).ngroup()
    first = np.flatnonzero(~codes.duplicated().to_numpy())
    return pd.factorize(codes)[0], table[list(by)].take(first).reset_index(drop=True)
