from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from brmslike import BrmslikeError, BrmslikeWarning, bf, fit, fit_many, loo_compare, model_weights, prior

pytestmark = pytest.mark.filterwarnings("ignore:.*p_waic is above")
FLAT = [prior("flat", "Intercept"), prior("flat", "sigma")]


@pytest.fixture(scope="module")
def fits(lines):
    return {side: fit(f"y ~ {side}", lines, prior=FLAT, seed=1) for side in ("x", "x + z", "z")}


def held_out_density(table, held_out):
    """The closed form for y ~ x + z under flat priors."""
    design, y = np.column_stack([np.ones(len(table)), table.x, table.z]), table.y.to_numpy()
    train, test = design[~held_out], design[held_out]
    estimate, (squares,), *_ = np.linalg.lstsq(train, y[~held_out])
    degrees, leverage = len(train) - 4, np.einsum("ij,jk,ik->i", test, np.linalg.inv(train.T @ train), test)
    return stats.t.logpdf(y[held_out], degrees, test @ estimate, np.sqrt(squares / degrees * (1 + leverage)))


def test_loo_matches_the_closed_form_and_arviz(fits, lines):
    model = fits["x + z"]
    exact = np.concatenate([held_out_density(lines, np.arange(80) == i) for i in range(80)])
    assert model.loo().elpd == pytest.approx(exact.sum(), abs=0.25)
    theirs = az.loo(model.add_log_lik(), reff=0.995)  # ArviZ rounds the tail's length down, and R's loo up
    assert (model.loo().elpd, model.loo().p) == pytest.approx((theirs.elpd, theirs.p))
    assert az.summary(model.idata).loc["b_x", "mean"] == pytest.approx(model.fixef().Estimate["x"], abs=0.01)


def test_waic_and_lppd_follow_their_definitions(fits):
    log_lik, waic = fits["x"].log_lik(), fits["x"].waic()
    lppd = special.logsumexp(log_lik, axis=0) - np.log(len(log_lik))
    np.testing.assert_allclose(waic.pointwise.elpd, lppd - log_lik.var(axis=0, ddof=1))
    assert fits["x"].lppd() == pytest.approx(lppd.sum())


def test_an_outlier_is_named_and_reloo_mends_it(lines):
    table = lines.head(20).set_axis(list("abcdefghijklmnopqrst")).copy()
    table.loc["h", ["x", "y"]] = 9.0, 1.0
    model = fit("y ~ x + z", table, prior=FLAT, seed=1, iter=40_000)
    with pytest.warns(BrmslikeWarning, match="Pareto k is above 0.7 for row 'h'"):
        model.loo()
    with pytest.warns(BrmslikeWarning, match="p_waic is above 0.4 for rows? .*'h'"):
        model.waic()
    assert model.loo(reloo=True).pointwise.elpd["h"] == pytest.approx(
        held_out_density(table, table.index == "h")[0], abs=1
    )


def test_kfold_by_rows_and_by_groups(fits, lines):
    for options in ({"K": 5}, {"group": "g"}, {"folds": lines.f}):
        found = fits["x + z"].kfold(**options).pointwise
        for fold in found.fold.unique():
            rows = (found.fold == fold).to_numpy()
            np.testing.assert_allclose(found.elpd[rows], held_out_density(lines, rows), atol=0.15)
    assert (fits["x"].kfold(group="g", K=3).pointwise.groupby(lines.g).fold.nunique() == 1).all()


@pytest.mark.slow
def test_refits_keep_the_whole_tables_coding_and_priors(lines):
    table = lines.assign(rare=np.where(np.arange(80) == 0, "b", "a"))
    model = fit("y ~ rare + scale(x)", table, prior=prior("normal(0, 1)"), seed=1)
    assert np.isfinite(model.kfold(K=2).elpd)  # one fold has never seen level b


def test_comparison_table(fits):
    table = loo_compare(fits)
    assert table.index.tolist() == ["x + z", "x", "z"]
    difference = fits["z"].loo().pointwise.elpd - fits["x + z"].loo().pointwise.elpd
    assert table.loc["z", ["elpd_diff", "se_diff"]].tolist() == pytest.approx(
        [difference.sum(), difference.std() * 80**0.5]
    )
    assert loo_compare(fits, scale="deviance").loc["z", "ic_diff"] == pytest.approx(-2 * difference.sum())


def test_stacking_maximises_the_mixtures_score(fits):
    pair = {name: fits[name] for name in ("x", "z")}
    a, b = (np.exp(model.loo().pointwise.elpd) for model in pair.values())
    best = optimize.minimize_scalar(lambda w: -np.log(w * a + (1 - w) * b).sum(), bounds=(0, 1)).x
    assert model_weights(pair).tolist() == pytest.approx([best, 1 - best], abs=1e-4)
    waic = [model.waic().elpd for model in pair.values()]
    assert model_weights(pair, method="waic").tolist() == pytest.approx(special.softmax(waic))


