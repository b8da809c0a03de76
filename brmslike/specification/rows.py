"""Which rows and columns of the table a model is fitted to."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from brmslike.design import misread
from brmslike.design.columns import missing_in
from brmslike.design.frame import Extras, columns_of
from brmslike.design.scope import Scope
from brmslike.design.table import SAVED_IN_PART, require_column
from brmslike.errors import BrmslikeError, warn
from brmslike.formula.syntax import Name, Node
from brmslike.specification.outcome import subset_of
from brmslike.specification.response_terms import term_arguments
from brmslike.specification.sides import Sides


def columns_read(table: pd.DataFrame, all_sides: Sequence[Sides]) -> list[str]:
    """Every column that the model reads. Each must be there, and so must those that a formula removes."""
    names = [name for sides in all_sides for name in (*columns_of(sides.formula.left, table), *sides.columns())]
    removed = [] if table.attrs.get(SAVED_IN_PART) else [name for sides in all_sides for name in sides.removed()]
    for name in (*names, *removed):
        require_column(table, name)
    return list(dict.fromkeys(name.name for name in names))


def is_observed(table: pd.DataFrame, sides: Sides) -> bool:
    return not any(missing_in(table[name.name]).all() for name in columns_of(sides.formula.response, table))


def rows_to_fit(table: pd.DataFrame, all_sides: Sequence[Sides], extras: Extras, *, is_new: bool) -> np.ndarray:
    """A row needs every column of each response whose subset it is in, but for those that mi() imputes.

    A table that `is_new` is also looked over.
    """
    needs: list[tuple[Name, np.ndarray | bool]] = []
    imputed = [
        name
        for formula in (sides.formula for sides in all_sides if "mi" in sides.formula.additions)
        for name in (*formula.response.names(), *formula.additions["mi"].names())
    ]
    for sides in all_sides:
        subset = term_arguments(sides.formula).get("subset", {}).get("x")
        if subset and len(all_sides) == 1:
            raise subset.error("subset() is for models of several responses. Filter the table instead.")
        inside = subset_of(Scope(table, extras=extras), subset, if_missing=True) if subset else True
        names = sides.columns(is_observed=is_observed(table, sides))
        needs += [(name, name not in imputed and inside) for name in names]
    if not is_new:
        return complete_rows(table, needs)[0]
    planned = [name for s in all_sides if not is_observed(table, s) for name in columns_of(s.formula.response, table)]
    return checked_rows(
        table, needs, [node for s in all_sides for node in (s.formula.left, *s.formula.sides())], planned
    )


def complete_rows(table: pd.DataFrame, needs: Sequence[tuple[Name, np.ndarray | bool]]) -> tuple[np.ndarray, str]:
    """Which rows have every value that they need, and words for what the others lack."""
    lacking: dict[str, np.ndarray] = {}
    for name, where in needs:
        if (missing := missing_in(table[name.name]) & where).any():
            lacking[name.name] = missing | lacking.get(name.name, False)
    complete = ~np.any([np.zeros(len(table), dtype=bool), *lacking.values()], axis=0)
    by_column = "missing values by column: " + ", ".join(f"{name}: {rows.sum():,}" for name, rows in lacking.items())
    if not complete.any():
        raise BrmslikeError(f"no row is complete ({by_column}).")
    return complete, by_column


def checked_rows(
    table: pd.DataFrame,
    needs: Sequence[tuple[Name, np.ndarray | bool]],
    formulas: Sequence[Node],
    planned: Sequence[Name] = (),
) -> np.ndarray:
    """The complete rows, with a warning of the rest. `planned` responses are empty on purpose."""
    used = list(dict.fromkeys(name.name for name, _ in needs))
    misread.refuse_misread_file(table, used, [name.name for name in planned])
    misread.refuse_row_numbers(table, [name for name, _ in needs])
    complete, by_column = complete_rows(table, needs)
    misread.refuse_totals(table, used, complete)
    misread.refuse_look_alike_levels(table if complete.all() else table[used][complete], used, formulas)
    if not complete.all():
        warn(f"{(~complete).sum():,} of {len(table):,} rows are incomplete and left out ({by_column}).")
    return complete
