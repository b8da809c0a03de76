"""Gaussian processes, `gp(x, z, by=, k=, cov=, iso=, gr=, cmc=, scale=, c=)`: what the two kinds share.

A factor in `by` splits the term into several curves. Each is an independent process on its own rows, with its own
unit of distance, standard deviation and length scales.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from brmslike.design.bases.gaussian_kernels import kernel_named
from brmslike.design.bases.gaussian_process import length_scale_prior
from brmslike.design.bases.polynomial import polynomial_contrasts
from brmslike.design.frame import pointing_at
from brmslike.design.matrix import read_variable
from brmslike.design.names import brms_name, made_distinct
from brmslike.design.scope import Scope
from brmslike.design.size import check_size
from brmslike.design.values import Factor
from brmslike.errors import BrmslikeError
from brmslike.formula.syntax import Call, Node, is_call
from brmslike.priors.assignment import Assignment, Slot
from brmslike.terms.plan import Block, Guess, Plan, Section
from brmslike.terms.population import Population
from brmslike.terms.predictor import Predictor
from brmslike.terms.special import Claimed, SpecialTerm, covariate_label, covariates, lone_calls

_OPTIONS = ("by", "k", "cov", "iso", "gr", "cmc", "scale", "c")


class Curve(NamedTuple):
    """One of a term's processes, on some table."""

    suffix: str  # of its name
    rows: np.ndarray  # a mask of those that it enters
    weights: np.ndarray  # what multiplies it in each row of the table


class GaussianProcess(SpecialTerm):
    @classmethod
    def claims(cls, variable: Node) -> bool:
        return is_call(variable, "gp")

    @classmethod
    def expressions(cls, variable: Node) -> Sequence[Node]:
        assert isinstance(variable, Call)
        return [*variable.positional(), *_given(variable).values()]

    @classmethod
    def build(cls, scope: Scope, claimed: Claimed, populations: Mapping[str, Population]) -> list["GaussianProcess"]:
        from brmslike.terms.approximate_process import ApproximateProcess
        from brmslike.terms.exact_process import ExactProcess

        return [
            (ApproximateProcess if "k" in _given(call) else ExactProcess)(predictor, key, call)
            for predictor, key, call in lone_calls(claimed, "gp")
        ]

    def __init__(self, predictor: Predictor, key: str, call: Call) -> None:
        scope = predictor.scope
        self.scope, self.predictor, self.key, self.call = scope, predictor, key, call
        self.options = _given(call)
        self.x = covariates(scope, call)
        self.is_isotropic = scope.option(self.options, "iso", bool, True) or self.x.shape[1] == 1
        self.is_scaled = scope.option(self.options, "scale", bool, True)
        self.groups_rows = scope.option(self.options, "gr", bool, True)
        self.has_cell_means = scope.option(self.options, "cmc", bool, True)
        with pointing_at(call):
            self.kernel = kernel_named(scope.option(self.options, "cov", str, "exp_quad"))
        self.curves = self.curves_on(scope)
        self.labels = [covariate_label(call) + curve.suffix for curve in self.curves]
        self.names = made_distinct(brms_name(label).replace(":", "") for label in self.labels)
        self.learn()
        self.sd_slots = [
            predictor.spread_slot("sdgp", coef=name, label=label, term=str(call))
            for name, label in zip(self.names, self.labels, strict=True)
        ]
        self.length_slots = [slot for i in range(len(self.curves)) for slot in self._length_slots(i)]
        self.slots = [*self.sd_slots, *self.length_slots]

    @abstractmethod
    def learn(self) -> None:
        """Set `bases`, one for each curve."""

    bases: Sequence[Any]

    def curves_on(self, scope: Scope) -> list[Curve]:
        everywhere = np.ones(scope.size, dtype=bool)
        if "by" not in self.options:
            return [Curve("", everywhere, np.ones(scope.size))]
        node = self.options["by"]
        by = read_variable(scope, node)
        if not isinstance(by, Factor):
            return [Curve(f":{node}", everywhere, scope.numbers(node))]
        check_size(node, scope.size, len(by.levels))
        names, coding = list(by.levels), np.eye(len(by.levels))
        is_polynomial = by.ordered and not self.has_cell_means and len(names) > 1
        if is_polynomial:
            names[1:] = [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, len(names)))][: len(names) - 1]
            coding[:, 1:] = polynomial_contrasts(len(names))
        if not self.has_cell_means:
            names[0], coding[:, 0] = "Intercept", 1
        return [
            Curve(f":{node}{name}", everywhere if is_polynomial else weights != 0, weights)
            for name, weights in zip(names, coding[by.codes].T, strict=True)
        ]

    def remembered(self, topic: str, curve: Curve, learn: Callable[[np.ndarray], Any]) -> Any:
        """What is learnt from a curve's points."""
        with pointing_at(self.call):
            try:
                return self.scope.remember(topic + curve.suffix, self.call, lambda: learn(self.x[curve.rows]))
            except BrmslikeError as error:
                if len(self.curves) == 1:
                    raise
                raise BrmslikeError(f"for {curve.suffix[1:]}, {error}") from None

    def remembered_bases[B](self, kind: type[B], learn: Callable[[np.ndarray], Any]) -> list[B]:
        return [kind(**self.remembered("basis", curve, lambda x: asdict(learn(x)))) for curve in self.curves]

    def _length_slots(self, position: int) -> list[Slot]:
        curve, name, label = self.curves[position], self.names[position], self.labels[position]

        def slot(name: str, label: str, default: str) -> Slot:
            where = {"coef": name, "label": label, "term": str(self.call)}
            return self.predictor.slot("lscale", default=default, default_is_own=True, lb=0.0, **where)

        def along_each(x: np.ndarray) -> list[str]:
            return [length_scale_prior(column, scale=False) for column in x.T / self.bases[position].unit]

        if self.is_isotropic:
            default = self.remembered("length scale prior", curve, lambda x: length_scale_prior(x, self.is_scaled))
            return [slot(name, label, default)]
        defaults = self.remembered("length scale prior", curve, along_each)
        return [
            slot(name + brms_name(str(node)), f"{label}: {node}", default)
            for node, default in zip(self.call.positional(), defaults, strict=True)
        ]

    @property
    def lengths_per_curve(self) -> int:
        return len(self.length_slots) // len(self.curves)

    def uses(self, resp: str) -> Iterator[dict[str, str]]:
        yield self.roles([self.call])

    def hyperparameters(self, priors: Assignment, widths: Sequence[float]) -> Plan:
        """The standard deviations and length scales. `widths` says roughly how far each curve's points spread."""
        plan, predictor = Plan(adapt_delta=0.95, has_ridge=True), self.predictor
        width = np.repeat(widths, self.lengths_per_curve)
        guesses = Guess(predictor.unit / 2, predictor.unit / 2, bool(predictor.nlpar)), Guess(width / 8, width / 16)
        for slots, guess in zip((self.sd_slots, self.length_slots), guesses, strict=True):
            class_ = slots[0].class_
            names = [f"{class_}_{predictor.named(slot.coef)}" for slot in slots]
            labels = [f"{class_}({predictor.named(slot.label)})" for slot in slots]
            block = Block(f"{self.key}_{class_}", [priors[slot] for slot in slots], guess)
            plan.add(block, names, Section.PROCESSES, labels)
        return plan


def _given(call: Call) -> dict[str, Node]:
    """The options, less those that are written as brms's default, NA."""
    return {
        name: node for name, node in call.options(*_OPTIONS).items() if name not in ("k", "by") or str(node) != "NA"
    }
