"""Terms as columns. Tests named `pitfall` are texts that other formula libraries read as another model."""

import numpy as np
import pandas as pd
import pytest

from brmslike import BrmslikeError, BrmslikeWarning, bf, design_matrix, fit, get_prior, load, prior

COLUMNS = {
    "nested term keeps the rest": (
        "x + g %in% flag + z",
        "Intercept x z gu:flagFALSE gv:flagFALSE gu:flagTRUE gv:flagTRUE",
    ),
    "interaction removed in either order": ("x*z - z:x", "Intercept x z"),
    "one interaction in two orders": ("x:z + z:x", "Intercept x:z"),
    "declared order of a Categorical": ("f", "Intercept fa fb"),
    "baseline apple, not Banana": ("fruit", "Intercept fruitBanana fruitcherry"),
    "polynomial contrasts if ordered": ("o", "Intercept o.L o.Q o.C"),
    "boolean without intercept": ("0 + flag", "flagFALSE flagTRUE"),
    "boolean without margin": ("flag:x", "Intercept flagFALSE:x flagTRUE:x"),
    "every cell without margins": ("g:f", "Intercept gu:fc gv:fc gu:fa gv:fa gu:fb gv:fb"),
    "0 + Intercept": ("0 + Intercept + f", "Intercept fa fb"),
    "terms by degree": ("x:z + w", "Intercept w x:z"),
}


@pytest.mark.parametrize("row", COLUMNS)
def test_pitfall_columns(row, table):
    terms, expected = COLUMNS[row]
    assert list(design_matrix(f"y ~ {terms}", table)) == expected.split()


def test_pitfall_signs_and_powers_group_as_in_r(table):
    found = design_matrix("~ 0 + I(-x^2) + I(x^2^3) + I(-x**2 + 1)", table)
    np.testing.assert_allclose(found, np.column_stack([-(table.x**2), table.x**8, 1 - table.x**2]))


def test_pitfall_unused_levels_are_dropped(table):
    assert list(design_matrix("y ~ f", table[table.f != "c"])) == ["Intercept", "fb"]


def test_pitfall_scale_divides_by_n_minus_one():
    np.testing.assert_allclose(design_matrix("~ 0 + scale(x)", {"x": [1, 2, 3]}).scalex, [-1, 0, 1])


def test_pitfall_callers_variables_are_not_seen(table):
    age = table.x  # noqa: F841
    with pytest.raises(BrmslikeError, match="no column 'age'"):
        design_matrix("y ~ I(age)", table)


def test_pitfall_incomplete_rows_leave_every_formula(table):
    holed = table.assign(x=table.x.mask(table.index == 2), z=table.z.mask(table.index == 3), w=np.nan)
    formula = bf("y ~ x", "sigma ~ z")
    with pytest.warns(BrmslikeWarning, match=r"2 of 12 rows .* x: 1, z: 1\)") as caught:
        found = get_prior(formula, holed)
    assert len(caught) == 1
    assert "student_t(3, 2, 2.5)" in set(found.prior)  # the median of the other ten


@pytest.mark.parametrize(
    "term", ["log(x)", "I(log(x) > 0)", "I(!log(x))", "step(log(x))", "factor(log(x))", "I(log(x) %in% 0)", "z:log(x)"]
)
def test_pitfall_undefined_values_name_their_rows(term):
    rows = pd.DataFrame({"x": [1, -1, 2], "z": [1, 2, 3]}, index=["p", "q", "r"])
    with pytest.raises(BrmslikeError, match=r"log\(x\).* not defined.* row 'q'"):
        design_matrix(f"~ {term}", rows)


def test_ifelse_may_step_around_undefined_values():
    assert design_matrix("~ 0 + ifelse(x > 0, log(x), 7)", {"x": [1, -1]}).iloc[:, 0].tolist() == [0, 7]


def test_pitfall_awkward_names_and_levels_stay_distinct(tmp_path):
    rng = np.random.default_rng(1)
    names = ["sigma", "mu", "chain", "k.pop", "my col", "mycol", "größe", "x", "w"]
    rows = pd.DataFrame(rng.uniform(1, 2, (60, 10)), columns=["y", *names])
    rows["f"] = np.resize(["!", "?", "a_b", "t 1", "t.1", "t1"], 60)
    formula = "y ~ sigma + mu + chain + k.pop + `my col` + mycol + größe + I(x/w) + f"
    model = fit(formula, rows, seed=1)
    assert model.draws().columns.is_unique
    assert model.fixef().index.is_unique
    least_squares = np.linalg.lstsq(design_matrix(formula, rows), rows.y)[0]
    assert (abs(model.fixef().Estimate - least_squares) < 0.1 * model.fixef()["Est.Error"]).all()
    model.save(tmp_path / "fit")
    pd.testing.assert_frame_equal(load(tmp_path / "fit").draws(), model.draws())


