"""Bambi's and ArviZ's own functions on a fit give the fit's numbers."""

import arviz as az
import bambi
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import brmslike as bl

pytestmark = pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning", "ignore::UserWarning")

SHORT = {"iter": 600, "chains": 2, "seed": 1}
SLOPES = bl.prior("normal(0, 1)")


@pytest.fixture(scope="module")
def models(lines):
    rng = np.random.default_rng(3)
    table = lines.assign(length=50 * (1 - np.exp(-0.8 * lines.t)) + rng.normal(size=len(lines)))
    return {
        "multilevel": bl.fit("count ~ t + f + (1 | g)", table, "poisson", SLOPES, **SHORT),
        "smooth": bl.fit("y ~ s(t, k = 5) + z", table, prior=SLOPES, **SHORT),
        "growth": bl.fit(bl.von_bertalanffy("length", "t"), table, **SHORT),
    }


@pytest.fixture(params=["multilevel", "smooth", "growth"])
def fit(request, models):
    yield models[request.param]
    plt.close("all")


def flat(array):
    return array.to_numpy().reshape(-1, array.shape[-1])


def test_the_model_prints_the_real_formula_and_has_the_real_table(fit):
    assert isinstance(fit.model, bambi.Model)
    assert f"Formula: {fit.formula.lines()[0]}" in str(fit.model)
    pd.testing.assert_frame_equal(fit.model.data, fit.data, check_dtype=False, check_categorical=False)


def test_the_graph_leads_from_the_parameters_to_the_response(fit):
    source = fit.model.graph().source
    assert f"label={fit.response_name} shape=ellipse style=filled" in source
    assert source.count("->") >= 3


def test_predict_gives_our_expected_values(fit):
    new = fit.data.iloc[[3, 40, 7]]
    predicted = fit.model.predict(fit.idata, kind="response", data=new, inplace=False)
    np.testing.assert_allclose(flat(predicted["posterior"]["mu"]), fit.posterior_epred(new))
    assert predicted["posterior_predictive"][fit.response_name].shape == (2, 300, 3)


def test_the_log_likelihood_and_the_prior_predictive_are_ours(fit):
    found = fit.model.compute_log_likelihood(fit.idata, inplace=False)
    np.testing.assert_allclose(flat(found["log_likelihood"][fit.response_name]), fit.log_lik())
    prior = fit.model.prior_predictive(draws=50, random_seed=1)
    assert prior["prior_predictive"][fit.response_name].shape == (1, 50, fit.nobs)
    assert fit.model.plot_priors(draws=200, random_seed=1).viz["figure"].item().axes


def estimates(result):
    return getattr(result, "summary", result)["estimate"].to_numpy()


def test_interpret_agrees_with_our_averages(fit):
    held = {name: fit.data[name].iloc[:1].tolist() for name in fit.predictors if name != "t"}
    rows = pd.DataFrame({"t": [1.5, 2.5]} | {name: values * 2 for name, values in held.items()})
    expected = fit.posterior_epred(rows).mean(axis=0)
    found = bambi.interpret.predictions(fit.model, fit.idata, {"t": [1.5, 2.5], **held})
    np.testing.assert_allclose(estimates(found), expected)

    change = bambi.interpret.comparisons(fit.model, fit.idata, {"t": [1.5, 2.5]}, average_by="all")
    np.testing.assert_allclose(estimates(change), bl.average_comparisons(fit, "t", [1.5, 2.5])[".epred"].mean())
    slope = bambi.interpret.slopes(fit.model, fit.idata, {"t": 2.0}, average_by="all")
    ours = bl.average_slopes(fit, "t", newdata=fit.data.assign(t=2.0))[".slope"].mean()
    np.testing.assert_allclose(estimates(slope), ours, rtol=1e-2)


def test_interpret_plots(models):
    fit = models["multilevel"]
    plots = [
        bambi.interpret.plot_comparisons(fit.model, fit.idata, {"t": [1.5, 2.5]}, "f"),
        bambi.interpret.plot_slopes(fit.model, fit.idata, {"t": 2.0}, "f"),
        *(bambi.interpret.plot_predictions(each.model, each.idata, "t") for each in models.values()),
    ]
    for plot in plots:
        figure = plt.figure()
        plot.on(figure).plot()
        assert figure.axes[0].has_data()
    plt.close("all")


def test_arviz_reads_the_whole_tree(fit):
    tree = fit.to_arviz(seed=1)
    assert {"posterior_predictive", "log_likelihood", "log_prior", "prior", "prior_predictive"} <= set(tree.children)
    assert az.loo(tree).elpd == pytest.approx(fit.loo().elpd, abs=0.2)
    assert np.isfinite(az.psense_summary(tree, var_names=fit.main_variables[:1])[["prior", "likelihood"]]).all(
        axis=None
    )
    plots = [az.plot_ppc_rootogram if fit.family.discrete else az.plot_ppc_dist, az.plot_ppc_dist, az.plot_loo_pit]
    for plot in plots:
        assert plot(tree, backend="matplotlib").viz["figure"].item().axes[0].has_data()


def test_group_effects_have_a_dimension_for_levels_and_one_for_coefficients(models):
    assert models["multilevel"].idata["posterior"]["r_g"].shape == (2, 300, 8, 1)


def test_the_model_refuses_to_be_changed(models):
    with pytest.raises(bl.BrmslikeError, match=r"fit\.update"):
        models["smooth"].model.set_priors({})


@pytest.mark.parametrize(
    ("given", "text", "lb"),
    [
        (bambi.Prior("Normal", mu=1, sigma=2), "normal(1, 2)", -np.inf),
        (bambi.Prior("Normal", mu=1, tau=4), "normal(1, 0.5)", -np.inf),
        (bambi.Prior("HalfNormal", sigma=2), "normal(0, 2)", 0),
        (bambi.Prior("Gamma", mu=2, sigma=1), "gamma(4, 2)", -np.inf),
        (bambi.Prior("Exponential", scale=4), "exponential(0.25)", -np.inf),
        (bambi.Prior("StudentT", nu=3, mu=0, sigma=2), "student_t(3, 0, 2)", -np.inf),
    ],
)
def test_bambis_priors_are_read_in_stans_order(given, text, lb):
    assert bl.prior(given) == bl.prior(text, lb=lb if np.isfinite(lb) else None)


def test_bambis_name_for_a_family_is_accepted(lines):
    pd.testing.assert_frame_equal(bl.get_prior("y ~ x", lines, "t"), bl.get_prior("y ~ x", lines, "student"))
