"""Penalised smooths, `s(x, z, bs=, k=, by=)`: a linear part, and wiggles that share a standard deviation."""

from collections.abc import Iterator, Mapping
from typing import Self

import numpy as np

from brmslike.design.bases.smooths import Smooth
from brmslike.design.matrix import read_variable
from brmslike.design.names import brms_name
from brmslike.design.scope import Scope
from brmslike.design.size import check_size
from brmslike.design.values import Factor
from brmslike.formula.syntax import Call, Node, is_call
from brmslike.lazy import Tensor
from brmslike.priors.assignment import Assignment
from brmslike.terms.centring import add_latent, gaussian_effects
from brmslike.terms.plan import Block, Graph, Guess, Plan, Section, Step, Variable, linear_effect
from brmslike.terms.population import Population
from brmslike.terms.predictor import Predictor
from brmslike.terms.special import Claimed, SpecialTerm, covariate_label, covariates, lone_calls
from brmslike.terms.term import Linear


class SmoothTerm(SpecialTerm):
    @classmethod
    def claims(cls, variable: Node) -> bool:
        return is_call(variable, "s")

    @classmethod
    def build(cls, scope: Scope, claimed: Claimed, populations: Mapping[str, Population]) -> list[Self]:
        return [cls(*found) for found in lone_calls(claimed, "s")]

    def __init__(self, predictor: Predictor, key: str, call: Call) -> None:
        scope = predictor.scope
        self.scope, self.predictor, self.key, self.call = scope, predictor, key, call
        self.options = call.options("bs", "k", "by")
        x, by = covariates(scope.as_model_frame(), call), self._by(scope.as_model_frame())
        kind, size = scope.option(self.options, "bs", str, "tp"), scope.option(self.options, "k", float)
        self.basis = scope.basis(call, Smooth, lambda: Smooth.learn(x, kind, size, next(iter(by.values()))))
        self.curves = [covariate_label(call) + suffix for suffix in by]

        each = self.training_rows[f"{key}_X"].shape[1] // len(by)
        self.linear_labels = [f"{curve}_{i + 1}" for curve in self.curves for i in range(each)]
        self.b_slots = [predictor.slot("b", coef=brms_name(x), label=x, term=str(call)) for x in self.linear_labels]
        self.sds_slot = predictor.spread_slot("sds", coef=str(call), term=str(call))
        self.slots = [*self.b_slots, self.sds_slot]

    def _by(self, scope: Scope) -> dict[str, np.ndarray]:
        """What multiplies each curve, by the suffix of its name."""
        if "by" not in self.options:
            return {"": np.ones(scope.size, dtype=bool)}
        node = self.options["by"]
        by = read_variable(scope, node)
        if not isinstance(by, Factor):
            return {f":{node}": scope.numbers(node)}
        check_size(node, scope.size, 10 * len(by.levels))
        curves = {f":{node}{level}": by.codes == i for i, level in enumerate(by.levels) if i or not by.ordered}
        if not curves:  # as in mgcv, the first level of an ordered factor has none
            raise node.error(f"the ordered factor {node} needs a second level.")
        return curves

    def rows(self, scope: Scope) -> dict[str, np.ndarray]:
        scope = scope.as_model_frame()
        by = self._by(scope).values()
        matrices = self.basis.matrices(covariates(scope, self.call))
        check_size(self.call, scope.size, len(by) * matrices[1].shape[1])
        linear, wiggly = (np.hstack([matrix * factor[:, None] for factor in by]) for matrix in matrices)
        return {f"{self.key}_X": linear, f"{self.key}_Z": wiggly}

    def uses(self, resp: str) -> Iterator[dict[str, str]]:
        yield self.roles([self.call])

    def unpenalised(self) -> Iterator[Linear]:
        yield Linear(self.predictor, f"{self.key}_b", self.b_slots, self.training_rows[f"{self.key}_X"])

    def plan(self, priors: Assignment) -> Plan:
        plan, key, named = Plan(adapt_delta=0.95, has_ridge=True), self.key, self.predictor.named
        linear, wiggly = self.training_rows[f"{key}_X"], self.training_rows[f"{key}_Z"]
        slopes = Block(f"{key}_b", [priors[slot] for slot in self.b_slots], self.predictor.guess(linear))
        names = [f"bs_{named(slot.coef)}" for slot in self.b_slots]
        plan.add(slopes, names, Section.COEFFICIENTS, list(map(named, self.linear_labels)))

        stems = [named(brms_name(curve).replace(":", "")) + "_1" for curve in self.curves]
        guess = self.predictor.guess(np.linalg.norm(wiggly, axis=1, keepdims=True))
        sds = Block(f"{key}_sds", [priors[self.sds_slot]] * len(stems), Guess(guess.spread / 2, *guess[1:]))
        plan.add(sds, [f"sds_{stem}" for stem in stems], Section.SMOOTHS, [f"sds({named(c)})" for c in self.curves])

        shape = (len(stems), wiggly.shape[1] // len(stems))
        add_latent(plan, key, shape)
        plan.definitions[f"{key}_s"] = Step(_wiggles, (key,))
        plan.variables.append(
            Variable(f"{key}_s", [f"s_{stem}[{i + 1}]" for stem in stems for i in range(shape[1])], shape=shape)
        )
        for matrix, coefficients in ((f"{key}_X", f"{key}_b"), (f"{key}_Z", f"{key}_s")):
            plan.contributions.append((self.predictor.key, Step(linear_effect, (matrix, coefficients))))
        return plan


def _wiggles(graph: Graph, key: str) -> Tensor:
    return gaussian_effects(graph, key, graph[f"{key}_sds"])
