"""Approximate Gaussian processes, `gp(x, k=, c=)`, on a basis of sines (Riutort-Mayol and others 2023)."""

import math
from collections.abc import Iterator, Mapping
from typing import Self

import numpy as np

from brmslike.design.bases.gaussian_process import HilbertBasis, length_scale_prior
from brmslike.design.names import brms_name
from brmslike.design.scope import Scope
from brmslike.design.size import check_size
from brmslike.formula.syntax import Call, Node, is_call
from brmslike.lazy import Tensor, pt
from brmslike.priors.assignment import Assignment
from brmslike.terms.centring import add_latent, gaussian_effects
from brmslike.terms.plan import Block, Graph, Guess, Plan, Section, Step, Variable, linear_effect
from brmslike.terms.population import Population
from brmslike.terms.predictor import Predictor
from brmslike.terms.special import Claimed, SpecialTerm, covariate_label, covariates, lone_calls


class GaussianProcess(SpecialTerm):
    @classmethod
    def claims(cls, variable: Node) -> bool:
        return is_call(variable, "gp")

    @classmethod
    def build(cls, scope: Scope, claimed: Claimed, populations: Mapping[str, Population]) -> list[Self]:
        return [cls(*found) for found in lone_calls(claimed, "gp")]

    def __init__(self, predictor: Predictor, key: str, call: Call) -> None:
        scope = predictor.scope
        self.scope, self.predictor, self.key, self.call = scope, predictor, key, call
        options = call.options("k", "c", "scale")
        if "k" not in options:
            raise call.error(
                "exact Gaussian processes are not supported. Give the size of the basis, as in gp(x, k = 20)."
            )
        x, size = covariates(scope, call), scope.option(options, "k", float)
        reach = scope.number_list(options, "c") if "c" in options else 1.25
        scale = scope.option(options, "scale", bool, True)
        self.basis = scope.basis(call, HilbertBasis, lambda: HilbertBasis.learn(x, size, reach, scale))  # type: ignore[arg-type]
        check_size(call, scope.size, len(self.basis.frequencies))

        self.label = covariate_label(call)
        where = {"coef": brms_name(self.label), "label": self.label, "term": str(call)}
        default = scope.remember("length scale prior", call, lambda: length_scale_prior(x, scale))
        self.slots = [
            predictor.spread_slot("sdgp", **where),
            predictor.slot("lscale", default=default, default_is_own=True, lb=0.0, **where),
        ]

    def rows(self, scope: Scope) -> dict[str, np.ndarray]:
        return {f"{self.key}_X": self.basis.matrix(covariates(scope, self.call))}

    def uses(self, resp: str) -> Iterator[dict[str, str]]:
        yield self.roles([self.call])

    def plan(self, priors: Assignment) -> Plan:
        plan, key, predictor = Plan(adapt_delta=0.95, has_ridge=True), self.key, self.predictor
        name, label = predictor.named(brms_name(self.label)), predictor.named(self.label)
        width = float(self.basis.half_widths.max())
        guesses = Guess(predictor.unit / 2, predictor.unit / 2, bool(predictor.nlpar)), Guess(width / 8, width / 16)
        for slot, guess in zip(self.slots, guesses, strict=True):
            block = Block(f"{key}_{slot.class_}", [priors[slot]], guess, scalar=True)
            plan.add(block, [f"{slot.class_}_{name}"], Section.PROCESSES, [f"{slot.class_}({label})"])

        count, dimensions = self.basis.frequencies.shape
        add_latent(plan, key, (1, count), sd_of=np.arange(count)[None])
        plan.inputs[f"{key}_squared_frequencies"] = (self.basis.frequencies**2).sum(axis=1)
        plan.definitions[f"{key}_r"] = Step(_weights, (key, dimensions))
        plan.variables.append(Variable(f"{key}_r", [f"rgp_{name}[{i + 1}]" for i in range(count)], shape=(1, count)))
        plan.contributions.append((predictor.key, Step(linear_effect, (f"{key}_X", f"{key}_r"))))
        return plan


def _weights(graph: Graph, key: str, dimensions: int) -> Tensor:
    """Each sine's weight has the variance of the exponentiated-quadratic kernel's spectrum at its frequency."""
    length = graph[f"{key}_lscale"]
    decay = pt.exp(-(length**2) * graph.data(f"{key}_squared_frequencies") / 4)
    scales = graph[f"{key}_sdgp"] * (math.sqrt(2 * math.pi) * length) ** (dimensions / 2) * decay
    return gaussian_effects(graph, key, scales)
