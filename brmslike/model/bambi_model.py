"""The `bambi.Model` of a structure.

Bambi is handed text that brmslike wrote, finished columns, and a prior for everything. It builds each parameter's
population-level predictor. The other terms enter through the links' callables, and the family through the likelihood's.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NoReturn

import bambi
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import vectorize_graph
from pytensor.graph.traversal import ancestors
from pytensor.tensor.math import Dot

from brmslike.errors import BrmslikeError
from brmslike.lazy import Tensor
from brmslike.model.graph import ModelGraph
from brmslike.model.likelihood import ROW_INPUTS, Likelihood
from brmslike.specification.structure import Structure
from brmslike.terms.nonlinear import run_program
from brmslike.terms.population import LinearForm


def _refuse(instead: str) -> Callable[..., NoReturn]:
    def method(self: bambi.Model, *args: Any, **kwargs: Any) -> NoReturn:
        raise BrmslikeError(f"fit.model is for inspection: Bambi does not know all of this model. Use {instead}.")

    return method


class BambiModel(bambi.Model):
    """`notes` holds the text to print for the priors of each block."""

    fit = _refuse("fit.update()")
    predict = _refuse("fit.posterior_epred() or fit.posterior_predict()")
    compute_log_likelihood = _refuse("fit.log_lik()")
    compute_log_prior = _refuse("fit.prior_sensitivity()")
    r2_score = _refuse("fit.bayes_R2()")
    prior_predictive = plot_priors = _refuse('fit.update(sample_prior="only")')
    set_priors = _refuse("fit.update(prior=...)")

    def __init__(
        self, structure: Structure, inputs: Mapping[str, np.ndarray], notes: Mapping[str, str] | None = None
    ) -> None:
        self.structure, self.inputs, self.notes = structure, inputs, notes or {}
        forms, likelihood = structure.predictors, structure.likelihood
        priors: dict[str, Any] = {form.key: self._priors_of(form) for form in forms}
        priors |= {name: self._prior(key, partial(self._variable, key)) for name, key in likelihood.constants}
        links = {
            form.key: bambi.Link(
                f"brms {dict(likelihood.links).get(form.key, 'identity')}",
                _as_is,
                _as_is,
                partial(self._predictor, form),
            )
            for form in forms
        }
        response = bambi.Likelihood(f"brms {likelihood.family}", list(priors), forms[0].key, dist=self._observed)
        sides = [" + ".join(["1" if _has_intercept(f) else "0", *[f"I({f.key}_X)"] * f.has_matrix]) for f in forms]
        others = (f"{form.key} ~ {side}" for form, side in zip(forms[1:], sides[1:], strict=True))
        super().__init__(
            bambi.Formula(f"y ~ {sides[0]}", *others),
            pd.DataFrame({"y": inputs["y"]}),
            family=bambi.Family(likelihood.family, response, links),
            priors=priors,
            auto_scale=False,
            center_predictors=False,
            extra_namespace={f"{form.key}_X": inputs[f"{form.key}_X"] for form in forms if form.has_matrix},
        )
        self.build()

    def build(self) -> None:
        self.variables = ModelGraph(self.structure, self.inputs)
        self.etas: dict[str, Tensor] = {}  # of the parameters that have formulas
        with pm.Model(model=None):  # or Bambi's model would nest in one that the caller has open
            super().build()

    def _variable(self, key: str) -> Tensor:
        return self.variables[key]

    def _prior(self, key: str, make: Callable[[], Tensor]) -> bambi.Prior:
        return bambi.Prior("brms", dist=lambda *_, **__: make(), prior=self.notes.get(key, "none"))

    def _priors_of(self, form: LinearForm) -> dict[str, bambi.Prior]:
        priors, step = {}, form.intercept
        if _has_intercept(form):
            key = str(step.arguments[0]) if step else ""
            priors["Intercept"] = self._prior(
                key, lambda: step(self.variables) if step else pt.constant(0.0, dtype="float64")
            )
        if form.has_matrix:
            priors[f"I({form.key}_X)"] = self._prior(f"{form.key}_b", partial(self._variable, f"{form.key}_b"))
        return priors

    def _predictor(self, form: LinearForm, eta: Tensor) -> Tensor:
        """Bambi's predictor, with its matrix turned into an input, plus the other terms. The link is applied later."""
        if form.has_matrix:
            upstream = ancestors([eta], blockers=self.variables.tensors.values())
            (product,) = (
                variable.owner for variable in upstream if variable.owner and isinstance(variable.owner.op, Dot)
            )
            eta = vectorize_graph(eta, {product.inputs[0]: self.variables.data(f"{form.key}_X")})
        for key, step in self.structure.effects:
            if key == form.key:
                eta = eta + step(self.variables)
        self.etas[form.key] = eta
        return eta

    def _observed(self, name: str, **_: Any) -> Tensor:
        structure, graph = self.structure, self.variables
        if structure.program:
            self.etas["mu"] = pm.Deterministic("mu", run_program(graph, structure.program, self.etas))
        tensors = {parameter: self.etas[parameter] for parameter, _ in structure.likelihood.links}
        tensors |= {parameter: graph[key] for parameter, key in structure.likelihood.constants}
        tensors |= {key: graph.data(key) for key in ROW_INPUTS if key in self.inputs and key != "y"}

        def logp(y: Tensor, *given: Tensor) -> Tensor:
            return Likelihood(structure.likelihood, {"y": y, **dict(zip(tensors, given, strict=True))}).log_likelihood()

        signature = ",".join("(k)" if key == "thresholds" else "()" for key in tensors) + "->()"
        return pm.CustomDist(name, *tensors.values(), logp=logp, signature=signature, observed=graph.data("y"))


def _has_intercept(form: LinearForm) -> bool:
    """Bambi needs some term, so a predictor with none gets an intercept of 0."""
    return form.intercept is not None or not form.has_matrix


def _as_is(value: np.ndarray) -> np.ndarray:
    return value
