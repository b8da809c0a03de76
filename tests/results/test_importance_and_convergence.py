"""Pareto k, relative efficiencies and R-hat against R's loo and posterior, and what the warning looks at."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

from brmslike import BrmslikeError, BrmslikeWarning, Fit, bf, fit, loo_compare, prior
from brmslike.results.diagnostics import convergence
from brmslike.results.sensitivity import log_prior
from brmslike.sampling.importance import relative_efficiency, smoothed_weights
from brmslike.sampling.sample import Samples

R = {key: np.array(value) for key, value in json.loads((Path(__file__).parent / "importance.json").read_text()).items()}


def as_if_by_nuts(model, **changed):
    quiet = np.zeros((model.nchains, model.ndraws // model.nchains), dtype=bool)
    samples = Samples("nuts", model.samples.draws | changed, {"diverging": quiet, "reached_max_treedepth": quiet})
    return Fit(model.specification, replace(model.settings, sample_prior="no"), samples)


def test_each_row_has_its_own_relative_efficiency_and_k():
    efficiency = relative_efficiency(np.exp(R["log_lik"]), chains=2)
    log_weights, k = smoothed_weights(-R["log_lik"], efficiency)
    np.testing.assert_allclose(efficiency, R["r_eff"], rtol=1e-8)
    np.testing.assert_allclose(k, R["k"], atol=1e-8)
    np.testing.assert_allclose(special.logsumexp(log_weights + R["log_lik"], axis=1), R["elpd"], rtol=1e-8)


def test_loo_after_nuts_uses_them(lines):
    model = fit("y ~ x", lines, seed=1)
    sticky = as_if_by_nuts(model, **{key: np.repeat(x[::4], 4, axis=0) for key, x in model.samples.draws.items()})
    log_lik = np.ascontiguousarray(sticky.log_lik().T)
    efficiency = relative_efficiency(np.exp(log_lik), 4)
    assert efficiency.mean() == pytest.approx(0.25, abs=0.04)
    np.testing.assert_allclose(sticky.criterion("loo").pareto_k, smoothed_weights(-log_lik, efficiency)[1])


def test_a_row_with_no_tail_to_fit_has_an_infinite_k_and_is_refitted(lines):
    table = lines.iloc[:30].assign(y=lines.y.mask(lines.index == 3, 9999))
    model = fit(bf("y ~ x", sigma=1), table, seed=1)
    with pytest.warns(BrmslikeWarning, match="Pareto k"):
        assert model.loo().pareto_k[3] == np.inf
    assert not model.criterion("loo").pointwise.isna().any(axis=None)
    assert model.loo(reloo=True).pareto_k.max() <= 0.7


def test_a_stuck_chain_gives_an_infinite_k(lines):
    model = fit("y ~ x", lines, seed=1)
    draws = {key: x.copy() for key, x in model.samples.draws.items()}
    for values in draws.values():
        values[:1000] = values[0] * 1.5
    found = as_if_by_nuts(model, **draws).criterion("loo")
    assert np.isinf(found.pareto_k).any() and not found.pareto_k.isna().any() and np.isfinite(found.elpd)


def test_rhat_of_one_chain_splits_it_once():
    found = convergence(R["log_lik"][:, :500].T, list("abcdefgh"), chains=1)
    np.testing.assert_allclose(found.Rhat, R["rhat_of_first_chain"], rtol=1e-8)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda x: x + 3 * x.std() * (np.arange(4000) < 1000), "R-hat"),
        (lambda x: x * np.where(np.arange(4000) < 2000, 0.1, 1), "R-hat"),
        (lambda x: np.repeat(x[::20], 20), "effective sample size"),
    ],
)
def test_the_warning_covers_group_effects(spoil, words):
    table = {"y": np.sin(np.arange(600)), "g": np.arange(600) // 2}
    model = fit("y ~ (1 | g)", table, prior=prior("normal(0, 1)", "sd"), sample_prior="only", seed=1)
    assert as_if_by_nuts(model).trouble == ""
    (key,) = (variable.key for variable in model.specification.variables if variable.grid)
    effects = model.samples.draws[key].copy()
    effects[:, 0, 123] = spoil(effects[:, 0, 123])
    trouble = as_if_by_nuts(model, **{key: effects}).trouble
    assert words in trouble and "r_g[123,Intercept]" in trouble


@pytest.mark.parametrize("distance", [0, 1.5, 3.5, 5, 12])
def test_an_evidence_ratio_in_the_tail_is_a_stated_bound(distance):
    table = {"y": np.full(25, distance / 5) + np.resize([1, -1, 0.5, -0.5, 0], 25)}
    model = fit(bf("y ~ 0 + Intercept", sigma=1), table, prior=prior("normal(0, 2)"), sample_prior="yes", seed=1)
    precision = 25 + 1 / 4
    exact = stats.norm.pdf(0, 5 * distance / precision, precision**-0.5) / stats.norm.pdf(0, 0, 2)
    found = model.hypothesis("Intercept = 0").iloc[0]
    if distance < 3:
        assert found["Evid.Ratio"] == pytest.approx(exact, rel=0.2) and "Note" not in found
    else:
        assert "upper bound" in found["Note"] and exact < found["Evid.Ratio"] < (0.05 if distance >= 5 else 0.5)


@pytest.mark.parametrize("left", ["y | weights(t)", "y | cens(z > 1)"])
def test_fits_that_weight_or_censor_differently_are_not_compared(left, lines):
    fits = {side: as_if_by_nuts(fit(f"{side} ~ 1", lines, sample_prior="only", iter=200)) for side in ("y", left)}
    with pytest.raises(BrmslikeError, match="the rows differently"):
        loo_compare(fits)


def test_power_scaling_covers_the_horseshoes_global_scale(lines):
    model = fit(bf("y ~ 0 + x + z", sigma=2), lines, prior=prior("horseshoe()"), sample_prior="only", iter=20)
    draws = model.draws()
    expected = stats.cauchy.logpdf(draws.hs_global, 0, 2) + stats.invgamma.logpdf(draws.hs_slab, 2, scale=2)
    assert np.ptp(log_prior(model.specification, model.samples.draws) - expected) < 1e-9
