"""The left side of a group-level term: which coefficients vary, and their columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from brmslike.design.matrix import Column, code_terms
from brmslike.design.names import brms_name
from brmslike.design.scope import Scope
from brmslike.formula.algebra import Term, TermList, expand
from brmslike.formula.syntax import Call, Chain, Node, is_call
from brmslike.terms.category_specific import CategorySpecific
from brmslike.terms.products import Products, product_columns


class Kind(Enum):
    """In the order that brms gives their coefficients."""

    PLAIN = "plain"
    BY_THRESHOLD = "cs"
    BY_MEMBERSHIP = "mmc"
    PRODUCT = "mo, me or mi"


@dataclass(frozen=True)
class Varying:
    """The terms of one kind."""

    kind: Kind
    terms: tuple[Term, ...]
    intercept: bool | None = False
    cmc: bool = True  # without an intercept, the first factor has a column for each level

    def expressions(self) -> list[Node]:
        """The parts whose names are columns."""
        nodes = [node for term in self.terms for node in term]
        return [part for node in nodes for part in (Products.expressions(node) if Products.claims(node) else [node])]

    def code(self, scope: Scope, membership: int = 0, thresholds: int = 1) -> tuple[list[Column], np.ndarray]:
        """The columns of mo(), me() and mi() hold ones: their values depend on parameters."""
        if self.kind == Kind.PRODUCT:
            columns = product_columns(scope, self.terms)
            return columns, np.ones((scope.size, len(columns)))
        if self.kind == Kind.BY_MEMBERSHIP:
            calls = [term[0] for term in self.terms]
            values = [scope.as_model_frame().numbers(call.children[membership]) for call in calls]
            return [Column(brms_name(str(call)), str(call), str(call)) for call in calls], np.column_stack(values)
        has_index = any(len(term) == 1 and is_call(term[0], "index") for term in self.terms)
        ones = not has_index if self.intercept is None else self.intercept
        spans_intercept = ones or has_index or not self.cmc
        columns, matrix = code_terms(scope.as_model_frame(), self.terms, spans_intercept=spans_intercept, ones=ones)
        if self.kind == Kind.BY_THRESHOLD:
            steps = [f"[{k + 1}]" for k in range(thresholds)]
            columns = [replace(c, name=c.name + step, label=c.label + step) for c in columns for step in steps]
            matrix = np.repeat(matrix, thresholds, axis=1)
        return columns, matrix


def read_varying(node: Node, memberships: int) -> list[Varying]:
    """`memberships` is the number of groups that each row is in."""
    whole = expand(node)
    by_kind: dict[Kind, list[Term]] = {kind: [] for kind in Kind}
    for term in whole.terms:
        by_kind[_kind_of(term, memberships)].append(term)
    if specific := by_kind[Kind.BY_THRESHOLD]:
        if len(specific) < len(whole.terms):
            raise node.error("cs() needs a group-level term of its own, as in (x | g) + (cs(0 + z) | g).")
        inside = _inside_cs(specific)
        return [Varying(Kind.BY_THRESHOLD, inside.terms, inside.intercept)]
    plain = Varying(Kind.PLAIN, tuple(by_kind.pop(Kind.PLAIN)), whole.intercept)
    others = [Varying(kind, tuple(terms)) for kind, terms in by_kind.items() if terms]
    return others if others and not plain.terms and plain.intercept is False else [plain, *others]


def _kind_of(term: Term, memberships: int) -> Kind:
    for node in term:
        is_specific = CategorySpecific.claims(node)
        if not (isinstance(node, Call) and (is_specific or node.function == "mmc")):
            continue
        if len(term) > 1:
            raise node.error(f"{node.function}() cannot be part of an interaction.")
        if is_specific:
            if memberships > 1:
                raise node.error("cs() is not supported in a multi-membership term.")
            return Kind.BY_THRESHOLD
        node.options()
        if memberships == 1:
            raise node.error("mmc() is only for multi-membership terms, as in (mmc(x1, x2) | mm(g1, g2)).")
        if len(node.arguments) != memberships:
            raise node.error(f"mmc() needs a column for each of the {memberships} groups in mm().")
        return Kind.BY_MEMBERSHIP
    return Kind.PRODUCT if any(map(Products.claims, term)) else Kind.PLAIN


def _inside_cs(terms: Sequence[Term]) -> TermList:
    """As in brms, only a 0 inside cs() removes the intercept."""
    parts = tuple(call.bind("expr")["expr"] for call, *_ in terms if isinstance(call, Call))
    return expand(Chain(parts, ("+",) * (len(parts) - 1), place=parts[0].place) if len(parts) > 1 else parts[0])
