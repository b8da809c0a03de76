"""The exercises of chapter 8: interactions. Those on languages and wines have modules of their own."""

import numpy as np
import pandas as pd

from brmslike import (
    Fit,
    average_comparisons,
    average_slopes,
    bf,
    compare_levels,
    conditional_effects,
    fit,
    loo_compare,
    negative,
    plot_densities,
    plot_influence,
    positive,
    prior,
)
from brmslike.recipes.chapter8_languages import language_diversity as language_diversity
from brmslike.recipes.chapter8_wines import judges_and_wines as judges_and_wines
from brmslike.recipes.chapter8_wines import wine_features as wine_features
from brmslike.recipes.chapter8_wines import wine_interactions as wine_interactions
from brmslike.recipes.prepared import (
    PRINTED_RUGGED_MEANS,
    RUGGED_INTERACTION,
    RUGGED_LABELS,
    RUGGED_PRIORS,
    SIGMA_PRIOR,
    TULIP_LABELS,
    TULIP_PRIORS,
    rugged_nations,
    scaled_tulips,
    share_impossible,
    triptych,
)
from brmslike.recipes.registry import SEED, Result, recipe
from brmslike.recipes.reporting import estimates, printed_criteria, printed_means


@recipe(
    "8E1", "Yeast raises dough, education raises income, and petrol moves a car. What might each cause interact with?"
)
def third_variables() -> Result:
    return Result(
        "1. Temperature: more yeast does much in a warm kitchen and almost nothing in a freezer.\n"
        "2. Line of work: a further year of study pays more in medicine than in fruit picking.\n"
        "3. A working engine: without one, a full tank takes the car no further than an empty one."
    )


@recipe(
    "8E2",
    "Which of these claims involve an interaction? (1) Onions caramelise if the heat is low and they stay moist. "
    "(2) More cylinders, or a better injector, make a car faster. (3) People take their politics from their parents, "
    "unless they take them from friends. (4) Clever species tend to be very social or to have limbs that grasp.",
)
def spotting_interactions() -> Result:
    return Result(
        "The first plainly does: what low heat achieves depends on moisture. The second does not, as each part adds "
        "speed whatever the other does. The source reads the last two as additive too, but the wording leaves room. "
        "If friends' influence replaces that of parents, the third is an interaction; so is the fourth, if either "
        "trait is enough and the other then adds little."
    )


@recipe("8E3", "Write a linear model for each claim of 8E2.")
def linear_models() -> Result:
    return Result(
        "Each outcome is normal around a mean given by one of these formulas, in which `a * b` stands for "
        "α + β₁a + β₂b + β₃ab.\n"
        "1. `caramelised ~ heat * moisture`\n"
        "2. `speed ~ cylinders + injector`\n"
        "3. `politics ~ parents + friends`. If one replaces the other, `politics ~ (parents + friends) * swayed`, "
        "where `swayed` marks those who follow their friends.\n"
        "4. `intelligence ~ social + grasping`. If either is enough, `intelligence ~ social * grasping`, with β₃ < 0."
    )


@recipe(
    "8M1", "The tulips were grown cold. Suppose none blooms when hot, whatever its water and shade. What interacts?"
)
def hot_tulips() -> Result:
    return Result(
        "All three. In the cold, the effect of water depends on shade. In the heat, water, shade and their interaction "
        "all have no effect. So temperature interacts with each of the two, and also with their interaction, which "
        "makes a three-way interaction."
    )


@recipe("8M2", "Write a regression in which blooms are zero whenever it is hot.")
def zero_when_hot() -> Result:
    priors = [prior("normal(0.5, 0.25)", coef="cold"), prior("normal(0, 0.25)"), SIGMA_PRIOR]
    model = fit("blooms ~ 0 + cold + cold:(water * shade)", scaled_tulips().assign(cold=1), prior=priors, seed=SEED)
    labels = TULIP_LABELS | {("cold", 0): "Hot", ("cold", 1): "Cold", "cold": "Greenhouse"}
    figure = conditional_effects(model, "water:shade", conditions={"cold": [1, 0]}, labels=labels)
    return Result(
        "Let C be 1 in the cold and 0 in the heat, and multiply the whole mean by it, intercept included: "
        "μ = C × (α + β₁W + β₂S + β₃WS). Multiplied out, that is still a linear model. Fitted to the cold tulips, it "
        "is the chapter's model, and in the heat every draw expects exactly zero. For the blooms themselves to be "
        "zero, and not only their mean, σ must vanish in the heat too.",
        figures={"expected blooms, with 95% intervals": figure},
        fits={"switched": model},
    )


