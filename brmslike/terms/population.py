"""Population-level terms: the intercept, the design matrix, and offsets. Bambi holds this part."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from brmslike.design.matrix import INTERCEPT, Column, code_terms
from brmslike.design.scope import Scope
from brmslike.formula.algebra import Term
from brmslike.formula.syntax import Call, Name, is_call
from brmslike.lazy import Tensor
from brmslike.priors.assignment import Assignment
from brmslike.terms.plan import Arrays, Block, Graph, Guess, Plan, Section, Step, Variable, linear_effect
from brmslike.terms.predictor import Predictor
from brmslike.terms.term import Linear, ModelTerm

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
    def of(cls, terms: Sequence[Term], stated: bool | None, *, centre: bool, cmc: bool = True) -> "Layout":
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
        return cls(rest, offsets, intercept, bool(intercept) or has_index or not cmc)

    def code(self, scope: Scope, *, ones: bool) -> tuple[list[Column], np.ndarray]:
        return code_terms(scope.as_model_frame(), self.terms, spans_intercept=self.spans_intercept, ones=ones)

    def offset(self, scope: Scope) -> np.ndarray | float:
        return sum((scope.numbers(call.bind("object")["object"]) for call in self.offsets), 0.0)


class Population(ModelTerm):
    """As in brms, columns are centred where there is an intercept, and the intercept's prior is on that scale."""

    def __init__(self, predictor: Predictor, layout: Layout) -> None:
        scope = predictor.scope
        self.scope, self.predictor, self.layout = scope, predictor, layout
        key = predictor.key
        self.matrix_key, self.offset_key = f"{key}_X", f"{key}_offset"
        self.b_key, self.intercept_key = f"{key}_b", f"{key}_Intercept"
        self.is_centred = layout.intercept == "centred"
        self.has_intercept = self.is_centred and not predictor.thresholds

        self.columns, matrix = layout.code(scope, ones=layout.intercept == "column")
        means = scope.remember("means", Name(key), lambda: matrix.mean(axis=0) * self.is_centred)
        self.means: np.ndarray = means
        self.training_rows = self._rows(scope, matrix)
        self.matrix = matrix
        # By name, for the columns that hold mo(), me() or mi(): the key of their values by row in the graph.
        self.products: dict[str, str] = {}

        self.b_slots = [predictor.slot("b", coef=c.name, label=c.label, term=c.term) for c in self.columns]
        self.intercept_slots = (
            [predictor.slot("Intercept", default=predictor.intercept_prior)] if self.has_intercept else []
        )
        self.slots = [*self.b_slots, *self.intercept_slots]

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

    def uses(self, resp: str) -> Iterator[dict[str, str]]:
        yield from map(self.roles, self.layout.terms)
        yield self.roles(self.layout.offsets, "addition")

    def unpenalised(self) -> Iterator[Linear]:
        if self.has_intercept:
            yield Linear(self.predictor, self.intercept_key, self.intercept_slots, np.ones((self.scope.size, 1)))
        yield Linear(self.predictor, self.b_key, self.b_slots, self.matrix, self.means)

    @cached_property
    def form(self) -> LinearForm:
        intercept = None
        if self.has_intercept:
            intercept = Step(_whole, (self.intercept_key,))
        elif self.columns == [INTERCEPT]:
            intercept = Step(_first, (self.b_key,))
        varies = any((column != column[0]).any() for column in self.matrix.T)  # Bambi refuses a constant term
        return LinearForm(self.predictor.key, intercept, varies)

    def plan(self, priors: Assignment) -> Plan:
        plan, predictor = Plan(), self.predictor
        location = predictor.location - float(np.mean(self.offset))
        if self.has_intercept:
            self._plan_intercept(plan, priors, location)
        if self.columns:
            names = [f"b_{predictor.named(column.name)}" for column in self.columns]
            labels = [predictor.named(column.label) for column in self.columns]
            plan.variables.append(Variable(self.b_key, names, Section.COEFFICIENTS, labels))
            densities = [priors[slot] for slot in self.b_slots]
            plan.blocks.append(Block(self.b_key, densities, self._guess(location)))
            if any(np.isfinite([density.lb, density.ub]).any() for density in densities):
                plan.adapt_delta = 0.9
            if not self.form.has_matrix and self.columns != [INTERCEPT]:
                plan.contributions.append((predictor.key, Step(linear_effect, (self.matrix_key, self.b_key))))
        if self.layout.offsets:
            plan.contributions.append((predictor.key, Step(_offset, (self.offset_key,))))
        return plan

    def _plan_intercept(self, plan: Plan, priors: Assignment, location: float) -> None:
        address, prior = self.predictor.address, priors[self.intercept_slots[0]]
        block = Block(self.intercept_key, [prior], Guess(location, self.predictor.unit), scalar=True)
        plan.add(block, [address.suffixed("Intercept")], Section.HIDDEN)

        def at_zero(draws: Arrays) -> np.ndarray:
            return draws[self.intercept_key][:, None] - self.at_means(draws)

        label, key = address.named("Intercept"), f"{self.b_key}_Intercept"
        plan.variables.append(Variable(key, [f"b_{label}"], Section.COEFFICIENTS, [label], leads=True, derive=at_zero))

    def at_means(self, draws: Arrays) -> np.ndarray | float:
        """What centring takes out of the predictor: draws x 1."""
        return (draws[self.b_key] @ self.means)[:, None] if self.columns else 0.0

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
