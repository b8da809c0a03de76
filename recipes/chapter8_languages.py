"""Exercise 8H4: food security and the number of languages."""

import numpy as np
import pandas as pd

from brmslike import conditional_effects, fit, loo_compare, standardize, subplots
from brmslike.recipes.prepared import UNIT_SCALE_PRIORS
from brmslike.recipes.registry import SEED, Result, recipe, table
from brmslike.recipes.reporting import estimates, in_words, printed_criteria, printed_means

LANGUAGE_LABELS = {
    "languages": "Log languages per head (z)",
    "area": "Log area (z)",
    "length": "Mean season (z)",
    "spread": "SD of season (z)",
}
LOW_TO_HIGH = [-2, 0, 2]


def language_table() -> pd.DataFrame:
    nettle = table("nettle").set_index("country")
    columns = {
        "languages": np.log(nettle["num.lang"] / nettle["k.pop"]),
        "area": np.log(nettle["area"]),
        "length": nettle["mean.growing.season"],
        "spread": nettle["sd.growing.season"],
    }
    return standardize(pd.DataFrame(columns))


def season_effect(predictor: str, opening: str, **text: float) -> Result:
    """One measure of the growing season, without and with area. `text` is the source's comparison."""
    alone = fit(f"languages ~ {predictor}", language_table(), prior=UNIT_SCALE_PRIORS, seed=SEED)
    adjusted = alone.update(". ~ . + area")
    fits = {predictor: alone, f"{predictor} + area": adjusted}
    comparison, found = loo_compare(fits), {name: estimates(model) for name, model in fits.items()}
    before, after = (in_words(each.loc[predictor]) for each in found.values())
    behind, error = comparison.iloc[1][["elpd_diff", "se_diff"]]
    figure = conditional_effects(
        adjusted,
        predictor,
        conditions={"area": LOW_TO_HIGH},
        width=(0.67, 0.89, 0.97),
        points=True,
        labels=LANGUAGE_LABELS,
    )
    return Result(
        f"{opening} Its slope is {before} alone and {after} with area. LOO cannot tell the two models apart: "
        f"they differ by {-behind:.1f}, with a standard error of {error:.1f}.",
        tables={
            f"languages ~ {predictor} + area": estimates(adjusted),
            f"LOO, {predictor} without and with area": comparison,
        },
        figures={f"the season's {predictor}, at three areas": figure},
        fits=fits,
        printed=printed_criteria(comparison, comparison.index[1], **text),
    )


def season_interaction() -> Result:
    model = fit("languages ~ length * spread", language_table(), prior=UNIT_SCALE_PRIORS, seed=SEED)
    fits = {"length * spread": model, "length * spread + area": model.update(". ~ . + area")}
    found, adjusted = map(estimates, fits.values())
    figure, rows = subplots(2, 3)
    for axes, (x, held) in zip(rows, [("length", "spread"), ("spread", "length")], strict=True):
        conditional_effects(
            model, x, conditions={held: LOW_TO_HIGH}, width=0.97, points=True, ax=axes, labels=LANGUAGE_LABELS
        )
    text = {"Intercept": 0.00, "length": 0.23, "spread": -0.23, "length:spread": -0.24, "sigma": 0.89}
    return Result(
        f"The two interact, by {in_words(found.loc['length:spread'])}. A long season goes with more languages "
        "unless it is erratic, and an erratic one with fewer unless it is short. The source drops area because "
        "it adds nothing to prediction, but that does not show that it is no confounder. With area kept, the "
        f"interaction is {in_words(adjusted.loc['length:spread'])}. All this fits the idea of food security, though "
        "neighbouring nations are not independent cases, and these are associations.",
        tables={"the interaction": found, "the interaction, with area": adjusted},
        figures={"the interaction both ways, with 97% intervals": figure},
        fits=fits,
        printed=printed_means(found, text),
    )


@recipe("8H4", "Do nations with a long, dependable growing season have more languages per head?")
def language_diversity() -> Result:
    parts = [
        season_effect("length", "A longer mean season goes with more languages.", elpd_diff=-0.1, se_diff=1.6),
        season_effect(
            "spread", "A more variable one goes with fewer, but area may explain that.", elpd_diff=0.0, se_diff=1.7
        ),
        season_interaction(),
    ]
    scales = (
        "All variables are standardised (z), so the priors expect slopes within ±1. Intervals in brackets hold 95%."
    )
    return Result(
        "\n\n".join([scales, *(part.answer for part in parts)]),
        tables={name: each for part in parts for name, each in part.tables.items()},
        figures={name: each for part in parts for name, each in part.figures.items()},
        fits={name: each for part in parts for name, each in part.fits.items()},
        printed=[each for part in parts for each in part.printed],
    )
