"""Terms whose matrix has a row and a column for each row of the table."""

import numpy as np
import pandas as pd

from brmslike.design.matrices import square_matrix
from brmslike.design.scope import Scope
from brmslike.design.values import label_of
from brmslike.errors import warn
from brmslike.formula.syntax import Node
from brmslike.terms.autocorrelation.base import AutocorrelationTerm, is_set
from brmslike.terms.term import Request


def matrix_of_rows(scope: Scope, node: Node) -> np.ndarray:
    matrix, labels = square_matrix(scope, node)
    places = places_of_rows(scope, node, len(matrix), labels)
    return matrix[np.ix_(places, places)]


def places_of_rows(scope: Scope, node: Node, size: int, labels: list[str] | None) -> np.ndarray:
    """Of the fitted rows in a matrix: by its labels if they are those of the table's index, and else by position."""
    whole = scope.whole
    if size != len(whole):
        raise node.error(f"{node} needs a row for each of the table's {len(whole):,} rows, but it has {size:,}.")
    places, index = np.arange(size), list(map(label_of, whole.index))
    if labels and set(labels) == set(index):
        places = pd.Index(labels).get_indexer(index)
    elif labels:
        _warn_of_other_order(whole, node, labels)
    if size == scope.size:
        return places
    if not whole.index.is_unique:
        raise node.error(f"incomplete rows cannot be taken out of {node}: the table's index repeats. Reset it.")
    return places[whole.index.get_indexer(scope.table.index)]


def _warn_of_other_order(table: pd.DataFrame, node: Node, labels: list[str]) -> None:
    for name, column in table.items():
        if label_of(column.iloc[0]) not in labels:
            continue
        values = list(map(label_of, column))
        if values != labels and set(values) == set(labels):
            warn(
                f"{node} is matched to the rows by position, but its labels are those of the column {name!r} in "
                "another order. To match them by label, make that column the table's index."
            )


class RowMatrixTerm(AutocorrelationTerm):
    """It can only predict all the fitted rows together. `{key}_when` is then each one's place in the matrix."""

    def together(self, scope: Scope) -> np.ndarray | None:
        return np.zeros(scope.size, dtype=np.int64) if scope.size == self.scope.size else None

    def check_held_out(self, rows: np.ndarray) -> None:
        self.refuse_refit(f"{self.arguments['M']} ties them to all the other rows. Use loo().")

    def rows_to_predict(self, scope: Scope, request: Request, draws: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        if not request.incl_autocor or (places := self.places(scope)) is None:
            return {}
        key, y = self.key, self.responses(scope)
        return {f"{key}_group": np.zeros(scope.size, dtype=np.int64), f"{key}_when": places, f"{key}_y": y}

    def places(self, scope: Scope) -> np.ndarray | None:
        """None on a grid. Other rows stand in the fitted order, unless their index and responses show another."""
        size, matrix = self.scope.size, self.arguments["M"]
        if not is_set(scope, self.response_columns):
            warn(f"{self.call} is left out: rows without the response's column are not taken for those of {matrix}.")
            return None
        if scope.size != size:
            raise matrix.error(
                f"{matrix} describes the {size:,} fitted rows, so predicting {scope.size:,} others is not supported. "
                "To leave it out, pass incl_autocor=False."
            )
        fitted, y = self.scope.table.index, self.responses(scope)
        own = self.responses(self.scope)
        if fitted.is_unique and not np.array_equal(own, y):
            places = fitted.get_indexer(scope.table.index)
            if np.array_equal(np.sort(places), np.arange(size)) and (np.isnan(y) | (own[places] == y)).all():
                return places
            if np.array_equal(np.sort(own), np.sort(y)):
                raise matrix.error(
                    f"these rows are in another order than {matrix}. Keep the fitted order, or the index."
                )
        return np.arange(size)
