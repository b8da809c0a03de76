"""The thresholds of an ordinal response: free or equidistant, and for all rows or for each group of them."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from brmslike.design.names import brms_name
from brmslike.design.scope import Scope
from brmslike.formula.syntax import Node
from brmslike.lazy import Tensor, pt
from brmslike.priors.assignment import UNIVARIATE, Assignment, Slot
from brmslike.terms.plan import Arrays, Block, Graph, Guess, Plan, Section, Step, Supply, Variable
from brmslike.terms.population import Population
from brmslike.terms.predictor import Predictor
from brmslike.terms.term import ModelTerm


class Thresholds(ModelTerm):
    """As an intercept is, they are sampled where the predictors are at their means, and reported where those are 0.

    `counts` has the number of thresholds by level of `groups`, or under "" where there are no groups.
    """

    def __init__(
        self, predictor: Predictor, population: Population | None, counts: dict[str, int], groups: Node | None
    ) -> None:
        self.scope, self.predictor, self.population = predictor.scope, predictor, population
        self.counts, self.groups, self.key = counts, groups, f"{predictor.key}_Intercept"
        family = predictor.family
        accepts = UNIVARIATE - {"constant"} if family.ordered_thresholds and not family.equidistant else UNIVARIATE
        self.own: dict[str, list[Slot]] = {}
        for level, count in counts.items():
            intercept = partial(predictor.slot, "Intercept", group=brms_name(level), default=predictor.intercept_prior)
            if family.equidistant:
                delta = predictor.slot(
                    "delta", group=brms_name(level), lb=0.0 if family.ordered_thresholds else -np.inf
                )
                self.own[level] = [intercept(), delta]
            else:
                self.own[level] = [intercept(coef=str(k + 1), accepts=accepts) for k in range(count)]
        self.slots = [slot for slots in self.own.values() for slot in slots]

    def rows(self, scope: Scope) -> dict[str, np.ndarray]:
        if self.groups is None:
            return {}
        group = scope.on_levels(self.groups, scope.factor(self.groups), list(self.counts)).codes
        counts = np.array(list(self.counts.values()))
        within = np.minimum(np.arange(counts.max()), counts[group, None] - 1)  # a row repeats its last one
        return {f"{self.key}_places": (np.cumsum(counts) - counts)[group, None] + within}

    def uses(self, resp: str) -> Iterator[dict[str, str]]:
        yield self.roles([self.groups] if self.groups else [], "factor")

    def plan(self, priors: Assignment) -> Plan:
        plan = Plan()
        keys = [f"{self.key}{i}" for i in range(len(self.counts))] if self.groups else [self.key]
        for number, (key, level) in enumerate(zip(keys, self.counts, strict=True), start=1):
            self._plan_group(plan, priors, key, level, f"_{number}" if self.groups else "")
        if self.groups:
            plan.definitions[self.key] = Step(_by_row, (self.key, tuple(keys)))
        plan.supplies.append(Supply(self.predictor.resp, "thresholds", self.key, by_row=bool(self.groups)))
        return plan

    def _plan_group(self, plan: Plan, priors: Assignment, key: str, level: str, suffix: str) -> None:
        address, family, count = self.predictor.address, self.predictor.family, self.counts[level]
        chosen, spaced = [priors[slot] for slot in self.own[level]], np.linspace(-2, 2, count + 2)[1:-1]
        if family.equidistant:
            first = Block(f"{key}_first", chosen[:1], Guess(spaced[0], 1 / count), scalar=True)
            plan.add(first, [address.suffixed("first_Intercept") + suffix], Section.HIDDEN)
            delta = Block(f"{key}_delta", chosen[1:], Guess(4 / (count + 1), 1 / count), scalar=True)
            plan.add(delta, [address.suffixed("delta") + suffix], Section.FAMILY)
            plan.inputs[f"{key}_steps"] = np.arange(count, dtype=float)
            plan.definitions[key] = Step(_equidistant, (key,))
        else:
            plan.blocks.append(Block(key, chosen, Guess(spaced, 1 / count), ordered=family.ordered_thresholds))
        places = [f"[{brms_name(level)},{k + 1}]" if level else f"[{k + 1}]" for k in range(count)]
        plan.variables.append(
            Variable(key, [f"{address.suffixed('Intercept')}{suffix}[{k + 1}]" for k in range(count)])
        )
        labels = [address.named(f"Intercept{place}") for place in places]

        def at_zero(draws: Arrays) -> np.ndarray:
            return draws[key] + (self.population.at_means(draws) if self.population else 0.0)

        names = [f"b_{label}" for label in labels]
        plan.variables.append(Variable(f"{key}_b", names, Section.COEFFICIENTS, labels, leads=True, derive=at_zero))


def _equidistant(graph: Graph, key: str) -> Tensor:
    return graph[f"{key}_first"] + graph[f"{key}_delta"] * graph.data(f"{key}_steps")


def _by_row(graph: Graph, key: str, groups: tuple[str, ...]) -> Tensor:
    return pt.concatenate([graph[group] for group in groups])[graph.data(f"{key}_places")]
