"""Families of the user's own, held against SciPy."""

import bambi
import numpy as np
import pymc as pm
import pytest
from scipy import stats

import brmslike as bl

pytestmark = pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning")


def gumbel_density(y, mu, beta):
    z = (y - mu) / beta
    return -z - pm.math.exp(-z) - pm.math.log(beta)


PARAMETERS = ["mu", "beta"], ["identity", "log"]
GUMBELS = {
    "class": bl.custom_family("gumbel", pm.Gumbel, *PARAMETERS),
    "function": bl.custom_family("gumbel", lambda mu, beta: pm.Gumbel.dist(mu, beta), *PARAMETERS),
    "density": bl.custom_family(
        "gumbel",
        gumbel_density,
        *PARAMETERS,
        mean=lambda mu, beta: mu + np.euler_gamma * beta,
        random=lambda rng, mu, beta: rng.gumbel(mu, beta),
    ),
    "bambi": bambi.Family("gumbel", bambi.Likelihood("Gumbel", ["mu", "beta"], "mu"), "identity"),
}


@pytest.mark.parametrize("source", GUMBELS)
def test_a_custom_family_fits_predicts_and_is_saved_without_its_code(source, lines, tmp_path):
    fit = bl.fit("y ~ x", lines, GUMBELS[source], iter=600, chains=2, seed=1)
    known = stats.gumbel_r(fit.posterior_linpred(), fit.draws()[["beta"]].to_numpy())
    np.testing.assert_allclose(fit.log_lik(), known.logpdf(lines.y))
    np.testing.assert_allclose(fit.posterior_epred(), known.mean())
    scores = stats.norm.ppf(known.cdf(fit.posterior_predict(seed=1)))
    assert max(abs(scores.mean()), abs(scores.var() - 1) / np.sqrt(2)) < 4.5 / np.sqrt(scores.size)
    assert fit.fixef().Estimate["x"] == pytest.approx(0.8, abs=0.3)

    fit.save(tmp_path / "fit")
    with pytest.raises(bl.BrmslikeError, match="family="):
        bl.load(tmp_path / "fit")
    np.testing.assert_allclose(bl.load(tmp_path / "fit", family=GUMBELS[source]).log_lik(), fit.log_lik())


def test_two_families_of_one_name_do_not_share_a_kernel(lines):
    def shifted(by):
        return bl.custom_family("shifted", lambda mu: pm.Normal.dist(mu + by, 1.0))

    first, second = (bl.fit("y ~ 1", lines, shifted(by), iter=600, chains=2, seed=1).fixef().Estimate for by in (0, 2))
    assert (first - second).item() == pytest.approx(2, abs=0.05)


def test_a_density_alone_refuses_what_it_cannot_give(lines):
    family = bl.custom_family("gumbel", gumbel_density, *PARAMETERS)
    fit = bl.fit("y ~ x", lines, family, iter=600, chains=2, seed=1)
    for method, missing in ((fit.posterior_epred, "expected values"), (fit.posterior_predict, "drawing")):
        with pytest.raises(bl.BrmslikeError, match=missing):
            method()


def test_columns_reach_the_distribution_through_vint_and_vreal(lines):
    family = bl.custom_family("scaled", lambda mu, vint1, vreal1: pm.Normal.dist(mu + vint1, vreal1))
    fit = bl.fit(
        "y | vint(count) + vreal(t) ~ 1", lines, family, bl.prior("normal(2, 1)", "Intercept"), sample_prior="only"
    )
    np.testing.assert_allclose(
        fit.log_lik(), stats.norm(fit.posterior_linpred() + lines["count"].values, lines.t).logpdf(lines.y)
    )
