"""Chapter 9's exercises on how samplers work, with chains made by hand: 9E1-9E7 and 9H5-9H7."""

import numpy as np
import pandas as pd
from arviz_stats import ess, rhat
from scipy import signal, stats

from brmslike import plot_trace, plot_trank, point_interval
from brmslike.recipes.registry import SEED, Printed, Result, recipe
from brmslike.recipes.samplers import Globe, hamiltonian, metropolis, nudge, tour_islands


@recipe("9E1", "Does simple Metropolis need discrete parameters, a Gaussian likelihood, or a symmetric proposal?")
def metropolis_requirement() -> Result:
    return Result(
        "Only a symmetric proposal: the chance of offering b from a must equal that of offering a from b. The two "
        "then cancel, and the ratio of posterior densities alone decides a move. Metropolis-Hastings lifts even this "
        "requirement by keeping them in the ratio."
    )


@recipe("9E2", "What makes Gibbs sampling more efficient than Metropolis, and what limits it?")
def gibbs_sampling() -> Result:
    return Result(
        "It draws each parameter from its exact distribution given all the others, so no proposal is rejected and "
        "there is no step size to tune. Those distributions must be known, which usually means conjugate priors, "
        "chosen for convenience. And since it moves along one axis at a time, it crawls wherever parameters are "
        "strongly correlated, as some nearly always are in a large model."
    )


@recipe("9E3", "Which parameters are beyond Hamiltonian Monte Carlo, and why?")
def discrete_parameters() -> Result:
    return Result(
        "Discrete ones. The sampler follows the gradient of the log posterior along a continuous path, and between "
        "two whole numbers there is neither a path nor a gradient. The usual remedy is to sum such parameters out "
        "of the likelihood. Discrete data are no obstacle."
    )


