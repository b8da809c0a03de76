"""The matrices and vectors of `data2`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from brmslike import limits
from brmslike.design.frame import Frame
from brmslike.design.values import label_of
from brmslike.errors import BrmslikeError, listing, suggestion
from brmslike.formula.syntax import Name, Node

type Matrices = dict[str, pd.DataFrame | np.ndarray]


def as_data2(data2: Any) -> Matrices:
    """Copies of our own, as floats. A DataFrame keeps its labels, as text, unless they only count from 0."""
    if data2 is None:
        return {}
    if not isinstance(data2, Mapping):
        raise BrmslikeError(f'data2 takes a dict, such as {{"A": matrix}}, not a {type(data2).__name__}.')
    return {str(name): _own(str(name), value) for name, value in data2.items()}


def _own(name: str, given: Any) -> pd.DataFrame | np.ndarray:
    if np.prod(getattr(given, "shape", ()), dtype=float) > limits.CELLS:
        raise BrmslikeError(f"data2[{name!r}] is past the limit of {limits.CELLS:,} cells.")
    try:
        values = np.array(given.toarray() if hasattr(given, "toarray") else given, dtype=float)
    except (TypeError, ValueError):
        hint = " If its first column holds the labels, make that its index." if hasattr(given, "columns") else ""
        raise BrmslikeError(f"data2[{name!r}] must hold only numbers.{hint}") from None
    if not np.isfinite(values).all():
        raise BrmslikeError(f"data2[{name!r}] has missing or infinite values.")
    if not isinstance(given, pd.DataFrame) or (_only_counts(given.index) and _only_counts(given.columns)):
        return values
    rows, columns = (None if _only_counts(x) else list(map(label_of, x)) for x in (given.index, given.columns))
    return pd.DataFrame(values, rows, columns)


def _only_counts(labels: pd.Index) -> bool:
    return isinstance(labels, pd.RangeIndex) and labels.equals(pd.RangeIndex(len(labels)))


def from_data2(scope: Frame, node: Node) -> pd.DataFrame | np.ndarray:
    if not isinstance(node, Name):
        raise node.error("expected the name of a matrix in data2.")
    if node.name not in scope.extras.data2:
        offer = suggestion(node.name, scope.extras.data2) or f' Pass data2={{"{node.name}": matrix}}.'
        raise node.error(f"data2 has no {node.name!r}.{offer}")
    return scope.extras.data2[node.name]


def square_matrix(scope: Frame, node: Node) -> tuple[np.ndarray, list[str] | None]:
    """A square matrix of data2 with its columns in the order of its rows, and its labels if it has any."""
    given = from_data2(scope, node)
    if given.ndim != 2 or given.shape[0] != given.shape[1]:
        raise node.error(f"{node} must be a square matrix, but its shape is {given.shape}.")
    if not isinstance(given, pd.DataFrame):
        return given, None
    rows, columns = (None if _only_counts(labels) else labels.tolist() for labels in (given.index, given.columns))
    labels = rows or columns or []
    if repeated := pd.Index(labels)[pd.Index(labels).duplicated()].tolist():
        raise node.error(f"{node} has the labels {listing(repeated)} more than once.")
    if rows and columns and set(rows) != set(columns) and set(rows) & set(columns):
        raise node.error(f"the rows and columns of {node} differ in the labels {listing(set(rows) ^ set(columns))}.")
    is_matched = rows and columns and set(rows) == set(columns)
    return (given[rows] if is_matched else given).to_numpy(), labels


def matrix_for_levels(scope: Frame, node: Node, levels: Sequence[str]) -> np.ndarray:
    """The rows and columns of a labelled, symmetric matrix that belong to these levels, in their order."""
    matrix, labels = square_matrix(scope, node)
    if labels is None:
        raise node.error(f"{node} has no labels. Pass a DataFrame whose index holds the levels.")
    places = pd.Index(labels).get_indexer(list(levels))
    if (places < 0).any():
        raise node.error(f"{node} lacks the levels {listing(np.array(levels, dtype=object)[places < 0])}.")
    require_symmetric(node, matrix)
    return matrix[np.ix_(places, places)]


def require_symmetric(node: Node, matrix: np.ndarray) -> None:
    if np.abs(matrix - matrix.T).max() > 1e-8 * np.abs(matrix).max():
        raise node.error(f"{node} is not symmetric.")


def cholesky_factor(node: Node, matrix: np.ndarray) -> np.ndarray:
    try:
        return np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        raise node.error(f"{node} is not positive definite, so it is no covariance matrix.") from None
