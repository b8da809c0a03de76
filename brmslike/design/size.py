"""Refusing a design that is too large, before any memory is spent on it."""

from brmslike import limits
from brmslike.formula.syntax import Node


def check_size(node: Node, rows: int, columns: int) -> None:
    if columns > limits.COLUMNS or rows * columns > limits.CELLS:
        raise node.error(
            f"the design would have {rows:,} rows and {min(columns, 10**15):,} columns or more; the limits are "
            f"{limits.COLUMNS:,} columns and {limits.CELLS:,} cells. Give a factor with many levels as (1 | g)."
        )