@pytest.mark.parametrize("method", ["stacking", "pseudobma", "loo"])
def test_weights_of_models_thousands_apart(fits, method):
    loo = fits["x"].loo()
    shifted = {
        str(k): replace(loo, _pointwise=loo.pointwise.assign(elpd=loo.pointwise.elpd - 900 * k))
        for k in (3, 0, 1, 4, 2)
    }
    weights = model_weights(shifted, method=method)
    assert (weights >= 0).all() and weights.sum() == pytest.approx(1) and weights["0"] == pytest.approx(1)
    assert weights.equals(model_weights(shifted, method=method))


@pytest.mark.filterwarnings("ignore:.*incomplete")
def test_other_responses_or_rows_are_refused(lines):
    with pytest.raises(BrmslikeError, match=r"responses differ \(t and log\(t\)\)"):
        loo_compare({"plain": fit("t ~ x", lines), "logged": fit("log(t) ~ x", lines)})
    gaps = lines.assign(x=lines.x.mask(lines.index == 3), z=lines.z.mask(lines.index == 9))
    with pytest.raises(BrmslikeError, match="different rows"):
        loo_compare({"x": fit("y ~ x", gaps), "z": fit("y ~ z", gaps)})


def test_hypotheses(lines):
    model = fit("y ~ x * z", lines, prior=prior("normal(0, 1)"), sample_prior="yes", seed=1, iter=40_000)
    draws, table = model.draws(), model.hypothesis(["b_x > -2 * z", "x:z = 0", "exp(Intercept) < sigma"])
    difference = draws["b_x"] + 2 * draws["b_z"]
    chance = (difference > 0).mean()
    expected = [difference.mean(), *difference.quantile([0.05, 0.95]), chance, chance / (1 - chance)]
    assert table.loc[0, ["Estimate", "CI.Lower", "CI.Upper", "Post.Prob", "Evid.Ratio"]].tolist() == pytest.approx(
        expected
    )
    savage_dickey = stats.norm.pdf(0, draws["b_x:z"].mean(), draws["b_x:z"].std()) / stats.norm.pdf(0)
    assert table["Evid.Ratio"][1] == pytest.approx(savage_dickey, rel=0.08)
    assert table["Post.Prob"][2] == (np.exp(draws["b_Intercept"]) < draws["sigma"]).mean()
    with pytest.raises(BrmslikeError, match="no parameter 'w'"):
        model.hypothesis("w > 0")


def test_prior_sensitivity_finds_a_prior_that_fights_the_data(lines):
    table = fit("y ~ x + z", lines, prior=prior("normal(0, 0.1)", coef="x"), seed=1).prior_sensitivity()
    assert table.loc["b_x", "prior"] > 0.3 and "conflict" in table.loc["b_x", "diagnosis"]
    assert fit("y ~ x + z", lines, seed=1).prior_sensitivity().loc["b_x", "prior"] < 0.05


def slope(model):
    return model.fixef().Estimate["x"]


def study(lines, executor):
    outlying = lines.head(20).assign(y=lines.y.head(20) + 9 * (np.arange(20) == 4))
    return (
        fit_many("y ~ x", tables=(lines.head(n) for n in (20, 40, 60)), reduce=slope, seed=1, executor=executor),
        fit_many(
            bf("y ~ x", sigma=1), lines, priors=[prior(f"normal(0, {s})") for s in (0.1, 1)], seed=1, executor=executor
        )[1].draws(),
        fit("y ~ x", lines, seed=1).kfold(K=3, executor=executor).pointwise,
        fit("y ~ x", outlying, seed=1).loo(reloo=True, executor=executor).pointwise,
    )


@pytest.mark.parametrize("kind", ["threads", pytest.param("dask", marks=pytest.mark.slow)])
def test_an_executor_changes_no_result(lines, kind):
    if kind == "threads":
        with ThreadPoolExecutor(2) as executor:
            found = study(lines, executor)
    else:
        distributed = pytest.importorskip("distributed")
        cluster = distributed.LocalCluster(host="127.0.0.1", n_workers=2, threads_per_worker=1, dashboard_address=None)
        with cluster, distributed.Client(cluster) as client:
            found = study(lines, client.get_executor())
    expected = study(lines, None)
    assert found[0] == pytest.approx(expected[0], rel=1e-12)
    assert found[0] == pytest.approx([np.polyfit(lines.x[:n], lines.y[:n], 1)[0] for n in (20, 40, 60)], abs=0.02)
    assert (expected[3].pareto_k == 0).any()
    for ours, theirs in zip(found[1:], expected[1:], strict=True):
        pd.testing.assert_frame_equal(ours, theirs, rtol=1e-10)


def test_tables_of_priors_and_hypotheses_print_every_column(fits):
    with pd.option_context("display.max_columns", 4):
        assert "nlpar" in repr(fits["x"].prior_summary()) and "CI.Lower" in repr(fits["x"].hypothesis("x > 0"))
