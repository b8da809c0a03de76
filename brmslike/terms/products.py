"""Monotonic effects, `mo(x)`: a slope, and a simplex that shares it among the steps (Bürkner and Charpentier 2020)."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np

from brmslike import limits
from brmslike.design.matrix import Column, code_terms, read_variable
from brmslike.design.scope import Scope
from brmslike.design.values import Factor, Matrix
from brmslike.formula.algebra import Term, in_order_of_appearance, term_label
from brmslike.formula.syntax import Call, Node, is_call
from brmslike.lazy import Tensor, pt
from brmslike.priors.assignment import Assignment, Slot
from brmslike.terms import simplex
from brmslike.terms.plan import Block, Graph, Plan, Section, Step
from brmslike.terms.population import Population
from brmslike.terms.predictor import Predictor
from brmslike.terms.special import Claimed, SpecialTerm


class Products(SpecialTerm):
    """All the terms of one predictor that hold mo(). Each column has its own simplex for each mo() in it."""

    @classmethod
    def claims(cls, variable: Node) -> bool:
        return is_call(variable, "mo")

    @classmethod
    def build(cls, scope: Scope, claimed: Claimed, populations: Mapping[str, Population]) -> list[Self]:
        built = [cls(predictor.scope, predictor, terms) for predictor, terms in claimed if terms]
        for products in built:
            keys = {column.name: f"{products.key}{i}_value" for i, column in enumerate(products.columns)}
            populations[products.predictor.key].products = keys
        return built

    def __init__(self, scope: Scope, predictor: Predictor, terms: Sequence[Term]) -> None:
        self.scope, self.predictor, self.key = scope, predictor, f"{predictor.key}_mo"
        self.terms = in_order_of_appearance(terms)
        self.columns = code_terms(scope, self.terms, spans_intercept=True, read=_as_multiplier)[0]
        calls = {term_label(term): [node for node in term if self.claims(node)] for term in self.terms}
        self.b_slots = [predictor.slot("b", coef=c.name, label=c.label, term=c.term) for c in self.columns]
        self.simplexes: dict[str, tuple[Node, Slot]] = {}
        self.keys_by_column: list[tuple[str, ...]] = []
        for i, column in enumerate(self.columns):
            self.keys_by_column.append(tuple(f"{self.key}{i}_{j}" for j in range(len(calls[column.term]))))
            for j, (key, call) in enumerate(zip(self.keys_by_column[-1], calls[column.term], strict=True), start=1):
                where = {"coef": f"{column.name}{j}", "label": f"{column.label}{j}", "term": column.term}
                slot = predictor.slot(
                    "simo", default="dirichlet(1)", default_is_own=True, accepts=frozenset({"dirichlet"}), **where
                )
                self.simplexes[key] = call, slot
        self.slots = [*self.b_slots, *(slot for _, slot in self.simplexes.values())]

    def rows(self, scope: Scope) -> dict[str, np.ndarray]:
        multipliers = code_terms(scope, self.terms, spans_intercept=True, read=_as_multiplier)[1]
        rows = {f"{self.key}{i}_by": column for i, column in enumerate(multipliers.T)}
        return rows | {f"{key}_rank": _ranks(scope, call)[0] for key, (call, _) in self.simplexes.items()}

    def coded(self) -> Sequence[Column]:
        return self.columns

    def uses(self, resp: str) -> Iterator[dict[str, str]]:
        for term in self.terms:
            yield self.roles(term) | self.roles(filter(self.claims, term), "ordinal")

    def plan(self, priors: Assignment) -> Plan:
        plan, rows, named = Plan(has_ridge=True), self.training_rows, self.predictor.named
        evenly_spaced = [
            rows[f"{self.key}{i}_by"] * np.prod([rows[f"{key}_rank"] for key in keys], axis=0)
            for i, keys in enumerate(self.keys_by_column)
        ]
        slopes = Block(
            f"{self.key}_b", [priors[s] for s in self.b_slots], self.predictor.guess(np.column_stack(evenly_spaced))
        )
        names, labels = [f"bsp_{named(c.name)}" for c in self.columns], [named(c.label) for c in self.columns]
        plan.add(slopes, names, Section.COEFFICIENTS, labels)
        for key, (call, slot) in self.simplexes.items():
            steps = [f"[{i + 1}]" for i in range(_ranks(self.scope, call)[1])]
            shares, texts = ([named(stem) + step for step in steps] for stem in (slot.coef, slot.label))
            plan.extend(simplex.plan(key, slot, priors, [f"simo_{x}" for x in shares], Section.SIMPLEXES, texts))
        for i, keys in enumerate(self.keys_by_column):
            plan.definitions[f"{self.key}{i}_value"] = Step(_value, (self.key, i, keys))
            plan.contributions.append((self.predictor.key, Step(_effect, (self.key, i))))
        return plan


def product_columns(scope: Scope, terms: Sequence[Term]) -> list[Column]:
    """The columns of terms that hold mo(), me() or mi()."""
    return code_terms(scope, in_order_of_appearance(terms), spans_intercept=True, read=_as_multiplier)[0]


def _as_multiplier(scope: Scope, node: Node) -> np.ndarray | Factor | Matrix:
    return np.ones(scope.size) if is_call(node, "mo") else read_variable(scope, node)


def _ranks(scope: Scope, call: Node) -> tuple[np.ndarray, int]:
    """How many steps each row lies above the lowest value, and how many steps there are."""
    assert isinstance(call, Call)
    node = call.bind("x")["x"]
    value = scope.value(node)
    is_ordered = isinstance(value, Factor) and value.ordered  # and so meant as levels, whatever they look like
    value = scope.on_training_levels(node, scope.factor(node)) if is_ordered else read_variable(scope, node)
    if isinstance(value, Factor) and is_ordered:
        ranks, steps = value.codes, len(value.levels) - 1
    elif isinstance(value, np.ndarray) and (value == np.round(value)).all():
        lowest, highest = scope.remember("range", call, lambda: [float(value.min()), float(value.max())])
        if (outside := (value < lowest) | (value > highest)).any():
            raise node.error(f"{call} was fitted from {lowest:g} to {highest:g}, but not {scope.rows(outside)}.")
        ranks, steps = value - lowest, int(highest - lowest)
    else:
        raise node.error("mo() takes an ordered factor or whole numbers.")
    if not 1 <= steps <= limits.COLUMNS:
        raise node.error(f"{call} has {steps:,} steps; it needs from 1 to {limits.COLUMNS:,}.")
    return ranks.astype(np.int64), steps


def _effect(graph: Graph, key: str, column: int) -> Tensor:
    return graph[f"{key}_b"][column] * graph[f"{key}{column}_value"]


def _value(graph: Graph, key: str, column: int, simplexes: tuple[str, ...]) -> Tensor:
    effect = graph.data(f"{key}{column}_by")
    for shares in simplexes:
        heights = graph[shares].shape[0] * pt.concatenate([[0.0], pt.cumsum(graph[shares], axis=0)])
        effect = effect * heights[graph.data(f"{shares}_rank")]
    return effect
