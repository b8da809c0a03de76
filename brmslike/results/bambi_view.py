"""`Fit.model`: the `bambi.Model` of each response on the real table, whose methods give the fit's own numbers."""

from collections import Counter
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from itertools import accumulate, takewhile
from types import SimpleNamespace
from typing import Any, NoReturn

import arviz as az
import bambi
import graphviz
import numpy as np
import pandas as pd
import xarray
from pytensor.graph.traversal import ancestors

from brmslike.checks import one_of
from brmslike.design.names import made_distinct
from brmslike.errors import BrmslikeError
from brmslike.families.family import Family
from brmslike.model.assembly import Assembly, OutcomeModel, Wording
from brmslike.model.functions import BUILDING
from brmslike.results import arviz_tree, criteria
from brmslike.results.draws import as_dataset, from_dataset, names_of, printed
from brmslike.results.estimates import estimates
from brmslike.results.posterior import Options, Posterior
from brmslike.sampling.prior import sample_prior
from brmslike.sampling.sample import Samples, require_proper_priors
from brmslike.sampling.settings import Settings
from brmslike.specification.specification import Specification
from brmslike.terms.population import Population

_SAFE = str.maketrans({"`": "'", "/": "\N{DIVISION SLASH}", "\n": " "})  # for formulae, and for PyMC's names


def bambi_models(fit: Posterior, refit: Callable[..., Posterior]) -> list["FittedModel"]:
    """`refit` takes the settings of `fit`."""
    spec = fit.specification
    with BUILDING:
        assembly = Assembly(spec.structure, spec.inputs, _wording(spec), FittedModel)
    models = [model for model in assembly.outcomes if isinstance(model, FittedModel)]
    for model, outcome in zip(models, spec.outcomes, strict=True):
        model.present(fit.of(outcome.resp or None), refit)
    return models


def _wording(spec: Specification) -> Wording:
    titles = {f"{outcome.prefix}y": arviz_tree.response_key(outcome) for outcome in spec.outcomes}
    for predictor in (predictor for outcome in spec.outcomes for predictor in outcome.parameters.predictors):
        titles[predictor.key] = replace(
            predictor.address, dpar=predictor.address.dpar or ("" if predictor.nlpar else "mu")
        ).name
    for variable in (variable for variable in spec.variables if not variable.derive):
        titles[variable.key] = _common_stem(variable.names)
    for block in spec.plan.blocks:
        parts = [f"{block.key}_ordered"] if block.ordered else [part.form.key for part in spec.parts[block.key]]
        if block.key in titles and len(parts) == 1:
            titles[parts[0]] = titles.pop(block.key)
    titles = dict(
        zip(titles, made_distinct((title or "values").translate(_SAFE) for title in titles.values()), strict=True)
    )
    return Wording(titles, {key: list(_terms(population).values()) for key, population in spec.populations.items()})


def _terms(population: Population) -> dict[str, slice]:
    sizes = Counter(column.term for column in population.columns)
    return {
        term: slice(end - size, end)
        for (term, size), end in zip(sizes.items(), accumulate(sizes.values()), strict=True)
    }


def _common_stem(names: Sequence[str]) -> str:
    """b for b_x and b_z, and r_g for r_g[a,x]."""
    words = zip(*(name.partition("[")[0].split("_") for name in names), strict=False)
    return "_".join(same[0] for same in takewhile(lambda same: len(set(same)) == 1, words)).rstrip("_")


def _refuse(instead: str) -> Callable[..., NoReturn]:
    def method(self: bambi.Model, *args: Any, **kwargs: Any) -> NoReturn:
        raise BrmslikeError(f"this is not supported on fit.model, which is the model as it was fitted. Use {instead}.")

    return method


