"""Chapter 8 section by section: ruggedness and wealth in and out of Africa, then tulips, water and shade."""

import numpy as np
import pandas as pd
from scipy import stats

from brmslike import (
    Fit,
    average_slopes,
    compare_levels,
    conditional_effects,
    data_grid,
    fit,
    loo_compare,
    model_weights,
    plot_densities,
    plot_influence,
    plot_ribbons,
    point_interval,
    prior,
)
from brmslike.recipes.dags import adjustment_sets, draw_dag
from brmslike.recipes.prepared import (
    PRINTED_RUGGED_MEANS,
    RUGGED_INTERACTION,
    RUGGED_LABELS,
    RUGGED_PRIORS,
    RUGGEDNESS,
    SIGMA_PRIOR,
    TULIP_PRIORS,
    rugged_nations,
    scaled_tulips,
    share_impossible,
    triptych,
)
from brmslike.recipes.registry import SEED, Printed, Result, recipe
from brmslike.recipes.reporting import estimates, in_words, printed_criteria, printed_means


@recipe("8.1", "How might terrain, continent and wealth be related, and what can a regression tell us?")
def rugged_dags() -> Result:
    names = {"R": "R: ruggedness", "G": "G: GDP", "C": "C: continent", "H": "H: slave trade", "U": "U: unobserved"}
    simple = [("R", "G"), ("C", "G"), ("U", "R"), ("U", "G")]
    fuller = [("R", "G"), ("H", "G"), ("U", "G"), ("U", "R"), ("R", "H"), ("U", "H"), ("C", "H")]
    graphs = {
        "simple DAG": (simple, {"R": (0, 1), "G": (1, 1), "C": (2, 1), "U": (1, 0)}),
        "fuller DAG": (fuller, {"G": (0, 2), "R": (0.7, 1), "H": (1.9, 1), "C": (3, 1), "U": (0, 0)}),
    }
    sets: dict[str, dict[str, str]] = {}
    figures = {}
    for title, (edges, places) in graphs.items():
        figures[title] = draw_dag(edges, places, unobserved=["U"], labels=names)
        for case, hidden in {"U unobserved": ["U"], "U measured": []}.items():
            found = [", ".join(sorted(each)) for each in adjustment_sets(edges, "R", "G", hidden)]
            sets.setdefault(case, {})[title] = " or ".join(found) or "no set will do"
    return Result(
        "In the simple graph, ruggedness (R) and continent (C) both act on GDP (G). In the fuller one, continent acts "
        "through the slave trade (H), from which rough terrain gave shelter. In both, unobserved features of geography "
        "(U) affect ruggedness and GDP, and no observed variable closes that back door: the slopes that follow are "
        "causal only if U is negligible. A DAG says which variables matter, not how they combine, so neither graph "
        "shows whether there is an interaction.",
        tables={"what to adjust for, to find the total effect of ruggedness on GDP": pd.DataFrame(sets)},
        figures=figures,
    )


POOLED_PRIORS = [prior("normal(1, 0.1)", "Intercept"), prior("normal(0, 0.3)"), SIGMA_PRIOR]
RUGGED_MODELS = {
    "one line": (f"log_gdp ~ {RUGGEDNESS}", POOLED_PRIORS),
    "two intercepts": (f"log_gdp ~ index(region) + {RUGGEDNESS}", RUGGED_PRIORS),
    "interaction": (RUGGED_INTERACTION, RUGGED_PRIORS),
}


def rugged_fit(name: str) -> Fit:
    formula, priors = RUGGED_MODELS[name]
    return fit(formula, rugged_nations(), prior=priors, seed=SEED)


BY_REGION = {"effects": "ruggedness:region", "points": True, "labels": RUGGED_LABELS}
NAMED = {"country": ["Lesotho", "Seychelles", "Switzerland", "Tajikistan"]}


