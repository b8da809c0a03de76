"""Chapter 9: Markov chain Monte Carlo. The exercises that fit models are here, and the rest are imported."""

from typing import Any

import numpy as np
import pandas as pd

from brmslike import (
    Fit,
    bf,
    fit,
    plot_compare,
    plot_densities,
    plot_pairs,
    plot_ribbons,
    plot_trace,
    positive,
    prior,
    standardize,
)
from brmslike.recipes.chapter9_by_hand import (  # noqa: F401
    discrete_parameters,
    effective_draws,
    gibbs_sampling,
    globe_by_hamiltonian,
    globe_by_metropolis,
    island_hopping,
    metropolis_requirement,
    rhat_limit,
    trace_plots,
    trace_rank_plots,
)
from brmslike.recipes.comparisons import beside_text, compare_by_both
from brmslike.recipes.legs import simulate_legs
from brmslike.recipes.prepared import (
    RUGGED_INTERACTION,
    RUGGED_LABELS,
    RUGGED_PRIORS,
    SIGMA_PRIOR,
    UNIT_SCALE_PRIORS,
    rugged_nations,
)
from brmslike.recipes.registry import SEED, Printed, Result, recipe, table
from brmslike.recipes.reporting import estimates, in_words

# These models would otherwise get the exact sampler, which has no chains to study.
CHAINS: dict[str, Any] = {"algorithm": "nuts", "iter": 4000, "seed": SEED}
TERRAIN_LABELS = RUGGED_LABELS | {"sigma": "Residual sd", ".model": "Prior"}


def terrain_model() -> Fit:
    return fit(RUGGED_INTERACTION, rugged_nations(), prior=RUGGED_PRIORS, **CHAINS)


def by_prior(fits: dict[str, Fit], labels: dict[str, str], rows: list[str]) -> pd.DataFrame:
    found = {name: estimates(model, labels).loc[rows] for name, model in fits.items()}
    return pd.concat(found, names=["Prior", "Parameter"])


@recipe("9M1", "In the ruggedness model, does a Uniform(0, 1) prior on sigma change its posterior?")
def uniform_sigma() -> Result:
    original = terrain_model()
    fits = {"Exponential(1)": original, "Uniform(0, 1)": original.update(prior=prior("uniform(0, 1)", "sigma"))}
    found = by_prior(fits, TERRAIN_LABELS, ["Residual sd"])
    (before, _, lower, upper), (after, *_) = found.to_numpy()
    return Result(
        f"Not detectably: the posterior mean is {before:.3f} with the exponential prior and {after:.3f} with the "
        f"uniform. The {original.nobs} nations confine sigma to about {lower:.2f}-{upper:.2f}, and over that range the "
        f"exponential density falls by only {1 - np.exp(lower - upper):.0%}, so it too is all but flat. The uniform "
        "prior would matter if the data called for a sigma above 1, which it forbids. `index(region)` gives each "
        "region its own intercept and slope, for which the source needs a non-linear formula.",
        tables={"Sigma": found},
        figures={"Posterior of sigma": plot_densities(fits, "sigma", kind="overlay", labels=TERRAIN_LABELS)},
        fits=fits,
    )


@recipe("9M2", "What does an Exponential(0.3) prior on the slopes do to the ruggedness model?")
def exponential_slopes() -> Result:
    original = terrain_model()
    fits = {"Normal(0, 0.3)": original, "Exponential(0.3)": original.update(prior=prior("exponential(0.3)"))}
    slopes = [name for name in original.main_variables if ":" in name]
    found = by_prior(fits, TERRAIN_LABELS, ["Slope, Africa", "Slope, elsewhere"])
    africa, elsewhere = found["Estimate"].to_numpy().reshape(2, 2).T
    return Result(
        "It forbids negative slopes. In Africa the slope was mostly positive already, so it only loses its lower tail "
        f"and its mean goes from {africa[0]:.2f} to {africa[1]:.2f}. Elsewhere the data favour a negative slope, "
        f"{elsewhere[0]:.2f}, and the posterior now piles up against zero, with a mean of {elsewhere[1]:.2f}. That "
        "narrow peak shows a conflict between prior and data, not precise knowledge. brmslike takes the lower bound "
        "from the prior's support, so the sampler needs no special settings.",
        tables={"Slopes": found},
        figures={"Posteriors of the slopes": plot_densities(fits, slopes, kind="overlay", labels=TERRAIN_LABELS)},
        fits=fits,
    )


