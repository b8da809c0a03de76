"""Population-level terms: the intercept or thresholds, the design matrix, and offsets. Bambi holds this part."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from brmslike.design.matrix import INTERCEPT, Column, code_terms
from brmslike.design.scope import Scope
from brmslike.formula.algebra import Term
from brmslike.formula.syntax import Call, Name, is_call
from brmslike.lazy import Tensor
from brmslike.priors.assignment import UNIVARIATE, Assignment, Slot
from brmslike.terms import horseshoe
from brmslike.terms.plan import Arrays, Block, Graph, Guess, Plan, Section, Step, Variable, linear_effect
from brmslike.terms.term import Linear, ModelTerm, Predictor

_REAL_INTERCEPT = (Name("Intercept"),)
_ROWS_FOR_A_GUESS, _COLUMNS_FOR_A_GUESS = 1000, 300


class LinearForm(NamedTuple):
    """The share of a predictor that is handed to Bambi."""

    key: str
    intercept: Step | None
    has_matrix: bool


class Layout(NamedTuple):
    """A predictor's population-level terms, sorted by what they are."""

    terms: list[Term]
    offsets: list[Call]
    intercept: str  # "centred", "column" (an ordinary coefficient) or ""
    spans_intercept: bool

    @classmethod
    def of(cls, terms: Sequence[Term], stated: bool | None, *, centre: bool) -> "Layout":
        offsets = [term[0] for term in terms if isinstance(term[0], Call) and _is_offset(term)]
        is_real = _REAL_INTERCEPT in terms
        if is_real and stated is not False:
            raise terms[terms.index(_REAL_INTERCEPT)][0].error(
                "Intercept is reserved: write 0 + Intercept, or drop it."
            )
        rest = [term for term in terms if term != _REAL_INTERCEPT and not _is_offset(term)]
        has_index = any(len(term) == 1 and is_call(term[0], "index") for term in rest)
        is_implied = stated or (stated is None and not has_index)
        intercept = "centred" if is_implied and centre else "column" if is_implied or is_real else ""
        return cls(rest, offsets, intercept, bool(intercept) or has_index)

    def code(self, scope: Scope, *, ones: bool) -> tuple[list[Column], np.ndarray]:
        return code_terms(scope.as_model_frame(), self.terms, spans_intercept=self.spans_intercept, ones=ones)

    def offset(self, scope: Scope) -> np.ndarray | float:
        return sum((scope.numbers(call.bind("object")["object"]) for call in self.offsets), 0.0)


