"""One predictor's share of a set of varying coefficients: its rows, and what it adds to the predictor."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from brmslike.design.matrix import Column
from brmslike.design.scope import Scope
from brmslike.lazy import Tensor, pt
from brmslike.terms.category_specific import contribution_by_threshold, require_category_specific
from brmslike.terms.group.grouping import VaryingTerm
from brmslike.terms.group.row_sums import row_sums
from brmslike.terms.group.varying import Kind
from brmslike.terms.plan import Graph, Plan, Step
from brmslike.terms.population import Population


class Member:
    """For each membership it has two inputs by row: the group's position, and the columns times the weight."""

    def __init__(self, key: str, population: Population, term: VaryingTerm, levels: Sequence[str], start: int) -> None:
        self.key, self.population, self.term, self.levels = key, population, term, levels
        self.predictor, self.kind = population.predictor, term.varying.kind
        if self.kind == Kind.BY_THRESHOLD:
            require_category_specific(self.predictor, term.node)
        self.columns: list[Column] = term.code(self.predictor.scope, thresholds=self.predictor.thresholds)[0]
        self.rows = slice(start, start + len(self.columns))  # among all the set's coefficients
        self.effects_key = f"{key}_r"
        self.membership_keys = [f"{key}_in{i}" if i else key for i in range(len(term.grouping.memberships))]
        for column in self.columns if self.kind == Kind.PRODUCT else ():
            if column.name not in population.products:
                raise term.node.error(
                    f"{column.label} can vary only beside its population-level term. Add {column.term} to the formula."
                )

    def matrices(self, scope: Scope) -> list[np.ndarray]:
        term, count = self.term, len(self.membership_keys)
        matrices = [term.code(scope, i, self.predictor.thresholds)[1] for i in range(count)]
        if count == 1:
            return matrices
        weights = term.options.weights_of(scope, count)
        return [np.asfortranarray(matrix * weights[:, [i]]) for i, matrix in enumerate(matrices)]

    @cached_property
    def training_matrices(self) -> list[np.ndarray]:
        return self.matrices(self.predictor.scope)

    @cached_property
    def training_indices(self) -> list[np.ndarray]:
        return [groups.with_levels(self.levels).codes for groups in self.term.grouping.read(self.predictor.scope)]

    def inputs(self, matrices: Sequence[np.ndarray], indices: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
        inputs: dict[str, np.ndarray] = {}
        for key, matrix, index in zip(self.membership_keys, matrices, indices, strict=True):
            inputs |= {f"{key}_Z": matrix, f"{key}_index": index}
        return inputs

    def contributions(self) -> Plan:
        predictor, effects = self.predictor, self.effects_key
        if self.kind == Kind.BY_THRESHOLD:
            plan = contribution_by_threshold(predictor, Step(_by_threshold, (effects, self.key)))
            count = len(self.columns) // predictor.thresholds
            plan.inputs[f"{self.key}_thresholds"] = np.tile(np.eye(predictor.thresholds), (count, 1))
            return plan
        if self.kind == Kind.PRODUCT:
            values = tuple(self.population.products[column.name] for column in self.columns)
            steps = [Step(_times_values, (effects, key, values)) for key in self.membership_keys]
        else:
            steps = [Step(row_sums, (effects, key)) for key in self.membership_keys]
        return Plan(contributions=[(predictor.key, step) for step in steps])


def _times_values(graph: Graph, effects: str, rows: str, values: tuple[str, ...]) -> Tensor:
    index, weights = graph.data(f"{rows}_index"), graph.data(f"{rows}_Z")
    parts = [graph[effects][k][index] * weights[:, k] * graph[value] for k, value in enumerate(values)]
    return sum(parts[1:], parts[0])


def _by_threshold(graph: Graph, effects: str, rows: str) -> Tensor:
    by_coefficient = graph[effects].T[graph.data(f"{rows}_index")] * graph.data(f"{rows}_Z")
    return pt.dot(by_coefficient, graph.data(f"{rows}_thresholds"))
