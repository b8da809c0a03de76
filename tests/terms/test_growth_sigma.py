"""The residual standard deviation of von_bertalanffy()."""

import numpy as np
import pandas as pd
import pytest

from brmslike import BrmslikeError, fit, get_prior, load, prior, von_bertalanffy
from brmslike.priors.numeric import read_prior

TABLE = pd.DataFrame({"age": [1, 2, 4] * 2, "size": [8, 14, 20, 70, 150, 200], "stock": list("aaabbb")})


def sigma_prior(table, **options):
    priors = get_prior(von_bertalanffy("size", "age", **options), table)
    assert "sigma" not in set(priors.dpar)
    return read_prior(priors.loc[priors["class"] == "sigma", "prior"].item())


@pytest.mark.parametrize("pooled", [False, True])
def test_a_shared_sigma_spans_the_groups(pooled):
    found = sigma_prior(TABLE, by="stock", sigma="shared", pooled=pooled)
    assert found.name == "lognormal"
    assert found.arguments == pytest.approx((np.log(10) / 2, np.hypot(1, np.log(10) / 2)), abs=0.005)


def test_a_shared_sigma_is_saved_and_takes_the_users_priors(tmp_path):
    growth = von_bertalanffy("size", "age", by="stock", sigma="shared")
    priors = [prior("uniform(3, 4)", "sigma"), prior("uniform(5, 6)", nlpar="phi")]
    fit(growth, TABLE, prior=priors, sample_prior="only", iter=20, seed=1).save(tmp_path / "growth")
    draws = load(tmp_path / "growth").draws()
    assert draws.sigma.between(3, 4).all() and draws.b_phi_stockb.between(5, 6).all()


def test_the_default_prior_yields_to_noise_of_one_percent():
    """Twenty residuals of a known curve give sigma a posterior that can be summed on a grid."""
    noise, rows = 2.0, 20
    sigma = np.linspace(0.1, 40, 4000)
    log_posterior = sigma_prior(TABLE).log_density(sigma) - rows * (np.log(sigma) + noise**2 / (2 * sigma**2))
    assert np.average(sigma, weights=np.exp(log_posterior)) == pytest.approx(noise, rel=0.1)


def test_wrong_choices_are_refused():
    with pytest.raises(BrmslikeError, match='sigma must be "by" or "shared"'):
        von_bertalanffy("size", "age", by="stock", sigma="free")
    with pytest.raises(BrmslikeError, match='sigma="by" is not supported for lognormal'):
        get_prior(von_bertalanffy("size", "age", by="stock", sigma="by"), TABLE, "lognormal")
