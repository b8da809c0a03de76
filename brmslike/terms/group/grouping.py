"""Reading a group-level term, `(1 + x | ID | a/b)`, and its grouping factors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brmslike.design.columns import missing_in
from brmslike.design.matrix import Column, code_terms
from brmslike.design.names import made_distinct
from brmslike.design.scope import Scope
from brmslike.design.table import require_column
from brmslike.design.transforms.factors import crossed
from brmslike.design.values import Factor
from brmslike.formula.algebra import TermList, expand
from brmslike.formula.syntax import Call, Chain, Name, Node, is_call

_UNSET = ""  # blank text counts as missing, so no level has this name
_JOINT = "\x1f"  # between the parts of a combined level, so that a_b with c differs from a with b_c


@dataclass(frozen=True)
class Grouping:
    """A column, or a combination of columns, whose values are the groups."""

    columns: tuple[Name, ...]

    @property
    def name(self) -> str:
        return ":".join(column.name for column in self.columns)

    def read(self, scope: Scope, *, allow_unset: bool = False) -> Factor:
        """With `allow_unset`, rows that have no value in a column, or no such column, share a level of their own."""
        factors = [_with_unset(scope, column) if allow_unset else scope.factor(column) for column in self.columns]
        return factors[0] if len(factors) == 1 else crossed(factors, _JOINT)

    def levels(self, scope: Scope) -> list[str]:
        def learn() -> list[str]:
            """Rows that are not in a response's subset may lack their group."""
            is_set = ~np.any([missing_in(scope.table[column.name]) for column in self.columns], axis=0)
            groups = self.read(scope if is_set.all() else Scope(scope.table[is_set], scope.memory, scope.whole))
            return groups.used_levels() if scope.extras.drop_unused_levels else list(groups.levels)

        return scope.remember("groups", Name(self.name), learn)

    def labels(self, scope: Scope) -> list[str]:
        return made_distinct(map(level_label, self.levels(scope)))


def _with_unset(scope: Scope, column: Name) -> Factor:
    if column.name not in scope.table:
        return Factor(np.zeros(scope.size, dtype=np.int64), (_UNSET,))
    require_column(scope.table, column)
    is_set = ~missing_in(scope.table[column.name])
    if is_set.all():
        return scope.factor(column)
    codes, levels = np.zeros(scope.size, dtype=np.int64), [_UNSET]
    if is_set.any():
        known = Scope(scope.table[is_set], scope.memory).factor(column)
        codes[is_set] = known.codes + 1
        levels += known.levels
    return Factor(codes, tuple(levels))


def level_label(level: str) -> str:
    return level.replace(_JOINT, "_")


@dataclass(frozen=True)
class VaryingTerm:
    """Coefficients that vary by one grouping."""

    node: Node
    varying: TermList
    grouping: Grouping
    correlated: bool
    shared_id: str  # terms with one ID share a correlation matrix

    def code(self, scope: Scope) -> tuple[list[Column], np.ndarray]:
        has_index = any(len(term) == 1 and is_call(term[0], "index") for term in self.varying.terms)
        ones = not has_index if self.varying.intercept is None else self.varying.intercept
        columns, matrix = code_terms(
            scope.as_model_frame(), self.varying.terms, spans_intercept=ones or has_index, ones=ones
        )
        if not columns:
            raise self.node.error("nothing varies in this group-level term.")
        return columns, matrix

    def expressions(self) -> Sequence[Node]:
        return [*(node for term in self.varying.terms for node in term), *self.grouping.columns]


def read_group_term(node: Node) -> list[VaryingTerm]:
    """One entry for each grouping: `a/b` gives a and a:b."""
    bars = node.children[0]
    assert isinstance(bars, Chain)
    if len(bars.operands) > 3 or (len(bars.operands) == 3 and "||" in bars.operators):
        raise node.error("a group-level term is (x | g), (x || g) or (x | ID | g).")
    varying, groups = expand(bars.operands[0]), bars.operands[-1]
    correlated, shared_id = bars.operators[0] == "|", str(bars.operands[1]) if len(bars.operands) == 3 else ""
    if isinstance(groups, Call) and groups.function == "gr":
        options = groups.bind("group", "cor", "id")
        correlated &= Scope().option(options, "cor", bool, True)
        groups, shared_id = options["group"], Scope().option(options, "id", str, shared_id)

    groupings = []
    for term in expand(groups).terms:
        groupings.append(Grouping(tuple(map(_grouping_column, term))))
    if not groupings:
        raise groups.error("a grouping factor must be a column's name.")
    return [VaryingTerm(node, varying, grouping, correlated, shared_id) for grouping in groupings]


def _grouping_column(node: Node) -> Name:
    """factor(g) is g, with the word that its look-alike levels are meant."""
    column = node.bind("x")["x"] if isinstance(node, Call) and is_call(node, "factor", "as.factor") else node
    if not isinstance(column, Name):
        raise node.error("a grouping factor must be a column's name; its values are taken as levels.")
    return column
