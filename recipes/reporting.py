"""Chapter 8's estimates as tables, as words, and beside the figures that the source texts print."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from brmslike import Fit
from brmslike.recipes.registry import Printed


def estimates(model: Fit, labels: Mapping[Any, str] | None = None, prob: float = 0.95) -> pd.DataFrame:
    """Each parameter's mean, standard deviation and interval."""
    return pd.concat(model.summary(prob).tables.values()).iloc[:, :4].rename(index=labels or {})


def in_words(row: pd.Series) -> str:
    """A row of `estimates` or of `Fit.fitted` as its mean, with its interval in brackets."""
    mean, _, lower, upper = row
    return f"{mean:z.2f} ({lower:z.2f} to {upper:z.2f})"


def printed_means(found: pd.DataFrame, text: Mapping[str, float], of: str = "", decimals: int = 2) -> list[Printed]:
    """The text's posterior means beside those of `estimates`."""
    # Rounding, and four standard errors of the difference between two means of 4,000 draws.
    tolerance = 0.5 / 10**decimals + 4 * found["Est.Error"] * (2 / 4000) ** 0.5
    return [
        Printed(f"{of}: {name}" if of else name, mean, found.at[name, "Estimate"], round(tolerance[name], 3))
        for name, mean in text.items()
    ]


# Each side's elpd has a Monte Carlo error of up to 0.1, and the texts round to one decimal.
CRITERION_TOLERANCE = {"elpd": 0.5, "elpd_diff": 0.5, "se_diff": 0.2, "p": 0.4}


def printed_criteria(comparison: pd.DataFrame, model: str, **text: float) -> list[Printed]:
    """The text's figures for one row of `loo_compare`, by column."""
    what = f"{comparison.attrs['criterion'].upper()}, {model}"
    return [
        Printed(f"{what}: {column}", value, comparison.at[model, column], CRITERION_TOLERANCE[column])
        for column, value in text.items()
    ]