def test_text_levels_sort_as_in_r():
    # R's sort() in the locale en_US
    levels = "<18,>65,≤5,10 mg,18-24,5 mg,65+,ä,a b,a_b,a-b,a.b,ab,aB,Ab,e,é,f,ø,p,ß,st,Z".split(",")  # noqa: SIM905
    found = design_matrix("~ 0 + factor(f)", {"f": levels[::-1]})
    np.testing.assert_array_equal(found, np.eye(len(levels))[::-1])


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(flag %in% 1)", [0, 1, 0]),
        ('I(k %in% c("2", "9"))', [0, 1, 0]),
        ("I(k %in% 2:3)", [0, 1, 1]),
        ('I(o >= "mid")', [0, 1, 1]),
        ('I("mid" < o)', [0, 0, 1]),
        ("I(f == o)", [1, 0, 0]),
        ("as.numeric(o)", [1, 2, 3]),
        ("I(-k %% 3)", [2, 1, 0]),
    ],
)
def test_values_of_expressions(term, expected):
    levels = ["low", "mid", "high"]
    rows = {"flag": [False, True, False], "k": [1, 2, 3], "f": ["low"] * 3, "o": pd.Categorical(levels, levels, True)}
    assert design_matrix(f"~ {term}", rows).iloc[:, 1].tolist() == expected


def test_index_gives_every_level_and_indicator_picks_the_baseline(table):
    assert list(design_matrix("y ~ index(k) + index(g)", table)) == ["k2", "k5", "k10", "gu", "gv"]
    assert list(design_matrix("y ~ index(g) + index(g):x", table)) == ["gu", "gv", "gu:x", "gv:x"]
    assert list(design_matrix("y ~ indicator(k, reference = 5)", table)) == ["Intercept", "k2", "k10"]


def test_long_ids_are_not_merged():
    ids = 2**60 + np.arange(3)
    assert list(design_matrix("~ 0 + factor(id)", {"id": ids})) == [f"factorid{one}" for one in ids]


LEARNING_TERMS = [
    "f/x",
    "x - 1 + 1",
    "I(scale(x)^2)",
    "I(x - mean(x))",
    "o * g + fruit",
    "poly(x, 2) + ns(z, 2) + bs(w, df = 4)",
    "cut(z, 3) + cut(x, quantile(x, c(0, 0.5, 1)), include.lowest = TRUE)",
    'factor(k, labels = c("p", "q", "r")) + relevel(f, 2)',
    "as.numeric(fruit) + as.numeric(factor(dose))",
    'I(factor(k) == 10) + I(ordered(k) > 2) + I(f == "b") + I(o < "high")',
    'interaction(g, flag) + ifelse(x > 0, "up", "down")',
    "C(f, contr.sum) + offset(z / max(z))",
]


@pytest.mark.parametrize("terms", LEARNING_TERMS)
def test_pitfall_new_rows_are_coded_as_in_training(terms, table):
    model = fit(f"y ~ {terms}", table, prior=prior("normal(0, 1)"), iter=40, seed=1)
    in_sample = model.posterior_epred()
    as_text = table.astype({"f": str, "g": str, "o": str})
    for rows in ([4], [8, 2, 2], [11, 0, 5, 3]):
        np.testing.assert_allclose(model.posterior_epred(as_text.iloc[rows]), in_sample[:, rows], atol=1e-10)


@pytest.mark.parametrize(
    "terms",
    ["o", "x:o", "index(o)", "as.numeric(o)", 'I(o > "mid")', 'I(o == "mid")', 'I(o %in% "mid")', "interaction(o, g)"],
)
def test_pitfall_unseen_level_is_named(terms, table):
    model = fit(f"y ~ {terms}", table, prior=prior("normal(0, 1)"), iter=40, seed=1)
    with pytest.raises(BrmslikeError, match=r"o\)? has levels that the fit never saw: 'bottom'"):
        model.posterior_epred(table.assign(o="bottom"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": "tall"}, "'x' was numeric in the fit, but here it holds text"),
        ({"x": np.nan}, "'x' has no value in rows 0, 1"),
        ({"x": np.inf}, "x is infinite"),
        ({"flag": 2}, "'flag' was boolean"),
        ({"z": 99}, "has no level for rows 0, 1"),
    ],
)
def test_bad_new_rows_are_refused(change, message, table):
    model = fit("y ~ x + flag + cut(z, 2)", table, iter=40, seed=1)
    with pytest.raises(BrmslikeError, match=message):
        model.posterior_epred(table.assign(**change))


def test_new_rows_may_spell_a_level_as_a_number(table):
    model = fit("y ~ k + flag", table.astype({"k": "category"}), iter=40, seed=1)
    respelt = table.astype({"k": float, "flag": int})
    np.testing.assert_allclose(model.posterior_epred(respelt), model.posterior_epred())
