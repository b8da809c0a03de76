"""Reading a group-level term, `(1 + x | ID | a/b)`, and its grouping factors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brmslike.design.columns import missing_in
from brmslike.design.matrix import Column
from brmslike.design.names import made_distinct
from brmslike.design.scope import Scope
from brmslike.design.table import require_column
from brmslike.design.transforms.factors import crossed
from brmslike.design.values import Factor
from brmslike.formula.algebra import Term, expand
from brmslike.formula.syntax import Call, Chain, Name, Node, is_call
from brmslike.terms.group.options import Options, read_options
from brmslike.terms.group.varying import Varying, read_varying

_UNSET = ""  # blank text counts as missing, so no level has this name
_JOINT = "\x1f"  # between the parts of a combined level, so that a_b with c differs from a with b_c


@dataclass(frozen=True)
class Grouping:
    """The groups that a row is in: one, or several under mm(). Each is the value of a column or of a combination."""

    memberships: tuple[tuple[Name, ...], ...]

    @property
    def columns(self) -> tuple[Name, ...]:
        return tuple(column for columns in self.memberships for column in columns)

    @property
    def is_multiple(self) -> bool:
        return len(self.memberships) > 1

    @property
    def name(self) -> str:
        names = [":".join(column.name for column in columns) for columns in self.memberships]
        return "mm" + "".join(names) if self.is_multiple else names[0]

    def read(self, scope: Scope, *, allow_unset: bool = False) -> list[Factor]:
        """A factor for each membership.

        With `allow_unset`, rows that have no value in a column, or no such column, share a level of their own.
        """
        found = []
        for columns in self.memberships:
            factors = [_with_unset(scope, column) if allow_unset else scope.factor(column) for column in columns]
            found.append(factors[0] if len(factors) == 1 else crossed(factors, _JOINT))
        return found

    def levels(self, scope: Scope) -> list[str]:
        def learn() -> list[str]:
            factors = self.read(rows_that_have(scope, self.columns))
            each = (factor.used_levels() if scope.extras.drop_unused_levels else factor.levels for factor in factors)
            return list(dict.fromkeys(level for levels in each for level in levels))

        return scope.remember("groups", Name(self.name), learn)

    def labels(self, scope: Scope) -> list[str]:
        return made_distinct(map(level_label, self.levels(scope)))


def rows_that_have(scope: Scope, columns: Sequence[Name]) -> Scope:
    """Rows that are not in a response's subset may lack their group."""
    is_set = ~np.any([missing_in(scope.table[column.name]) for column in columns], axis=0)
    return scope if is_set.all() else Scope(scope.table[is_set], scope.memory, scope.whole, scope.extras)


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


def is_unset(level: str) -> bool:
    return _UNSET in level.split(_JOINT)


@dataclass(frozen=True)
class VaryingTerm:
    """Coefficients of one kind that vary by one grouping."""

    node: Node
    varying: Varying
    grouping: Grouping
    options: Options

    def code(self, scope: Scope, membership: int = 0, thresholds: int = 1) -> tuple[list[Column], np.ndarray]:
        columns, matrix = self.varying.code(scope, membership, thresholds)
        if not columns:
            raise self.node.error("nothing varies in this group-level term.")
        return columns, matrix

    def expressions(self) -> Sequence[Node]:
        return [*self.varying.expressions(), *self.grouping.columns, *self.options.expressions()]


def read_group_term(node: Node) -> list[VaryingTerm]:
    """One entry for each grouping, as `a/b` gives a and a:b, and for each kind of coefficient."""
    bars = node.children[0]
    assert isinstance(bars, Chain)
    if len(bars.operands) > 3 or (len(bars.operands) == 3 and "||" in bars.operators):
        raise node.error("a group-level term is (x | g), (x || g) or (x | ID | g).")
    by_bars = Options(bars.operators[0] == "|", str(bars.operands[1]) if len(bars.operands) == 3 else "")
    return [
        VaryingTerm(node, varying, grouping, options)
        for term in _terms_of(bars.operands[-1])
        for grouping, options in _groupings(term, by_bars)
        for varying in read_varying(bars.operands[0], len(grouping.memberships))
    ]


def _terms_of(groups: Node) -> Sequence[Term]:
    if not (terms := expand(groups).terms):
        raise groups.error("a grouping factor must be a column's name.")
    return terms


def _groupings(term: Term, by_bars: Options) -> list[tuple[Grouping, Options]]:
    call = term[0]
    if len(term) > 1 or not (isinstance(call, Call) and is_call(call, "gr", "mm")):
        return [(Grouping((_columns(term),)), by_bars)]
    groups, options = read_options(call, by_bars)
    if call.function == "gr":
        return [(Grouping((_columns(inner),)), options) for inner in _terms_of(groups[0])]
    for group in groups:
        if len(_terms_of(group)) > 1:
            raise group.error("each group in mm() is a column, or a combination such as a:b.")
    return [(Grouping(tuple(_columns(_terms_of(group)[0]) for group in groups)), options)]


def _columns(term: Term) -> tuple[Name, ...]:
    return tuple(map(_grouping_column, term))


def _grouping_column(node: Node) -> Name:
    """factor(g) is g, with the word that its look-alike levels are meant."""
    column = node.bind("x")["x"] if isinstance(node, Call) and is_call(node, "factor", "as.factor") else node
    if not isinstance(column, Name):
        raise node.error("a grouping factor must be a column's name; its values are taken as levels.")
    return column
