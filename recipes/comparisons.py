"""Comparing models by both criteria, and setting the differences beside those of the source text."""

import numpy as np
import pandas as pd

from brmslike import Fit, loo_compare
from brmslike.recipes.registry import Printed

CRITERIA = {"WAIC": "waic", "PSIS": "loo"}


def compare_by_both(fits: dict[str, Fit]) -> dict[str, pd.DataFrame]:
    return {f"comparison by {name}": loo_compare(fits, criterion) for name, criterion in CRITERIA.items()}


def beside_text(
    fits: dict[str, Fit], criterion: str, best: str, text: dict[str, tuple[float, float]], tolerance: float | None
) -> list[Printed]:
    """The text's (elpd_diff, se_diff) beside ours, both measured from the model that the text ranks first."""
    elpd = {name: model.criterion(CRITERIA[criterion]).pointwise["elpd"] for name, model in fits.items()}
    printed = []
    for name, (difference, error) in text.items():
        by_row, what = elpd[name] - elpd[best], f"{criterion}: {name}, against {best}"
        printed.append(Printed(f"{what}: elpd_diff", difference, by_row.sum(), tolerance))
        printed.append(Printed(f"{what}: se_diff", error, np.sqrt(len(by_row)) * by_row.std(), tolerance))
    return printed
