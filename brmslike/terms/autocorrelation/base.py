"""What all autocorrelation terms share: their arguments, their parameters' names and the response."""

from collections.abc import Iterator, Sequence

import numpy as np

from brmslike.checks import one_of
from brmslike.design.columns import missing_in
from brmslike.design.frame import columns_of, pointing_at
from brmslike.design.scope import Scope
from brmslike.design.transforms.factors import crossed
from brmslike.design.values import Factor
from brmslike.families.family import Family
from brmslike.formula.syntax import Call, Name, Node, is_chain
from brmslike.priors.assignment import Assignment, Slot
from brmslike.terms.plan import Block, Guess, Plan, Section
from brmslike.terms.population import Population
from brmslike.terms.predictor import Predictor
from brmslike.terms.term import ModelTerm

# Each function's arguments, and how many of them it needs.
SIGNATURES = {
    "ar": (("time", "gr", "p", "cov"), 0),
    "ma": (("time", "gr", "q", "cov"), 0),
    "arma": (("time", "gr", "p", "q", "cov"), 0),
    "cosy": (("time", "gr"), 0),
    "unstr": (("time", "gr"), 2),
    "fcor": (("M",), 1),
    "sar": (("M", "type"), 1),
    "car": (("M", "gr", "type"), 1),
}
_ROWS_ONLY = ("subset", "index")  # response terms that leave the likelihood as it is


def arguments_of(call: Call) -> dict[str, Node]:
    names, required = SIGNATURES[call.function]
    return call.bind(*names, required=required)


def columns_named(call: Call, argument: str) -> list[Name]:
    """The column that is the time, or those whose combinations are the groups. NA stands for none."""
    node = arguments_of(call).get(argument)
    if node is None or (node == Name("NA") and call.function != "unstr"):
        return []
    parts = node.children if argument == "gr" and is_chain(node, ":") else [node]
    names = [part for part in parts if isinstance(part, Name)]
    if len(names) < len(parts):
        raise node.error(f"{argument} must be a column's name. Compute {node} as a column of the table.")
    return names


def has_residuals(family: Family) -> bool:
    return family.name in ("gaussian", "student") and not family.is_custom


def is_set(scope: Scope, columns: Sequence[Name]) -> bool:
    """Whether the rows have these columns at all."""
    return all(column.name in scope.table for column in columns)


class AutocorrelationTerm(ModelTerm):
    dimension = ""  # a predictor has at most one term in time, and one in space
    takes_residuals = False  # and at most one that correlates the response's own residuals

    def __init__(self, predictor: Predictor, call: Call, population: Population | None) -> None:
        self.scope, self.predictor, self.call, self.population = predictor.scope, predictor, call, population
        self.key, self.arguments = f"{predictor.key}_{self.dimension}", arguments_of(call)
        self.group_columns = columns_named(call, "gr")
        self.response_columns = columns_of(predictor.formula.response, self.scope.table)
        self.is_student = predictor.family.name == "student"

    def rows(self, scope: Scope) -> dict[str, np.ndarray]:
        return {}

    def uses(self, resp: str) -> Iterator[dict[str, str]]:
        return iter(())

    def choice(self, *types: str) -> str:
        """The argument `type`; the first by default."""
        chosen = self.scope.option(self.arguments, "type", str, types[0])
        with pointing_at(self.arguments.get("type", self.call)):
            one_of("type", chosen, types)
        return chosen

    def groups(self, scope: Scope) -> Factor:
        factors = [scope.factor(column) for column in self.group_columns]
        if len(factors) > 1:
            return crossed(factors, "_")
        return factors[0] if factors else Factor(np.zeros(scope.size, dtype=np.int64), ("",))

    def responses(self, scope: Scope) -> np.ndarray:
        """NaN where the rows have none."""
        y = np.full(scope.size, np.nan)
        if is_set(scope, self.response_columns):
            is_known = ~np.any([missing_in(scope.table[name.name]) for name in self.response_columns], axis=0)
            if is_known.any():
                known = scope if is_known.all() else scope.on(scope.table[is_known])
                y[is_known] = known.numbers(self.predictor.formula.response)
        return y

    def require_plain_likelihood(self, *, additions: Sequence[str] = (), formulas: Sequence[str] = ()) -> None:
        """A joint density has no place for most of what goes by row. It takes these response terms and formulas."""
        formula, name = self.predictor.formula, f"{self.call.function}()"
        for addition, call in formula.additions.items():
            if addition not in (*additions, *_ROWS_ONLY) or (addition == "mi" and call.arguments):
                raise call.error(f"{call} is not supported beside {self.call}, whose rows have one joint density.")
        for dpar in ("sigma", "nu"):
            if dpar in formula.parameters and dpar not in formulas:
                raise formula.parameters[dpar][0].error(f"a formula for {dpar} is not supported beside {name}.")

    def add_scalar(self, plan: Plan, priors: Assignment, slot: Slot, guess: Guess) -> None:
        block = Block(f"{self.key}_{slot.class_}", [priors[slot]], guess, scalar=True)
        plan.add(block, [self.predictor.address.suffixed(slot.class_)], Section.AUTOCORRELATION)

    def refuse_refit(self, reason: str) -> None:
        raise self.call.error(f"refitting without these rows, as kfold and reloo do, is not supported: {reason}")
