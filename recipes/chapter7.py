"""The exercises of chapter 7: entropy, overfitting and model comparison."""

from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from brmslike import (
    Fit,
    bf,
    conditional_effects,
    entropy,
    fit,
    fit_many,
    kl_divergence,
    loo_compare,
    plot_compare,
    plot_densities,
    plot_influence,
    prior,
    standardize,
)
from brmslike.recipes.comparisons import beside_text, compare_by_both
from brmslike.recipes.dags import adjustment_sets, draw_dag
from brmslike.recipes.happiness import simulate_town
from brmslike.recipes.prepared import SIGMA_PRIOR, UNIT_SCALE_PRIORS
from brmslike.recipes.registry import SEED, Printed, Result, recipe, table


@recipe("7E1", "Which three requirements lead to information entropy?")
def entropy_requirements() -> Result:
    return Result(
        "A measure of uncertainty should have these properties.\n"
        "1. It is continuous: nudging the probabilities only nudges the uncertainty.\n"
        "2. It grows with the number of equally likely outcomes: a die is harder to call than a coin.\n"
        "3. It adds up: the uncertainty of two independent events together is the sum of their own, and splitting "
        "one choice into stages leaves the total unchanged.\n\n"
        "Up to the choice of unit, only H(p) = -Σ p log p meets all three."
    )


@recipe("7E2", "What is the entropy of a coin that lands heads 70% of the time?")
def coin_entropy() -> Result:
    loaded, fair = float(entropy([0.7, 0.3])), entropy([0.5, 0.5])
    return Result(
        f"It is {loaded:.3f} nats. A fair coin is harder to call, and has {fair:.3f}.",
        printed=[Printed("entropy", 0.611, loaded, 0.0005)],
    )


@recipe("7E3", "What is the entropy of a four-sided die whose faces come up 20%, 25%, 25% and 30% of the time?")
def die_entropy() -> Result:
    loaded, fair = float(entropy([0.20, 0.25, 0.25, 0.30])), entropy([0.25] * 4)
    return Result(
        f"It is {loaded:.3f} nats, just short of a fair die's {fair:.3f}, which is the most that four outcomes allow.",
        printed=[Printed("entropy", 1.38, loaded, 0.005)],
    )


@recipe("7E4", "What is the entropy of a four-sided die that never shows one face and favours none of the others?")
def three_faced_entropy() -> Result:
    nats = float(entropy([1 / 3, 1 / 3, 1 / 3, 0]))
    return Result(
        f"It is log 3 = {nats:.3f} nats. The missing face adds nothing, because p log p goes to 0 with p.",
        printed=[Printed("entropy", 1.10, nats, 0.005)],
    )


@recipe("7M1", "How are AIC and WAIC defined, and when does the more general one reduce to the other?")
def aic_and_waic() -> Result:
    return Result(
        "Each estimates out-of-sample deviance as -2 (fit in sample - penalty).\n"
        "- AIC measures fit by the log-likelihood at its maximum. Its penalty is the number of parameters.\n"
        "- WAIC measures fit by the lppd: average each row's likelihood over the posterior, take logs, and sum. Its "
        "penalty is the posterior variance of each row's log-likelihood, summed over the rows.\n\n"
        "WAIC is the more general. It comes close to AIC when the priors are flat or swamped by the data, the "
        "posterior is nearly multivariate normal, and rows far outnumber parameters."
    )


@recipe("7M2", "How does selecting a model differ from comparing models, and what does selection lose?")
def selection_and_comparison() -> Result:
    return Result(
        "Selection keeps the model with the best score and drops the rest. Comparison keeps them all, and asks how "
        "much the scores differ and why.\n\n"
        "Selection loses the size and uncertainty of the differences, so a near tie looks like a clear win. It loses "
        "what the changes between models say about each variable. And as the scores reward only prediction, the "
        "model that remains may be a confounded one, as in 7H4."
    )


