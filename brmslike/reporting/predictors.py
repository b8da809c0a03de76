"""The lines of an equation that say what each parameter is made of, and how group-level effects vary."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from brmslike.design.matrix import INTERCEPT, Column
from brmslike.design.names import brms_name
from brmslike.formula.algebra import is_group_term
from brmslike.formula.syntax import Call, Node, is_call
from brmslike.priors.assignment import Slot
from brmslike.reporting.labels import factors_of, math_text
from brmslike.reporting.likelihoods import column_of, covariance_of, joint_terms, linked, multivariate
from brmslike.reporting.notation import Symbol, applied, arithmetic, drawn, named, of_row, remark, sum_of
from brmslike.specification.outcome import Outcome
from brmslike.specification.specification import Specification
from brmslike.terms.category_specific import CategorySpecific
from brmslike.terms.group import GroupEffects
from brmslike.terms.population import Population
from brmslike.terms.predictor import Predictor

_MOST_COLUMNS = 5  # of a term that is written out
_WITH_COEFFICIENTS = ("mo", "me", "mi", "cs", "cse")


def owner_of(resp: str, dpar: str, nlpar: str) -> tuple[str, ...]:
    return (*(str(named(name)) for name in (dpar, nlpar) if name), *([math_text(resp)] if resp else []))


def _owner(predictor: Predictor) -> tuple[str, ...]:
    return owner_of(predictor.resp, predictor.address.dpar, predictor.nlpar)


def _factors(column: Column) -> list[str]:
    """A star marks the true value of what is measured with error."""
    return [re.sub(r"^me\(`?(.*?)`?, .*\)$", r"\1*", factor) for factor in factors_of(column)]


def _label(column: Column) -> str:
    return math_text(":".join(_factors(column)))


def _value(column: Column) -> str:
    return r" \, ".join(map(of_row, _factors(column)))


def _times(coefficient: object, column: Column) -> str:
    return str(coefficient) if column == INTERCEPT else rf"{coefficient} \, {_value(column)}"


def _indices(column: Column) -> tuple[str, ...]:
    return () if column == INTERCEPT else (_label(column),)


class PredictorLines:
    """As it writes, it notes in `of_slots` the symbol under which each prior should appear."""

    def __init__(self, spec: Specification, symbols: dict[str, Symbol]) -> None:
        self.spec, self.symbols = spec, symbols
        self.of_slots: dict[Slot, Symbol] = {}
        self.groups = [term for term in spec.terms if isinstance(term, GroupEffects)]

    def lines(self, outcome: Outcome) -> Iterator[str]:
        parameters = outcome.parameters
        links = {one.key: parameters.links[one.name] for one in parameters.supplies.values() if one.by_row}
        nonlinear = {name: self.symbols[key].at("i") for name, key in parameters.nonlinear_keys.items()}
        expressions = {predictor.key: node for predictor, node in parameters.expressions}
        for predictor in sorted(parameters.predictors, key=lambda one: (one not in parameters.means, bool(one.nlpar))):
            key, left = predictor.key, self.symbols[predictor.key].at("i")
            if key in expressions:
                parts = [arithmetic(expressions[key], lambda name: nonlinear.get(name) or of_row(name))]
            else:
                parts = list(self._population(outcome.populations[key]))
            parts += [*self._coded(predictor), *self._functions(outcome, predictor), *self._varying(predictor)]
            if predictor.thresholds:  # the link is between the thresholds and the chances
                is_specific = any(one.key == f"{key}_cs" for one in self.spec.plan.supplies)
                yield from sum_of(left.at("k") if is_specific else left, parts)
            else:
                yield from sum_of(linked(links.get(key, "identity"), left), parts)

    def _population(self, population: Population) -> Iterator[str]:
        owner = _owner(population.predictor)
        for slot in population.intercept_slots:
            self.of_slots[slot] = Symbol(r"\alpha", (), owner)
            yield str(self.of_slots[slot])
        for term, members in groupby(zip(population.columns, population.b_slots, strict=True), lambda x: x[0].term):
            columns, slots = zip(*members, strict=True)
            if len(slots) > _MOST_COLUMNS and len({self.spec.priors[slot] for slot in slots}) == 1:
                name = math_text(term)
                coefficients = Symbol(r"\beta", (name, "m"), owner)
                self.of_slots |= dict.fromkeys(slots, coefficients)
                value = rf"({name}_{{i,m}} - \overline{{{name}}}_{{m}})" if population.is_centred else f"{name}_{{i,m}}"
                yield rf"\textstyle\sum_{{m=1}}^{{{len(slots)}}} {coefficients} \, {value}"
                continue
            for column, slot in zip(columns, slots, strict=True):
                symbol = Symbol(r"\alpha" if column == INTERCEPT else r"\beta", _indices(column), owner)
                self.of_slots[slot], mean = symbol, r" \, ".join(map(math_text, factors_of(column)))
                centred = rf"{symbol} \, ({_value(column)} - \overline{{{mean}}})"
                yield centred if population.is_centred else _times(symbol, column)
        for call in population.layout.offsets:
            yield arithmetic(call.arguments[0])

    def _coded(self, predictor: Predictor) -> Iterator[str]:
        """Terms such as mo(x), which have a coefficient for each column."""
        for term in self.spec.terms:
            if isinstance(term, Population | GroupEffects) or not term.coded() or term.predictor is not predictor:
                continue
            slots = {slot.coef: slot for slot in term.slots if slot.class_ == "b"}
            for column in term.coded():
                symbol = Symbol(r"\beta", (_label(column),), _owner(predictor))
                self.of_slots[slots[column.name]] = symbol.at("k") if isinstance(term, CategorySpecific) else symbol
                yield _times(self.of_slots[slots[column.name]], column)

    def _functions(self, outcome: Outcome, predictor: Predictor) -> Iterator[str]:
        """Any other term is a function, under the name and with the arguments that the formula gives it."""
        joint = joint_terms(self.spec, outcome)
        sides = [side for own, side in outcome.sides if own is predictor]
        for term in (term for side in sides for terms in side.special.values() for term in terms):
            if not any(is_group_term(node) or is_call(node, *_WITH_COEFFICIENTS) or node in joint for node in term):
                yield str(Symbol(math_text(":".join(map(str, term))), ("i",), _owner(predictor)))

    def _varying(self, predictor: Predictor) -> Iterator[str]:
        for term in self.groups:
            for member in (member for member in term.members if member.predictor is predictor):
                node, group = member.term.node, math_text(term.name)
                if _calls(node, "cs", "cse"):
                    yield str(Symbol(math_text(node), ("i", "k")))
                    continue
                is_shared = member.term.grouping.is_multiple
                for column in member.columns:
                    level = f"{group}[i,m]" if is_shared else f"{group}[i]"
                    effect = _times(Symbol("u", (level, *_indices(column)), _owner(predictor)), column)
                    if is_shared and column.label.startswith("mmc"):
                        effect = effect.removesuffix("_{i}") + "_{i,m}"
                    yield rf"\textstyle\sum_m w_{{{group},i,m}} \, {effect}" if is_shared else effect

    def latent_lines(self) -> Iterator[str]:
        """The distributions of group-level effects, and of predictors that are measured with error."""
        for term in self.groups:
            yield from self._distribution(term)
        sides = (side for part in self.spec.formula.responses() for side in part.sides())
        for call in dict.fromkeys(call for side in sides for call in _calls(side, "me")):
            given = call.bind("x", "sdx", "gr")
            true, index = of_row(f"{str(given['x']).strip('`')}*"), math_text(brms_name(f"me{given['x']}"))
            yield drawn(arithmetic(given["x"]), applied("Normal", [true, arithmetic(given["sdx"])]))
            yield drawn(true, applied("Normal", [named("meanme").at(index), named("sdme").at(index)]))
            if "gr" in given:
                yield remark(f"with one value for each level of {given['gr']}")
        if any(slot.class_ == "corme" for slot in self.spec.priors.slots):
            yield remark("with the true values correlated by corme")

    def _distribution(self, term: GroupEffects) -> Iterator[str]:
        first, group = term.members[0].term, math_text(term.name)
        options, by = first.options, [f"{math_text(first.options.by.node)}[j]"] if first.options.by else []
        nu = Symbol(r"\nu", (group,)) if options.is_student else None
        effects, scales = [], []
        for predictor, column in term.coefficients:
            effects.append(Symbol("u", (f"{group}[j]", *_indices(column)), _owner(predictor)))
            scales.append(Symbol(r"\sigma", (group, *_indices(column), *by), _owner(predictor)))
        # Several terms of one grouping each have a matrix, which their number tells apart.
        alike = [one for one in self.groups if one.name == term.name and one.distribution.correlated]
        indices = (group, *([str(alike.index(term) + 1)] if len(alike) > 1 and term in alike else []), *by)
        correlation = Symbol(r"\mathbf{R}", indices)
        self._note_slots(term, scales, Symbol(r"\mathbf{R}", (group,)) if len(alike) > 1 else correlation, nu)
        if term.distribution.correlated:
            covariance, diagonal = covariance_of(scales, correlation, Symbol(r"\mathbf{D}", indices))
            yield from (drawn(column_of(effects), multivariate(nu, r"\mathbf{0}", covariance)), diagonal)
        else:
            for effect, scale in zip(effects, scales, strict=True):
                yield drawn(effect, applied("Student", [nu, 0, scale]) if nu else applied("Normal", [0, scale]))
        yield rf"&\qquad \text{{for }} j = 1, \dots, {len(term.levels)}"
        if options.cov:
            yield remark(f"with the covariance among levels scaled by {options.cov}")
        if first.grouping.is_multiple:
            weights = f"weights {options.weights.node}" if options.weights else "equal weights"
            members = ", ".join(":".join(map(str, columns)) for columns in first.grouping.memberships)
            yield remark(
                f"with m over {members}, and {weights}"
                + (" scaled to sum to 1" if options.scale or not options.weights else "")
            )

    def _note_slots(self, term: GroupEffects, scales: Sequence[Symbol], correlation: Symbol, nu: Symbol | None) -> None:
        places = [(one.resp, one.address.dpar, one.nlpar, column.name) for one, column in term.coefficients]
        by_place = dict(zip(places, scales, strict=True))
        for slot in term.slots:
            scale = by_place.get((slot.resp, slot.dpar, slot.nlpar, slot.coef))
            if symbol := {"sd": scale, "cor": correlation, "df": nu}.get(slot.class_):
                self.of_slots[slot] = symbol


def _calls(node: Node, *functions: str) -> list[Call]:
    return [part for part in node.walk() if isinstance(part, Call) and part.function in functions]
