"""Exercises 8H5 to 8H7: French and New Jersey wines, scored by French and American judges."""

from typing import Any

import pandas as pd

from brmslike import Fit, data_grid, fit, plot_coefficients, plot_intervals, prior, standardize
from brmslike.recipes.prepared import SIGMA_PRIOR, UNIT_SCALE_PRIORS
from brmslike.recipes.registry import SEED, Result, recipe, table
from brmslike.recipes.reporting import estimates, in_words, printed_means

INTERVALS: dict[str, Any] = {"width": (0.67, 0.89, 0.97), "point": "median", "interval": "hdi"}


def wine_scores() -> pd.DataFrame:
    wines = table("Wines2012")
    return wines.assign(score=standardize(wines["score"]))


@recipe("8H5", "Give each judge and each wine a parameter. Who scores high or low, and which wines stand out?")
def judges_and_wines() -> Result:
    wines = wine_scores()
    model = fit("score ~ index(judge) + index(wine)", wines, prior=[prior("normal(0, 0.5)"), SIGMA_PRIOR], seed=SEED)
    tables, figures = {}, {}
    for factor in ("judge", "wine"):
        names = {f"{factor}{level}": level for level in model.levels(factor)}
        tables[f"{factor}s"] = (
            estimates(model, names).loc[list(names.values())].sort_values("Estimate", ascending=False)
        )
        labels = names | {".value": "Effect on the standardised score"}
        figures[f"effects of the {factor}s"] = plot_coefficients(
            model, list(names), sort=True, labels=labels, **INTERVALS
        )
    judge, wine = (each["Estimate"] for each in tables.values())
    return Result(
        "Scores are standardised, and Normal(0, 0.5) lets one judge or wine move them by up to about one standard "
        "deviation. `index()` gives every level its own parameter, for which the source needs a non-linear formula.\n\n"
        f"{judge.index[0]} is the most generous judge; {judge.index[-1]} and {judge.index[-2]} are the harshest. "
        f"Wine {wine.index[0]} does best, and only {wine.index[-1]}, the worst, stands clear of zero at 97%. Judges "
        f"differ more than wines: their estimates have standard deviations of {judge.std():.2f} and {wine.std():.2f}.",
        tables=tables,
        figures=figures,
        fits={"judges and wines": model},
    )


FEATURES = 'wine.amer + judge.amer + indicator(flight, reference="white")'
FEATURE_LABELS = {
    "wine.amer": "American wine",
    "judge.amer": "American judge",
    "flightred": "Red",
    "wine.amer:judge.amer": "American wine × American judge",
    "wine.amer:flightred": "American wine × red",
    "judge.amer:flightred": "American judge × red",
}


def feature_fit() -> Fit:
    return fit(f"score ~ {FEATURES}", wine_scores(), prior=UNIT_SCALE_PRIORS, seed=SEED)


@recipe("8H6", "Do scores depend on the wine's colour, the wine's country or the judge's country?")
def wine_features() -> Result:
    model = feature_fit()
    found = estimates(model, FEATURE_LABELS)
    text = {"Intercept": -0.016, "American wine": -0.177, "American judge": 0.228, "Red": -0.007}
    return Result(
        "The average standardised score is zero, hence a Normal(0, 0.2) intercept. Normal(0, 0.5) slopes treat a gap "
        "of one standard deviation between two groups as about the most to expect.\n\n"
        f"Colour makes no visible difference. American wines score {in_words(found.loc['American wine'])} against "
        f"French ones, and American judges give {in_words(found.loc['American judge'])} more. Both 95% intervals "
        "include zero. As in 8H5, who judges matters at least as much as what is judged, but nationality explains "
        "little of either. These intervals also ignore that the same judges and wines recur.",
        tables={"main effects": found},
        fits={"features": model},
        printed=printed_means(found, text, decimals=3),
    )


CELLS: dict[Any, str] = {
    ("judge.amer", 0): "French judge",
    ("judge.amer", 1): "American judge",
    ("wine.amer", 0): "French wine",
    ("wine.amer", 1): "American wine",
    "white": "White",
    "red": "Red",
    ".epred": "Expected standardised score",
}


@recipe("8H7", "Add the three two-way interactions. What do they mean for the expected scores?")
def wine_interactions() -> Result:
    tighter = [prior("normal(0, 0.25)", coef=name) for name in FEATURE_LABELS if ":" in name]
    model = feature_fit().update(f"score ~ ({FEATURES})^2", prior=tighter)
    found = estimates(model, FEATURE_LABELS)
    grid = data_grid(model, {"flight": ["white", "red"], "judge.amer": [0, 1], "wine.amer": [0, 1]})
    expected = model.epred_draws(grid)
    figure = plot_intervals(expected, ["judge.amer", "wine.amer"], col="flight", reference=0, labels=CELLS, **INTERVALS)
    without = model.update(data=model.data.query("wine != 'I2'")).fixef().at["wine.amer:flightred", "Estimate"]
    text = [-0.075, -0.055, 0.226, 0.103, -0.031, -0.234, 0.041]
    return Result(
        "An interaction is a difference between differences, so it gets a tighter prior, Normal(0, 0.25). The three "
        "ask whether judges favour their own country's wines, whether the gap between countries depends on colour, "
        "and whether American judges lean more to reds. Only the second shows anything, and weakly: "
        f"{in_words(found.loc['American wine × red'])}, with a 95% interval.\n\n"
        "Among whites, the wine's country hardly matters. Among reds, French wines do better: the highest expected "
        "score is an American judge's for a French red, and the lowest a French judge's for an American red. "
        f"The worst wine of 8H5, I2, is an American red: without it, that interaction shrinks to {without:.2f}.",
        tables={"two-way interactions": found},
        figures={"expected scores": figure},
        fits={"interactions": model},
        printed=printed_means(found, dict(zip(["Intercept", *FEATURE_LABELS.values()], text, strict=True)), decimals=3),
    )
