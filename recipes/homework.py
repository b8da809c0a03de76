"""The homework on chapters 7 to 9: what a winning model means, cherry blossoms and the growth of dinosaurs."""

from datetime import date, timedelta
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from brmslike import (
    Fit,
    conditional_effects,
    fit,
    plot_densities,
    point_interval,
    positive,
    prior,
    von_bertalanffy,
)
from brmslike.recipes.chapter7 import fox_models, happiness_models, plot_fox_dag, plot_marriage_dag
from brmslike.recipes.comparisons import beside_text, compare_by_both
from brmslike.recipes.registry import SEED, Printed, Result, recipe, table


@recipe("HW1", "Which happiness model do PSIS and WAIC prefer, and what do its coefficients mean?")
def happiness_coefficients() -> Result:
    fits = happiness_models()
    tables, coefficients = compare_by_both(fits), fits["age and marriage"].fixef()
    waic, psis = (-comparison.loc["age alone", "elpd_diff"] for comparison in tables.values())
    married, single, age = coefficients.loc[["statusmarried", "statussingle", "age"], "Estimate"]
    text = {"age alone": (-194.0, 17.6)}
    return Result(
        f"Both prefer the model with marriage: WAIC by {waic:.1f} in elpd and PSIS by {psis:.1f}. None of its "
        f"coefficients is an effect. The married are {married - single:.2f} happier than the single of the same age, "
        "but that is because happiness leads to marriage; a wedding changes nobody's happiness. The coefficient of "
        f"age, {age:.2f}, arises only from conditioning on marriage, a collider. Use this model to guess how happy "
        "someone is, and never to say what would make them happier.",
        tables={**tables, "coefficients of the preferred model": coefficients},
        figures={"causal graph": plot_marriage_dag()},
        fits=fits,
        printed=[each for by in ("WAIC", "PSIS") for each in beside_text(fits, by, "age and marriage", text, None)],
    )


def fox_figures_in_text(fits: dict[str, Fit]) -> list[Printed]:
    full = "avgfood + groupsize + area"
    differences = {"groupsize + area": (-0.4, 1.4), "avgfood + groupsize": (-0.4, 1.7)}
    differences |= {"area": (-5.3, 3.4), "avgfood + area": (-5.7, 3.3)}
    slopes = {"avgfood + area": [-0.148, 0.145], full: [0.294, -0.633, 0.276]}
    return [each for by in ("WAIC", "PSIS") for each in beside_text(fits, by, full, differences, 0.35)] + [
        Printed(f"{term} in {name}", value, fits[name].fixef().loc[term, "Estimate"], 0.015)
        for name, values in slopes.items()
        for term, value in zip(name.split(" + "), values, strict=True)
    ]


@recipe("HW2", "Which predictors best forecast a fox's weight, and what do that model's coefficients mean?")
def fox_coefficients() -> Result:
    fits = fox_models("avgfood + groupsize + area", "avgfood + groupsize", "groupsize + area", "avgfood + area", "area")
    tables = compare_by_both(fits)
    full, without_size = fits["avgfood + groupsize + area"].fixef(), fits["avgfood + area"].fixef()
    food, size, area = full.loc[["avgfood", "groupsize", "area"], "Estimate"]
    return Result(
        "Both criteria put the model with all three first, though the next two are well within a standard error of "
        "it. WAIC warns of one influential fox, but PSIS agrees with it. The graph gives each coefficient of the best "
        "model a different meaning.\n"
        f"- Food, {food:.2f}, is a direct effect only, since holding group size fixed shuts the other path.\n"
        f"- Group size, {size:.2f}, is a total effect, since holding food fixed shuts the back door.\n"
        f"- Area should be 0, as it acts only through food. It is {area:.2f} (95% interval "
        f"{full.loc['area', 'Q2.5']:.2f} to {full.loc['area', 'Q97.5']:.2f}), up from "
        f"{without_size.loc['area', 'Estimate']:.2f} without group size. That may be chance, or a hint that the graph "
        "is incomplete: if food is measured with error, area still says something about it.",
        tables={**tables, "coefficients with all three": full, "coefficients without group size": without_size},
        figures={"causal graph": plot_fox_dag()},
        fits=fits,
        printed=fox_figures_in_text(fits),
    )


