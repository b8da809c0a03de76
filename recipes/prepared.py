"""The rugged and tulips tables as the book scales them, with its models, priors and the words for their plots."""

from typing import Any

import numpy as np
import pandas as pd

from brmslike import prior
from brmslike.recipes.registry import table

SIGMA_PRIOR = prior("exponential(1)", "sigma")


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