@recipe(
    "8M3", "Ravens feed at wolves' kills. Invent data in which that is a statistical interaction. Could it be linear?"
)
def ravens_and_wolves() -> Result:
    rng = np.random.default_rng(SEED)
    valleys = pd.DataFrame({"wolves": rng.integers(0, 31, 150), "elk": rng.choice([100, 300, 500], 150)})
    opened = valleys.eval("elk * wolves / (wolves + 4)")  # the food within a raven's reach
    valleys["ravens"] = rng.normal(15 + 0.15 * opened, 4).round()
    terms = {
        "Additive": "wolves + elk",
        "Linear interaction": "wolves * elk",
        "Saturating": "I(wolves / (wolves + 4)) * elk",
    }
    fits = {name: fit(f"ravens ~ {each}", valleys, seed=SEED) for name, each in terms.items()}
    comparison = loo_compare(fits)
    behind = -comparison["elpd_diff"]
    labels = {"ravens": "Ravens", "wolves": "Wolves", "elk": "Elk"}
    return Result(
        f"In these {len(valleys)} invented valleys, elk feed ravens only as far as wolves open the carcasses, so the "
        "effect of elk depends on wolves. It can hardly be linear: the first few wolves matter most, and further ones "
        "cannot kill more elk than there are. (Very many might even leave the ravens less.) A linear interaction gains "
        f"{behind['Additive'] - behind['Linear interaction']:.0f} in elpd over the additive model, but is still "
        f"{behind['Linear interaction']:.0f} behind the curve that made the data.",
        tables={"the first valleys": valleys.head(), "LOO": comparison},
        figures={"three models of ravens": conditional_effects(fits, "wolves:elk", points=True, labels=labels)},
        fits=fits,
    )


def signed_tulips() -> Fit:
    spread = "normal(0, 0.25)"
    signs = [positive(spread, coef="water"), negative(spread, coef="shade"), negative(spread, coef="water:shade")]
    return fit("blooms ~ water * shade", scaled_tulips(), prior=[*TULIP_PRIORS, *signs], seed=SEED)


@recipe("8M4", "Refit the tulips with priors that make water help and shade harm. What follows for the interaction?")
def signed_priors() -> Result:
    model = signed_tulips()
    found = estimates(model)
    reversed_in_shade = model.prior_fit().hypothesis("water + water:shade < 0")["Post.Prob"].iloc[0]
    return Result(
        "Water should help less where there is less light, so the interaction is bounded too, and must be negative. "
        "`positive` and `negative` set the three bounds. The source has to turn shade into light, because brms bounds "
        "all slopes alike, so its last two coefficients have the opposite sign.\n\n"
        f"The bounds hardly move the posterior: the interaction is {found.at['water:shade', 'Estimate']:.2f}. "
        f"The prior stays loose: {share_impossible(model):.0%} of its expected values fall outside 0 to 1, and in "
        f"deep shade water still harms in {reversed_in_shade:.0%} of its draws. To rule that out, the interaction "
        "would also have to be smaller in size than the slope of water.",
        tables={"bounded slopes": found},
        figures={
            "50 lines from the posterior": triptych(model, 50),
            "50 lines from the prior": triptych(model, 50, prior=True),
        },
        fits={"signed": model},
        printed=printed_means(
            found, {"Intercept": 0.36, "water": 0.21, "shade": -0.11, "water:shade": -0.14, "sigma": 0.14}
        ),
    )


def tulip_beds(centre: float) -> Fit:
    """An intercept for each bed, with its prior around `centre`."""
    priors = [prior(f"normal({centre}, 0.25)", term="index(bed)"), prior("normal(0, 0.25)"), SIGMA_PRIOR]
    return fit("blooms ~ index(bed) + water * shade", scaled_tulips(), prior=priors, seed=SEED)


BED_LABELS = {"beda": "Bed a", "bedb": "Bed b", "bedc": "Bed c"}


@recipe("8H1", "Add the flower bed to the tulips' interaction model, as a main effect.")
def beds() -> Result:
    fits = {"centred on 0.5": tulip_beds(0.5), "centred on 0": tulip_beds(0)}
    ours, source = (estimates(model, BED_LABELS) for model in fits.values())
    a, b, c = ours.loc[list(BED_LABELS.values()), "Estimate"]
    text = {"Bed a": 0.26, "Bed b": 0.38, "Bed c": 0.40, "water": 0.21, "shade": -0.11, "water:shade": -0.14}
    return Result(
        f"`index(bed)` gives each bed an intercept: {a:.2f}, {b:.2f} and {c:.2f}. Bed a does worse than the other two. "
        "Every bed had every treatment, so the slopes stay as they were. As intercepts, the beds take the chapter's "
        "Normal(0.5, 0.25) prior. The source centres them on 0, which pulls each down by about "
        f"{(ours - source).at['Bed b', 'Estimate']:.2f}, and calls this index coding an indicator.",
        tables={"bed priors centred on 0.5": ours, "bed priors centred on 0, as in the source": source},
        fits=fits,
        printed=printed_means(source, text | {"sigma": 0.13}, of="Centred on 0"),
    )