@recipe(
    "8.1.1", "Which priors suit a regression of log GDP on ruggedness, and what does one line for all nations find?"
)
def one_line() -> Result:
    pooled = rugged_fit("one line")
    # Flat priors and a line for each region give least squares, as figure 8.2 has it.
    separate = fit("log_gdp ~ index(region) + index(region):ruggedness", pooled.data, seed=SEED)
    vague = pooled.update(prior=[prior("normal(1, 1)", "Intercept"), prior("normal(0, 1)")])
    both = {"α ~ Normal(1, 1), β ~ Normal(0, 1)": vague, "α ~ Normal(1, 0.1), β ~ Normal(0, 0.3)": pooled}
    limits = pooled.data["log_gdp"].agg(["min", "max"]).tolist()
    steep = 2 * stats.norm.sf(np.ptp(limits), scale=[1, 0.3])
    found = estimates(pooled, RUGGED_LABELS, prob=0.89)
    return Result(
        f"A slope steeper than {np.ptp(limits):.2f} would span the gap from the poorest nation to the richest (the "
        f"dashed lines). The vague priors give that a probability of {steep[0]:.0%}, the tighter ones {steep[1]:.0%}. "
        f"Under the tighter ones the slope is {in_words(found.loc['Slope'])}, with an 89% interval: no association. "
        "The first figure shows why: GDP rises with ruggedness in Africa and falls with it elsewhere.",
        tables={"one line": found},
        figures={
            "figure 8.2, separate regressions": conditional_effects(separate, panels=True, annotate=NAMED, **BY_REGION),
            "figure 8.3, lines from the priors": conditional_effects(
                both, prior=True, spaghetti=50, reference=limits, ylim=(0.5, 1.5), labels=RUGGED_LABELS
            ),
        },
        fits={"separate": separate, "vague": vague, "one line": pooled},
        printed=[
            Printed("Mean ruggedness", 0.21496, pooled.data["ruggedness"].mean(), 0.00001),
            *printed_means(found, {"Intercept": 1.00, "Slope": 0.00, "sigma": 0.14}),
        ],
    )


@recipe("8.1.2", "Does giving Africa an intercept of its own reveal the reversed slope?")
def two_intercepts() -> Result:
    fits = {name: rugged_fit(name) for name in ("one line", "two intercepts")}
    model, waic, weights = fits["two intercepts"], loo_compare(fits, "waic"), model_weights(fits)
    found = estimates(model, RUGGED_LABELS, prob=0.89)
    gap = model.hypothesis("regionAfrica = regionElsewhere", alpha=0.11).set_index("Hypothesis").iloc[:, :4]
    return Result(
        f"No. The model predicts far better, by {-waic.at['one line', 'elpd_diff']:.1f} in elpd, because African "
        f"nations are poorer on average: their intercept minus the others' is {in_words(gap.iloc[0])}, with an 89% "
        f"interval. But both regions share one slope, {in_words(found.loc['Slope'])}, so the lines are parallel. The "
        "source announces this difference and prints its negative. WAIC warns of a high penalty; see LOO in 8.1.3.",
        tables={"two intercepts": found, "WAIC, and stacking weights from LOO": waic.join(weights)},
        figures={"figure 8.4, with 97% intervals": conditional_effects(model, width=0.97, **BY_REGION)},
        fits=fits,
        printed=[
            *printed_means(
                found, {"Intercept, Africa": 0.88, "Intercept, elsewhere": 1.05, "Slope": -0.05, "sigma": 0.11}
            ),
            Printed("Intercept elsewhere minus intercept in Africa", 0.168, -gap["Estimate"].iloc[0], 0.003),
            *printed_criteria(waic, "one line", elpd=94.4, elpd_diff=-31.8, se_diff=7.3),
            Printed("Stacking weight, two intercepts", 0.97, weights["two intercepts"], 0.03),
        ],
    )


