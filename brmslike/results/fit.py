"""`Fit`: a fitted model. It holds the draws and hands the work to the modules beside it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np
import pandas as pd

from brmslike.checks import one_of
from brmslike.design.scope import Scope, columns_of
from brmslike.design.table import as_table
from brmslike.design.values import Factor
from brmslike.errors import BrmslikeError, warn
from brmslike.families.family import Family
from brmslike.formula.formula import Formula
from brmslike.formula.syntax import Name
from brmslike.priors.prior import Priors
from brmslike.results import criteria, cross_validation, diagnostics, draws, effects, sensitivity
from brmslike.results.criteria import Criterion
from brmslike.results.estimates import estimates
from brmslike.results.hypothesis import judge
from brmslike.results.predictive import Predictive
from brmslike.results.summary import Summary, summarise
from brmslike.results.update import updated_specification
from brmslike.sampling.sample import Samples, require_proper_priors, sample
from brmslike.sampling.settings import Settings
from brmslike.specification.specification import Specification
from brmslike.storage import files

_ROLES = ("ordinal", "factor", "numeric", "group", "addition")  # a column with several has the first


class Fit(Predictive):
    """A fitted model, as `fit` returns it. Printing it shows its summary."""

    def __init__(self, specification: Specification, settings: Settings, samples: Samples) -> None:
        self.specification, self.settings, self.samples = specification, settings, samples
        self._criteria: dict[str, Criterion] = {}

    @classmethod
    def sample(cls, specification: Specification, settings: Settings) -> Self:
        if settings.sample_prior != "only" and not specification.call.has_table:
            raise BrmslikeError('there is no table. Pass data, or sample the priors alone with sample_prior="only".')
        if settings.sample_prior != "only" and not specification.response.is_observed:
            raise specification.formula.response.error(
                'no row is complete: the response is missing in all. To draw from the priors, pass sample_prior="only".'
            )
        return cls(specification, settings, sample(specification, settings))

    # The model and its table

    @property
    def formula(self) -> Formula:
        """The model's formulas."""
        return replace(self.specification.formula, fixed=dict(self.specification.formula.fixed))

    @property
    def family(self) -> Family:
        """The response family."""
        return self.specification.family

    @property
    def data(self) -> pd.DataFrame:
        """The rows that were fitted, with all the table's columns; for a loaded fit, with those that were saved."""
        return self.specification.scope.table.iloc[: self.nobs].copy()

    @property
    def nobs(self) -> int:
        """The number of rows that were fitted."""
        return self.specification.scope.size * self.specification.call.has_table

    @property
    def nchains(self) -> int:
        return self.settings.chains

    @property
    def ndraws(self) -> int:
        return self.settings.chains * self.settings.draws

    @property
    def sampler(self) -> str:
        """`"exact"`, `"nuts"` or `"prior"`."""
        return self.samples.sampler

    @property
    def prior_only(self) -> bool:
        return self.settings.sample_prior == "only"

    @cached_property
    def model(self) -> Any:
        """The `bambi.Model`, for inspection."""
        from brmslike.model.functions import inspectable_model

        return inspectable_model(self.specification)

    def prior_summary(self) -> pd.DataFrame:
        """The prior of each class, group and coefficient, and where it comes from."""
        return self.specification.priors.table()

    @property
    def response_name(self) -> str:
        response = self.formula.response
        return response.name if isinstance(response, Name) else str(response)

    @property
    def categories(self) -> tuple[str, ...]:
        """The response's categories, for ordinal and categorical families."""
        return self.specification.response.categories

    def observed(self, newdata: Any = None) -> np.ndarray:
        """The response as it is modelled."""
        spec = self.specification
        if newdata is not None:
            return spec.response.observed(Scope(as_table(newdata), dict(spec.scope.memory)))
        spec.response.require_observed()
        return spec.response.y.copy()

    @property
    def predictors(self) -> dict[str, str]:
        """The columns that a prediction needs, each with its role: numeric, factor, ordinal, group or addition."""
        return dict(self._roles)

    @cached_property
    def _roles(self) -> dict[str, str]:
        roles: dict[str, str] = {}
        for column, role in (item for use in self.specification.uses() for item in use.items()):
            roles[column] = min(role, roles.get(column, role), key=_ROLES.index)
        return roles

    @property
    def effects(self) -> list[tuple[str, ...]]:
        """The main effects, then the two-way interactions, as tuples of columns."""
        uses = [[column for column, role in use.items() if role in _ROLES[:3]] for use in self.specification.uses()]
        mains = dict.fromkeys((column,) for use in uses for column in use)
        pairs = {frozenset(pair): pair for use in reversed(uses) for pair in reversed(list(combinations(use, 2)))}
        return [*mains, *reversed(pairs.values())]

    @property
    def trials_columns(self) -> list[str]:
        """The columns that the number of trials is computed from."""
        node = self.specification.response.additions.get("trials", {}).get("x")
        return [name.name for name in columns_of(node, self.specification.table)] if node else []

    def trials(self, newdata: Any = None) -> np.ndarray | None:
        """The number of trials of each row, if the family has them."""
        spec = self.specification
        scope = spec.scope if newdata is None else Scope(as_table(newdata), dict(spec.scope.memory))
        return spec.response.conditions(scope)["trials"].copy() if "trials" in spec.response.additions else None

    def levels(self, column: str) -> list[Any]:
        """A column's distinct values, in the order of the model's levels."""
        table = self.specification.scope.table
        factor: Factor = Scope(table, dict(self.specification.scope.memory)).factor(Name(column))
        codes, first = np.unique(factor.codes, return_index=True)
        return table[column].iloc[first[codes >= 0]].tolist()

    # Draws and summaries

    def draws(
        self, variable: str | Iterable[str] | None = None, regex: bool = False, long: bool = False, prior: bool = False
    ) -> pd.DataFrame:
        """The draws, chain after chain, under brms's names, with `.chain`, `.iteration` and `.draw`.

        Parameters
        ----------
        variable
            Names to keep; `"r_g"` stands for all of `r_g[...]`. With `regex`, patterns.
        long
            One row for each draw and variable, in `.variable` and `.value`.
        prior
            The prior draws of a fit with `sample_prior="yes"`. The printed ones are also there as `prior_*` columns.
        """
        if prior and not (self.samples.prior or self.prior_only):
            raise BrmslikeError('this fit has no prior draws. Fit with sample_prior="yes", or use prior_fit().')
        values = self._prior_values if prior else self._values
        if self.samples.prior and not prior:
            shown = self._prior_values.columns.intersection(self.main_variables)
            values = pd.concat([values, self._prior_values[shown].add_prefix("prior_")], axis=1)
        return draws.draws_table(values[draws.select(list(values), self.labels, variable, regex)], self.nchains, long)

    @property
    def _values(self) -> pd.DataFrame:
        variables = self.specification.variables
        return pd.DataFrame(
            draws.as_matrix(variables, self.samples.draws), columns=draws.names_of(variables), copy=False
        )

    @property
    def _prior_values(self) -> pd.DataFrame:
        """Those with a proper prior, if any were drawn."""
        variables = self.specification.variables
        if not self.samples.prior:
            return self._values if self.prior_only else pd.DataFrame()
        return pd.DataFrame(draws.as_matrix(variables, self.samples.prior), columns=draws.names_of(variables)).dropna(
            axis=1
        )

    @property
    def labels(self) -> dict[str, str]:
        """A readable label for each name in `draws()`."""
        return dict(self._labels)

    @cached_property
    def _labels(self) -> dict[str, str]:
        return draws.labels_of(self.specification.variables)

    @property
    def main_variables(self) -> list[str]:
        """The names of the variables that the summary prints."""
        return draws.names_of(draws.printed(self.specification.variables))

    @cached_property
    def idata(self) -> Any:
        """The fit as an `xarray.DataTree` for ArviZ. `add_log_lik()` prepares it for `az.loo`."""
        return draws.as_tree(self.specification, self.samples, self.nchains)

    def add_log_lik(self) -> Any:
        """Add the group `log_likelihood` to `idata`, and return `idata`."""
        values = self.log_lik().reshape(self.nchains, -1, self.nobs)
        self.idata["log_likelihood"] = draws.by_chain(
            {draws.response_key(self.specification): values}, row=np.arange(self.nobs)
        )
        return self.idata

    @property
    def convergence(self) -> pd.DataFrame:
        """R-hat and the effective sample sizes of the printed variables."""
        return self._convergence.copy()

    @cached_property
    def _convergence(self) -> pd.DataFrame:
        variables = draws.printed(self.specification.variables)
        return diagnostics.convergence(
            draws.as_matrix(variables, self.samples.draws), self.main_variables, self.nchains
        )

    @cached_property
    def trouble(self) -> str:
        """What went wrong in sampling, and what to try; empty if nothing did."""
        if self.sampler != "nuts":
            return ""
        spec = self.specification
        hidden = [variable for variable in spec.variables if variable not in draws.printed(spec.variables)]
        others = diagnostics.worst_mixed(hidden, self.samples.draws, self.nchains)
        return diagnostics.trouble(self.samples, self.convergence, others, self.settings, spec.plan.adapt_delta)

    def summary(self, prob: float = 0.95, robust: bool = False) -> Summary:
        """The summary that brms prints. `robust` gives medians and MADs in place of means and sds."""
        return summarise(self, prob, robust)

    def posterior_summary(
        self, variable: str | Iterable[str] | None = None, regex: bool = False, prob: float = 0.95, robust: bool = False
    ) -> pd.DataFrame:
        """Estimates and intervals in one table: of the printed variables, or of those chosen as in `draws`."""
        values = self.draws(self.main_variables if variable is None else variable, regex).iloc[:, :-3]
        return estimates(values.to_numpy(), values.columns, prob, robust)

    def fixef(self, prob: float = 0.95, robust: bool = False) -> pd.DataFrame:
        """The population-level coefficients."""
        return effects.fixef(self.specification, self.samples.draws, prob, robust)

    def ranef(self, prob: float = 0.95, robust: bool = False) -> pd.DataFrame:
        """The groups' offsets from the population-level coefficients, indexed by group, coef and level."""
        return effects.ranef(self.specification, self.samples.draws, prob, robust)

    def coef(self, prob: float = 0.95, robust: bool = False) -> pd.DataFrame:
        """Each group's coefficients, population-level plus offset, indexed by group, coef and level."""
        return effects.coef(self.specification, self.samples.draws, prob, robust)

    def var_corr(self, prob: float = 0.95, robust: bool = False) -> pd.DataFrame:
        """The group-level standard deviations and correlations, and the residual one."""
        return effects.var_corr(self.specification, self.samples.draws, prob, robust)

    def hypothesis(self, hypothesis: str | Sequence[str], alpha: float = 0.05) -> pd.DataFrame:
        """Judge statements such as `"x > z"`, by the left side minus the right.

        The interval holds 1 - 2 alpha for `<` and `>`, and 1 - alpha for `=`. The evidence ratio of `=` is the
        Savage-Dickey ratio, which needs `sample_prior="yes"`.
        """
        texts = hypothesis if isinstance(hypothesis, list | tuple) else [hypothesis]
        return judge(texts, self._values, self._prior_values, self.labels, alpha)  # type: ignore[arg-type]

    # Criteria

    def criterion(self, name: str) -> Criterion:
        """`"loo"`, `"waic"` or `"kfold"` with default settings, computed once, without its warning."""
        one_of("criterion", name, ("loo", "waic", "kfold"))
        self._require_posterior(name)
        if name not in self._criteria:
            if name == "kfold":
                self._criteria[name] = self.kfold()
            elif name == "waic":
                self._criteria[name] = criteria.waic(self.specification, self.predicting().log_lik())
            else:
                chains = self.nchains if self.sampler == "nuts" else None
                self._criteria[name] = criteria.loo(self.specification, self.predicting().log_lik(), chains)
        return self._criteria[name]

    def loo(self, reloo: bool = False, executor: Executor | None = None) -> Criterion:
        """Leave-one-out cross-validation by Pareto-smoothed importance sampling.

        With `reloo`, the model is refitted without each row whose Pareto k is too high, on `executor` if given.
        """
        found = self.criterion("loo")
        return _warning_of(cross_validation.reloo(self, found, executor) if reloo else found)

    def waic(self) -> Criterion:
        """The widely applicable information criterion."""
        return _warning_of(self.criterion("waic"))

    def lppd(self) -> float:
        """The log pointwise predictive density of the fitted rows."""
        return self.criterion("waic").lppd

    def kfold(
        self,
        K: int | None = None,
        group: str | None = None,
        folds: Sequence[Any] | None = None,
        seed: int | None = None,
        executor: Executor | None = None,
    ) -> Criterion:
        """K-fold cross-validation, which refits the model without each fold in turn.

        Parameters
        ----------
        K
            The number of folds. By default it is 10 or, with `group`, the number of groups.
        group
            A column whose groups are held out whole.
        folds
            Your own fold for each row of `data`.
        executor
            Any `concurrent.futures` executor to run the refits on. It does not change the result.
        """
        self._require_posterior("kfold")
        return cross_validation.kfold(self, K, group, folds, seed, executor)

    def bayes_R2(self, summary: bool = True, prob: float = 0.95, robust: bool = False, **options: Any) -> Any:
        """The Bayesian R-squared, summarised or as draws. Takes the options of `posterior_epred`.

        A censored response is drawn, within its limits, from the fit.
        """
        if self.family.response == "nominal":
            raise BrmslikeError("R-squared is not defined for the family categorical.")
        prediction = self.predicting(options.pop("newdata", None), **{"seed": 0, **options})
        values = criteria.r_squared(prediction.epred(), prediction.completed())
        return estimates(values[:, None], ["R2"], prob, robust) if summary else values

    def prior_sensitivity(self) -> pd.DataFrame:
        """ArviZ's power-scaling diagnostics of the printed variables. Values above 0.05 mark sensitivity."""
        self._require_posterior("prior_sensitivity")
        return sensitivity.prior_sensitivity(self)

    def _require_posterior(self, what: str) -> None:
        if self.prior_only:
            raise BrmslikeError(f'{what} needs a posterior, but this fit has sample_prior="only".')

    # New fits

    def update(
        self,
        formula: str | Formula | None = None,
        data: Any = None,
        prior: Priors = None,
        family: str | None = None,
        link: str | None = None,
        **settings: Any,
    ) -> Fit:
        """Fit again with something changed; all else carries over.

        In `formula`, a dot stands for the old side: `". ~ . + z"`. New priors replace old ones with the same
        address. Default priors follow the new data. `settings` are those of `fit`.
        """
        if "newdata" in settings:  # brms's name
            data = settings.pop("newdata")
        new_settings = self.settings.updated(**settings)
        return sampled(updated_specification(self.specification, formula, data, prior, family, link), new_settings)

    def prior_fit(self) -> Fit:
        """The same model with draws from its priors alone."""
        require_proper_priors(self.specification)
        settings = replace(self.settings, sample_prior="only", algorithm="auto", control=None, init=None)
        if self.samples.prior:
            return Fit(self.specification, settings, Samples("prior", self.samples.prior))
        return self if self.prior_only else Fit.sample(self.specification, settings)

    def save(self, path: files.FilePath, keep: str | Iterable[str] = ()) -> None:
        """Write the model, its draws and the columns that it uses to one file, which `load` reads.

        Parameters
        ----------
        path
            The file's name, used as given.
        keep
            The names of further columns to save, or `"all"`.
        """
        files.write(path, files.Saved(self.specification, self.settings, self.samples), keep)

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self.specification, self.settings, self.samples)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def sampled(specification: Specification, settings: Settings) -> Fit:
    """Sample, with one warning if the draws are not to be trusted."""
    fit = Fit.sample(specification, settings)
    if fit.trouble:
        warn(fit.trouble)
    return fit


def load(path: files.FilePath, data: Any = None) -> Fit:
    """Open a fit that `Fit.save` or `fit(file=...)` wrote. No code in the file is run.

    Parameters
    ----------
    path
        The file's name.
    data
        The table that the model was fitted to, if the fit needs columns that were not saved with it.
    """
    return Fit(*files.read(path, None if data is None else as_table(data)))


def _warning_of(criterion: Criterion) -> Criterion:
    if criterion.trouble:
        warn(criterion.trouble)
    return criterion
