"""The PyMC model of a structure, assembled by one `bambi.Model` for each response.

Bambi is handed finished columns and a prior for everything, and builds each parameter's population-level predictor.
The other terms enter through the links' callables, and the family through the likelihood's.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import bambi
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import vectorize_graph
from pytensor.graph.traversal import ancestors
from pytensor.tensor.math import Dot

from brmslike.families.links import LINKS
from brmslike.lazy import Tensor
from brmslike.model.graph import ModelGraph
from brmslike.model.likelihood import Likelihood, correlated_log_likelihood
from brmslike.specification.structure import OutcomeForm, Structure
from brmslike.terms.population import LinearForm
from brmslike.terms.program import run_program


@dataclass(frozen=True)
class Wording:
    """How a model on a real table names its parts. The one that is sampled has only keys, and so fits any table."""

    titles: Mapping[str, str] = field(default_factory=dict)  # by key
    terms: Mapping[str, Sequence[slice]] = field(default_factory=dict)  # by predictor, the columns of each


class Assembly:
    def __init__(
        self,
        structure: Structure,
        inputs: Mapping[str, np.ndarray],
        wording: Wording | None = None,
        kind: type["OutcomeModel"] | None = None,
    ) -> None:
        self.structure, self.wording = structure, wording or Wording()
        self.graph = ModelGraph(structure, inputs, self.wording.titles)
        self.predictors: dict[str, Tensor] = {}  # of the parameters that have formulas, on their links' scales
        self.likelihoods: list[Likelihood] = []
        self.observed: list[Tensor] = []  # the factors of the PyMC model that are the likelihood
        # Bambi's models nest in this one, and not in any that the caller has open.
        with pm.Model(model=None) as self.pymc:
            self.outcomes = [(kind or OutcomeModel)(self, form) for form in structure.outcomes]
            if structure.rescor:
                joint = correlated_log_likelihood(self.likelihoods, self.graph[structure.rescor][None])
                self.observed.append(pm.Potential("correlated responses", joint))
            for i, step in enumerate(structure.densities):
                self.graph.add_density(f"density{i}", step(self.graph))
            for key in (*self.graph.blocks, *self.graph.definitions):
                self.graph[key]

    def value(self, key: str) -> Tensor:
        """A predictor, linear or not, or any other value of the graph."""
        programs = {own: program for form in self.structure.outcomes for own, program in form.programs}
        if key in programs and key not in self.predictors:
            eta = pt.atleast_1d(run_program(self.graph, programs[key], self.value))
            self.predictors[key] = self.shown(key, sum(self.graph.contributions(key), eta))
        return self.predictors[key] if key in self.predictors else self.graph[key]

    def shown(self, key: str, eta: Tensor) -> Tensor:
        return pm.Deterministic(self.wording.titles[key], eta) if key in self.wording.titles else eta


class OutcomeModel(bambi.Model):
    def __init__(self, assembly: Assembly, form: OutcomeForm) -> None:
        self.assembly, self.form, self.variables = assembly, form, assembly.graph
        title, links = self.variables.title, dict(form.likelihood.links)
        link_of = {supply.key: links[supply.name] for supply in form.supplies if supply.name in links}
        # The models of all the responses share Bambi's dimension of rows.
        size = max(len(self.variables.inputs[f"{each.prefix}y"]) for each in assembly.structure.outcomes)
        columns = {
            label: self._columns(linear, where, size)
            for linear in form.predictors
            for label, where in self._terms(linear)
        }
        priors: dict[str, Any] = {title(linear.key): self._priors_of(linear) for linear in form.predictors}
        bambi_links = {
            title(linear.key): self._link(linear, link_of.get(linear.key, "identity")) for linear in form.predictors
        }
        sides = [
            " + ".join(["1" if _has_intercept(f) else "0", *(f"I({x})" for x, _ in self._terms(f))])
            for f in form.predictors
        ]
        others = (
            f"`{title(linear.key)}` ~ {side}" for linear, side in zip(form.predictors[1:], sides[1:], strict=True)
        )
        name, parent, response = form.likelihood.family.name, title(form.predictors[0].key), title(f"{form.prefix}y")
        super().__init__(
            bambi.Formula(f"`{response}` ~ {sides[0]}", *others),
            pd.DataFrame({response: np.resize(self.variables.inputs[f"{form.prefix}y"], size)}).fillna(0),
            family=bambi.Family(
                name, bambi.Likelihood(f"brms {name}", list(priors), parent, dist=self._observed), bambi_links
            ),
            priors=priors,
            auto_scale=False,
            center_predictors=False,
            extra_namespace=columns,
        )
        bambi.Model.build(self)

    def _terms(self, linear: LinearForm) -> Sequence[tuple[str, slice]]:
        """A name for each term's matrix, and its columns among the predictor's."""
        parts = self.assembly.wording.terms.get(linear.key, [slice(None)]) if linear.has_matrix else []
        return [(f"{linear.key}_X{i}", where) for i, where in enumerate(parts)]

    def _columns(self, linear: LinearForm, where: slice, size: int) -> np.ndarray:
        """Bambi refuses a term that is constant, which a proper prior allows. The graph uses its own columns."""
        matrix = self.variables.inputs[f"{linear.key}_X"][:, where]
        matrix = matrix if len(matrix) == size else np.resize(matrix, (size, matrix.shape[1]))
        return matrix if np.ptp(matrix) else matrix + np.arange(size)[:, None]

    def _priors_of(self, linear: LinearForm) -> dict[str, bambi.Prior]:
        graph = self.variables

        def intercept() -> Tensor:
            return linear.intercept(graph) if linear.intercept else pt.constant(0.0, dtype="float64")

        def coefficients(where: slice) -> Tensor:
            return graph[f"{linear.key}_b"] if where == slice(None) else graph[f"{linear.key}_b"][where]

        makers: dict[str, Callable[[], Tensor]] = {"Intercept": intercept} if _has_intercept(linear) else {}
        makers |= {f"I({label})": partial(coefficients, where) for label, where in self._terms(linear)}
        return {label: bambi.Prior("brms", dist=lambda *_, make=make, **__: make()) for label, make in makers.items()}

    def _link(self, linear: LinearForm, name: str) -> bambi.Link:
        """Under one of its own names, Bambi would use its own inverse."""
        return bambi.Link(f"brms {name}", LINKS[name].forward, _unused, partial(self._inverse_link, linear, name))

    def _inverse_link(self, linear: LinearForm, link: str, eta: Tensor) -> Tensor:
        """Bambi's predictor, with its matrix turned into an input, plus the other terms.

        The likelihood takes it from before the link, where its tails are exact. The result is only for show.
        """
        graph = self.variables
        if linear.has_matrix:
            upstream = ancestors([eta], blockers=graph.tensors.values())
            (product,) = (
                variable.owner for variable in upstream if variable.owner and isinstance(variable.owner.op, Dot)
            )
            eta = vectorize_graph(eta, {product.inputs[0]: graph.data(f"{linear.key}_X")})
        self.assembly.predictors[linear.key] = sum(graph.contributions(linear.key), eta)
        return LINKS[link].inverse(self.assembly.predictors[linear.key])

    def _observed(self, name: str, **_: Any) -> Tensor:
        assembly, form, graph = self.assembly, self.form, self.variables
        tensors = {name: graph.data(form.prefix + name) for name in form.rows}
        for supply in form.supplies:
            value = assembly.value(supply.key)
            tensors[supply.name] = value if supply.by_row or value.ndim == 0 else value[None]
        likelihood = Likelihood(form.likelihood, tensors)
        assembly.likelihoods.append(likelihood)
        if assembly.structure.rescor:
            return None
        total = form.dependence.log_density(graph, likelihood) if form.dependence else likelihood.log_likelihood()
        assembly.observed.append(pm.Potential(name, total))
        return assembly.observed[-1]


def _has_intercept(form: LinearForm) -> bool:
    """Bambi needs some term, so a predictor with none gets an intercept of 0."""
    return form.intercept is not None or not form.has_matrix


def _unused(value: np.ndarray) -> np.ndarray:
    raise NotImplementedError("predictions come from the graph")
