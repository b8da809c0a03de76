"""The rugged and tulips tables as the book scales them, with its models, priors and the words for their plots."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from brmslike import Fit, conditional_effects, prior
from brmslike.recipes.registry import table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIGMA_PRIOR = prior("exponential(1)", "sigma")
# For a standardised response and predictors.
UNIT_SCALE_PRIORS = [prior("normal(0, 0.2)", "Intercept"), prior("normal(0, 0.5)"), SIGMA_PRIOR]


def rugged_nations() -> pd.DataFrame:
    """The nations with a known GDP: its log as a share of the mean, and ruggedness as a share of the highest."""
    nations = table("rugged").dropna(subset="rgdppc_2000").set_index("country", drop=False).rename_axis(None)
    log_gdp = np.log(nations["rgdppc_2000"])
    return nations[["country"]].assign(
        log_gdp=log_gdp / log_gdp.mean(),
        ruggedness=nations["rugged"] / nations["rugged"].max(),
        region=np.where(nations["cont_africa"] == 1, "Africa", "Elsewhere"),
    )


# Centred in the formula, so that intercepts belong to average terrain while plots keep the scale from 0 to 1.
RUGGEDNESS = "I(ruggedness - mean(ruggedness))"
RUGGED_INTERACTION = f"log_gdp ~ index(region) + index(region):{RUGGEDNESS}"
RUGGED_PRIORS = [prior("normal(1, 0.1)", term="index(region)"), prior("normal(0, 0.3)"), SIGMA_PRIOR]
RUGGED_LABELS: dict[Any, str] = {
    "log_gdp": "Log GDP (share of the mean)",
    "ruggedness": "Ruggedness (share of the highest)",
    "region": "Nations",
    "regionAfrica": "Intercept, Africa",
    "regionElsewhere": "Intercept, elsewhere",
    RUGGEDNESS: "Slope",
    f"regionAfrica:{RUGGEDNESS}": "Slope, Africa",
    f"regionElsewhere:{RUGGEDNESS}": "Slope, elsewhere",
}
# Both source texts print these for the interaction model.
PRINTED_RUGGED_MEANS = {
    "Intercept, Africa": 0.89,
    "Intercept, elsewhere": 1.05,
    "Slope, Africa": 0.13,
    "Slope, elsewhere": -0.14,
    "sigma": 0.11,
}


def scaled_tulips() -> pd.DataFrame:
    """Blooms as a share of the largest, with water and shade at -1, 0 and 1."""
    tulips = table("tulips")
    centred = {name: tulips[name] - tulips[name].mean() for name in ("water", "shade")}
    return tulips.assign(blooms=tulips["blooms"] / tulips["blooms"].max(), **centred)


TULIP_PRIORS = [prior("normal(0.5, 0.25)", "Intercept"), prior("normal(0, 0.25)"), SIGMA_PRIOR]
TULIP_LABELS: dict[Any, str] = {
    "blooms": "Blooms (share of the largest)",
    "water": "Water (centred)",
    "shade": "Shade (centred)",
}


def triptych(models: Fit | Mapping[str, Fit], lines: int, *, prior: bool = False) -> Figure:
    """Blooms against water, in a panel for each shade: the posterior with the data, or the prior with its limits."""
    look: dict[str, Any] = {"reference": [0, 1], "ylim": (-0.5, 1.5)} if prior else {"points": True}
    figure = conditional_effects(
        models, "water:shade", panels=True, spaghetti=lines, prior=prior, labels=TULIP_LABELS, **look
    )
    for ax in figure.axes:
        ax.set_xticks([-1, 0, 1])
    return figure


def share_impossible(model: Fit) -> float:
    """How often the prior expects blooms below 0 or above 1, over the nine treatments."""
    expected = model.prior_fit().posterior_epred()
    return float(np.mean((expected < 0) | (expected > 1)))
