"""The predicting methods of `Fit`."""

from __future__ import annotations

from typing import Any, Unpack

import numpy as np
import pandas as pd

from brmslike.design.values import label_of
from brmslike.errors import BrmslikeError
from brmslike.results import tables
from brmslike.results.posterior import Options, Posterior


class Predictive(Posterior):
    """Each method takes `newdata` (the fitted rows if None) and these keywords.

    Parameters
    ----------
    resp
        One of several responses. Without it, they lie on a last axis.
    ndraws
        Use this many of the draws, evenly spaced.
    seed
        For random responses and for the effects of new groups.
    re_formula
        The group-level terms to include: None for all, `"NA"` for none, or some, as in `"~ (1 | g)"`.
    allow_new_levels, sample_new_levels
        Whether unseen groups are allowed, and how their effects are drawn: from a random old group for each draw
        (`"uncertainty"`), from the fitted normal (`"gaussian"`), or from one old group (`"old_levels"`).
    incl_autocor
        False leaves out what the other rows of a series or a map say about each row.
    resp
        One of several responses.
    """

    def posterior_epred(
        self, newdata: Any = None, *, dpar: str | None = None, nlpar: str | None = None, **options: Unpack[Options]
    ) -> np.ndarray:
        """The expected response, or one parameter: draws x rows (x categories)."""
        return self.predicting(newdata, **options).epred(dpar, nlpar).array()

    def posterior_linpred(
        self,
        newdata: Any = None,
        *,
        transform: bool = False,
        dpar: str | None = None,
        nlpar: str | None = None,
        **options: Unpack[Options],
    ) -> np.ndarray:
        """The linear predictor, through the inverse link if `transform`: draws x rows."""
        return self.predicting(newdata, **options).linpred(transform, dpar, nlpar).array()

    def posterior_predict(self, newdata: Any = None, **options: Unpack[Options]) -> np.ndarray:
        """Random responses, with categories numbered from 1: draws x rows."""
        return self.predicting(newdata, **options).simulated().array()

    def log_lik(self, newdata: Any = None, **options: Unpack[Options]) -> np.ndarray:
        """The pointwise log-likelihood: draws x rows."""
        return self.predicting(newdata, **options).log_lik().array()

    def epred_draws(
        self, newdata: Any = None, *, dpar: str | None = None, nlpar: str | None = None, **options: Unpack[Options]
    ) -> pd.DataFrame:
        """`posterior_epred` as a long table: the rows' columns, `.row`, `.draw`, (`.category`) and `.epred`."""
        return tables.long_draws(self.predicting(newdata, **options).epred(dpar, nlpar), ".epred")

    def linpred_draws(
        self,
        newdata: Any = None,
        *,
        transform: bool = False,
        dpar: str | None = None,
        nlpar: str | None = None,
        **options: Unpack[Options],
    ) -> pd.DataFrame:
        """`posterior_linpred` as a long table, in `.linpred`."""
        return tables.long_draws(self.predicting(newdata, **options).linpred(transform, dpar, nlpar), ".linpred")

    def predicted_draws(self, newdata: Any = None, **options: Unpack[Options]) -> pd.DataFrame:
        """`posterior_predict` as a long table, in `.prediction`. Categories and levels have their own labels."""
        fit = self.of(options.get("resp"))
        table = tables.long_draws(fit.predicting(newdata, **options).simulated(), ".prediction")
        if len(fit.outcomes) == 1:
            return table.assign(**{".prediction": fit.decoded(table[".prediction"].to_numpy())})
        if any(outcome.response.labels() for outcome in fit.outcomes):
            raise BrmslikeError("levels and numbers cannot share the column .prediction. Choose a response with resp=.")
        return table

    def decoded(self, codes: np.ndarray) -> Any:
        """Responses as the table has them: numbers where the levels are numbers, and otherwise a Categorical."""
        response = self.outcome.response
        if not (labels := response.labels()):
            return codes
        positions = codes.astype(np.int64) - response.first_code
        numbers = pd.to_numeric(pd.Series(labels), errors="coerce")
        if list(map(label_of, numbers)) == labels and numbers.notna().all():
            return numbers.to_numpy()[positions]
        return pd.Categorical.from_codes(positions, labels, ordered=response.family.is_ordinal)

    def fitted(
        self,
        newdata: Any = None,
        *,
        prob: float = 0.95,
        robust: bool = False,
        dpar: str | None = None,
        nlpar: str | None = None,
        **options: Unpack[Options],
    ) -> pd.DataFrame:
        """`posterior_epred`, summarised for each row."""
        return tables.by_row(self.predicting(newdata, **options).epred(dpar, nlpar), prob, robust)

    def predict(
        self, newdata: Any = None, *, prob: float = 0.95, robust: bool = False, **options: Unpack[Options]
    ) -> pd.DataFrame:
        """`posterior_predict`, summarised for each row; for categories, the share of each."""
        fit = self.of(options.get("resp"))
        drawn = fit.predicting(newdata, **options).simulated()
        if not any(outcome.family.has_categories for outcome in fit.outcomes):
            return tables.by_row(drawn, prob, robust)
        return tables.category_shares(drawn, fit.outcome.response.categories, fit.outcome.response.first_code)

    def pp_mixture(
        self,
        newdata: Any = None,
        *,
        summary: bool = True,
        prob: float = 0.95,
        robust: bool = False,
        **options: Unpack[Options],
    ) -> Any:
        """The probability that each observed row is from each component of a mixture.

        It is summarised by row and component or, with `summary=False`, an array of draws x rows x components.
        """
        chances = self.predicting(newdata, **options).memberships()
        return tables.by_row(chances, prob, robust) if summary else chances.array()

    def residuals(
        self,
        newdata: Any = None,
        *,
        method: str = "posterior_predict",
        prob: float = 0.95,
        robust: bool = False,
        **options: Unpack[Options],
    ) -> pd.DataFrame:
        """The response minus `posterior_predict` (as in brms) or `posterior_epred`, summarised for each row.

        A censored response is drawn, within its limits, from the fit.
        """
        return tables.by_row(self.predicting(newdata, **options).residual(method), prob, robust)