@recipe("8.1.3", "Let the slope differ by region too. How do the three models compare?")
def two_slopes() -> Result:
    fits = {name: rugged_fit(name) for name in RUGGED_MODELS}
    waic, loo, weights = loo_compare(fits, "waic"), loo_compare(fits), model_weights(fits)
    found, k = estimates(fits["interaction"], RUGGED_LABELS, prob=0.89), fits["interaction"].loo().pareto_k
    behind, error = loo.loc["two intercepts", ["elpd_diff", "se_diff"]]
    return Result(
        f"The slope is {in_words(found.loc['Slope, Africa'])} in Africa and {in_words(found.loc['Slope, elsewhere'])} "
        f"elsewhere, with 89% intervals. This model leads by {-behind:.1f} in elpd, with a standard error of "
        f"{error:.1f}, and takes {weights['interaction']:.0%} of the stacking weight: favoured, but not decisively. "
        f"WAIC warns of high penalties, yet LOO agrees with it. The highest Pareto k is {k.max():.2f}, for "
        f"{k.idxmax()}; LOO is in doubt above 0.7. The source's one k above 0.5, its case 93, is Lesotho's; "
        "such estimates vary from run to run.",
        tables={"interaction": found, "WAIC": waic, "LOO, and stacking weights": loo.join(weights)},
        figures={
            "influence of each nation": plot_influence(
                fits["interaction"], top=3, labels={"row": "Nation (position in the table)"}
            )
        },
        fits=fits,
        printed=[
            *printed_means(found, PRINTED_RUGGED_MEANS),
            *printed_criteria(waic, "interaction", elpd=129.8, p=4.8),
            *printed_criteria(waic, "two intercepts", elpd_diff=-3.6, se_diff=3.2),
            *printed_criteria(waic, "one line", elpd_diff=-35.4, se_diff=7.5),
            *printed_criteria(loo, "two intercepts", elpd_diff=-3.5),
            *printed_criteria(loo, "one line", elpd_diff=-35.3),
            Printed("Stacking weight, interaction", 0.877, weights["interaction"], 0.03),
            Printed("Pareto k of Lesotho", 0.56, k["Lesotho"], 0.3),  # a k from 4,000 draws varies by about 0.1
        ],
    )


@recipe("8.1.4", "What does the interaction look like?")
def plotted_interaction() -> Result:
    model = rugged_fit("interaction")
    figure = conditional_effects(model, panels=True, width=0.97, annotate=NAMED, **BY_REGION)
    reversal = model.hypothesis(f"`regionAfrica:{RUGGEDNESS}` > `regionElsewhere:{RUGGEDNESS}`")
    return Result(
        "The line rises in Africa and falls elsewhere. The probability that Africa's slope is the greater is "
        f"{reversal['Post.Prob'].iloc[0]:.3f}. Few nations are very rugged, so both ribbons widen to the right.",
        figures={"figure 8.5, with 97% intervals": figure},
        fits={"interaction": model},
    )


@recipe("8.2", "Read the interaction the other way: how does the gap between Africa and elsewhere depend on terrain?")
def symmetry() -> Result:
    model = rugged_fit("interaction")
    expected = model.epred_draws(data_grid(model, "region", ruggedness=np.linspace(0, 1, 101)))
    gap = compare_levels(expected, "region", reference="Elsewhere")
    summary = point_interval(gap, by="ruggedness", width=0.97).set_index("ruggedness").drop(columns=".width")
    summary.columns = ["Africa minus elsewhere", "l-97% CI", "u-97% CI"]
    mean, _, upper = (summary[name] for name in summary)
    labels = RUGGED_LABELS | {".epred": "Expected log GDP, Africa minus elsewhere\n(below 0, Africa is poorer)"}
    return Result(
        "That the slope depends on the region, and that the regional gap depends on ruggedness, are one statement to "
        f"the model. On flat land an African nation's expected log GDP is lower by {-mean.iloc[0]:.2f} of the mean. "
        f"The gap closes at a ruggedness of about {mean.abs().idxmin():.1f}, and from {upper.abs().idxmin():.1f} on "
        "its 97% interval includes zero, so the data do not show that rugged African nations are the richer.",
        tables={"the gap": summary.iloc[::25]},
        figures={
            "figure 8.6, with a 97% interval": plot_ribbons(gap, "ruggedness", width=0.97, reference=0, labels=labels)
        },
        fits={"interaction": model},
    )


