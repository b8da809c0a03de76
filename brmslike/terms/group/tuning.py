"""Which population values the sampler moves each set of effects with. This changes its coordinates, never the model."""

from collections.abc import Mapping, Sequence

import numpy as np

from brmslike.lazy import Tensor
from brmslike.terms.group.absorption import INTERCEPT, Absorption
from brmslike.terms.group.distribution import Distribution
from brmslike.terms.group.member import Member
from brmslike.terms.group.varying import Kind
from brmslike.terms.plan import Graph, Plan, Step, linear_effect
from brmslike.terms.population import Population


class Tuning:
    """Of one set of varying coefficients."""

    def __init__(self, distribution: Distribution) -> None:
        self.distribution, self.members, self.key = distribution, distribution.members, distribution.key
        self.count, self.levels = distribution.shape
        self.is_multiple = self.members[0].term.grouping.is_multiple
        self.absorptions: dict[Member, Absorption] = {}
        self.slopes: dict[Member, set[int]] = {}  # its predictor's columns that any grouping takes as a slope
        self.ancestors: list[Tuning] = []

    @property
    def index(self) -> np.ndarray:
        """Of its first member's rows."""
        return self.members[0].training_indices[0]

    def is_nested_in(self, other: "Tuning") -> bool:
        if self.is_multiple or other.is_multiple or self.distribution.covariance:
            return False
        if len({id(member.predictor.scope) for member in (*self.members, *other.members)}) > 1:
            return False
        return other.levels < self.levels and bool((self._parents(other)[self.index] == other.index).all())

    def _parents(self, other: "Tuning") -> np.ndarray:
        """For each level, the other grouping's level on one of its rows."""
        parents = np.zeros(self.levels, dtype=np.int64)
        parents[self.index] = other.index
        return parents

    def absorb(self, free: dict[str, set[int]], parent: "Tuning | None") -> None:
        self.ancestors = [*parent.ancestors, parent] if parent else []
        above = list(parent.absorptions.values()) if parent else []
        for member in self.members:
            if member.kind in (Kind.PLAIN, Kind.BY_MEMBERSHIP):
                absorption = self.absorptions[member] = self._absorption(member)
                handed = [one.taken for one in above if one.population is member.population]
                absorption.take(free[member.predictor.key].union(*handed))
                free[member.predictor.key] -= absorption.taken.keys()

    def _absorption(self, member: Member) -> Absorption:
        index = member.training_indices[0]
        if self.is_multiple:  # such levels can stand in for a column only all together, as if they were one
            return Absorption(member.population, np.sum(member.training_matrices, axis=0), np.zeros_like(index), 1)
        return Absorption(member.population, member.training_matrices[0], index, self.levels)

    def add_mean(self, plan: Plan) -> Step | None:
        """The step that gives each effect's population value, if any has one. Its inputs go into the plan."""
        key, covariance = self.key, self.distribution.covariance
        blocks: list[str] = []
        for member, absorption in self.absorptions.items():
            for block, part in absorption.maps(self.slopes[member]).items():
                whole = np.zeros((self.count, self.levels, part.shape[-1]))
                whole[member.rows] = part
                if covariance:
                    whole = np.stack([covariance.components(by_level) for by_level in whole])
                plan.inputs[f"{key}_{len(blocks)}_map"] = whole.reshape(-1, part.shape[-1])
                blocks.append(block)
        for number, ancestor in enumerate(self.ancestors):
            plan.inputs |= self._inherited(number, ancestor)
        ancestors = tuple(ancestor.key for ancestor in self.ancestors)
        return Step(_mean, (key, tuple(blocks), ancestors)) if blocks or ancestors else None

    def _inherited(self, number: int, ancestor: "Tuning") -> dict[str, np.ndarray]:
        """Where each effect finds the ancestor's effect of the same coefficient, and whether there is one."""
        theirs = ancestor.distribution.coefficients
        rows = np.array([theirs.index(one) if one in theirs else -1 for one in self.distribution.coefficients])
        places = np.maximum(rows, 0)[:, None] * ancestor.levels + self._parents(ancestor)
        return {
            f"{self.key}_from{number}": places.ravel(),
            f"{self.key}_has{number}": np.repeat(1.0 * (rows >= 0), self.levels),
        }


def share_out(tunings: Sequence[Tuning], populations: Mapping[str, Population]) -> None:
    """A population-level coefficient is absorbed once, by the grouping with the fewest levels, and handed down from
    there to a grouping nested in that one.
    """
    free = {key: set(range(INTERCEPT, len(population.columns))) for key, population in populations.items()}
    childless: list[Tuning] = []
    for tuning in sorted(tunings, key=lambda tuning: tuning.levels):
        parent = next((coarser for coarser in reversed(childless) if tuning.is_nested_in(coarser)), None)
        tuning.absorb(free, parent)
        childless = [other for other in childless if other is not parent] + [tuning]
    everyones = [absorption for tuning in tunings for absorption in tuning.absorptions.values()]
    for tuning in tunings:
        for member in tuning.absorptions:
            own = [one for one in everyones if one.population is member.population]
            tuning.slopes[member] = {position for one in own for position in one.slopes}


def _mean(graph: Graph, key: str, absorbed: tuple[str, ...], ancestors: tuple[str, ...]) -> Tensor:
    parts = [
        graph.data(f"{key}_{i}_map")[:, 0] * graph[block]
        if graph[block].ndim == 0
        else linear_effect(graph, f"{key}_{i}_map", block)
        for i, block in enumerate(absorbed)
    ]
    for i, ancestor in enumerate(ancestors):
        parts.append(graph[f"{ancestor}_all"].ravel()[graph.data(f"{key}_from{i}")] * graph.data(f"{key}_has{i}"))
    return sum(parts[1:], parts[0])
