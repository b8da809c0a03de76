"""Category-specific effects, `cs(x)`: a coefficient for each threshold of an ordinal response."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Self

import numpy as np

from brmslike.design.matrix import Column, code_terms
from brmslike.design.scope import Scope
from brmslike.formula.algebra import Term, expand
from brmslike.formula.syntax import Call, Node, is_call
from brmslike.lazy import Tensor, pt
from brmslike.priors.assignment import Assignment
from brmslike.terms.plan import Block, Graph, Plan, Section, Step, Supply
from brmslike.terms.population import Population
from brmslike.terms.predictor import Predictor
from brmslike.terms.special import Claimed, SpecialTerm


class CategorySpecific(SpecialTerm):
    @classmethod
    def claims(cls, variable: Node) -> bool:
        return is_call(variable, "cs", "cse")

    @classmethod
    def build(cls, scope: Scope, claimed: Claimed, populations: Mapping[str, Population]) -> list[Self]:
        return [cls(predictor, terms) for predictor, terms in claimed if terms]

    def __init__(self, predictor: Predictor, terms: Sequence[Term]) -> None:
        self.scope, self.predictor, self.key = predictor.scope, predictor, f"{predictor.key}_specific"
        self.terms: list[Term] = []
        for call, *rest in terms:
            if rest or not isinstance(call, Call):
                raise call.error("cs() cannot be part of an interaction. Put the interaction inside it.")
            require_category_specific(predictor, call)
            self.terms += expand(call.bind("expr")["expr"]).terms
        self.terms = sorted(dict.fromkeys(self.terms), key=len)
        if not self.terms:
            raise terms[0][0].error("the thresholds are the category-specific intercepts already. Remove this term.")
        self.columns = code_terms(self.scope.as_model_frame(), self.terms, spans_intercept=True)[0]
        self.slots = [predictor.slot("b", coef=c.name, label=c.label, term=c.term) for c in self.columns]

    def rows(self, scope: Scope) -> dict[str, np.ndarray]:
        return {f"{self.key}_X": code_terms(scope.as_model_frame(), self.terms, spans_intercept=True)[1]}

    def coded(self) -> Sequence[Column]:
        return self.columns

    def uses(self, resp: str) -> Iterator[dict[str, str]]:
        return map(self.roles, self.terms)

    def plan(self, priors: Assignment) -> Plan:
        plan, predictor, count = Plan(has_ridge=True), self.predictor, self.predictor.thresholds
        guess = predictor.guess(self.training_rows[f"{self.key}_X"])
        chosen = [priors[slot] for slot in self.slots for _ in range(count)]
        block = Block(f"{self.key}_b", chosen, guess._replace(spread=np.repeat(guess.spread, count)))
        names = [f"bcs_{predictor.named(column.name)}[{k + 1}]" for column in self.columns for k in range(count)]
        labels = [f"{predictor.named(column.label)}[{k + 1}]" for column in self.columns for k in range(count)]
        plan.add(block, names, Section.COEFFICIENTS, labels)
        plan.inputs[f"{self.key}_places"] = np.arange(len(chosen)).reshape(-1, count)
        plan.extend(contribution_by_threshold(predictor, Step(_by_threshold, (self.key,))))
        return plan


def require_category_specific(predictor: Predictor, node: Node) -> None:
    if not (predictor.thresholds and predictor.is_the_mean):
        raise node.error("cs() is for the main formula of an ordinal family.")
    if "thres" in predictor.formula.additions and "gr" in predictor.formula.additions["thres"].bind(
        "x", "gr", required=0
    ):
        raise node.error("cs() is not supported beside thres(gr = ).")


def contribution_by_threshold(predictor: Predictor, step: Step) -> Plan:
    """`step` gives rows x thresholds."""
    key = f"{predictor.key}_cs"
    return Plan(contributions=[(key, step)], supplies=[Supply(predictor.resp, "cs", key, by_row=True)])


def _by_threshold(graph: Graph, key: str) -> Tensor:
    coefficients = graph[f"{key}_b"][graph.data(f"{key}_places")]
    return pt.sum(graph.data(f"{key}_X")[:, :, None] * coefficients, axis=1)
