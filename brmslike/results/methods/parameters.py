"""The methods of `Fit` that give its parameters: as draws, summarised, and in hypotheses."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property

import pandas as pd

from brmslike.errors import BrmslikeError
from brmslike.results import coefficients, draws
from brmslike.results.estimates import estimates
from brmslike.results.hypothesis import judge
from brmslike.results.posterior import Posterior
from brmslike.results.summary import Summary, summarise


class ParameterMethods(Posterior):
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
        return coefficients.fixef(self.specification, self.samples.draws, prob, robust)

    def ranef(self, prob: float = 0.95, robust: bool = False) -> pd.DataFrame:
        """The groups' offsets from the population-level coefficients, indexed by group, coef and level."""
        return coefficients.ranef(self.specification, self.samples.draws, prob, robust)

    def coef(self, prob: float = 0.95, robust: bool = False) -> pd.DataFrame:
        """Each group's coefficients, population-level plus offset, indexed by group, coef and level."""
        return coefficients.coef(self.specification, self.samples.draws, prob, robust)

    def var_corr(self, prob: float = 0.95, robust: bool = False) -> pd.DataFrame:
        """The group-level standard deviations and correlations, and the residual one."""
        return coefficients.var_corr(self.specification, self.samples.draws, prob, robust)

    def hypothesis(self, hypothesis: str | Sequence[str], alpha: float = 0.05) -> pd.DataFrame:
        """Judge statements such as `"x > z"`, by the left side minus the right.

        The interval holds 1 - 2 alpha for `<` and `>`, and 1 - alpha for `=`. The evidence ratio of `=` is the
        Savage-Dickey ratio, which needs `sample_prior="yes"`.
        """
        texts = hypothesis if isinstance(hypothesis, list | tuple) else [hypothesis]
        return judge(texts, self._values, self._prior_values, self.labels, alpha)  # type: ignore[arg-type]
