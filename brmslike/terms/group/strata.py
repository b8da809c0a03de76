"""`gr(g, by = f)`: the levels of f are strata of groups, each with its own standard deviations and correlations."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from brmslike.design.frame import columns_of
from brmslike.design.scope import Scope
from brmslike.design.values import Factor
from brmslike.errors import listing
from brmslike.formula.syntax import Name
from brmslike.terms.group.grouping import Grouping, level_label, rows_that_have
from brmslike.terms.group.options import ByMembership

_MOST_STRATA = 100


class Strata:
    def __init__(self, scope: Scope, grouping: Grouping, by: ByMembership) -> None:
        self.grouping, self.by = grouping, by
        learnt = scope.remember("strata", Name(grouping.name), lambda: self._learn(scope))
        self.levels: list[str] = learnt["levels"]
        self.of_groups = np.array(learnt["of groups"], dtype=np.int64)

    @property
    def names(self) -> list[str]:
        """As brms puts them after a coefficient."""
        stem = self.by.node.name if isinstance(self.by.node, Name) else str(self.by.node)
        return [stem + "".join(level.split()) for level in self.levels]

    def _learn(self, scope: Scope) -> dict[str, Any]:
        node, groups = self.by.node, self.grouping.levels(scope)
        columns = [column for part in self.by.parts for column in columns_of(part, scope.table)]
        scope = rows_that_have(scope, [*self.grouping.columns, *columns])
        factors = [scope.factor(part) for part in self.by.parts]
        each = [factor.used_levels() if scope.extras.drop_unused_levels else factor.levels for factor in factors]
        levels = list(dict.fromkeys(level for own in each for level in own))
        if len(levels) > _MOST_STRATA:
            raise node.error(f"{node} has {len(levels):,} levels, past the limit of {_MOST_STRATA} for by.")
        pairs = self._pairs(self.grouping.read(scope), groups, [factor.with_levels(levels) for factor in factors])
        counts = np.bincount(pairs[:, 0], minlength=len(groups))
        self.refuse_divided([groups[i] for i in np.flatnonzero(counts > 1)])
        if unplaced := [level_label(groups[i]) for i in np.flatnonzero(counts == 0)]:
            raise node.error(
                f"no row gives the {node} of the levels {listing(unplaced)} of {self.grouping.name}. Drop these levels."
            )
        return {"levels": levels, "of groups": pairs[:, 1].tolist()}

    @staticmethod
    def _pairs(memberships: Sequence[Factor], groups: Sequence[str], strata: Sequence[Factor]) -> np.ndarray:
        """The positions of a group and a stratum, for each pair that some row has, in order."""
        places = np.concatenate([factor.with_levels(groups).codes for factor in memberships])
        pairs = np.column_stack([places, np.concatenate([factor.codes for factor in strata])])
        return np.unique(pairs[places >= 0], axis=0)

    def read(self, scope: Scope, membership: int, rows: np.ndarray) -> np.ndarray:
        """The strata of some new rows, which are given as a mask."""
        part, own = self.by.parts[membership], scope.on(scope.table[rows])
        return own.on_levels(part, own.factor(part), self.levels).codes

    def refuse_divided(self, groups: Sequence[str]) -> None:
        if groups:
            raise self.by.node.error(
                f"each level of {self.grouping.name} must lie in one level of {self.by.node}, "
                f"but these lie in several: {listing(map(level_label, groups))}."
            )
