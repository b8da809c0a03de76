"""Taking in the user's table: its form, its columns' names and its incomplete rows."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from brmslike.errors import BrmslikeError, listing, suggestion
from brmslike.formula.syntax import Name

SAVED_IN_PART = "brmslike: saved in part"  # among the attrs of a loaded table
_SEPARATORS = {";": "semicolons", "\t": "tabs", ",": "commas", "|": "bars"}


def as_table(data: Any) -> pd.DataFrame:
    """A DataFrame of our own, from a pandas, Polars or Arrow table or a dict of columns."""
    if isinstance(data, Mapping):
        data = _from_columns(data)
    elif not isinstance(data, pd.DataFrame) and hasattr(data, "to_pandas"):
        data = _converted(data)
    if not isinstance(data, pd.DataFrame):
        hint = " To use a file, read it first, as with pandas.read_csv." if isinstance(data, str | PathLike) else ""
        raise BrmslikeError(f"the data must be a table or a dict of columns, not a {type(data).__name__}.{hint}")
    if len(data) == 0:
        raise BrmslikeError("the table has no rows.")
    # Copy-on-write is not enough: a DataFrame may be a view of an array that the caller goes on to change.
    # Copied column by column, each is also contiguous, which `copy` would not ensure.
    own = pd.DataFrame({i: column for i, (_, column) in enumerate(data.items())}, data.index, copy=True)
    return own.set_axis([str(name) for name in data.columns], axis="columns")


def _from_columns(columns: Mapping[Any, Any]) -> pd.DataFrame:
    try:
        is_one_row = all(map(pd.api.types.is_scalar, columns.values()))
        return pd.DataFrame(dict(columns), index=[0] if is_one_row else None)
    except (ValueError, TypeError) as error:
        raise BrmslikeError(f"the dict does not make a table: {error}") from error


def _converted(data: Any) -> Any:
    """Polars's Categorical, unlike its Enum, declares no order, but comes out in order of appearance."""
    table, schema = data.to_pandas(), getattr(data, "schema", None)
    if isinstance(schema, Mapping):
        return table.astype({name: "str" for name, kind in schema.items() if str(kind).startswith("Categorical")})
    return table


def require_column(table: pd.DataFrame, node: Name) -> None:
    if node.name not in table.columns:
        raise node.error(f"the table has no column {node.name!r}.{_why_absent(table, node.name)}")
    if not isinstance(table.columns.get_loc(node.name), int):
        raise node.error(f"the table has several columns named {node.name!r}. Rename or drop all but one.")


def _why_absent(table: pd.DataFrame, name: str) -> str:
    if name in table.index.names:
        return " It is in the table's index: call reset_index() first."
    for separator, word in _SEPARATORS.items():
        for header in table.columns:
            if separator in header and name in [part.strip('" ') for part in header.split(separator)]:
                return f" Its header is joined by {word}: read the file with sep={separator!r}."
    top = table.head(10)  # under a title, pandas takes the first columns for an index
    labels = [part for label in top.index for part in (label if isinstance(label, tuple) else [label])]
    cells = [cell for cell in (*top.to_numpy(object).ravel(), *labels) if isinstance(cell, str)]
    if any(name in cell.split(separator) for cell in cells for separator in _SEPARATORS):
        return " That name stands in one of the first rows: read the file with skiprows= to pass over its title."
    return no_such_column(table, name)


def no_such_column(table: pd.DataFrame, name: object) -> str:
    """What to do about it, with a leading space."""
    if table.attrs.get(SAVED_IN_PART):
        return (
            " This fit was saved with only the columns that its model uses. Pass data= to load() or update(), "
            "or save it with keep=."
        )
    return suggestion(name, map(str, table.columns))


def name_rows(index: pd.Index, mask: np.ndarray) -> str:
    """Words for the marked rows, by their labels in the table."""
    labels = index[np.broadcast_to(mask, len(index))].tolist()
    return f"row{'s' if len(labels) > 1 else ''} {listing(labels, 5)}"