def blossom_models() -> dict[str, Fit]:
    years = table("cherry_blossoms").dropna(subset=["doy", "temp"])
    priors = [prior("normal(100, 10)", "Intercept"), prior("normal(0, 10)"), prior("exponential(1)", "sigma")]
    line = fit("doy ~ temp", years, prior=priors, seed=SEED)
    wiggle, control = prior("student_t(3, 0, 5.9)", "sds"), {"adapt_delta": 0.999}
    spline = line.update(". ~ s(temp, bs = 'bs', k = 30)", prior=wiggle, control=control)
    return {
        "line": line,
        "spline": spline,
        "spline, narrow slope": spline.update(prior=prior("normal(0, 2)")),
        "spline, stiff": spline.update(prior=prior("student_t(3, 0, 0.01)", "sds")),
    }


def blossom_figures_in_text(fits: dict[str, Fit], forecast: pd.Series) -> list[Printed]:
    return [
        *beside_text(fits, "WAIC", "line", {"spline": (-1.0, 0.2), "spline, narrow slope": (-0.9, 0.2)}, 0.35),
        *beside_text(fits, "PSIS", "line", {"spline": (-1.0, 0.2), "spline, narrow slope": (-1.0, 0.2)}, 0.35),
        Printed("day of bloom at 9 °C: mean", 96.2, forecast[".prediction"], 0.5),
        Printed("lower end of its 89% interval", 86.2, forecast[".lower"], 1.5),
        Printed("upper end of its 89% interval", 105, forecast[".upper"], 2.0),
    ]


@recipe("HW3", "How does March temperature predict the day of the cherry blossom, and what would 9 °C bring?")
def cherry_blossoms() -> Result:
    fits = blossom_models()
    tables, days = compare_by_both(fits), fits["line"].predicted_draws({"temp": [9]}, seed=SEED)
    forecast = point_interval(days, interval="hdi", width=0.89).drop(columns=".row")
    mean, early, late = forecast.iloc[0][[".prediction", ".lower", ".upper"]]
    first, last = (date(2049, 12, 31) + timedelta(round(day)) for day in (early, late))
    labels = {"temp": "March temperature (°C)", "doy": "Day of the year", ".prediction": "Day of the year, at 9 °C"}
    warmest, slope = fits["line"].data["temp"].max(), fits["line"].fixef().loc["temp", "Estimate"]
    curves = conditional_effects(fits, width=0.89, band=0.89, points=True, labels=labels, seed=SEED)
    return Result(
        "A straight line is enough: the splines come out nearly straight, and none beats it. Each degree brings the "
        f"bloom forward by {-slope:.1f} days. At 9 °C the line predicts day {mean:.0f}, with an 89% interval from "
        f"{early:.0f} to {late:.0f}: {first.day} {first:%B} to {last.day} {last:%B} in 2050. This extrapolates, as the "
        f"warmest March in the table is {warmest:.1f} °C.\n\n"
        "The source text tightens its spline through the prior on class `b`, which narrows only the straight part. "
        "Wiggliness is class `sds`. Tighten that, as in the stiff spline, and the penalty p falls towards the line's.",
        tables={**tables, "day of bloom at 9 °C": forecast},
        figures={"four models": curves, "forecast": plot_densities(days, width=(0.67, 0.89, 0.97), labels=labels)},
        fits=fits,
        printed=blossom_figures_in_text(fits, forecast.iloc[0]),
    )


