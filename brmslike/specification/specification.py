"""One model on one table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd

from brmslike.design.columns import missing_in
from brmslike.design.names import made_distinct
from brmslike.design.scope import Memory, Scope, columns_of
from brmslike.design.table import SAVED_IN_PART, complete_rows, require_column, rows_to_fit
from brmslike.errors import BrmslikeError
from brmslike.families import find_family
from brmslike.families.family import Family
from brmslike.formula.formula import Formula
from brmslike.formula.syntax import Name
from brmslike.priors.assignment import Assignment, Slot, superseded
from brmslike.priors.density import Density
from brmslike.priors.prior import Prior
from brmslike.specification.predictors import Constant, Parameters
from brmslike.specification.response import CONDITIONS, Response
from brmslike.specification.sides import Sides
from brmslike.specification.structure import LikelihoodForm, Structure, block_form, block_inputs, split_block
from brmslike.terms import SPECIAL_KINDS
from brmslike.terms.nonlinear import NonLinear
from brmslike.terms.plan import Arrays, Block, Guess, Plan, Section, Variable
from brmslike.terms.population import Population
from brmslike.terms.term import ModelTerm


@runtime_checkable
class Template(Protocol):
    """A formula that is written once the family is known, with priors that follow the data."""

    def formula(self, family: Family, link: str) -> Formula: ...

    def priors(self, family: Family, link: str, scope: Scope) -> list[Prior]: ...


@dataclass(frozen=True)
class ModelCall:
    """What the user asked for, apart from the table and the sampler."""

    formula: Formula | Template
    family: str = "gaussian"
    link: str | None = None
    priors: tuple[Prior, ...] = ()
    has_table: bool = True  # if not, priors are sampled beside one stand-in row


class Specification:
    """`memory` holds what an earlier specification learnt from its table: levels, knots, default priors.

    Those of the call's priors that are `inherited` from an earlier model are dropped where they match nothing.
    """

    def __init__(
        self, call: ModelCall, table: pd.DataFrame, memory: Memory | None = None, inherited: Sequence[Prior] = ()
    ) -> None:
        self.table = table
        self.family, self.link = find_family(call.family, call.link)
        template = None if isinstance(call.formula, Formula) else call.formula
        self.formula: Formula = template.formula(self.family, self.link) if template else call.formula  # type: ignore[assignment]
        sides = Sides(self.formula, table, self.family)
        on_the_left = columns_of(self.formula.left, table)
        self.columns = list(dict.fromkeys(name.name for name in (*on_the_left, *sides.columns())))  # all that it reads
        for name in (*on_the_left, *sides.columns(), *([] if table.attrs.get(SAVED_IN_PART) else sides.removed())):
            require_column(table, name)
        responses = columns_of(self.formula.response, table)
        is_observed = not any(missing_in(table[name.name]).all() for name in responses)
        needed = sides.columns(is_observed=is_observed)
        if memory is None:
            texts = [self.formula.left, self.formula.right, *(side for _, side in self.formula.parameters.values())]
            complete = rows_to_fit(table, needed, texts, planned=[] if is_observed else responses)
        else:
            complete, _ = complete_rows(table, [name.name for name in needed])
        self.scope = scope = Scope(table if complete.all() else table[complete], memory, whole=table)

        suggested = []
        if template:
            learn = lambda: [vars(prior) for prior in template.priors(self.family, self.link, scope)]  # noqa: E731
            suggested = [Prior(**fields) for fields in scope.remember("priors", Name("template"), learn)]
        self.response = Response(scope, self.formula, self.family, is_observed=is_observed)
        self.parameters = Parameters(scope, sides, self.response, self.link)
        predicted = self.parameters.predicted
        self.populations = {predictor.key: Population(scope, predictor, side.layout) for predictor, side in predicted}
        self.terms: list[ModelTerm] = list(self.populations.values())
        for kind in SPECIAL_KINDS:
            self.terms += kind.build(scope, [(p, side.special[kind]) for p, side in predicted], self.populations)
        self.nonlinear = None
        if self.formula.nl:
            self.nonlinear = NonLinear(scope, self.formula.right, {p.nlpar: p.key for p, _ in predicted if p.nlpar})
            self.terms.insert(0, self.nonlinear)

        self._constant_slots = {c.parameter.name: _slot_of(c) for c in self.parameters.constants if c.fixed is None}
        slots = [slot for term in self.terms for slot in term.slots] + list(self._constant_slots.values())
        self.dropped_priors = [one for one in inherited if not any(slot.is_addressed_by(one) for slot in slots)]
        replaced = superseded(slots, inherited, [one for one in call.priors if one not in inherited])
        kept = tuple(one for one in call.priors if one not in (*self.dropped_priors, *replaced))
        self.call = replace(call, priors=kept)
        self.priors = Assignment(slots, kept, suggested)

    def __reduce__(self) -> tuple[Any, ...]:
        return Specification, (self.call, self.table, self.scope.memory)

    @cached_property
    def plan(self) -> Plan:
        plan = Plan()
        for term in self.terms:
            plan.extend(term.plan(self.priors))
        for parameter, _, typical, fixed in self.parameters.constants:
            name = parameter.name
            prior = self.priors[self._constant_slots[name]] if fixed is None else Density("constant", (fixed,))
            is_unused = fixed is not None and name not in self.formula.fixed  # disc, or sigma beside se()
            guess = Guess(typical, abs(typical) / 2 or 1.0)
            plan.add(Block(name, [prior], guess, scalar=True), [name], Section.HIDDEN if is_unused else Section.FAMILY)
        return plan

    @cached_property
    def variables(self) -> list[Variable]:
        """In the order of brms's draws, with every name made distinct."""

        def rank(variable: Variable) -> tuple[bool, ...]:
            section = variable.section
            return (
                not variable.leads,
                section != Section.COEFFICIENTS,
                section == Section.HIDDEN,
                section == Section.FAMILY,
            )

        variables = sorted(self.plan.variables, key=rank)
        names = iter(made_distinct(name for variable in variables for name in variable.names))
        return [replace(variable, names=[next(names) for _ in variable.names]) for variable in variables]

    @cached_property
    def parts(self) -> dict[str, Any]:
        return {block.key: split_block(block) for block in self.plan.blocks}

    @cached_property
    def inputs(self) -> dict[str, np.ndarray]:
        """Every number of the model: the table's and the priors'."""
        inputs = self.plan.inputs | self.response.training_rows
        for term in self.terms:
            inputs |= term.training_rows
        for block in self.plan.blocks:
            inputs |= block_inputs(block, self.parts[block.key])
        return inputs

    @cached_property
    def likelihood(self) -> LikelihoodForm:
        constants = [(c.parameter.name, c.parameter.name) for c in self.parameters.constants]
        if self.family.response == "ordinal":
            constants.append(("thresholds", self.populations["mu"].intercept_key))
        return LikelihoodForm(self.family.name, tuple(self.parameters.links.items()), tuple(constants))

    @cached_property
    def structure(self) -> Structure:
        return Structure(
            self.likelihood,
            tuple(population.form for population in self.populations.values()),
            self.nonlinear.program if self.nonlinear else (),
            tuple(block_form(block, self.parts[block.key]) for block in self.plan.blocks),
            tuple(self.plan.definitions.items()),
            tuple(self.plan.effects),
            tuple((key, value.ndim, value.dtype.name) for key, value in sorted(self.inputs.items())),
        )

    def has_same_posterior(self, other: "Specification") -> bool:
        return (
            self.structure == other.structure
            and [list(v.names) for v in self.variables] == [list(v.names) for v in other.variables]
            and self.response.labels(self.scope) == other.response.labels(other.scope)
            and all(np.array_equal(self.inputs[key], value) for key, value in other.inputs.items())
            and all(np.array_equal(self.populations[key].means, new.means) for key, new in other.populations.items())
        )

    def flat_priors(self) -> list[Slot]:
        return [slot for slot in self.priors.slots if not self.priors[slot].is_proper]

    def with_derived(self, draws: Arrays) -> dict[str, np.ndarray]:
        """The draws of every variable, given those of the graph's."""
        return {v.key: v.derive(draws) if v.derive else draws[v.key] for v in self.variables}

    def uses(self) -> Sequence[dict[str, str]]:
        """For each term, the columns that a prediction needs, with their roles."""
        additions = self.response.additions
        nodes = [node for name in CONDITIONS for node in additions.get(name, {}).values()]
        return [*(use for term in self.terms for use in term.uses()), self.terms[0].roles(nodes, "addition")]


def _slot_of(constant: Constant) -> Slot:
    lb, ub = constant.parameter.bounds
    return Slot(
        constant.parameter.name, default=constant.default_prior, lb=lb, ub=ub, default_lb=constant.parameter.default_lb
    )


def as_formula(formula: object) -> Formula | Template:
    if isinstance(formula, str):
        return Formula(formula)
    if not isinstance(formula, Formula | Template):
        raise BrmslikeError(
            f'the formula must be text, such as "y ~ x", or come from bf(), not a {type(formula).__name__}.'
        )
    return formula