def simulate_table(rng: np.random.Generator, rows: int, slopes: dict[str, float]) -> pd.DataFrame:
    predictors = pd.DataFrame({name: rng.normal(size=rows) for name in slopes})
    return standardize(predictors.assign(y=rng.normal(0.3 + predictors @ pd.Series(slopes))))


def scores(model: Fit) -> dict[str, float]:
    """`criterion` does not warn of influential rows, of which hundreds of tables are sure to have a few."""
    waic, psis = model.criterion("waic"), model.criterion("loo")
    return {"rows": model.nobs, "lppd": waic.lppd, "WAIC": waic.ic, "PSIS": psis.ic, "p_waic": waic.p, "p_loo": psis.p}


@recipe("7M3", "Why must compared models share their observations? What happens to the criteria if they do not?")
def criteria_and_sample_size() -> Result:
    rng, shown = np.random.default_rng(SEED), ["lppd", "WAIC", "PSIS"]
    tables = (simulate_table(rng, rows, {"x": 0.8}) for rows in (100, 500, 1000) for _ in range(100))
    runs = pd.DataFrame(fit_many("y ~ x", tables=tables, prior=UNIT_SCALE_PRIORS, reduce=scores, iter=500, seed=SEED))
    means = runs.groupby("rows")[shown].mean()
    means["WAIC per row"] = means["WAIC"] / means.index
    small, large = means.loc[100], means.loc[1000]
    figure = plot_densities(runs, shown, by="rows", col=".variable", kind="ridge", labels={"rows": "Sample size"})
    return Result(
        "Every criterion is a sum over rows, so its size follows their number. Here one model is fitted to 100 tables "
        f"of each of three sizes, all from one process. Mean WAIC goes from {small['WAIC']:.0f} at 100 rows to "
        f"{large['WAIC']:,.0f} at 1,000, while per row it barely moves ({small['WAIC per row']:.2f} and "
        f"{large['WAIC per row']:.2f}). A model that quietly dropped incomplete rows would seem better for that alone, "
        "which is why `loo_compare` refuses fits of different rows.\n\n"
        "The source text says that more rows must lower the lppd. Where densities exceed 1, they raise it.",
        tables={"means over 100 tables": means},
        figures={"criteria by sample size": figure},
    )


@recipe("7M4", "What does a narrower prior do to the effective number of parameters, and why?")
def penalty_and_prior_width() -> Result:
    rng, shown = np.random.default_rng(SEED), ["p_waic", "p_loo"]
    tables = [simulate_table(rng, 20, {"x1": 0.8, "x2": 0.6, "x3": 1.2}) for _ in range(100)]
    parts = []
    for slopes in ("normal(0, 0.1)", "normal(0, 1)", "normal(0, 10)"):
        priors = [prior("normal(0, 0.2)", "Intercept"), prior(slopes), SIGMA_PRIOR]
        found = fit_many("y ~ x1 + x2 + x3", tables=tables, prior=priors, reduce=scores, seed=SEED)
        parts.append(pd.DataFrame(found).assign(prior=slopes))
    runs = pd.concat(parts, ignore_index=True)
    means = runs.groupby("prior", sort=False)[shown].mean()
    narrow, middling, wide = means["p_waic"]
    labels = {"prior": "Prior on the slopes", "p_waic": "WAIC penalty", "p_loo": "PSIS penalty"}
    figure = plot_densities(runs, shown, by="prior", col=".variable", kind="ridge", bins=20, share="x", labels=labels)
    return Result(
        "It lowers it. The penalty measures how much each row's log-likelihood varies over the posterior, and a narrow "
        "prior leaves the posterior less room. Over 100 tables of 20 rows, the WAIC penalty of this five-parameter "
        f"model averages {narrow:.1f} when the slopes' prior has sd 0.1, {middling:.1f} at sd 1 and {wide:.1f} at "
        "sd 10. The last two are close because the data outweigh either prior.\n\n"
        "All three priors meet the same tables here; the source text draws new ones for each.",
        tables={"means over 100 tables": means},
        figures={"effective number of parameters by prior": figure},
    )