@recipe("9E4", "How does the effective number of draws differ from the actual number?")
def effective_draws() -> Result:
    size, correlations = 20_000, np.array([0.9, 0.5, 0, -0.5])
    noise = np.random.default_rng(SEED).normal(size=(4, size // 4))
    # Each draw is a share of the one before it, plus noise.
    found = [ess(signal.lfilter([1], [1, -share], noise)).item() for share in correlations]
    theory = size * (1 - correlations) / (1 + correlations)
    sizes = {"Autocorrelation": correlations, "Draws": size, "Effective, estimated": found, "Effective, exact": theory}
    return Result(
        "The effective number is how many independent draws would estimate a quantity, such as the mean, as "
        "precisely as the chain does. Draws that resemble their neighbours repeat information: with an "
        f"autocorrelation of {correlations[0]}, {size:,} are worth about {found[0]:,.0f}. Draws that alternate around "
        f"the mean, as NUTS's often do, beat independent ones: at {correlations[-1]} they are worth {found[-1]:,.0f}.",
        tables={"Chains of one length and four autocorrelations": pd.DataFrame(sizes)},
    )


def sketched_chains() -> dict[str, np.ndarray]:
    """Two sets of three chains, alike except that one chain of the second is caught in a region of its own."""
    healthy = np.random.default_rng(SEED).normal(size=(3, 1000))
    return {"Healthy": healthy, "One chain astray": np.vstack([healthy[:2], 3 + healthy[2] / 2])}


@recipe("9E5", "What value does R-hat approach when the chains sample the posterior correctly?")
def rhat_limit() -> Result:
    healthy, astray = (rhat(chains).item() for chains in sketched_chains().values())
    return Result(
        "One. R-hat compares the spread of all the draws with the spread inside each half of a chain, and it exceeds "
        f"1 when they disagree. It is {healthy:.2f} for the healthy chains of 9E6 and {astray:.2f} for the faulty "
        "ones; brmslike warns above 1.01. A value near 1 proves little, since all chains can miss the same region."
    )


@recipe("9E6", "What does a healthy trace plot look like, and a faulty one?")
def trace_plots() -> Result:
    return Result(
        "Healthy chains keep a steady level and spread, cross their whole range every few draws, and lie on top of "
        "one another. On the right, each chain would pass if seen alone, but the third keeps to a higher and narrower "
        "band, so they cannot all be drawing from the posterior. Slow drifts and flat stretches are other bad signs.",
        figures={"Trace plots": plot_trace(sketched_chains())},
    )


@recipe("9E7", "What does a healthy trace-rank plot look like, and a faulty one?")
def trace_rank_plots() -> Result:
    return Result(
        "All draws are ranked together, and each chain gets a histogram of its ranks. Healthy chains hold an equal "
        "share of every bin, so their lines weave around the dashed one. The stray chain takes nearly all of the top "
        "third and none of the low ranks. An empty bin is drawn as a zero, where the source leaves a gap.",
        figures={"Trace-rank plots": plot_trank(sketched_chains(), bins=25)},
    )


@recipe("9H5", "Does the island-hopping Metropolis algorithm work when populations are not in the islands' order?")
def island_hopping() -> Result:
    populations, weeks = [2, 3, 10, 6, 8, 5, 7, 9, 1, 4], 1_000_000
    visits = np.bincount(tour_islands(populations, weeks, np.random.default_rng(SEED)))
    islands = pd.DataFrame({"Population": populations, "Weeks": visits}, pd.RangeIndex(1, 11, name="Island"))
    ours, exact = visits / weeks, np.divide(populations, sum(populations))
    text = [0.0359, 0.0539, 0.181, 0.109, 0.146, 0.0915, 0.128, 0.164, 0.0181, 0.0721]
    return Result(
        "Yes, once the chance of a move is the ratio of the two populations and not of the islands' numbers. The "
        f"order around the ring affects only how fast the tour mixes. After {weeks:,} weeks, no island's share of the "
        f"time is further than {np.abs(ours - exact).max():.4f} from its share of the people.",
        tables={"Visits": islands.assign(**{"Share of people": exact, "Share of weeks": ours})},
        printed=[Printed(f"Share of weeks, island {i + 1}", text[i], ours[i], 0.006) for i in range(10)],
    )


GLOBE, STARTS = Globe(water=6, land=3), (0.2, 0.5, 0.8)


def globe_report(chains: np.ndarray, method: str, text: tuple[float, float, float]) -> Result:
    """Chains for the globe, beside the exact posterior and the mean and interval that the source prints."""
    exact, columns = stats.beta(GLOBE.water + 1, GLOBE.land + 1), ["Mean", "2.5%", "97.5%"]
    mean, lower, upper = ours = point_interval(chains.ravel()).loc[0, [".value", ".lower", ".upper"]].tolist()
    estimates = pd.DataFrame([ours, [exact.mean(), *exact.interval(0.95)]], ["Sampled", "Exact, Beta(7, 4)"], columns)
    return Result(
        f"{method}\n\nThe proportion of water is {mean:.2f}, with a 95% interval from {lower:.2f} to {upper:.2f}, "
        f"close to the exact posterior. Chains from three starting points agree (R-hat {rhat(chains).item():.2f}). "
        f"{np.mean(np.diff(chains) == 0):.1%} of the proposals were rejected, and the {chains.size:,} draws are worth "
        f"{ess(chains).item():,.0f} independent ones.",
        tables={"Proportion of water": estimates},
        figures={"Trace-rank plot": plot_trank({"Proportion of water": chains}, bins=25)},
        printed=[Printed(*each) for each in zip(columns, text, ours, (0.02, 0.045, 0.03), strict=True)],
    )


@recipe("9H6", "Estimate the globe's share of water, from 6 waters in 9 tosses, with your own Metropolis sampler.")
def globe_by_metropolis() -> Result:
    rng = np.random.default_rng(SEED)
    chains = np.array([metropolis(GLOBE.log_density, nudge, start, 10_000, rng) for start in STARTS])
    method = (
        "The algorithm is that of 9H5, with the posterior density in place of the populations and a small random "
        "nudge in place of the neighbouring island."
    )
    return globe_report(chains, method, text=(0.633, 0.335, 0.88))


@recipe("9H7", "Estimate the globe's share of water again, with your own Hamiltonian Monte Carlo.")
def globe_by_hamiltonian() -> Result:
    rng = np.random.default_rng(SEED)
    chains = [hamiltonian(GLOBE.log_density, GLOBE.gradient, start, 1000, rng, step=0.03, leaps=10) for start in STARTS]
    method = (
        "The log posterior is 6 log(p) + 3 log(1 - p), so its gradient is 6/p - 3/(1 - p). Following it carries each "
        "proposal across the posterior, which makes a draw worth far more than in 9H6. A rejection repeats the "
        "current state. The source discards those draws, which biases the sample, though only slightly when "
        "rejections are as rare as here."
    )
    return globe_report(np.array(chains), method, text=(0.63, 0.35, 0.87))