def dinosaur_models() -> tuple[dict[str, Fit], Fit]:
    """Three curves for Apatosaurus, and the last of them for every species. Mass is a share of the species' largest."""
    bones = table("Dinosaurs")
    bones["share"] = bones["mass"] / bones.groupby("species")["mass"].transform("max")
    one, sigma = bones.query("sp_id == 1"), prior("exponential(1)", "sigma")
    linear = [prior("normal(0, 1)", "Intercept"), prior("normal(0, 1)"), sigma]
    slowing = [positive("normal(1, 0.5)", nlpar="phi"), positive("exponential(1)", nlpar="k"), sigma]
    s_shaped = [*slowing, positive("exponential(0.1)", nlpar="theta")]
    # With so few rows sigma can near 0, where the posterior is a thin ridge that takes small steps to follow.
    careful: dict[str, Any] = {"iter": 5000, "warmup": 1000, "control": {"adapt_delta": 0.999, "max_treedepth": 12}}
    fits = {
        "line": fit("share ~ age", one, prior=linear, iter=8000, seed=SEED),
        "slowing": fit(von_bertalanffy("share", "age"), one, prior=slowing, seed=SEED, **careful),
        "S-shaped": fit(von_bertalanffy("share", "age", theta="free"), one, prior=s_shaped, seed=SEED, **careful),
    }
    by_species = von_bertalanffy("share", "age", by="species", theta="free", sigma="shared")
    return fits, fit(
        by_species, bones, prior=s_shaped, iter=4000, warmup=1000, control={"adapt_delta": 0.99}, seed=SEED
    )


def plot_growth(fits: dict[str, Fit], every_species: Fit) -> dict[str, Figure]:
    look: dict[str, Any] = {"width": 0.89, "point": "median", "points": True, "xlim": (0, 16), "ndraws": 4000}
    look["labels"] = {"age": "Age (years)", "share": "Mass (share of the largest)", "species": "Species"}
    return {
        "three curves for Apatosaurus": conditional_effects(fits, "age", reference=0, **look),
        "six species together": conditional_effects(every_species, "age:species", **look),
        "six species apart": conditional_effects(every_species, "age:species", panels=True, **look),
    }


def worst_row(model: Fit) -> dict[str, float]:
    psis, waic = model.criterion("loo"), model.criterion("waic")
    return {"Pareto k": psis.pareto_k.max(), "WAIC penalty": waic.pointwise["p"].max()}


@recipe("HW4", "Which curve best describes how dinosaurs grew, on predictive and on scientific grounds?")
def dinosaur_growth() -> Result:
    fits, every_species = dinosaur_models()
    tables = compare_by_both(fits)
    gap = -tables["comparison by PSIS"]["elpd_diff"]
    worst = pd.DataFrame({name: worst_row(model) for name, model in fits.items()}).T
    means = {name: every_species.fitted(nlpar=name)["Estimate"] for name in ("phi", "k", "theta")}
    by_species = pd.DataFrame(means).groupby(every_species.data["species"]).first()
    return Result(
        "Von Bertalanffy's curve is mass = φ (1 - exp(-k · age))^θ, with φ the adult mass. At θ = 1 growth only ever "
        "slows; a larger θ makes the curve S-shaped. For Apatosaurus the S-shaped curve wins by both criteria. By PSIS "
        f"it leads the line by {gap['line']:.1f} and the slowing curve by {gap['slowing']:.1f}.\n\n"
        f"That is weak evidence. There are {fits['line'].nobs} rows, too few for the standard errors to mean much. "
        f"Pareto k reaches {worst['Pareto k'].max():.2f} against a limit of 0.7, and the WAIC penalty of a single row "
        f"reaches {worst['WAIC penalty'].max():.2f} against 0.4, hence the warnings.\n\n"
        "The scientific case for the same curve is stronger. The line gives hatchlings a negative mass and never stops "
        "growing, and the slowing curve misses the juvenile spurt. The S-shaped curve also follows all six species, "
        "though beyond a species' oldest specimen it rests mostly on the prior for φ.",
        tables={**tables, "worst row of each model": worst, "posterior means by species": by_species},
        figures=plot_growth(fits, every_species),
        fits={**fits, "six species": every_species},
        # Importance weights this heavy-tailed leave a Monte Carlo error of about 0.3 in each difference.
        printed=beside_text(fits, "PSIS", "S-shaped", {"line": (-2.8, 0.5), "slowing": (-4.4, 0.8)}, 1.0),
    )
