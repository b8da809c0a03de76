"""The arguments of gr() and mm()."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from brmslike.design.scope import Scope
from brmslike.formula.syntax import Call, Name, Node

_SHARED = ("by", "cor", "id", "cov", "dist")
_DISTRIBUTIONS = ("gaussian", "student")


@dataclass(frozen=True)
class ByMembership:
    """An expression with a value for each of a row's groups: under mm(), `cbind(a, b)`."""

    node: Node
    parts: tuple[Node, ...]


@dataclass(frozen=True)
class Options:
    correlated: bool = True
    shared_id: str = ""  # terms with one ID share a correlation matrix
    by: ByMembership | None = None
    cov: Name | None = None
    is_student: bool = False
    weights: ByMembership | None = None
    scale: bool = True

    def expressions(self) -> list[Node]:
        return [part for argument in (self.by, self.weights) if argument for part in argument.parts]

    def weights_of(self, scope: Scope, memberships: int) -> np.ndarray:
        """Rows x memberships."""
        if self.weights is None:
            return np.full((scope.size, memberships), 1 / memberships)
        node, weights = self.weights.node, np.column_stack([scope.numbers(part) for part in self.weights.parts])
        if not self.scale:
            return weights
        if (negative := (weights < 0).any(axis=1)).any():
            raise node.error(f"weights are negative in {scope.rows(negative)}. To keep them, set scale = FALSE.")
        if (empty := ~weights.any(axis=1)).any():
            raise node.error(f"the weights are all 0 in {scope.rows(empty)}, so they cannot be scaled to sum to 1.")
        return weights / weights.sum(axis=1, keepdims=True)


def read_options(call: Call, by_bars: Options) -> tuple[Sequence[Node], Options]:
    """The call's groups and its options, given what the term's bars say."""
    given = call.options(*(("group",) if call.function == "gr" else ("weights", "scale")), *_SHARED)
    groups = [*call.positional(), *([given["group"]] if "group" in given else [])]
    if call.function == "gr" and len(groups) != 1:
        raise call.error("gr() takes one grouping factor. Name its other arguments, as in gr(g, by = f).")
    if call.function == "mm" and len(groups) < 2:
        raise call.error("mm() needs two grouping factors or more.")
    given = {name: node for name, node in given.items() if str(node) not in ("NULL", "NA")}

    constants = Scope()
    distribution = constants.option(given, "dist", str, "gaussian")
    if distribution not in _DISTRIBUTIONS:
        raise given["dist"].error(f'dist = "{distribution}" is not supported. It takes "gaussian" or "student".')
    cov = given.get("cov")
    if not (cov is None or isinstance(cov, Name)):
        raise cov.error("cov takes the name of a matrix in data2.")
    correlated = constants.option(given, "cor", bool, True) and by_bars.correlated
    shared_id = by_bars.shared_id or constants.option(given, "id", str, "")
    return groups, Options(
        correlated=correlated,
        shared_id=shared_id if correlated else "",
        by=_by_membership(given, "by", len(groups)),
        cov=cov,
        is_student=distribution == "student",
        weights=_by_membership(given, "weights", len(groups)),
        scale=constants.option(given, "scale", bool, True),
    )


def _by_membership(given: dict[str, Node], name: str, memberships: int) -> ByMembership | None:
    if (node := given.get(name)) is None:
        return None
    if memberships == 1:
        return ByMembership(node, (node,))
    if not (isinstance(node, Call) and node.function == "cbind" and len(node.arguments) == memberships):
        raise node.error(f"{name} needs a column for each of the {memberships} groups in mm(), as in cbind(a, b).")
    return ByMembership(node, node.children)
