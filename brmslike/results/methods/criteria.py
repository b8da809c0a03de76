"""The methods of `Fit` that judge it: criteria, R-squared and sensitivity."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np
import pandas as pd

from brmslike.checks import one_of
from brmslike.errors import BrmslikeError, warn
from brmslike.results import criteria, cross_validation, left_out, sensitivity
from brmslike.results.criteria import Criterion
from brmslike.results.estimates import estimates
from brmslike.results.posterior import Posterior


class CriterionMethods(Posterior):
    def criterion(self, name: str) -> Criterion:
        """`"loo"`, `"waic"` or `"kfold"` with default settings, computed once, without its warning."""
        one_of("criterion", name, ("loo", "waic", "kfold"))
        self._require_posterior(name)
        key = (name, *(outcome.resp for outcome in self.outcomes))
        if key not in self._criteria:
            if name == "kfold":
                self._criteria[key] = self.kfold()
            elif name == "waic":
                self._criteria[key] = criteria.waic(self.outcomes, self.predicting().log_lik())
            else:
                self._criteria[key] = criteria.loo(
                    self.outcomes, self.predicting().log_lik(), left_out.markov_chains(self)
                )
        return self._criteria[key]

    def loo(
        self,
        reloo: bool = False,
        executor: Executor | None = None,
        *,
        moment_match: bool = False,
        resp: str | None = None,
    ) -> Criterion:
        """Leave-one-out cross-validation by Pareto-smoothed importance sampling.

        With `moment_match`, the draws are moved towards the posterior without each row whose Pareto k is too high.
        With `reloo`, the model is refitted without each row whose k is still too high, on `executor` if given.
        Of several responses it judges all together, unless `resp` names one.
        """
        found = self.of(resp)._moment_matched() if moment_match else self.of(resp).criterion("loo")
        return _warning_of(cross_validation.reloo(self.of(resp), found, executor) if reloo else found)

    def _moment_matched(self) -> Criterion:
        from brmslike.results.moment_matching import moment_matched  # it imports PyMC

        key = ("moment_match", *(outcome.resp for outcome in self.outcomes))
        if key not in self._criteria:
            self._criteria[key] = moment_matched(self, self.criterion("loo"))
        return self._criteria[key]

    def waic(self, *, resp: str | None = None) -> Criterion:
        """The widely applicable information criterion."""
        return _warning_of(self.of(resp).criterion("waic"))

    def lppd(self, *, resp: str | None = None) -> float:
        """The log pointwise predictive density of the fitted rows."""
        return self.of(resp).criterion("waic").lppd

    def kfold(
        self,
        K: int | None = None,
        group: str | None = None,
        folds: Sequence[Any] | None = None,
        seed: int | None = None,
        executor: Executor | None = None,
        *,
        resp: str | None = None,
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
        return cross_validation.kfold(self.of(resp), K, group, folds, seed, executor)

    def bayes_R2(self, summary: bool = True, prob: float = 0.95, robust: bool = False, **options: Any) -> Any:
        """The Bayesian R-squared, summarised or as draws. Takes the options of `posterior_epred`.

        A censored response is drawn, within its limits, from the fit.
        """
        outcomes, newdata = self.of(options.pop("resp", None)).outcomes, options.pop("newdata", None)
        columns = []
        for outcome in outcomes:
            if outcome.family.by_category:
                raise BrmslikeError(f"R-squared is not defined for the family {outcome.family}.")
            prediction = self.predicting(newdata, **{"seed": 0, **options, "resp": outcome.resp or None})
            columns.append(criteria.r_squared(prediction.epred(), prediction.completed(), outcome.response.first_code))
        values = np.column_stack(columns)
        if summary:
            return estimates(values, [f"R2{outcome.resp}" for outcome in outcomes], prob, robust)
        return values if len(outcomes) > 1 else values[:, 0]

    def loo_R2(
        self, summary: bool = True, prob: float = 0.95, robust: bool = False, *, seed: int = 0, resp: str | None = None
    ) -> Any:
        """The R-squared of leave-one-out predictions, summarised or as draws of the Bayesian bootstrap."""
        self._require_posterior("loo_R2")
        outcomes = self.of(resp).outcomes
        values = np.column_stack([left_out.r_squared(self.of(one.resp or None), seed) for one in outcomes])
        if summary:
            return estimates(values, [f"R2{outcome.resp}" for outcome in outcomes], prob, robust)
        return values if len(outcomes) > 1 else values[:, 0]

    def loo_predict(
        self,
        type: str = "mean",
        probs: float | Sequence[float] = 0.5,
        *,
        seed: int | None = None,
        resp: str | None = None,
    ) -> pd.DataFrame:
        """For each row, the `"mean"`, `"var"` or `"quantile"` of its response as the other rows predict it.

        `probs` says which quantiles. Ordered categories count as their numbers.
        """
        self._require_posterior("loo_predict")
        return left_out.predict(self.of(resp), type, probs, seed)

    def prior_sensitivity(self, tag: str | None = None) -> pd.DataFrame:
        """ArviZ's power-scaling diagnostics of the printed variables. Values above 0.05 mark sensitivity.

        With `tag`, only the priors that were given that tag are scaled.
        """
        self._require_posterior("prior_sensitivity")
        return sensitivity.prior_sensitivity(self, tag)


def _warning_of(criterion: Criterion) -> Criterion:
    if criterion.trouble:
        warn(criterion.trouble)
    return criterion