@recipe("9M3", "With 1,000 draws kept, how much warmup does the ruggedness model need?")
def warmup_lengths() -> Result:
    model, lengths = terrain_model(), [10, 25, 50, 100, 250, 500, 1000]
    fits = {length: model.update(chains=1, warmup=length, iter=length + 1000) for length in lengths}
    sizes = pd.concat({length: each.convergence for length, each in fits.items()}, names=["Warmup", "Parameter"])
    sizes = sizes.rename(index=model.labels, columns={"Bulk_ESS": "Bulk", "Tail_ESS": "Tail"})[["Bulk", "Tail"]]
    long = sizes.reset_index().melt(["Warmup", "Parameter"], var_name="Part", value_name="Effective draws")
    labels = TERRAIN_LABELS | {"Warmup": "Warmup iterations", "Part": ""}
    figure = plot_ribbons(long, "Warmup", "Effective draws", color="Part", col="Parameter", ncols=3, labels=labels)
    for axes in figure.axes:
        axes.set(xlim=(8, 1250), xscale="log", ylim=(0, None))
        axes.set_xticks([10, 100, 1000], ["10", "100", "1,000"])
    lowest = sizes.groupby("Warmup").min().round()
    bulk, warned = lowest["Bulk"], [str(length) for length, each in fits.items() if each.trouble]
    return Result(
        f"Very little. After {lengths[0]} warmup iterations the worst parameter has {bulk.iloc[0]:,.0f} effective "
        f"draws in the bulk. From {lengths[1]} on it has between {bulk.iloc[1:].min():,.0f} and "
        f"{bulk.iloc[1:].max():,.0f}, and single chains are too noisy to rank those runs. This posterior is nearly "
        "normal, and brmslike starts the chain near it, in coordinates that are already about the right scale, so "
        "warmup has little left to learn. Harder models need more."
        + (
            f" The diagnostics warn at a warmup of {', '.join(warned)}, as one chain's can by chance." if warned else ""
        ),
        tables={"Effective draws of the worst parameter": lowest},
        figures={"Effective draws by warmup": figure},
        fits={f"Warmup {length}": each for length, each in fits.items()},
    )


@recipe("9H1", "What does a model of a ~ Normal(0, 1), b ~ Cauchy(0, 1) and no data do? Why do the traces differ?")
def normal_and_cauchy() -> Result:
    priors = [prior("normal(0, 1)", nlpar="a"), prior("cauchy(0, 1)", nlpar="b")]
    model = fit(bf("y ~ a + b", "a + b ~ 1", nl=True), prior=priors, sample_prior="only", **CHAINS)
    labels = {"b_a_Intercept": "a ~ Normal(0, 1)", "b_b_Intercept": "b ~ Cauchy(0, 1)"}
    draws = model.draws()[list(labels)].rename(columns=labels)
    a, b = draws.abs().max()
    spread = draws.describe(percentiles=[0.025, 0.25, 0.5, 0.75, 0.975]).drop("count").T
    return Result(
        "With no data the posterior is the prior, so the chains just draw from the two distributions. The normal "
        f"stays in an even band, never further than {a:.1f} from zero. The Cauchy spends half its time between -1 and "
        f"1, yet strays as far as {b:,.0f}. Those spikes are no malfunction: its tails are so heavy that it has no "
        "mean or variance, and a longer run would only find larger ones. So the mean and sd of its draws never "
        "settle, while their median and quartiles do. A chain is slow to return from such tails, which leaves "
        f"{model.convergence.loc['b_b_Intercept', 'Tail_ESS']:,.0f} effective draws there and can set off a warning.",
        tables={"Draws": spread},
        figures={"Trace plots": plot_trace(model, list(labels), labels=labels)},
        fits={"Priors": model},
    )


