"""Every parameter of one response: a single number, a linear predictor or an expression, each with its defaults."""

import math
import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from brmslike.address import Address
from brmslike.design.names import brms_name, made_distinct
from brmslike.errors import BrmslikeError, listing, suggestion
from brmslike.families.family import Family, Parameter
from brmslike.families.links import LINKS, REAL
from brmslike.formula.syntax import Node, format_number
from brmslike.priors.assignment import Slot
from brmslike.priors.defaults import SCALED_LINKS
from brmslike.specification.response import Response
from brmslike.specification.sides import MAIN, Side, Sides
from brmslike.specification.typical import Typical, response_scale, typical_mean
from brmslike.terms.plan import Supply
from brmslike.terms.predictor import Predictor

_THETA = Parameter("theta", "", ("identity",), "logistic(0, 1)", REAL, typical=0.0)


class Constant(NamedTuple):
    """A distributional parameter that is the same for every row."""

    key: str
    name: str  # brms's
    slot: Slot
    typical: float
    fixed: float | None
    is_shown: bool = True


class Parameters:
    """The likelihood knows a parameter by a name such as mu2, which the user may call mub, and the graph by a key.

    `shared` has the keys of parameters that are the model's and not this response's.
    """

    def __init__(self, sides: Sides, response: Response, resp: str, prefix: str, shared: dict[str, str]) -> None:
        self.sides, self.response, self.resp, self.prefix = sides, response, resp, prefix
        self.family = family = response.family
        self.linear: list[tuple[Predictor, Side]] = []
        self.expressions: list[tuple[Predictor, Node]] = []
        self.constants: list[Constant] = []
        self.idle_slots: list[Slot] = []  # those that brms lists although its model does not use them
        self.ties: dict[str, str] = {}  # by name, the key of the constant that it equals
        self.means: list[Predictor] = []
        self.supplies: dict[str, Supply] = {}  # by the user's name
        self.links: dict[str, str] = {}  # of those that vary by row, by the likelihood's name
        self.typical = typical_mean(response, family)
        self.spread_prior = response_scale(response, family.link, prefix).spread_prior()
        self._formulas: dict[str, Side | Node] = {**sides.linear, **sides.expressions}
        self._fixed = dict(sides.formula.fixed)
        has_one_sigma = response.has_sigma and not family.by_category and "sigma" not in self._formulas
        self._sigma_key = (
            f"{prefix}sigma" if has_one_sigma and any(p.name == "sigma" for p in family.parameters) else ""
        )

        self.nonlinear_keys = {name: f"{prefix}nl{i}" for i, name in enumerate(sides.nonlinear)}
        for name, key in self.nonlinear_keys.items():
            self._give_formula(
                self._predictor(Address(resp, "", name, key), sigma_key=self._sigma_key), self._formulas.pop(name)
            )
        self._add_means(self._formulas.pop(MAIN))
        for parameter in family.parameters:
            if parameter.name in shared:
                self.supplies[parameter.name] = Supply(resp, parameter.name, shared[parameter.name])
                name, slot = self._suffixed(parameter.name), Slot(parameter.name, resp=resp)
                self.constants.append(Constant(prefix + parameter.name, name, slot, 1.0, 1.0, False))  # as brms has it
                continue
            for own, name in self._by_category(parameter.name):
                self._add(replace(parameter, name=own), name)
        self.fixed_weights = self._add_weights()
        self._tie()
        self._refuse_the_rest()

    @property
    def predictors(self) -> list[Predictor]:
        return [predictor for predictor, _ in (*self.linear, *self.expressions)]

    def _predictor(self, address: Address, **details: object) -> Predictor:
        scope, formula = self.response.scope, self.sides.formula
        return Predictor(address, scope, self.family, formula, spread_prior=self.spread_prior, **details)  # type: ignore[arg-type]

    def _give_formula(self, predictor: Predictor, formula: Side | Node) -> None:
        if isinstance(formula, Side):
            self.linear.append((predictor, formula))
        else:
            self.expressions.append((predictor, formula))

    def _supply_by_row(self, predictor: Predictor, formula: Side | Node, own: str, link: str) -> None:
        self._give_formula(predictor, formula)
        self.supplies[predictor.address.dpar or own] = Supply(self.resp, own, predictor.key, by_row=True)
        self.links[own] = link

    def _by_category(self, stem: str) -> list[tuple[str, str]]:
        """The likelihood's names and the user's, of a parameter that each category but the reference may have."""
        if stem not in self.family.by_category:
            return [(stem, stem)]
        categories = self.response.categories
        reference = categories[0] if self.family.refcat == "" else self.family.refcat
        if reference is not None and reference not in categories:
            raise BrmslikeError(
                f"refcat = {reference!r} is no category of the response.{suggestion(reference, categories)}"
            )
        others = {k: label for k, label in enumerate(categories, start=1) if label != reference}
        if reference is None:
            others[0] = others.pop(len(categories))
        spelled = (stem + "".join(c for c in brms_name(label) if c.isalnum() or c == ".") for label in others.values())
        return list(zip((f"{stem}{k}" for k in others), made_distinct(spelled), strict=True))

    def _add_means(self, main: Side | Node) -> None:
        family, count = self.family, len(self.family.components)
        if count:
            for k, component in enumerate(family.components):
                name = f"mu{k + 1}"
                self._add_mean(name, name, component, typical_mean(self.response, component, k, count), main)
        else:
            for own, name in self._by_category("mu"):
                self._add_mean(own, name, family, self.typical, main)

    def _add_mean(self, own: str, name: str, family: Family, typical: Typical, main: Side | Node) -> None:
        is_alone = name == "mu"
        if not is_alone and isinstance(self._fixed.get(name), float):
            self._add(Parameter(own, "", bounds=family.mu_bounds), name)
            return
        formula = self._formulas.pop(name, main)
        predictor = self._predictor(
            Address(self.resp, "" if is_alone else name, "", self.prefix + own),
            intercept_prior=self._intercept_prior(family, formula),
            location=typical.location,
            unit=typical.unit,
            thresholds=max(self.response.threshold_counts.values()) if family.is_ordinal else 0,
            sigma_key=self._sigma_key if is_alone else "",
        )
        if family.is_ordinal and isinstance(formula, Side):
            formula = self._without_intercept(formula)
        self._supply_by_row(predictor, formula, own, "identity" if family.by_category else family.link)
        self.means.append(predictor)

    def _intercept_prior(self, family: Family, formula: Side | Node) -> str:
        if own := dict(family.intercept_priors).get(family.link):
            return own
        scope, offset = self.response.scope, 0.0
        if isinstance(formula, Side) and family.link in SCALED_LINKS:

            def learn() -> float:
                return float(np.mean(formula.layout.offset(scope))) if self.response.is_measured else 0.0

            offset = scope.remember(f"{self.prefix}mean offset", formula.node, learn)
        return response_scale(self.response, family.link, self.prefix).intercept_prior(offset)

    def _without_intercept(self, side: Side) -> Side:
        """The thresholds stand for it. As in brms, the predictors are centred unless groups have thresholds."""
        layout, centre = side.layout, self.sides.formula.center.get(MAIN, True)
        is_removed = not layout.spans_intercept if centre else layout.intercept != "column"
        if is_removed or (centre and layout.intercept == "column"):
            raise side.node.error("the intercept cannot be removed from an ordinal model: its thresholds stand for it.")
        is_centred = centre and "" in self.response.threshold_counts
        return side._replace(layout=layout._replace(intercept="centred" if is_centred else ""))

    def _add(self, parameter: Parameter, name: str) -> None:
        own, formula = parameter.name, self._formulas.pop(name, None)
        if isinstance(self._fixed.get(name), str):
            return
        fixed = self._fixed.pop(name, None)
        assert not isinstance(fixed, str)
        is_given = fixed is not None
        if own == "sigma" and not self.response.has_sigma:
            if formula or is_given:
                raise BrmslikeError("se() takes the place of sigma. To have both, write se(..., sigma = TRUE).")
            parameter = replace(parameter, fixed=0.0)
        typical = (
            self.typical.spread / (len(self.family.components) or 1) if parameter.typical is None else parameter.typical
        )
        lowest, highest = parameter.bounds
        numbers: tuple[tuple[str, float], ...] = ()
        if parameter.is_below_response:
            self.response.require_observed()
            least = self.response.scope.remember("least", self.response.node, lambda: float(np.nanmin(self.response.y)))
            highest, typical, numbers = least, least / 2, ((self._suffixed("min_Y"), least), ("min_Y", least))
        if formula is not None:
            location = float(LINKS[parameter.link].forward(np.array(typical)))
            is_as_one_number = parameter.link == "identity" and parameter.prior and not numbers
            default = parameter.prior if is_as_one_number else parameter.intercept_prior
            predictor = self._predictor(
                Address(self.resp, name, "", self.prefix + own),
                intercept_prior=default or response_scale(self.response, parameter.link, self.prefix).spread_prior(),
                location=location,
                unit=abs(location) / 4 if parameter.link == "identity" and math.isfinite(lowest) else 1.0,
            )
            self._supply_by_row(predictor, formula, own, parameter.link)
            return
        may_be_zero = fixed == 0 and (highest == 1 or parameter.is_below_response)
        if fixed is not None and not (lowest < fixed < highest or may_be_zero):
            raise BrmslikeError(
                f"{name} = {fixed:g} is outside its range, {format_number(lowest)} to {format_number(highest)}."
            )
        default = parameter.prior or response_scale(self.response, "identity", self.prefix).spread_prior()
        default = default.replace("min_Y", self._suffixed("min_Y"))
        slot = Slot(
            name,
            resp=self.resp,
            default=default,
            lb=lowest,
            ub=highest,
            default_lb=parameter.default_lb,
            numbers=numbers,
        )
        fixed = fixed if is_given else parameter.fixed
        self.constants.append(
            Constant(self.prefix + own, self._suffixed(name), slot, typical, fixed, is_given or fixed is None)
        )
        self.supplies[name] = Supply(self.resp, own, self.prefix + own)

    def _suffixed(self, name: str) -> str:
        return Address(self.resp).suffixed(name)

    def _add_weights(self) -> list[float]:
        """Those of a mixture: all but one have a formula, or all are fixed and returned, or they are left free."""
        names = [f"theta{k + 1}" for k in range(len(self.family.components))]
        predicted, fixed = ([name for name in names if name in given] for given in (self._formulas, self._fixed))
        if predicted and (fixed or len(predicted) != len(names) - 1):
            raise BrmslikeError(f"give a formula to all but one of {listing(names)}. That one is the reference.")
        for name in predicted:
            self._add(replace(_THETA, name=name), name)
        references = [name for name in names if predicted and name not in predicted]
        self.idle_slots += [Slot(name, resp=self.resp, default="logistic(0, 1)") for name in references]
        weights = [self._fixed.pop(name) for name in fixed]
        if fixed and not (fixed == names and all(isinstance(x, float) and x > 0 for x in weights)):
            raise BrmslikeError(f"fix all of {listing(names)} at numbers above 0, or none.")
        return list(map(float, weights))

    def _tie(self) -> None:
        """A parameter such as sigma2 = "sigma1" is the other one."""
        for name, other in list(self._fixed.items()):
            if isinstance(other, str) and name in [parameter.name for parameter in self.family.parameters]:
                target = self.supplies.get(other)
                if target is None or other in self._fixed or re.sub(r"\d+$", "", name) != re.sub(r"\d+$", "", other):
                    raise BrmslikeError(
                        f"{name} can equal only another parameter of its kind that is not itself tied, not {other!r}."
                    )
                self.supplies[name] = target._replace(name=name)
                if target.by_row:
                    self.links[name] = self.links[target.name]
                else:
                    self.ties[self._suffixed(name)] = target.key
                del self._fixed[name]

    def _refuse_the_rest(self) -> None:
        if not (rest := [*self._formulas, *self._fixed]):
            return
        name, known = rest[0], [name for name in self.supplies if name != "mu"]
        message = f"the family {self.family} has no parameter {name!r} to set.{suggestion(name, known)}"
        if name in self._fixed:
            raise BrmslikeError(
                f'{message} To fix a coefficient, use the prior "constant({self.sides.formula.fixed[name]})".'
            )
        raise self.sides.formula.parameters[name][0].error(
            f"{message} For a non-linear parameter, pass nl=True to bf()."
        )