@recipe("7M5", "Why do informative priors reduce overfitting?")
def priors_and_overfitting() -> Result:
    return Result(
        "A sample holds patterns that will recur and accidents that will not. Fitting the accidents usually takes "
        "extreme parameter values. An informative prior demands strong evidence for those, so the model follows the "
        "sample less closely and the next sample better."
    )


@recipe("7M6", "Why do priors that are too informative cause underfitting?")
def priors_and_underfitting() -> Result:
    return Result(
        "A prior cannot tell accidents from real patterns: it resists both. If it is very narrow and in the wrong "
        "place, the data cannot move the posterior to where the pattern is. The model then repeats its prior, and "
        "predicts badly in the sample and out of it."
    )


def tax_models(family: str, **fixed: Any) -> dict[str, Fit]:
    taxes = standardize(table("Laffer"))
    line = fit(bf("tax_revenue ~ tax_rate", **fixed), taxes, family, UNIT_SCALE_PRIORS, iter=4000, seed=SEED)
    wiggle, control = prior("normal(0, 0.5)", class_="sds"), {"adapt_delta": 0.99}
    return {
        "line": line,
        "parabola": line.update(". ~ . + I(tax_rate^2)"),
        "spline": line.update(". ~ s(tax_rate, bs = 'bs')", prior=wiggle, control=control),
    }


def plot_tax_curves(fits: dict[str, Fit]) -> Figure:
    labels = {"tax_rate": "Tax rate (standardised)", "tax_revenue": "Tax revenue (standardised)"}
    return conditional_effects(
        fits, point="median", width=(0.67, 0.89, 0.97), band=0.89, points=True, labels=labels, seed=SEED
    )


@recipe("7H1", "Does tax revenue rise and then fall with the tax rate? Compare a straight line with curves.")
def tax_curves() -> Result:
    fits = tax_models("gaussian")
    tables = compare_by_both(fits)
    line = tables["comparison by PSIS"].loc["line"]
    rising = fits["line"].hypothesis("tax_rate > 0").iloc[0]
    return Result(
        f"Revenue tends to rise with the rate: the line's slope is {rising['Estimate']:.2f}, and positive with "
        f"probability {rising['Post.Prob']:.2f}. Both curves level off and dip a little at the highest rates. But by "
        f"PSIS the line trails the better curve by only {-line['elpd_diff']:.1f}, with a standard error of "
        f"{line['se_diff']:.1f}. These few countries cannot tell the shapes apart, and show no steep decline.\n\n"
        "Both criteria warn of influential rows, so even these differences are rough. 7H2 looks into that.",
        tables=tables,
        figures={"three normal models": plot_tax_curves(fits)},
        fits=fits,
        # The outlier's term has a Monte Carlo error of about 0.3 in each difference.
        printed=beside_text(fits, "WAIC", "parabola", {"spline": (-0.1, 0.6), "line": (-0.9, 0.9)}, 1.0)
        + beside_text(fits, "PSIS", "spline", {"parabola": (0.0, 0.7), "line": (-0.8, 0.9)}, 1.0),
    )


def influence_of(row: int, fits: dict[str, Fit]) -> pd.DataFrame:
    k = {name: model.criterion("loo").pareto_k[row] for name, model in fits.items()}
    penalty = {name: model.criterion("waic").pointwise["p"][row] for name, model in fits.items()}
    return pd.DataFrame({"Pareto k": k, "WAIC penalty": penalty})


