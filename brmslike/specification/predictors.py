"""Which parameters of a model have formulas, which are single numbers, and the default priors of each."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from brmslike.design.names import brms_name, made_distinct
from brmslike.design.scope import Scope
from brmslike.errors import BrmslikeError, suggestion
from brmslike.families.family import Parameter
from brmslike.families.links import LINKS
from brmslike.formula.syntax import Name, format_number
from brmslike.priors.defaults import SCALED_LINKS, ResponseScale
from brmslike.specification.response import Response
from brmslike.specification.sides import Side, Sides
from brmslike.terms.term import Predictor


class Constant(NamedTuple):
    """A distributional parameter that is the same for every row."""

    parameter: Parameter
    default_prior: str
    typical: float
    fixed: float | None


class Parameters:
    """Every parameter of the family, as a predictor with its formula or as a constant."""

    def __init__(self, scope: Scope, sides: Sides, response: Response, link: str) -> None:
        self.scope, self.response, self.link = scope, response, link
        self.predicted: list[tuple[Predictor, Side]] = []
        self.constants: list[Constant] = []
        self.links: dict[str, str] = {}  # of those that vary by row
        self.spread_prior = self._scale(link).spread_prior()
        self.residual_unit = 1.0
        self.location, self.unit = self._typical_response()
        others, fixed = dict(sides.others), dict(sides.formula.fixed)

        is_scaled = any(parameter.name == "sigma" for parameter in response.family.parameters)
        self.has_one_sigma = is_scaled and response.has_sigma and "sigma" not in others
        for i, name in enumerate(sides.nonlinear):
            predictor = Predictor(
                f"nl{i}", nlpar=name, spread_prior=self.spread_prior, has_one_sigma=self.has_one_sigma
            )
            self.predicted.append((predictor, others.pop(name)))
        if response.family.response == "nominal" and sides.main:
            self._add_categories(sides.main, others)
        else:
            self.links["mu"] = link
            if sides.main:
                self._add_mean(sides.main)
        for parameter in response.family.parameters:
            self._add(parameter, others.pop(parameter.name, None), fixed.pop(parameter.name, None))

        for name in [*others, *fixed]:
            known = [p.name for p, _ in self.predicted if p.dpar] + [c.parameter.name for c in self.constants]
            message = f"the family {response.family} has no parameter {name!r} to set.{suggestion(name, known)}"
            if name in fixed:
                raise BrmslikeError(f'{message} To fix a coefficient, use the prior "constant({fixed[name]:g})".')
            raise sides.formula.parameters[name][0].error(
                f"{message} For a non-linear parameter, pass nl=True to bf()."
            )

    def _scale(self, link: str) -> ResponseScale:
        """Remembered, so that refits on some of the rows keep the priors of the whole table."""
        response, link = self.response, "log" if self.response.family.log_scale else link

        def learn() -> list[float]:
            return list(
                ResponseScale.of(response.y, link, LINKS[link].forward) if response.is_measured else ResponseScale()
            )

        return ResponseScale(*self.scope.remember("scale", Name(link), learn))

    def _typical_response(self) -> tuple[float, float]:
        """Its mean on the link's scale, and a typical change there."""
        family, rows = self.response.family, self.response.training_rows
        y = rows["y"] / np.maximum(rows.get("trials", 1), 1)
        if family.has_categories:
            return 0.0, 1.0
        if family.log_scale:
            y = np.log(y[y > 0]) if (y > 0).any() else np.zeros(1)
        lowest, highest = np.clip(LINKS[self.link].reach, *family.mu_bounds)
        mean = y.mean() if lowest < y.mean() < highest else np.clip(y.mean(), lowest + 0.01, highest - 0.01)
        self.residual_unit = float(y.std()) or abs(float(mean)) or 1.0
        with np.errstate(all="ignore"):
            location = float(np.nan_to_num(LINKS[self.link].forward(mean), posinf=1.0, neginf=1.0))
        if self.link == "identity" and lowest == -np.inf:
            return location, self.residual_unit
        is_bounded = self.link in ("identity", "inverse", "sqrt") or (self.link == "log" and family.mu_bounds[1] == 1)
        return location, abs(location) / 4 if is_bounded and location else 1.0

    def _mean_offset(self, side: Side) -> float:
        return float(np.mean(side.layout.offset(self.scope))) if self.response.is_measured else 0.0

    def _add_mean(self, side: Side) -> None:
        family = self.response.family
        offset = self.scope.remember("mean offset", side.node, lambda: self._mean_offset(side))
        predictor = Predictor(
            "mu",
            intercept_prior=self._scale(self.link).intercept_prior(offset if self.link in SCALED_LINKS else 0.0),
            spread_prior=self.spread_prior,
            location=self.location,
            unit=self.unit,
            has_one_sigma=self.has_one_sigma,
        )
        if family.response == "ordinal":
            if side.layout.intercept != "centred" and not (side.layout.spans_intercept and not side.layout.intercept):
                raise side.node.error(
                    "the intercept cannot be removed from an ordinal model: its thresholds stand for it."
                )
            side = side._replace(layout=side.layout._replace(intercept="centred"))
            predictor = replace(
                predictor, thresholds=len(self.response.categories) - 1, ordered_thresholds=family.ordered_thresholds
            )
        self.predicted.append((predictor, side))

    def _add_categories(self, main: Side, others: dict[str, Side]) -> None:
        spelled = (
            "mu" + "".join(c for c in brms_name(label) if c.isalnum() or c == ".")
            for label in self.response.categories[1:]
        )
        for k, name in enumerate(made_distinct(spelled), start=2):
            predictor = Predictor(
                f"mu{k}", name, intercept_prior=ResponseScale().intercept_prior(), spread_prior=self.spread_prior
            )
            self.predicted.append((predictor, others.pop(name, main)))
            self.links[predictor.key] = "identity"

    def _add(self, parameter: Parameter, side: Side | None, fixed: float | None) -> None:
        name = parameter.name
        if name == "sigma" and not self.response.has_sigma:
            if side or fixed is not None:
                raise BrmslikeError("se() takes the place of sigma. To have both, write se(..., sigma = TRUE).")
            self.constants.append(Constant(parameter, "", 0.0, 0.0))
            return
        typical = self.residual_unit if parameter.typical is None else parameter.typical
        if side:
            default = parameter.intercept_prior or self._scale(parameter.link).spread_prior()
            location = float(LINKS[parameter.link].forward(np.array(typical)))
            self.predicted.append((Predictor(name, name, "", default, self.spread_prior, location), side))
            self.links[name] = parameter.link
            return
        lowest, highest = parameter.bounds  # a probability may also be fixed at 0
        if fixed is not None and not (lowest < fixed < highest or (fixed == 0 and highest == 1)):
            raise BrmslikeError(
                f"{name} = {fixed:g} is outside its range, {format_number(lowest)} to {format_number(highest)}."
            )
        default = parameter.prior or self._scale("identity").spread_prior()
        self.constants.append(Constant(parameter, default, typical, parameter.fixed if fixed is None else fixed))