def tulip_fits() -> dict[str, Fit]:
    formulas = {"No interaction": "blooms ~ water + shade", "Interaction": "blooms ~ water * shade"}
    return {name: fit(formula, scaled_tulips(), prior=TULIP_PRIORS, seed=SEED) for name, formula in formulas.items()}


@recipe(
    "8.3.2", "Model tulip blooms from water and shade, without and with their interaction. Which priors make sense?"
)
def tulip_models() -> Result:
    vague, tight = 2 * stats.norm.cdf(0, loc=0.5, scale=[1, 0.25])
    fits = tulip_fits()
    additive, full = (estimates(model, prob=0.89) for model in fits.values())
    labels = {"water:shade": "Interaction of water and shade"}
    density = plot_densities(fits["Interaction"], "water:shade", width=0.89, reference=0, labels=labels)
    shared = {"Intercept": 0.36, "water": 0.20, "shade": -0.11}
    return Result(
        f"Scaled blooms lie between 0 and 1. A Normal(0.5, 1) intercept falls outside that range {vague:.0%} of the "
        f"time, and a Normal(0.5, 0.25) one {tight:.1%}. (The source's prose centres it on 0; its code has 0.5.) Water "
        "and shade each span two units, so Normal(0, 0.25) slopes just allow either to account for the whole range.\n\n"
        f"Water helps and shade harms. Their interaction is {in_words(full.loc['water:shade'])}, with an 89% interval: "
        "each step of shade takes that much from the benefit of a step of water.",
        tables={"no interaction": additive, "interaction": full},
        figures={"the interaction's posterior, with an 89% interval": density},
        fits=fits,
        printed=[
            # Ours are exact. The text's come from 10,000 draws, and get three standard errors.
            Printed("Share of Normal(0.5, 1) outside 0 to 1", 0.621, vague, 0.015),
            Printed("Share of Normal(0.5, 0.25) outside 0 to 1", 0.0501, tight, 0.007),
            *printed_means(additive, shared | {"sigma": 0.18}, of="No interaction"),
            *printed_means(full, shared | {"water:shade": -0.14, "sigma": 0.14}, of="Interaction"),
        ],
    )


@recipe("8.3.3", "What do the two tulip models predict at each level of shade?")
def tulip_posteriors() -> Result:
    fits = tulip_fits()
    slopes = {name: average_slopes(model, "water", by="shade") for name, model in fits.items()}
    means = point_interval(slopes).pivot(index="shade", columns=".model", values=".slope").rename_axis(columns=None)
    sunny, _, dark = means["Interaction"]
    return Result(
        f"Without the interaction, a step of water adds {means['No interaction'].mean():.2f} in every panel, and shade "
        f"only lowers the lines. With it, the step adds {sunny:.2f} in full light and {dark:.2f} in deep shade, as the "
        "points suggest: a plant needs light to make use of water.",
        tables={"mean slope of water": means},
        figures={"figure 8.7, 20 lines from each posterior": triptych(fits, 20)},
        fits=fits,
    )


@recipe("8.3.4", "What do the two tulip models predict before they see the data?")
def tulip_priors() -> Result:
    fits = tulip_fits()
    additive, full = map(share_impossible, fits.values())
    return Result(
        "The priors favour no direction, though 20 lines may lean one way by chance. Over the nine treatments, "
        f"{additive:.0%} of the expected values fall outside the dashed limits without the interaction and {full:.0%} "
        "with it, since it adds spread where water and shade are both extreme. These priors are weak but not absurd; "
        "8M4 adds what we know of the signs.",
        figures={"figure 8.8, 20 lines from each prior": triptych(fits, 20, prior=True)},
        fits=fits,
    )
