"""Terms whose columns are themselves estimated: mo(), me() and mi(), and their products with anything else.

A monotonic effect is a slope, and a simplex that shares it among the steps (Bürkner and Charpentier 2020).
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from brmslike import limits
from brmslike.design import arithmetic
from brmslike.design.frame import columns_of
from brmslike.design.matrix import Column, code_terms, read_variable
from brmslike.design.scope import Scope
from brmslike.design.values import Factor, Matrix
from brmslike.formula.algebra import Term, in_order_of_appearance, term_label
from brmslike.formula.syntax import Call, Node, is_call
from brmslike.lazy import Tensor, pt
from brmslike.priors.assignment import Assignment, Slot
from brmslike.terms import simplex
from brmslike.terms.measurement_error import me_arguments
from brmslike.terms.plan import Block, Graph, Plan, Section, Step, Variable
from brmslike.terms.population import Population
from brmslike.terms.predictor import Predictor
from brmslike.terms.program import Covariates, Program, compile_program, run_program
from brmslike.terms.special import Claimed, SpecialTerm
from brmslike.terms.term import Linear


class Products(SpecialTerm):
    """All such terms of one predictor. Each column has its own simplex for each mo() in it, but for shared ids."""

    @classmethod
    def claims(cls, variable: Node) -> bool:
        is_arithmetic = is_call(variable, "me", "mi", "I", *arithmetic.FUNCTIONS)
        return is_call(variable, "mo") or (is_arithmetic and bool(_latent_calls(variable)))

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
        self.variables = {term_label(term): list(filter(self.claims, term)) for term in self.terms}
        self.latent_calls = [call for nodes in self.variables.values() for x in nodes for call in _latent_calls(x)]
        self.programs: dict[str, tuple[Program, ...]] = {}  # by term, of its variables that hold me() or mi()
        self.covariates = Covariates(scope, self.key)  # as z is in I(mi(x) / z)
        self.b_slots = [predictor.slot("b", coef=c.name, label=c.label, term=c.term) for c in self.columns]
        self.steps = [self._monotonic(i, column) for i, column in enumerate(self.columns)]
        self.slots = [*self.b_slots, *dict.fromkeys(one.slot for steps in self.steps for one in steps)]

    def _monotonic(self, position: int, column: Column) -> list["Monotonic"]:
        found = []
        for j, call in enumerate((x for x in self.variables[column.term] if is_call(x, "mo")), start=1):
            assert isinstance(call, Call)
            name, label = f"{column.name}{j}", f"{column.label}{j}"
            shared = self.scope.option(call.bind("x", "id", required=1), "id", str, "")
            where = {"coef": shared} if shared else {"coef": name, "label": label, "term": column.term}
            slot = self.predictor.slot("simo", default_is_own=True, **simplex.DIRICHLET, **where)
            found.append(Monotonic(f"{self.key}{position}_{j - 1}", call, slot, name, label))
        return found

    def compile(self, latent_keys: Mapping[Call, str]) -> None:
        """`latent_keys` says where the graph has the values of each me() and mi() by row."""
        rest = self.covariates.instruction
        self.programs = {
            term: tuple(compile_program(x, {}, rest, latent_keys) for x in nodes if _latent_calls(x))
            for term, nodes in self.variables.items()
        }

    def rows(self, scope: Scope) -> dict[str, np.ndarray]:
        multipliers = code_terms(scope, self.terms, spans_intercept=True, read=_as_multiplier)[1]
        rows = {f"{self.key}{i}_by": column for i, column in enumerate(multipliers.T)}
        rows |= {f"{one.key}_rank": _ranks(scope, one.call)[0] for steps in self.steps for one in steps}
        return rows | self.covariates.rows(scope)

    def coded(self) -> Sequence[Column]:
        return self.columns

    def uses(self, resp: str) -> Iterator[dict[str, str]]:
        for term in self.terms:
            claimed = list(filter(self.claims, term))
            found = self.roles(node for node in term if node not in claimed)
            found |= {name.name: "numeric" for node in claimed for name in columns_of(node, self.scope.table)}
            for call in (call for node in claimed for call in _latent_calls(node) if call.function == "me"):
                found |= self.roles((node for name, node in me_arguments(call).items() if name != "x"), "addition")
            yield found | self.roles((node for node in claimed if is_call(node, "mo")), "ordinal")

    def unpenalised(self) -> Iterator[Linear]:
        """Measurements stand in well for true values, as long as nothing is made of them but products."""
        if all(is_call(node, "me", "mi") for nodes in self.variables.values() for node in nodes):
            yield Linear(self.predictor, f"{self.key}_b", self.b_slots, self._typical_columns())

    def plan(self, priors: Assignment) -> Plan:
        plan, named = Plan(has_ridge=any(self.steps)), self.predictor.named
        typical = self._typical_columns()
        slopes = Block(f"{self.key}_b", [priors[slot] for slot in self.b_slots], self.predictor.guess(typical))
        names, labels = [f"bsp_{named(c.name)}" for c in self.columns], [named(c.label) for c in self.columns]
        plan.add(slopes, names, Section.COEFFICIENTS, labels)
        owners: dict[Slot, Monotonic] = {}
        for one in (one for steps in self.steps for one in steps):
            plan.extend(self._plan_simplex(one, owners.setdefault(one.slot, one), priors))
        for i, (column, steps) in enumerate(zip(self.columns, self.steps, strict=True)):
            keys = tuple(one.key for one in steps)
            plan.definitions[f"{self.key}{i}_value"] = Step(_value, (self.key, i, keys, self.programs[column.term]))
            plan.contributions.append((self.predictor.key, Step(_effect, (self.key, i))))
        return plan

    def _typical_columns(self) -> np.ndarray:
        return np.column_stack([self._typical_column(i) for i in range(len(self.columns))])

    def _typical_column(self, position: int) -> np.ndarray:
        """With evenly spaced steps, and the measurements in place of the true values."""
        rows = self.training_rows
        factors = [rows[f"{one.key}_rank"] for one in self.steps[position]]
        for call in (call for x in self.variables[self.columns[position].term] for call in _latent_calls(x)):
            measured = self.scope.numbers_with_gaps(call.bind("x", "sdx", "gr", required=1)["x"])
            factors.append(np.nan_to_num(measured, nan=np.nanmean(measured)))
        return rows[f"{self.key}{position}_by"] * np.prod(factors, axis=0)

    def _plan_simplex(self, one: "Monotonic", owner: "Monotonic", priors: Assignment) -> Plan:
        """`owner` is the first with the same id."""
        count = _ranks(self.scope, one.call)[1]
        stems = f"simo_{self.predictor.named(one.name)}", self.predictor.named(one.label)
        names, labels = ([f"{stem}[{i + 1}]" for i in range(count)] for stem in stems)
        if one is owner:
            return simplex.plan(one.key, one.slot, priors, names, Section.SIMPLEXES, labels)
        if count != _ranks(self.scope, owner.call)[1]:
            raise one.call.error(f"this shares its id with {owner.call}, so they need the same number of steps.")
        variable = Variable(one.key, names, Section.SIMPLEXES, labels)
        return Plan(definitions={one.key: Step(_same, (owner.key,))}, variables=[variable])


class Monotonic(NamedTuple):
    """One mo() in one column."""

    key: str
    call: Call
    slot: Slot
    name: str
    label: str


def product_columns(scope: Scope, terms: Sequence[Term]) -> list[Column]:
    """The columns of terms that hold mo(), me() or mi()."""
    return code_terms(scope, in_order_of_appearance(terms), spans_intercept=True, read=_as_multiplier)[0]


def _as_multiplier(scope: Scope, node: Node) -> np.ndarray | Factor | Matrix:
    return np.ones(scope.size) if Products.claims(node) else read_variable(scope, node)


def _latent_calls(node: Node) -> list[Call]:
    return [part for part in node.walk() if isinstance(part, Call) and part.function in ("me", "mi")]


def _ranks(scope: Scope, call: Call) -> tuple[np.ndarray, int]:
    """How many steps each row lies above the lowest value, and how many steps there are."""
    node = call.bind("x", "id", required=1)["x"]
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


def _same(graph: Graph, key: str) -> Tensor:
    return graph[key]


def _effect(graph: Graph, key: str, column: int) -> Tensor:
    return graph[f"{key}_b"][column] * graph[f"{key}{column}_value"]


def _value(graph: Graph, key: str, column: int, simplexes: tuple[str, ...], programs: tuple[Program, ...]) -> Tensor:
    effect = graph.data(f"{key}{column}_by")
    for program in programs:
        effect = effect * run_program(graph, program, graph.__getitem__)
    for shares in simplexes:
        heights = graph[shares].shape[0] * pt.concatenate([[0.0], pt.cumsum(graph[shares], axis=0)])
        effect = effect * heights[graph.data(f"{shares}_rank")]
    return effect
