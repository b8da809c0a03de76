"""A matrix of data2 as a predictor. Its columns join the table, and its name in a formula stands for their sum."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from brmslike.formula.syntax import Brackets, Chain, Name, Node, Unary


def matrix_columns(
    sides: Iterable[Node], table: pd.DataFrame, data2: Mapping[str, pd.DataFrame | np.ndarray]
) -> dict[Name, list[str]]:
    """As in R, a column is named after its matrix and then its own label or number."""
    found = {}
    for name in (name for side in sides for name in _plain_variables(side)):
        if name.name in data2 and name.name not in table and (matrix := data2[name.name]).ndim == 2:
            is_labelled = isinstance(matrix, pd.DataFrame) and not isinstance(matrix.columns, pd.RangeIndex)
            labels = list(matrix.columns) if is_labelled else range(1, matrix.shape[1] + 1)  # type: ignore[union-attr]
            if len(set(labels)) < len(labels):
                raise name.error(f"the columns of {name} need labels that differ.")
            found[name] = [f"{name.name}{label}" for label in labels]
    return found


def with_columns(
    table: pd.DataFrame, matrices: Mapping[Name, list[str]], data2: Mapping[str, pd.DataFrame | np.ndarray]
) -> pd.DataFrame:
    """The matrix has the table's rows in their order. Other rows, as of a refit, must bring its columns along."""
    for name, columns in matrices.items():
        values, present = np.asarray(data2[name.name]), [column for column in columns if column in table]
        if present == columns and (len(table) != len(values) or np.array_equal(table[columns], values)):
            continue
        if present:
            raise name.error(f"the table has its own column {present[0]!r}, which is also one of {name}'s. Rename it.")
        if len(values) != len(table):
            raise name.error(f"{name} has {len(values):,} rows, but the table has {len(table):,}.")
        table = table.assign(**dict(zip(columns, values.T, strict=True)))
    return table


def written_out(node: Node, matrices: Mapping[Name, list[str]]) -> Node:
    match node:
        case Name() if node in matrices:
            names = tuple(Name(column, place=node.place) for column in matrices[node])
            return Brackets(Chain(names, ("+",) * (len(names) - 1), place=node.place), place=node.place)
        case Brackets():
            return replace(node, inner=written_out(node.inner, matrices))
        case Unary():
            return replace(node, operand=written_out(node.operand, matrices))
        case Chain():
            return replace(node, operands=tuple(written_out(operand, matrices) for operand in node.operands))
    return node


def _plain_variables(node: Node) -> list[Name]:
    """Those outside any call, since gr(), car() and their like take matrices of another kind."""
    if isinstance(node, Brackets | Unary | Chain):
        return [name for child in node.children for name in _plain_variables(child)]
    return [node] if isinstance(node, Name) else []
