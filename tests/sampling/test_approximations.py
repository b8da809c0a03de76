"""Approximations, held against a posterior that is normal and known in closed form."""

import numpy as np
import pytest

import brmslike as bl

pytestmark = pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning")

PRIORS = [bl.prior("normal(0, 2)"), bl.prior("constant(0.7)", "sigma")]


@pytest.mark.parametrize("algorithm", ["laplace", "meanfield", "fullrank"])
def test_a_normal_posterior_is_recovered(algorithm, lines):
    fit = bl.fit("y ~ 0 + Intercept + x + z", lines, prior=PRIORS, algorithm=algorithm, seed=1)
    columns = np.column_stack([np.ones(len(lines)), lines.x, lines.z])
    covariance = np.linalg.inv(columns.T @ columns / 0.49 + np.eye(3) / 4)
    mean, sd = covariance @ columns.T @ lines.y / 0.49, np.sqrt(np.diag(covariance))
    assert (np.abs(fit.fixef().Estimate - mean) < 0.2 * sd).all()
    np.testing.assert_allclose(fit.fixef()["Est.Error"], sd, rtol=0.12)
    assert "approximate" in str(fit)
    assert "Pareto k" in str(fit)


def test_a_poor_approximation_is_reported(lines):
    table = lines.iloc[::10].assign(g=list("aabbccdd"))
    with pytest.warns(bl.BrmslikeWarning, match="Pareto k"):
        bl.fit("y ~ 1 + (1 + x | g)", table, algorithm="meanfield", seed=1)


def test_an_approximation_is_saved_and_follows_its_seed(lines, tmp_path):
    fit = bl.fit("count ~ z", lines, "poisson", algorithm="laplace", seed=1, file=tmp_path / "fit")
    assert str(bl.load(tmp_path / "fit")) == str(fit) == str(fit.update())
