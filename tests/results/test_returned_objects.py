"""Nothing that a fit returns can change it."""

import numpy as np
import pandas as pd
import pytest

from brmslike import bf, fit, loo_compare


def vandalise(thing):
    if isinstance(thing, pd.DataFrame | pd.Series):
        thing.sort_index(ascending=False, inplace=True)
        if isinstance(thing, pd.DataFrame):
            thing.drop(columns=thing.columns[0], inplace=True)
    elif isinstance(thing, dict | list):
        thing.clear()
    elif isinstance(thing, np.ndarray):
        thing[...] = 0


def state(model, other):
    comparison = loo_compare({"one": model, "other": other})
    return (
        str(model),
        model.fitted().to_string(),
        comparison.to_string(),
        model.labels,
        model.predictors,
        list(model.data),
    )


@pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning", "ignore:The inplace keyword")
@pytest.mark.parametrize(
    "part",
    [
        lambda m: m.loo().pointwise,
        lambda m: m.loo().pareto_k,
        lambda m: m.waic().pointwise,
        lambda m: m.convergence,
        lambda m: m.labels,
        lambda m: m.predictors,
        lambda m: m.data,
        lambda m: m.formula.fixed,
        lambda m: m.draws(),
        lambda m: m.observed(),
        lambda m: m.posterior_linpred(dpar="sigma"),
        lambda m: m.summary().fixed,
        lambda m: m.idata["posterior"]["b_x"].values,
        lambda m: m.idata["observed_data"]["y"].values,
    ],
)
def test_changing_a_result_leaves_the_fit_alone(part, lines):
    model, other = fit(bf("y ~ x + z", sigma=1), lines, iter=200, seed=1), fit("y ~ x", lines, iter=200, seed=1)
    before = repr(state(model, other))
    vandalise(part(model))
    assert repr(state(model, other)) == before
