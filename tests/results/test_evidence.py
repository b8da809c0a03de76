"""Bayes factors, against closed forms, quadrature and brms's bridge_sampler."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from brmslike import BrmslikeError, bf, fit, prior
from brmslike.results.bridge import log_integral
from brmslike.results.evidence import bayes_factor, log_marginal_likelihood
from brmslike.sampling.unconstrained import log_prior_mass
from brmslike.specification.specification import ModelCall, Specification

QUIET = {"seed": 1, "progress": False}
PRIORS = [prior("normal(0, 1)"), prior("normal(3, 2)", class_="Intercept")]


def assert_evidence(model, expected, slack=0.002):
    found, error = log_marginal_likelihood(model, 0)
    assert error < 0.06
    assert abs(found - expected) < 4 * error + slack


def integrated(log_density, grid):
    return special.logsumexp(log_density(grid)) + np.log(grid[1] - grid[0])


def gaussian_evidence(table, columns, slope_sd=1.0):
    """Coefficients in closed form, and sigma, which is half-normal, by quadrature."""
    x = (table[columns] - table[columns].mean()).to_numpy()
    shared = 4 + slope_sd**2 * x @ x.T

    def given(sigma):
        return stats.multivariate_normal(np.full(len(x), 3), shared + sigma**2 * np.eye(len(x))).logpdf(table.y)

    return integrated(lambda s: np.array(list(map(given, s))) + stats.halfnorm.logpdf(s), np.linspace(0.3, 2, 120))


def test_the_factor_of_two_regressions(lines):
    priors = [*PRIORS, prior("normal(0, 1)", class_="sigma")]
    both, one = (fit(text, lines, prior=priors, **QUIET) for text in ("y ~ x + z", "y ~ x"))
    expected = gaussian_evidence(lines, ["x", "z"]) - gaussian_evidence(lines, ["x"])
    found = bayes_factor(both, one)
    assert abs(found.log - expected) < 4 * found.error < 0.03
    assert float(found) == pytest.approx(np.exp(expected), rel=0.03)
    assert "Monte Carlo error" in repr(found)


def test_bounded_priors_are_normalised(lines):
    priors = [prior("normal(0, 1)", coef="x", lb=0.7), prior("", coef="z", lb=-2, ub=1)]
    model = fit(bf("y ~ 0 + x + z", sigma=0.8), lines, prior=priors, **QUIET)
    a, b = 0.7 + (np.arange(400) + 0.5) / 400, -2 + 3 * (np.arange(300) + 0.5) / 300
    mean = a[:, None, None] * lines.x.to_numpy() + b[:, None] * lines.z.to_numpy()
    joint = stats.norm.logpdf(lines.y.to_numpy(), mean, 0.8).sum(-1) + stats.truncnorm.logpdf(a, 0.7, np.inf)[:, None]
    assert_evidence(model, special.logsumexp(joint) - np.log(400 * 300))


@pytest.mark.slow
def test_ordered_thresholds_are_normalised():
    counts = [5, 9, 4, 7]
    priors = [prior(f"normal({mean}, 1)", class_="Intercept", coef=str(k + 1)) for k, mean in enumerate((0, 0, 1))]
    model = fit("y ~ 1", pd.DataFrame({"y": np.repeat([1, 2, 3, 4], counts)}), "cumulative", prior=priors, **QUIET)
    cuts = np.random.default_rng(0).normal([0, 0, 1], 1, (3_000_000, 3))
    chances = np.diff(special.expit(cuts[(np.diff(cuts) > 0).all(axis=1)]), prepend=0, append=1)
    assert_evidence(model, special.logsumexp(np.log(chances) @ counts) - np.log(len(chances)), slack=0.02)


@pytest.mark.slow
def test_group_effects_against_their_closed_form(lines):
    priors = [PRIORS[1], prior("exponential(1)", class_="sd")]
    model = fit(bf("grouped ~ 1 + (1 | g)", sigma=1.2), lines, prior=priors, **QUIET)
    together = np.equal.outer(*[pd.factorize(lines.g)[0]] * 2)

    def given(sd):
        return stats.multivariate_normal([3] * 80, 4 + sd**2 * together + 1.44 * np.eye(80)).logpdf(lines.grouped)

    assert_evidence(model, integrated(lambda s: np.array(list(map(given, s))) - s, np.arange(0.0125, 5, 0.025)))


@pytest.mark.slow
def test_correlated_effects_on_counts_against_brms():
    brms = json.loads((Path(__file__).parent / "evidence.json").read_text())
    priors = [PRIORS[0], prior("inv_gamma(5, 30)", class_="shape")]
    model = fit("y ~ x + (1 + x | g)", pd.DataFrame(brms["data"]), "negbinomial", prior=priors, **QUIET)
    assert_evidence(model, np.mean(brms["log_evidence"]), slack=0.05)
    np.testing.assert_allclose(model.loo_R2().iloc[0], brms["loo_R2"], atol=0.04)
    errors = (model.loo_predict(seed=1)["mean"][:8] - brms["loo_mean"]) / brms["loo_sd"]
    assert np.abs(errors).max() < 0.15


def test_a_missing_response_within_bounds_adds_no_constant(lines):
    table = lines.assign(t=lines.t.where(lines.index > 5))
    spec = Specification(ModelCall(bf("t | mi() + trunc(lb = 1, ub = 3) ~ 1"), "gaussian", None, ()), table)
    assert log_prior_mass(spec) == pytest.approx(np.log(0.5))  # sigma's half


def test_the_stated_error_is_the_spread_over_repeats():
    rng, found = np.random.default_rng(0), []
    for _ in range(100):
        draws = np.log(rng.gamma(2, size=(2, 300, 6)))
        found.append(log_integral(draws, lambda x: (2 * x - np.exp(x)).sum(axis=1), rng))
    estimates, errors = np.transpose(found)
    assert abs(estimates.mean()) < 3 * errors.mean() / 10
    assert estimates.std() == pytest.approx(errors.mean(), rel=0.25)


def test_refusals(lines):
    model = fit("y ~ x", lines, prior=PRIORS, **QUIET)
    others = {
        "flat priors": fit("y ~ x", lines, **QUIET),
        "responses differ": fit("grouped ~ x", lines, prior=PRIORS, **QUIET),
        "different rows": fit("y ~ x", lines[:50], prior=PRIORS, **QUIET),
        "needs a posterior": fit("y ~ x", lines, prior=PRIORS, sample_prior="only", **QUIET),
        "takes two fits": model.loo(),
        "at least 100 draws": fit("y ~ x", lines, prior=PRIORS, chains=1, iter=80, **QUIET),
        "needs exact draws": type(model)(
            model.specification, model.settings, replace(model.samples, sampler="laplace")
        ),
        "imputed": type(model)(model.specification, model.settings, replace(model.samples, tables=2)),
    }
    for message, other in others.items():
        with pytest.raises(BrmslikeError, match=message):
            bayes_factor(model, other)