class FittedModel(OutcomeModel):
    """Bambi's own predictions would know only the population-level terms, so here they come from the sampled graph."""

    set_priors = _refuse("fit.update(prior=...)")
    set_alias = _refuse("labels= in the plots")

    def present(self, fit: Posterior, refit: Callable[..., Posterior]) -> None:
        """Take on the real table and formulas, once Bambi has built the model from finished columns."""
        self._fit, self._refit, outcome = fit, refit, fit.outcome
        self.data = outcome.scope.table.copy()
        for name in self.data.columns.intersection(list(fit.specification.columns)):
            if self.data[name].dtype.kind in "Ob":  # as Bambi holds text and booleans
                self.data[name] = self.data[name].astype("category")
        self.formula = bambi.Formula(outcome.formula.lines()[0])
        self.formula.additionals = tuple(outcome.formula.lines()[1:])
        for key, population in outcome.populations.items():
            component, slots = self._components[self.variables.title(key)], population.b_slots
            given = {"Intercept": population.intercept_slots or slots[:1]} if component.intercept_term else {}
            given |= {label: slots[where] for label, where in _terms(population).items() if population.form.has_matrix}
            if len(given) == len(component.terms):
                component.terms = dict(zip(given, component.terms.values(), strict=True))
                for label, term in component.terms.items():
                    texts = dict.fromkeys(map(fit.specification.priors.text, given[label]))
                    term.alias, term.prior = label, bambi.Prior("brms", prior="; ".join(texts))
        # bambi.interpret looks for the columns that a prediction needs among the group-specific terms' variables.
        needed = {column for use in fit.specification.uses(outcome) for column in use}
        first = next(iter(self.conditional_parameters.values()))
        first.design.group = SimpleNamespace(terms={"": SimpleNamespace(factor=None, var_names=needed)})
        named = {name: one.key for name, one in outcome.parameters.supplies.items()} | outcome.parameters.nonlinear_keys
        for name, key in named.items():
            self._components[name] = self._components.pop(
                self.variables.title(key), SimpleNamespace(name=name, alias=None)
            )
        # Its target "mean" is the parent parameter, which for many families is not mu.
        is_mu = (
            outcome.family.mean is Family.mean
            and not outcome.response.categories
            and not outcome.formula.additions.keys() & {"trunc", "rate"}
        )
        self._mean = "mu" if is_mu or outcome.family.mean is None else "mean"
        self.family.likelihood.params = [self._mean, *named]
        self.family.likelihood.parent = self._mean

    def build(self) -> None:
        """It is built already."""

    def fit(
        self,
        draws: int = 1000,
        tune: int = 1000,
        chains: int | None = None,
        cores: int | None = None,
        random_seed: int | None = None,
        **others: Any,
    ) -> xarray.DataTree:
        if others:
            raise BrmslikeError(f"{next(iter(others))}= is not supported on fit.model. Use fit.update().")
        settings = {"iter": draws + tune, "warmup": tune, "chains": chains or 4, "cores": cores, "seed": random_seed}
        return arviz_tree.light_tree(self._refit(**settings, thin=1))

    def _with_draws(self, idata: xarray.DataTree) -> Posterior:
        spec, posterior = self._fit.specification, idata["posterior"].to_dataset()
        settings = replace(
            self._fit.settings,
            chains=posterior.sizes["chain"],
            iter=posterior.sizes["draw"],
            warmup=0,
            thin=1,
            init=None,
        )
        samples = Samples(self._fit.sampler, from_dataset(spec.variables, posterior))
        return Posterior(spec, settings, samples).of(self._fit.outcome.resp or None)

    @staticmethod
    def _added(idata: xarray.DataTree, inplace: bool, **groups: xarray.Dataset) -> xarray.DataTree | None:
        ids = {name: idata["posterior"][name].to_numpy() for name in ("chain", "draw")}
        idata = idata if inplace else deepcopy(idata)
        for name, group in groups.items():
            idata[name] = group.assign_coords(ids)
        return None if inplace else idata

    def predict(
        self,
        idata: xarray.DataTree,
        kind: str = "response_params",
        data: pd.DataFrame | None = None,
        inplace: bool = True,
        include_group_specific: bool = True,
        sample_new_groups: bool | None = None,
        random_seed: int | None = None,
    ) -> xarray.DataTree | None:
        """As in Bambi. `posterior` gains the parameters that vary by row and, where it is not mu, the `mean`."""
        one_of("kind", kind, ("response_params", "response"))
        fit, outcome = self._with_draws(idata), self._fit.outcome
        options: Options = {
            "re_formula": None if include_group_specific else "NA",
            "allow_new_levels": bool(sample_new_groups),
            "seed": int(np.random.default_rng(random_seed).integers(2**62)),
        }
        prediction = fit.predicting(data, **options)
        found = {name: prediction.epred(dpar=name) for name, one in outcome.parameters.supplies.items() if one.by_row}
        found |= {name: prediction.epred(nlpar=name) for name in outcome.parameters.nonlinear_keys}
        if self._mean == "mean":
            found["mean"] = prediction.epred()
        posterior = (
            idata["posterior"].to_dataset().drop_dims(arviz_tree.ROWS, errors="ignore").drop_vars(["chain", "draw"])
        )
        arrays = {name: arviz_tree.labelled(fit, outcome, x.array(), x.categories) for name, x in found.items()}
        groups = {"posterior": posterior.assign(arrays)}
        if kind == "response":
            groups["posterior_predictive"] = arviz_tree.simulations(fit, data, options)
        return self._added(idata, inplace, **groups)

    def compute_log_likelihood(
        self, idata: xarray.DataTree, data: Any = None, inplace: bool = True
    ) -> xarray.DataTree | None:
        return self._added(idata, inplace, log_likelihood=arviz_tree.log_likelihoods(self._with_draws(idata), data))

    def compute_log_prior(self, idata: xarray.DataTree, inplace: bool = True) -> xarray.DataTree | None:
        return self._added(idata, inplace, log_prior=arviz_tree.log_priors(self._with_draws(idata)))

    def r2_score(self, idata: xarray.DataTree, summary: bool = True) -> Any:
        """The fit's `bayes_R2`."""
        prediction = self._with_draws(idata).predicting(seed=0)
        values = criteria.r_squared(prediction.epred(), prediction.completed(), self._fit.outcome.response.first_code)
        return estimates(values[:, None], ["R2"]) if summary else values

    def prior_predictive(
        self,
        draws: int = 500,
        var_names: list[str] | None = None,
        omit_offsets: bool = True,
        random_seed: int | None = None,
    ) -> xarray.DataTree:
        prior = self._prior(draws, random_seed)
        tree = arviz_tree.light_tree(prior)
        groups = {
            "prior": tree["posterior"].to_dataset(),
            "prior_predictive": arviz_tree.simulations(prior, None, {"seed": random_seed}),
        }
        if var_names is not None:
            for name in var_names:
                one_of("var_names", name, [name for group in groups.values() for name in group])
            groups = {name: group[[x for x in group if x in var_names]] for name, group in groups.items()}
        return xarray.DataTree.from_dict(
            groups | {name: tree[name].to_dataset() for name in tree.children.keys() & {"observed_data"}}
        )

    def _prior(self, draws: int, seed: int | None, *, allow_flat: bool = False) -> Posterior:
        spec = self._fit.specification
        if not allow_flat:
            require_proper_priors(spec)
        keys = [variable.key for variable in spec.variables if not variable.derive]
        found = spec.with_derived(sample_prior(spec, keys, draws, np.random.default_rng(seed)))
        settings = Settings(chains=1, iter=draws, warmup=0, sample_prior="only")
        return Posterior(spec, settings, Samples("prior", found)).of(self._fit.outcome.resp or None)

    def plot_priors(
        self, draws: int = 5000, var_names: list[str] | None = None, random_seed: int | None = None, **options: Any
    ) -> Any:
        """As in Bambi, flat priors are left out. The intercept is the centred one, which the prior is for."""
        spec, found = self._fit.specification, self._prior(draws, random_seed, allow_flat=True).samples.draws
        shown = {
            *names_of(printed(spec.variables)),
            *(one.predictor.address.suffixed("Intercept") for one in spec.populations.values()),
        }
        variables = [v for v in spec.variables if var_names or (not v.derive and v.names[0] in shown)]
        prior = as_dataset(variables, found, 1)
        prior = prior[[name for name, values in prior.items() if np.ptp(values.to_numpy()) > 0]]
        return az.plot_dist(xarray.DataTree.from_dict({"prior": prior}), group="prior", var_names=var_names, **options)

    def graph(
        self, formatting: str = "plain", name: str | None = None, figsize: Any = None, dpi: int = 300, fmt: str = "png"
    ) -> graphviz.Digraph:
        """The named variables of the PyMC model. PyMC's own drawing would sample flat priors to learn their shapes."""
        assembly, titles = self.assembly, set(self.assembly.wording.titles.values())
        shown = {variable: title for title, variable in assembly.pymc.named_vars.items() if title in titles}
        shown |= {variable: variable.name for variable in assembly.observed}
        stands_for = shown | {eta: self.variables.title(key) for key, eta in assembly.predictors.items()}
        numbers = {title: f"node{i}" for i, title in enumerate(shown.values())}
        drawing = graphviz.Digraph(strict=True)
        for variable, title in shown.items():
            is_random, is_observed = variable in assembly.pymc.free_RVs, variable in assembly.observed
            drawing.node(
                numbers[title],
                graphviz.escape(title),
                shape="ellipse" if is_random or is_observed else "box",
                style="filled" if is_observed else "",
            )
            others = [other for other, its in stands_for.items() if its != title]
            for parent in ancestors(variable.owner.inputs, blockers=others):
                if stands_for.get(parent, title) != title:
                    drawing.edge(numbers[stands_for[parent]], numbers[title])
        if name is not None:
            copy = drawing.copy()
            copy.graph_attr.update(dpi=str(dpi), **({"size": f"{figsize[0]},{figsize[1]}!"} if figsize else {}))
            copy.render(filename=name, format=fmt, cleanup=True)
        return drawing

    def __str__(self) -> str:
        """In Bambi's layout, with the priors in Stan's notation."""
        spec, outcome = self._fit.specification, self._fit.outcome
        links = [
            f"{name} = {outcome.parameters.links[one.name]}"
            for name, one in outcome.parameters.supplies.items()
            if one.by_row
        ]
        header = {
            "Formula": outcome.formula.lines(),
            "Family": [outcome.family.name],
            "Link": links,
            "Observations": [str(outcome.scope.size)],
        }
        lines = [f"{title:>14}: " + f"\n{'':16}".join(texts) for title, texts in header.items()] + [f"{'Priors':>14}:"]
        sections: dict[str, dict[str, list[str]]] = {}
        for slot in (slot for slot in dict.fromkeys(spec.priors.slots) if slot.resp in (outcome.resp, "")):
            is_common = slot.class_ in ("b", "Intercept")
            kind = (
                "Common-level effects" if is_common else "Group-level effects" if slot.group else "Auxiliary parameters"
            )
            inside = " | ".join(filter(None, [slot.label or slot.coef, slot.group]))
            label = inside if slot.class_ == "b" else f"{slot.class_}({inside})" if inside else slot.class_
            prior = spec.priors[slot]
            bounds = "".join(f", {end} = {x:g}" for end, x in (("lb", prior.lb), ("ub", prior.ub)) if np.isfinite(x))
            sections.setdefault(slot.dpar or slot.nlpar or "mu", {}).setdefault(kind, []).append(
                f"{label} ~ {spec.priors.text(slot)}{bounds}"
            )
        for target, kinds in sections.items():
            lines.append(f"    target = {target}")
            for kind, priors in kinds.items():
                lines += [f"        {kind}", *(f"            {text}" for text in priors)]
        return "\n".join(lines)
