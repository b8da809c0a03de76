"""The predicting methods of `Fit`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypedDict, Unpack

import numpy as np
import pandas as pd

from brmslike.design.values import label_of
from brmslike.errors import BrmslikeError, suggestion
from brmslike.results import tables
from brmslike.sampling.sample import Samples
from brmslike.specification.specification import Specification

if TYPE_CHECKING:
    from brmslike.results.prediction import Prediction


class Options(TypedDict, total=False):
    ndraws: int | None
    seed: int | None
    re_formula: str | float | bool | None
    allow_new_levels: bool
    sample_new_levels: str


class Predictive:
    """Each method takes `newdata` (the fitted rows if None) and these keywords.

    Parameters
    ----------
    ndraws
        Use this many of the draws, evenly spaced.
    seed
        For random responses and for the effects of new groups.
    re_formula
        The group-level terms to include: None for all, `"NA"` for none, or some, as in `"~ (1 | g)"`.
    allow_new_levels, sample_new_levels
        Whether unseen groups are allowed, and how their effects are drawn: from a random old group for each draw
        (`"uncertainty"`), from the fitted normal (`"gaussian"`), or from one old group (`"old_levels"`).
    """

    specification: Specification
    samples: Samples

    def predicting(
        self, newdata: Any = None, groups: pd.DataFrame | None = None, /, **options: Unpack[Options]
    ) -> Prediction:
        from brmslike.results.prediction import Prediction  # which imports PyMC

        if unknown := sorted(options.keys() - Options.__annotations__):
            raise BrmslikeError(
                f"the option {unknown[0]!r} is not supported.{suggestion(unknown[0], Options.__annotations__)}"
            )
        return Prediction(self.specification, self.samples.draws, newdata, groups=groups, **options)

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
        return self.predicting(newdata, **options).response().array()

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
        table = tables.long_draws(self.predicting(newdata, **options).response(), ".prediction")
        return table.assign(**{".prediction": self.decoded(table[".prediction"].to_numpy())})

    def decoded(self, codes: np.ndarray) -> Any:
        """Responses as the table has them: numbers where the levels are numbers, and otherwise a Categorical."""
        spec = self.specification
        labels = spec.response.labels(spec.scope)
        if not labels:
            return codes
        positions = codes.astype(np.int64) - (1 if spec.family.has_categories else 0)
        numbers = pd.to_numeric(pd.Series(labels), errors="coerce")
        if list(map(label_of, numbers)) == labels and numbers.notna().all():
            return numbers.to_numpy()[positions]
        return pd.Categorical.from_codes(positions, labels, ordered=spec.family.response == "ordinal")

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
        drawn, categories = self.predicting(newdata, **options).response(), self.specification.response.categories
        return tables.category_shares(drawn, categories) if categories else tables.by_row(drawn, prob, robust)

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