class Population(ModelTerm):
    """As in brms, columns are centred where there is an intercept, and the intercept's prior is on that scale."""

    def __init__(self, scope: Scope, predictor: Predictor, layout: Layout) -> None:
        self.scope, self.predictor, self.layout = scope, predictor, layout
        key = predictor.key
        self.matrix_key, self.offset_key = f"{key}_X", f"{key}_offset"
        self.b_key, self.intercept_key = f"{key}_b", f"{key}_Intercept"
        self.is_centred = layout.intercept == "centred"

        self.columns, matrix = layout.code(scope, ones=layout.intercept == "column")
        means = scope.remember("means", Name(key), lambda: matrix.mean(axis=0) * self.is_centred)
        self.means: np.ndarray = means
        self.training_rows = self._rows(scope, matrix)
        self.matrix = matrix

        accepts = UNIVARIATE | {"horseshoe"}
        self.b_slots = [
            predictor.slot("b", coef=c.name, label=c.label, term=c.term, accepts=accepts) for c in self.columns
        ]
        self.intercept_slots = self._intercept_slots() if self.is_centred else []
        self.slots = [*self.b_slots, *self.intercept_slots]

    def _intercept_slots(self) -> list[Slot]:
        predictor = self.predictor
        if not predictor.thresholds:
            return [predictor.slot("Intercept", default=predictor.intercept_prior)]
        accepts = UNIVARIATE - {"constant"} if predictor.ordered_thresholds else UNIVARIATE
        numbers = map(str, range(1, predictor.thresholds + 1))
        return [
            predictor.slot("Intercept", coef=k, default=predictor.intercept_prior, accepts=accepts) for k in numbers
        ]

    def rows(self, scope: Scope) -> dict[str, np.ndarray]:
        return self._rows(scope, self.layout.code(scope, ones=self.layout.intercept == "column")[1])

    def _rows(self, scope: Scope, matrix: np.ndarray) -> dict[str, np.ndarray]:
        matrix -= self.means
        rows = {self.matrix_key: matrix} if self.columns else {}
        return rows | ({self.offset_key: np.asarray(self.layout.offset(scope))} if self.layout.offsets else {})

    @property
    def offset(self) -> np.ndarray | float:
        return self.training_rows.get(self.offset_key, 0.0)

    def coded(self) -> Sequence[Column]:
        return self.columns

    def uses(self) -> Iterator[dict[str, str]]:
        yield from map(self.roles, self.layout.terms)
        yield self.roles(self.layout.offsets, "addition")

    def unpenalised(self) -> Iterator[Linear]:
        if len(self.intercept_slots) == 1 and not self.predictor.thresholds:
            yield Linear(self.predictor, self.intercept_key, self.intercept_slots, np.ones((self.scope.size, 1)))
        yield Linear(self.predictor, self.b_key, self.b_slots, self.matrix, self.means)

    @cached_property
    def form(self) -> LinearForm:
        intercept = None
        if self.is_centred and not self.predictor.thresholds:
            intercept = Step(_whole, (self.intercept_key,))
        elif self.columns == [INTERCEPT]:
            intercept = Step(_first, (self.b_key,))
        varies = any((column != column[0]).any() for column in self.matrix.T)  # Bambi refuses a constant term
        return LinearForm(self.predictor.key, intercept, varies)

    def plan(self, priors: Assignment) -> Plan:
        plan, predictor = Plan(), self.predictor
        location = predictor.location - float(np.mean(self.offset))
        if self.is_centred:
            self._plan_intercept(plan, priors, location)
        if self.columns:
            names = [f"b_{predictor.named(column.name)}" for column in self.columns]
            labels = [predictor.named(column.label) for column in self.columns]
            plan.variables.append(Variable(self.b_key, names, Section.COEFFICIENTS, labels))
            densities = [priors[slot] for slot in self.b_slots]
            if any(density.name == "horseshoe" for density in densities):
                plan.extend(horseshoe.plan(self.b_key, predictor, self.columns, densities, priors, self.scope.size))
            else:
                plan.blocks.append(Block(self.b_key, densities, self._guess(location)))
                if any(np.isfinite([density.lb, density.ub]).any() for density in densities):
                    plan.adapt_delta = 0.9
            if not self.form.has_matrix and self.columns != [INTERCEPT]:
                plan.effects.append((predictor.key, Step(linear_effect, (self.matrix_key, self.b_key))))
        if self.layout.offsets:
            plan.effects.append((predictor.key, Step(_offset, (self.offset_key,))))
        return plan

    def _plan_intercept(self, plan: Plan, priors: Assignment, location: float) -> None:
        predictor, count = self.predictor, self.predictor.thresholds
        densities = [priors[slot] for slot in self.intercept_slots]
        guess = Guess(np.linspace(-2, 2, count + 2)[1:-1], 1 / count) if count else Guess(location, predictor.unit)
        suffixes = [f"[{k + 1}]" for k in range(count)] or [""]
        block = Block(self.intercept_key, densities, guess, scalar=not count, ordered=predictor.ordered_thresholds)
        stem = f"Intercept_{predictor.name}" if predictor.name else "Intercept"
        plan.add(block, [stem + suffix for suffix in suffixes], Section.HIDDEN)
        labels = [predictor.named("Intercept" + suffix) for suffix in suffixes]
        names = [f"b_{label}" for label in labels]
        key = f"{self.b_key}_Intercept"
        plan.variables.append(Variable(key, names, Section.COEFFICIENTS, labels, leads=True, derive=self._at_zero))

    def _at_zero(self, draws: Arrays) -> np.ndarray:
        """The intercept, or the thresholds, where the columns are 0 rather than at their means."""
        centred = draws[self.intercept_key].reshape(len(draws[self.intercept_key]), -1)
        shift = (draws[self.b_key] @ self.means)[:, None] if self.columns else 0.0
        return centred + shift if self.predictor.thresholds else centred - shift

    def shift_of_thresholds(self, draws: Arrays) -> np.ndarray | float:
        """What centring takes out of an ordinal predictor. The reported thresholds are for the predictor with it."""
        return (draws[self.b_key] @ self.means)[:, None] if self.predictor.thresholds and self.columns else 0.0

    def _guess(self, location: float) -> Guess:
        sample = self.matrix[:: max(1, len(self.matrix) // _ROWS_FOR_A_GUESS)]
        if self.is_centred or location == 0 or len(self.columns) > _COLUMNS_FOR_A_GUESS:
            return self.predictor.guess(sample)
        return self.predictor.guess(sample, np.linalg.lstsq(sample, np.full(len(sample), location))[0])


def _is_offset(term: Term) -> bool:
    return len(term) == 1 and is_call(term[0], "offset")


def _whole(graph: Graph, key: str) -> Tensor:
    return graph[key]


def _first(graph: Graph, key: str) -> Tensor:
    return graph[key][0]


def _offset(graph: Graph, key: str) -> Tensor:
    return graph.data(key)