@recipe("7H2", "How influential is the country with outlying revenue, and does the curve survive robust regression?")
def tax_outlier() -> Result:
    normal, robust = tax_models("gaussian"), tax_models("student", nu=1)
    row = normal["line"].data["tax_revenue"].idxmax()
    before, after, tables = influence_of(row, normal), influence_of(row, robust), compare_by_both(robust)
    line = tables["comparison by PSIS"].loc["line"]
    return Result(
        f"Under normal errors, row {row} (counting from 0) has a Pareto k of at least {before['Pareto k'].min():.2f} "
        f"and a WAIC penalty of at least {before['WAIC penalty'].min():.1f}; the usual limits are 0.7 and 0.4. Under "
        f"Student-t errors with one degree of freedom, its k is at most {after['Pareto k'].max():.2f}. WAIC still "
        "warns of other rows, so PSIS is the one to read.\n\n"
        "A mild bend remains, so it is not the outlier's doing. Nor is it established: the line trails by "
        f"{-line['elpd_diff']:.1f} with a standard error of {line['se_diff']:.1f}. This Student-t has no mean, so the "
        "ribbons show its centre. They are narrower than before, while its heavy tails widen the predictive band.",
        tables={"the outlier, normal errors": before, "the outlier, Student-t errors": after, **tables},
        figures={
            "influence under normal errors": plot_influence(normal, against="p_waic"),
            "three Student-t models": plot_tax_curves(robust),
        },
        fits=normal | {f"robust {name}": model for name, model in robust.items()},
        printed=beside_text(robust, "WAIC", "parabola", {"spline": (-0.3, 1.3), "line": (-1.1, 1.7)}, 0.35)
        + beside_text(robust, "PSIS", "parabola", {"spline": (-0.2, 1.2), "line": (-1.1, 1.7)}, 0.35),
    )


@recipe("7H3", "Three islands have five bird species in different shares. Which island best predicts the others?")
def island_birds() -> Result:
    shares = {1: [0.2] * 5, 2: [0.8, 0.1, 0.05, 0.025, 0.025], 3: [0.05, 0.15, 0.7, 0.05, 0.05]}
    islands = pd.DataFrame.from_dict(shares, "index", columns=list("ABCDE")).rename_axis("island")
    islands["entropy"] = h = pd.Series({island: entropy(p) for island, p in shares.items()})
    pairs = [(model, target, kl_divergence(shares[target], shares[model])) for model, target in permutations(shares, 2)]
    divergences = pd.DataFrame(pairs, columns=["model", "target", "divergence"]).set_index(["model", "target"])
    kl = divergences["divergence"]
    text_h, text_kl = [1.61, 0.743, 0.984], [0.866, 0.626, 0.970, 1.84, 0.639, 2.01]
    names = [f"entropy of island {i}" for i in shares] + [f"island {m} predicting {t}" for m, t in kl.index]
    found = zip(names, text_h + text_kl, [*h, *kl], strict=True)
    return Result(
        f"Island 1 has the highest entropy ({h[1]:.2f}): with even shares, the next bird is as hard to guess as it "
        f"can be. One species dominates island 2 ({h[2]:.2f}) and another island 3 ({h[3]:.2f}).\n\n"
        f"Island 1 is the best model. Its divergences are {kl[1, 2]:.2f} for island 2 and {kl[1, 3]:.2f} for island 3, "
        f"where those two score {kl[3, 2]:.2f} and {kl[2, 3]:.2f} for each other. It treats no species as rare, so "
        "nothing surprises it much. Each of the others is confident of the wrong bird.",
        tables={"shares of each species": islands, "Kullback-Leibler divergences": divergences},
        printed=[Printed(name, text, ours, 0.005 if text > 1 else 0.0005) for name, text, ours in found],
    )


MARRIAGE_DAG = [("Happiness", "Marriage"), ("Age", "Marriage")]


def plot_marriage_dag() -> Figure:
    return draw_dag(MARRIAGE_DAG, {"Happiness": (0, 1), "Marriage": (1, 0), "Age": (2, 1)})


def happiness_models() -> dict[str, Fit]:
    """Age is rescaled to run from 0 at 18 to 1 at 65."""
    adults = simulate_town(SEED).query("age >= 18")
    adults = adults.assign(age=(adults["age"] - 18) / 47, status=np.where(adults["married"], "married", "single"))
    shared = [prior("normal(0, 2)", coef="age"), SIGMA_PRIOR]
    levels, intercept = prior("normal(0, 1)"), prior("normal(0, 1)", class_="Intercept")
    return {
        "age and marriage": fit("happiness ~ index(status) + age", adults, prior=[*shared, levels], seed=SEED),
        "age alone": fit("happiness ~ age", adults, prior=[*shared, intercept], seed=SEED),
    }


