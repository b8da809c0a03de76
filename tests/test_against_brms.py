"""Every reference case, through a whole analysis: fit, summary, new data, criteria, a plot, save and load."""

import json
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from brmslike import bf, conditional_effects, fit, has_real_table, load, prior
from brmslike.families import FAMILIES
from tests.reference import pasted
from tests.reference.agreement import SHARES, assert_quantiles
from tests.reference.book_tables import SOURCES, book_table

FOLDER = Path(__file__).parent / "reference" / "cases"
CASES = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}
# The sign of a smooth's linear column is arbitrary; the others are brms's own workings.
NOT_COMPARED = re.compile(r"bs_|sdb_|par_b_")
SIX_DIGITS = 1e-5

pytestmark = pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning")


def with_levels(table, case):
    declared = {
        column: pd.Categorical(
            table[column].map(str, na_action="ignore"), list(map(str, levels)), column in case["ordered"]
        )
        for column, levels in case["factors"].items()
        if column in table
    }
    return table.assign(**declared)


def table_of(case):
    if not case["data"].startswith("book:"):
        text = dict.fromkeys(case["factors"], str)
        return with_levels(pd.read_csv(FOLDER / case["data"], dtype=text, keep_default_na=False, na_values=[""]), case)
    name = case["data"].removeprefix("book:")
    if not has_real_table(SOURCES[name]):
        pytest.skip(f"the real {SOURCES[name]} table is not at hand: set BRMSLIKE_DATA")
    return with_levels(book_table(name), case)


def fit_case(case, **settings):
    priors = [prior(**{"class_" if key == "class" else key: x for key, x in row.items()}) for row in case["priors"]]
    formula = bf(*case["formula"], nl=case["nl"], **case["fixed"])
    settings |= {name: case[name] or None for name in ("link", "sample_prior", "control")}
    return fit(
        formula, table_of(case), case["family"], priors, warmup=1000, iter=3000, seed=1, progress=False, **settings
    )


def assert_posterior(model, reference):
    draws = model.draws()
    assert model.nobs == reference["nobs"]
    for name, expected in reference["parameters"].items():
        if not NOT_COMPARED.match(name):
            assert_quantiles(name, draws[name], expected, expected["ess_bulk"] or np.inf, rounded=SIX_DIGITS)


def assert_predictions(model, newdata, reference):
    their_size = min(parameter["ess_bulk"] or np.inf for parameter in reference["parameters"].values())
    for kind, draws in {
        "epred": model.posterior_epred(newdata),
        "predict": model.posterior_predict(newdata, seed=1),
    }.items():
        columns = draws.reshape(model.ndraws, -1).T
        assert len(columns) == len(reference[kind]["q50"])
        for i, column in enumerate(columns):
            assert_quantiles(
                f"{kind}[{i}]", column, {key: reference[kind][key][i] for key in SHARES}, their_size, rounded=SIX_DIGITS
            )


def assert_criteria(model, reference):
    looseness = 3 if reference["loo"]["max_k"] > 0.7 else 1  # both estimates are then noisy
    for kind in ("loo", "waic"):
        found, expected = getattr(model, kind)(), reference[kind]
        for key in ("elpd", "se", "p"):
            assert getattr(found, key) == pytest.approx(expected[key], abs=looseness * (0.3 + 0.03 * expected["p"])), (
                kind
            )
    if reference["bayes_R2"] is not None and "cens" not in model.formula.additions:  # brms takes limits for values
        assert model.bayes_R2(summary=False).mean() == pytest.approx(reference["bayes_R2"], abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_whole_analysis_agrees_with_brms(name, tmp_path):
    case, reference = CASES[name], CASES[name]["reference"]
    model, newdata = fit_case(case), with_levels(pd.DataFrame(case["newdata"]), case)
    assert_posterior(model, reference)
    assert_predictions(model, newdata, reference)
    if reference["loo"]:
        assert_criteria(model, reference)

    summary = str(model)
    assert sum(map(len, model.summary().tables.values())) == len(model.main_variables)
    if model.effects:
        figure = conditional_effects(model, model.effects[0][0], ndraws=50)
        assert figure.axes[0].has_data()
        plt.close(figure)

    model.save(tmp_path / "fit")
    loaded = load(tmp_path / "fit")
    assert str(loaded) == summary
    np.testing.assert_allclose(
        loaded.posterior_epred(newdata, ndraws=20), model.posterior_epred(newdata, ndraws=20), rtol=1e-10
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["cars_real_intercept", "swiss_formula_calls", "tulips_bounded", "tulips_bounded_prior"]
)
def test_nuts_agrees_where_draws_are_otherwise_independent(name):
    model = fit_case(CASES[name], algorithm="nuts")
    assert model.sampler == "nuts"
    assert_posterior(model, CASES[name]["reference"])


def test_cases_cover_every_family_and_kind_of_term():
    offline = [case for case in CASES.values() if not case["data"].startswith("book:")]
    pasted_code = " ".join(case["code"] for case in pasted.CASES.values())
    in_calls = {name for name in FAMILIES if re.search(rf"\b{name}[(']", pasted_code)}
    assert {case["family"].lower() for case in offline} | in_calls == set(FAMILIES)
    text = " ".join(formula for case in offline for formula in case["formula"])
    for piece in ("s(", "gp(", "mo(", "||", "| ID |", "/", "offset(", "trials(", "weights(", "se(", "cens(", "trunc("):
        assert piece in text
    assert any(case["nl"] for case in offline)
