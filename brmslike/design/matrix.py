"""Coding terms as columns, by the rules of R's model.matrix."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from brmslike import limits
from brmslike.design.bases.polynomial import polynomial_contrasts
from brmslike.design.names import brms_name, made_distinct
from brmslike.design.scope import Scope
from brmslike.design.values import Factor, Matrix
from brmslike.formula.algebra import Term, in_order_of_appearance, term_label
from brmslike.formula.syntax import Call, Name, Node, is_call

_MOST_ORDERED_LEVELS = 95  # as in R


@dataclass(frozen=True)
class Column:
    name: str  # brms's
    label: str  # readable
    term: str


INTERCEPT = Column("Intercept", "Intercept", "Intercept")


class _Coded(NamedTuple):
    """One variable's share of a term. Columns are made on demand, after the size is checked."""

    labels: list[str]
    column: Callable[[int], np.ndarray]


def code_terms(
    scope: Scope,
    terms: Sequence[Term],
    *,
    spans_intercept: bool,
    ones: bool = False,
    read: Callable[[Scope, Node], np.ndarray | Factor | Matrix] | None = None,
) -> tuple[list[Column], np.ndarray]:
    """The columns of these terms, after a column of ones if asked for.

    A factor is coded by contrasts where the rest of its term is covered by an earlier term, and otherwise by one
    column for each level. Where nothing spans the intercept, the first factor gets a column for each level.
    """
    terms = in_order_of_appearance(terms)
    variables = dict.fromkeys(node for term in terms for node in term)
    values = {node: (read or read_variable)(scope, node) for node in variables}

    coded, width = [], int(ones)
    earlier: list[frozenset[Node]] = []
    for term in terms:
        parts = []
        for node in term:
            value = values[node]
            if isinstance(value, Factor):
                rest = frozenset(term) - {node}
                is_covered = not rest or any(rest <= other for other in earlier)
                parts.append(_code_factor(node, value, contrasts=is_covered and spans_intercept))
                spans_intercept = True
            else:
                parts.append(_code_numbers(node, value))
        earlier.append(frozenset(term))
        coded.append(parts)
        width += math.prod(len(part.labels) for part in parts)
        check_size(term[0], scope.size, width)

    matrix = np.ones((scope.size, width), order="F")
    labels = [(INTERCEPT.label, INTERCEPT.term)] if ones else []
    for term, parts in zip(terms, coded, strict=True):
        for reversed_choice in product(*(range(len(part.labels)) for part in reversed(parts))):
            choice = list(zip(parts, reversed(reversed_choice), strict=True))  # the first variable varies fastest
            with np.errstate(over="ignore"):
                for part, i in choice:
                    matrix[:, len(labels)] *= part.column(i)
            if len(parts) > 1:
                scope.checked(term[0], matrix[:, len(labels)])
            labels.append((":".join(part.labels[i] for part, i in choice), term_label(term)))
    names = made_distinct(brms_name(label) for label, _ in labels)
    readable = made_distinct((label for label, _ in labels), " #")
    return [Column(name, label, term) for name, label, (_, term) in zip(names, readable, labels, strict=True)], matrix


def check_size(node: Node, rows: int, columns: int) -> None:
    if columns > limits.COLUMNS or rows * columns > limits.CELLS:
        raise node.error(
            f"the design would have {rows:,} rows and {columns:,} columns or more; the limits are "
            f"{limits.COLUMNS:,} columns and {limits.CELLS:,} cells. Give a factor with many levels as (1 | g)."
        )


def read_variable(scope: Scope, node: Node) -> np.ndarray | Factor | Matrix:
    """A predictor's values, checked, with factors on their training levels."""
    value = scope.value(node)
    if isinstance(value, Matrix):
        return Matrix(scope.checked(node, value.values))
    if isinstance(value, Factor):
        if value.doubt:
            raise node.error(value.doubt)
        return scope.on_training_levels(node, value)
    if isinstance(value, np.ndarray) and value.dtype == bool:
        return Factor(np.broadcast_to(value, scope.size).astype(int), ("FALSE", "TRUE"))
    return scope.numbers(node)


def _stem(node: Node) -> str:
    """What a variable's columns are named after."""
    if isinstance(node, Call) and is_call(node, "index", "indicator"):
        node = node.bind("x", "reference")["x"]
    return node.name if isinstance(node, Name) else str(node)


def _code_numbers(node: Node, value: np.ndarray | Matrix) -> _Coded:
    columns = value.values if isinstance(value, Matrix) else value[:, None]
    suffixes = [str(i + 1) for i in range(columns.shape[1])] if isinstance(value, Matrix) else [""]
    return _Coded([_stem(node) + suffix for suffix in suffixes], lambda i: columns[:, i])


def _code_factor(node: Node, factor: Factor, *, contrasts: bool) -> _Coded:
    stem, codes, count = _stem(node), factor.codes, len(factor.levels)
    coding = factor.coding or ("poly" if factor.ordered else "treatment")
    if coding == "index" or not contrasts:
        return _Coded([stem + level for level in factor.levels], lambda i: codes == i)
    if count < 2:
        raise node.error(f"{node} has the one level {factor.levels[0]!r}, so there is nothing to contrast. Drop it.")
    numbered = [f"{stem}{i}" for i in range(1, count)]
    match coding:
        case "sum":
            return _Coded(numbered, lambda i: 1.0 * (codes == i) - (codes == count - 1))
        case "helmert":
            return _Coded(numbered, lambda i: (i + 1.0) * (codes == i + 1) - (codes <= i))
        case "poly":
            if count > _MOST_ORDERED_LEVELS:
                raise node.error(f"{node} has too many levels ({count}) for polynomial contrasts. Use indicator().")
            table = polynomial_contrasts(count)
            suffixes = [".L", ".Q", ".C", *(f"^{i}" for i in range(4, count))][: count - 1]
            return _Coded([stem + suffix for suffix in suffixes], lambda i: table[codes, i])
    return _Coded([stem + level for level in factor.levels[1:]], lambda i: codes == i + 1)
