"""Checks on the arguments that summaries and plots share."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import pandas as pd

from brmslike.design.table import no_such_column
from brmslike.errors import BrmslikeError

type Names = str | Sequence[str] | None
type Widths = float | Sequence[float]


def as_list(value: Any) -> list[Any]:
    """None, one thing or several, as a list."""
    if value is None:
        return []
    return list(value) if pd.api.types.is_list_like(value) else [value]


def is_fit(source: object) -> bool:
    return hasattr(type(source), "posterior_epred")


def check_columns(table: pd.DataFrame, names: Iterable[Any]) -> None:
    """Refuse the first name, None aside, that is not a column."""
    for name in names:
        if name is not None and (pd.api.types.is_list_like(name) or name not in table.columns):
            raise BrmslikeError(f"the table has no column {name!r}.{no_such_column(table, name)}")


def as_widths(width: Widths) -> list[float]:
    """Intervals' probabilities, narrowest first."""
    widths = as_list(width)
    if not widths or not all(isinstance(each, Real) and 0 < float(each) <= 1 for each in widths):
        raise BrmslikeError(f"an interval's width is a probability, such as 0.95, or a list of them; got {width!r}.")
    return sorted({float(each) for each in widths})


def as_fits(fits: Any) -> dict[Any, Any]:
    """A dict of fits as it is, or one fit under the name None."""
    named = dict(fits) if isinstance(fits, Mapping) else {None: fits}
    if not named or not all(is_fit(fit) for fit in named.values()):
        raise BrmslikeError(f"expected a fit or a dict of fits by name, not this {type(fits).__name__}.")
    return named