@recipe("8H2", "By WAIC, does the bed improve the model? Square the result with the beds' posteriors.")
def beds_by_waic() -> Result:
    plain = fit("blooms ~ water * shade", scaled_tulips(), prior=TULIP_PRIORS, seed=SEED)
    fits = {
        "bed": tulip_beds(0.5),
        "no bed": plain,
        "bed, centred on 0": tulip_beds(0),
        "no bed, bounded": signed_tulips(),
    }
    pairs = list(fits.items())
    fair, source = loo_compare(dict(pairs[:2]), "waic"), loo_compare(dict(pairs[2:]), "waic")
    gaps = average_comparisons(fits["bed"], "bed")
    above = gaps.groupby("bed")[".epred"].agg(lambda gap: (gap > 0).mean())
    labels = {".epred": "Difference in blooms (share of the largest)", "bed": "Beds"}
    return Result(
        "The source's two models differ in bounds and priors as well as in the bed. Like for like, the bed gains "
        f"{-fair.at['no bed', 'elpd_diff']:.1f} in elpd, with a standard error of {fair.at['no bed', 'se_diff']:.1f}, "
        f"so WAIC cannot choose. Yet bed a is very likely worse than b (probability {above['b - a']:.2f}) and c "
        f"({above['c - a']:.2f}). There is no conflict: the difference is probably real, but it is small beside water "
        f"and shade, and it costs two parameters, estimated from {plain.nobs} plants. With so few, several plants have "
        "a penalty above 0.4, as WAIC warns, so these comparisons are rough.",
        tables={"WAIC, like for like": fair, "WAIC, the source's pair": source},
        figures={"differences between beds": plot_densities(gaps, by="bed", reference=0, labels=labels)},
        fits=fits,
        printed=[
            *printed_criteria(source, "bed, centred on 0", elpd=13.7, p=6.2),
            *printed_criteria(source, "no bed, bounded", elpd=12.5, p=4.3, elpd_diff=-1.2, se_diff=3.0),
        ],
    )


@recipe(
    "8H3", "Which nations sway the ruggedness interaction? Does a Student-t likelihood with ν = 2 change the result?"
)
def influential_nations() -> Result:
    normal = fit(RUGGED_INTERACTION, rugged_nations(), prior=RUGGED_PRIORS, iter=4000, seed=SEED)
    fits = {"Normal": normal, "Student-t": normal.update(bf(RUGGED_INTERACTION, nu=2), family="student")}
    influence = pd.DataFrame({"WAIC penalty": normal.waic().pointwise["p"], "Pareto k": normal.loo().pareto_k})
    top = influence.nlargest(5, "WAIC penalty")
    slopes = {name: average_slopes(model, "ruggedness", by="region") for name, model in fits.items()}
    gaps = compare_levels(slopes, "region", reference="Elsewhere")
    gap = gaps.groupby(".model")[".slope"].mean()
    found = {name: estimates(model, RUGGED_LABELS) for name, model in fits.items()}
    labels = {".slope": "Slope of ruggedness, Africa minus elsewhere"}
    return Result(
        f"The highest penalties are those of {top.index[0]} ({top.iat[0, 0]:.2f}) and {top.index[1]} "
        f"({top.iat[1, 0]:.2f}); WAIC warns above 0.4, which in the source only the first passes. Both are very rugged "
        f"and far richer than their region's line expects. The highest Pareto k is "
        f"{influence['Pareto k'].max():.2f}, against a limit of 0.7.\n\n"
        f"Thick tails do not remove the interaction: the slopes differ by {gap['Normal']:.2f} under the normal and by "
        f"{gap['Student-t']:.2f} under the Student-t, which discounts outliers in both regions. "
        "`index()` replaces the non-linear formula that the source needs for these priors.",
        tables={"the most influential nations": top, **found},
        figures={
            "influence under the normal": plot_influence(normal, "p_waic", top=4),
            "difference in slopes": plot_densities(gaps, by=".model", kind="overlay", reference=0, labels=labels),
        },
        fits=fits,
        printed=printed_means(found["Normal"], PRINTED_RUGGED_MEANS),
    )
