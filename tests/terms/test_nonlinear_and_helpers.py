"""Non-linear formulas, and the helpers built on them: growth curves and index coding."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from brmslike import BrmslikeError, bf, fit, get_prior, has_real_table, load_data, prior, von_bertalanffy
from tests.reference.agreement import assert_same_posterior

slow = pytest.mark.slow

EXPRESSIONS = {
    "-a^2 + 2^-a": lambda a, x: -(a**2) + 2**-a,
    "a^2^x / x * a - x - a": lambda a, x: a ** (2**x) / x * a - x - a,
    "inv_logit(a * x) + logit(a)": lambda a, x: special.expit(a * x) + special.logit(a),
    "step(a - 0.5) * fabs(a - x) + pow(x, a)": lambda a, x: (a >= 0.5) * abs(a - x) + x**a,
    "(a > 0.5) - (x > 1) + log(a, 2) + Phi(a)": lambda a, x: 1.0 * (a > 0.5) - (x > 1) + np.log2(a) + special.ndtr(a),
    "fmin(a, x) + log1p_exp(a) + sqrt(a) * mean(x)": lambda a, x: (
        np.minimum(a, x) + np.log1p(np.exp(a)) + a**0.5 * x.mean()
    ),
}


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_expressions_mean_what_they_do_in_r_and_stan(text):
    x = np.array([0.2, 0.9, 1.7])
    model = fit(
        bf(f"y ~ {text}", "a ~ 1", nl=True),
        {"y": x, "x": x},
        prior=prior("beta(2, 2)", nlpar="a"),
        sample_prior="only",
        iter=20,
    )
    a = model.draws()[["b_a_Intercept"]].to_numpy()
    np.testing.assert_allclose(model.posterior_epred(), EXPRESSIONS[text](a, x) + 0 * x)
    np.testing.assert_allclose(model.posterior_epred(nlpar="a"), a + 0 * x)


@slow
def test_index_coding_and_the_non_linear_spelling_give_one_posterior():
    wines = load_data("Wines2012", simulated=not has_real_table("Wines2012"))
    wines = wines.assign(score=(wines.score - wines.score.mean()) / wines.score.std())
    sigma = prior("exponential(1)", "sigma")
    indexed = fit("score ~ index(judge) + index(wine)", wines, prior=[prior("normal(0, 0.5)"), sigma], seed=1)
    formula = bf("score ~ j + w", "j ~ 0 + judge", "w ~ 0 + wine", nl=True)
    spelled_out = fit(
        formula,
        wines,
        prior=[prior("normal(0, 0.5)", nlpar="j"), prior("normal(0, 0.5)", nlpar="w"), sigma],
        seed=1,
        algorithm="nuts",
    )
    assert len(indexed.fixef()) == 9 + 20
    names = {
        name: name.replace("b_judge", "b_j_judge").replace("b_wine", "b_w_wine") for name in indexed.main_variables
    }
    assert_same_posterior(indexed, spelled_out, names)


@pytest.fixture(scope="module")
def fish():
    """Three stocks on very different scales, with rows of age 0."""
    rng, age = np.random.default_rng(3), np.tile(np.arange(12.0), 9)
    stock = np.repeat([1, 2, 3], 36)
    phi, k = np.array([0.02, 50, 9000])[stock - 1], np.array([0.5, 0.3, 0.4])[stock - 1]
    table = pd.DataFrame({"age": age, "stock": stock, "phi_true": phi, "k_true": k})
    table["weight"] = phi * ((1 - np.exp(-k * age)) ** 3 + rng.normal(0, 0.03, len(age)))
    table["length"] = phi * (1 - np.exp(-k * (age + 0.6))) * rng.lognormal(0, 0.05, len(age))
    return table


def assert_covers(draws, truth):
    assert np.quantile(draws, 0.0005) < truth < np.quantile(draws, 0.9995)
    assert np.std(draws) < 0.35 * abs(truth)


@slow
@pytest.mark.parametrize(
    ("size", "options", "family"),
    [
        ("weight", {"theta": "free"}, "gaussian"),
        ("length", {"t0": "free"}, "lognormal"),
        ("weight", {"theta": 3, "pooled": True}, "gaussian"),
    ],
    ids=["free theta", "multiplicative", "pooled"],
)
@pytest.mark.filterwarnings("ignore:.*divergent")
def test_growth_curves_recover_their_parameters(fish, size, options, family):
    model = fit(von_bertalanffy(size, "age", by="stock", **options), fish, family, seed=1)
    stocks, prefix = fish.drop_duplicates("stock"), "log" * options.get("pooled", False)
    assert model.convergence.Rhat.max() < 1.02
    for name in ("phi", "k"):
        draws = model.posterior_epred(stocks, nlpar=prefix + name)
        for column, truth in zip((np.exp(draws) if prefix else draws).T, stocks[f"{name}_true"], strict=True):
            assert_covers(column, truth)


@slow
@pytest.mark.parametrize("theta", [1, "free"])
@pytest.mark.filterwarnings("ignore:.*divergent")
def test_six_species_on_their_raw_masses(theta):
    dinosaurs = load_data("Dinosaurs", simulated=not has_real_table("Dinosaurs"))
    model = fit(von_bertalanffy("mass", "age", by="species", theta=theta), dinosaurs, seed=1)
    assert model.convergence.Rhat.max() < 1.01
    assert model.idata.sample_stats.diverging.mean() < 0.01
    band = model.predict(prob=0.99, seed=1)
    assert dinosaurs.mass.between(band["Q0.5"], band["Q99.5"]).all()
    largest = dinosaurs.groupby("species", observed=True).mass.transform("max")
    misses = ((model.fitted().Estimate - dinosaurs.mass) / largest) ** 2
    assert (
        misses.groupby(dinosaurs.species).mean().max() ** 0.5 < 0.3
    )  # a level line through the mean misses by 0.3-0.4


def test_growth_priors_follow_each_groups_units_and_yield_one_by_one(fish):
    growth = von_bertalanffy("weight", "age", by="stock")
    table = get_prior(growth, fish).set_index(["nlpar", "dpar", "coef"])
    largest = fish.groupby("stock").weight.max()
    assert table.prior["phi", "", "stock3"] == f"lognormal({np.log(largest[3]):.4g}, 1)"
    assert table.prior["", "sigma", "stock1"] == f"normal({np.log(largest[1] / 20):.4g}, 1)"
    own = [prior("normal(1, 2)", nlpar="k"), prior("normal(50, 5)", nlpar="phi", coef="stock2")]
    changed = (
        fit(growth, fish, prior=own, sample_prior="only", iter=10).prior_summary().set_index(["nlpar", "dpar", "coef"])
    )
    assert changed.loc[("k", "", "stock1"), ["prior", "lb"]].tolist() == ["normal(1, 2)", 0]
    assert changed.prior["phi"][""][["stock2", "stock3"]].tolist() == [
        "normal(50, 5)",
        table.prior["phi", "", "stock3"],
    ]


def test_multiplicative_errors_at_age_zero_ask_for_t0(fish):
    with pytest.raises(BrmslikeError, match='rows 0, 12.*t0="free"'):
        fit(von_bertalanffy("length", "age"), fish, "lognormal")