@recipe("9H2", "Which predicts divorce rates best: age at marriage, the marriage rate, or both?")
def divorce_models() -> Result:
    states = standardize(table("WaffleDivorce").set_index("Location")[["Divorce", "Marriage", "MedianAgeMarriage"]])
    sides = {"Age": "MedianAgeMarriage", "Marriage rate": "Marriage", "Both": "Marriage + MedianAgeMarriage"}
    # Idaho makes the scores noisy; this brings a difference's error to 0.05.
    chains: dict[str, Any] = CHAINS | {"iter": 16_000}
    fits = {name: fit(f"Divorce ~ {side}", states, prior=UNIT_SCALE_PRIORS, **chains) for name, side in sides.items()}
    tables = compare_by_both(fits)
    psis, pareto_k = tables["comparison by PSIS"], fits["Age"].criterion("loo").pareto_k
    return Result(
        f"Age alone, by both criteria. Adding the marriage rate costs {-psis.elpd_diff['Both']:.1f} in elpd by PSIS, "
        "about the price of one idle parameter: given age, its slope is "
        f"{in_words(estimates(fits['Both']).loc['Marriage'])}, so the two models predict almost alike. The marriage "
        f"rate alone is {-psis.elpd_diff['Marriage rate']:.1f} behind, though with a standard error of "
        f"{psis.se_diff['Marriage rate']:.1f}. The warnings point to influential states, above all "
        f"{pareto_k.idxmax()} (Pareto k {pareto_k.max():.2f}), where people marry young but seldom divorce, so the "
        "scores are a little less sure than they look.",
        tables=tables,
        figures={"Comparison": plot_compare(psis)},
        fits=fits,
        printed=[
            *beside_text(fits, "WAIC", "Age", {"Both": (-0.9, 0.3), "Marriage rate": (-6.7, 4.6)}, tolerance=0.3),
            *beside_text(fits, "PSIS", "Age", {"Both": (-0.9, 0.3), "Marriage rate": (-6.6, 4.7)}, tolerance=0.3),
        ],
    )


def leg_models() -> dict[str, Fit]:
    priors = [prior("normal(10, 100)", "Intercept"), prior("normal(2, 10)"), SIGMA_PRIOR]
    free = fit("height ~ leg_left + leg_right", simulate_legs(np.random.default_rng(SEED)), prior=priors, **CHAINS)
    # With the bound, steps of the default length diverge a few times in a run.
    bounded = free.update(prior=positive("normal(2, 10)", coef="leg_right"), control={"adapt_delta": 0.95})
    return {"Unbounded": free, "Right slope positive": bounded}


@recipe("9H3", "Height is regressed on both legs. What happens to the two slopes if one must be positive?")
def bounded_leg() -> Result:
    fits, slopes = leg_models(), ["b_leg_right", "b_leg_left"]
    labels = {"leg_left": "Left leg's slope", "leg_right": "Right leg's slope", ".value": "Slope"}
    free, bounded = (model.draws()[slopes] for model in fits.values())
    legs = fits["Unbounded"].data["leg_left"].corr(fits["Unbounded"].data["leg_right"])
    return Result(
        f"Both change. The legs are almost identical (correlation {legs:.4f}), so the data fix only the sum of the "
        f"slopes, at {free.sum(axis=1).mean():.2f} with an sd of {free.sum(axis=1).std():.2f}, and the draws lie along "
        f"a thin ridge (correlation {free.corr().iloc[0, 1]:.4f}). The bound cuts off one end of it. The sum is still "
        f"{bounded.sum(axis=1).mean():.2f}, so a floor under the right slope is a ceiling over the left one, and each "
        f"posterior is the other's mirror image. The left slope's mean falls from {free['b_leg_left'].mean():.2f} to "
        f"{bounded['b_leg_left'].mean():.2f}, though its own prior is unchanged. `positive()` bounds a single "
        "coefficient, for which the source needs a non-linear formula.",
        tables={"Slopes": by_prior(fits, labels, ["Left leg's slope", "Right leg's slope"])},
        figures={
            "Joint posterior": plot_pairs(fits, slopes, diagonal=False, labels=labels),
            "Marginal posteriors": plot_densities(
                fits, slopes, ".variable", kind="overlay", col=".model", share="both", labels=labels
            ),
        },
        fits=fits,
        printed=[Printed("Correlation of the legs", 1, legs, 0.005)],
    )


@recipe("9H4", "Which of the two leg models has more effective parameters, and why?")
def effective_parameters() -> Result:
    fits = leg_models()
    tables = compare_by_both(fits)
    psis = tables["comparison by PSIS"]
    free, bounded = psis.loc[list(fits), "p"]
    return Result(
        f"The unbounded one: {free:.1f} against {bounded:.1f} by PSIS, and much the same by WAIC. Both have four "
        "parameters, but the penalty measures how much each row's log-likelihood varies over the posterior. The bound "
        "shortens the ridge, which leaves less freedom to fit the noise that tells one leg from the other. The "
        f"models' elpd differs by only {-psis.elpd_diff.min():.1f}. Our simulated people are not the "
        "source's, so the figures need not match.",
        tables=tables,
        fits=fits,
        printed=[
            Printed(f"Effective parameters, {name.lower()}, {title}", text, found.loc[name, "p"], None)
            for title, found in tables.items()
            for name, text in zip(fits, (3.2, 2.6), strict=True)
        ],
    )