@recipe("7H4", "Of the two happiness models, which predicts better, and which gets the effect of age right?")
def prediction_against_cause() -> Result:
    fits = happiness_models()
    comparison = loo_compare(fits)
    behind = comparison.loc["age alone"]
    slopes = pd.DataFrame({name: model.fixef().loc["age"] for name, model in fits.items()}).T
    adjust_for = ", ".join(adjustment_sets(MARRIAGE_DAG, "Age", "Happiness")[0]) or "nothing"
    return Result(
        f"The model with marriage predicts far better: by {-behind['elpd_diff']:.0f} in elpd, with a standard error of "
        f"{behind['se_diff']:.0f}. Yet it has happiness changing by {slopes.loc['age and marriage', 'Estimate']:.2f} "
        "between 18 and 65, in a town where nobody's happiness ever changes. The graph says to adjust for "
        f"{adjust_for}, and age alone gives the right answer, {slopes.loc['age alone', 'Estimate']:z.2f}.\n\n"
        "Marriage is a collider. The happy marry sooner, so those still single late in life are mostly unhappy, and "
        "those already married when young are mostly happy. That association is real and helps prediction, which is "
        "all that PSIS measures. It is not an effect of age.",
        tables={"comparison by PSIS": comparison, "coefficient of age": slopes},
        figures={"causal graph": plot_marriage_dag()},
        fits=fits,
        printed=beside_text(fits, "PSIS", "age and marriage", {"age alone": (-194.0, 17.6)}, None),
    )


FOX_DAG = [("Area", "Food"), ("Food", "Group size"), ("Food", "Weight"), ("Group size", "Weight")]


def plot_fox_dag() -> Figure:
    return draw_dag(FOX_DAG, {"Area": (0, 1), "Food": (1, 1), "Group size": (2, 1), "Weight": (1.5, 0)})


def fox_models(*sets: str) -> dict[str, Fit]:
    foxes = standardize(table("foxes").drop(columns="group"))
    return {each: fit(f"weight ~ {each}", foxes, prior=UNIT_SCALE_PRIORS, iter=4000, seed=SEED) for each in sets}


@recipe("7H5", "Which predictors of fox weight does WAIC prefer, and how does the causal graph explain its ranking?")
def fox_predictors() -> Result:
    fits = fox_models("avgfood + groupsize + area", "avgfood + groupsize", "groupsize + area", "avgfood", "area")
    comparison = loo_compare(fits, "waic")
    gap, error = -comparison["elpd_diff"], comparison["se_diff"]
    labels = {name: name.replace("avgfood", "food").replace("groupsize", "group size") for name in fits}
    figure = plot_compare(loo_compare(fits, "waic", scale="deviance"), labels=labels)
    text = {"groupsize + area": (-0.4, 1.4), "avgfood + groupsize": (-0.4, 1.7)}
    text |= {"avgfood": (-5.2, 3.4), "area": (-5.3, 3.4)}
    return Result(
        f"The three models with group size lie within {gap.filter(like='groupsize').max():.1f} of each other "
        f"in elpd. The two without it trail by {gap['avgfood']:.1f} and {gap['area']:.1f}, but with standard errors "
        f"near {error['avgfood']:.1f} even that gap is uncertain. WAIC warns of one influential fox; PSIS, in HW2, "
        "gives the same picture.\n\n"
        "In the graph, area acts only through food, so either stands in for the other: hence the ties within each "
        "cluster. More food makes foxes heavier, but it also draws more foxes to share it. The two paths nearly "
        "cancel, so food or area says little about weight until group size is in the model.",
        tables={"comparison by WAIC": comparison},
        figures={"comparison by WAIC": figure, "causal graph": plot_fox_dag()},
        fits=fits,
        printed=beside_text(fits, "WAIC", "avgfood + groupsize + area", text, 0.35),
    )
