"""Coding terms as columns, by the rules of R's model.matrix."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import product
from operator import and_
from typing import NamedTuple

import numpy as np
import pandas as pd

from brmslike import limits
from brmslike.design.bases.polynomial import polynomial_contrasts
from brmslike.design.columns import read_column
from brmslike.design.names import brms_name, made_distinct
from brmslike.design.scope import Scope
from brmslike.design.size import check_size
from brmslike.design.values import Factor, Matrix, is_boolean
from brmslike.formula.algebra import Term, in_order_of_appearance, term_label
from brmslike.formula.syntax import Call, Chain, Name, Node, is_call

_MOST_ORDERED_LEVELS = 95  # as in R

type Reader = Callable[[Scope, Node], np.ndarray | Factor | Matrix]


@dataclass(frozen=True)
class Column:
    name: str  # brms's
    label: str  # readable
    term: str
    polynomials: tuple[str, ...] = field(default=(), compare=False)  # its variables that have polynomial contrasts


INTERCEPT = Column("Intercept", "Intercept", "Intercept")


class _Coded(NamedTuple):
    """One variable's share of a term. Columns are made on demand, after the size is checked."""

    labels: list[str]
    column: Callable[[int], np.ndarray]
    polynomial_of: str = ""


def code_terms(
    scope: Scope,
    terms: Sequence[Term],
    *,
    spans_intercept: bool,
    ones: bool = False,
    read: Reader | None = None,
) -> tuple[list[Column], np.ndarray]:
    """The columns of these terms, after a column of ones if asked for."""
    terms = in_order_of_appearance(terms)
    coded, width = [], int(ones)
    if terms:  # each gives a column or more
        check_size(terms[-1][0], scope.size, width + len(terms))
    for term, parts in zip(terms, _coded_terms(scope, terms, spans_intercept, read or read_variable), strict=True):
        coded.append(parts)
        width += math.prod(len(part.labels) for part in parts)
        check_size(term[0], scope.size, width)

    matrix = np.ones((scope.size, width), order="F")
    labels, owners = ([INTERCEPT.label], [INTERCEPT.term]) if ones else ([], [])
    polynomials: list[tuple[str, ...]] = [()] * len(labels)
    for term, parts in zip(terms, coded, strict=True):
        owner = term_label(term)
        for reversed_choice in product(*(range(len(part.labels)) for part in reversed(parts))):
            choice = list(zip(parts, reversed(reversed_choice), strict=True))  # the first variable varies fastest
            column = matrix[:, len(labels)]
            with np.errstate(all="ignore"):
                for part, i in choice:
                    column *= part.column(i)
            if len(parts) > 1:
                scope.checked(Chain(term, (":",) * (len(term) - 1), place=term[0].place), column)
            labels.append(":".join(part.labels[i] for part, i in choice))
            owners.append(owner)
            polynomials.append(tuple(part.polynomial_of for part in parts if part.polynomial_of))
    names = made_distinct(map(brms_name, labels))
    return list(map(Column, names, made_distinct(labels, " #"), owners, polynomials)), matrix


def _coded_terms(scope: Scope, terms: Sequence[Term], spans_intercept: bool, read: Reader) -> Iterator[list[_Coded]]:
    """A factor is coded by contrasts where the rest of its term is covered by an earlier term, and otherwise by one
    column for each level. Where nothing spans the intercept, the first factor gets a column for each level.
    """
    values: dict[Node, np.ndarray | Factor | Matrix] = {}
    holders: dict[Node, int] = defaultdict(int)  # for each variable, a bit for each earlier term that holds it
    for position, term in enumerate(terms):
        parts, masks = [], [holders[node] for node in term]
        for i, node in enumerate(term):
            if node not in values:
                values[node] = read(scope, node)
            if isinstance(value := values[node], Factor):
                is_covered = reduce(and_, masks[:i] + masks[i + 1 :], -1) != 0
                parts.append(_code_factor(node, value, contrasts=is_covered and spans_intercept))
                spans_intercept = True
            else:
                parts.append(_code_numbers(node, value))
            holders[node] |= 1 << position
        yield parts


def read_variable(scope: Scope, node: Node) -> np.ndarray | Factor | Matrix:
    """A predictor's values, checked, with factors on their training levels."""
    if isinstance(node, Name) and not scope.knows("column", node):
        _refuse_text_with_too_many_levels(scope, node)
    value = scope.value(node)
    if isinstance(value, Matrix):
        return Matrix(scope.checked(node, value.values))
    if isinstance(value, Factor):
        if value.doubt:
            raise node.error(value.doubt)
        return scope.on_training_levels(node, value)
    if isinstance(value, np.ndarray) and is_boolean(value):
        return Factor(np.broadcast_to(value, scope.size).astype(int), ("FALSE", "TRUE"))
    return scope.numbers(node)


def _refuse_text_with_too_many_levels(scope: Scope, node: Name) -> None:
    """Counting a million distinct values is quick; putting them in order is not."""
    column = scope.table.get(node.name)
    if scope.size <= limits.COLUMNS or not (
        isinstance(column, pd.Series) and pd.api.types.infer_dtype(column) == "string"
    ):
        return
    if (count := column.nunique()) > limits.COLUMNS:
        sample = read_column(column.dropna().iloc[:: scope.size // limits.COLUMNS])
        if isinstance(sample, Factor) and sample.doubt:
            raise node.error(sample.doubt)
        check_size(node, scope.size, count)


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
        return _Coded([stem + level for level in factor.level_names()], lambda i: codes == i)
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
            return _Coded(
                [stem + suffix for suffix in suffixes], lambda i: table[codes, i], "" if factor.coding else stem
            )
    return _Coded([stem + level for level in factor.level_names()[1:]], lambda i: codes == i + 1)
