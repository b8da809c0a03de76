"""Tables as people have them give the clean table's fit, or a message that names the column and the mend."""

import datetime
import io
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from brmslike import BrmslikeError, BrmslikeWarning, design_matrix, fit, get_prior, load, prior

pytestmark = pytest.mark.filterwarnings("error::brmslike.BrmslikeWarning")

FORMULA = "y ~ x + k + fruit + flag"
SIZE = 40
RNG = np.random.default_rng(8)
CLEAN = pd.DataFrame(
    {
        "y": RNG.normal(10, 2, SIZE).round(2),
        "x": RNG.integers(1, 400, SIZE) / 8,
        "k": RNG.integers(0, 9, SIZE),
        "fruit": np.resize(["cherry", "apple", "Banana"], SIZE),
        "flag": np.resize([True, False], SIZE),
    }
)
DICTIONARY = pd.ArrowDtype(pa.dictionary(pa.int32(), pa.string()))
FRUITS = ["apple", "Banana", "cherry"]


def draws(data):
    return fit(FORMULA, data, iter=40, seed=1).draws()


INDEXES = {
    "shuffled": RNG.permutation(SIZE),
    "repeated": [7] * SIZE,
    "text": [f"r{i}" for i in range(SIZE)],
    "dates": pd.date_range("2020-01-01", periods=SIZE),
    "two levels": pd.MultiIndex.from_product([range(SIZE // 2), ["a", "b"]]),
    "named as a column": pd.Index(range(SIZE, 0, -1), name="x"),
}
FORMS = {
    **{f"{name} index": lambda t, index=index: t.set_axis(index) for name, index in INDEXES.items()},
    "nullable": lambda t: t.convert_dtypes(),
    "arrow-backed": lambda t: t.convert_dtypes(dtype_backend="pyarrow"),
    "object": lambda t: t.astype(object),
    "narrow": lambda t: t.astype({"x": "float32", "k": "UInt8"}),
    "sparse": lambda t: t.astype({"x": pd.SparseDtype(float)}),
    "decimal": lambda t: t.assign(x=t.x.map(Decimal, na_action="ignore")),
    "categorical": lambda t: t.astype({"fruit": pd.CategoricalDtype(["unused", *FRUITS])}),
    "dictionary": lambda t: t.assign(fruit=t.fruit.astype(pd.CategoricalDtype(FRUITS)).astype(DICTIONARY)),
    "polars": pl.from_pandas,
    "polars categorical": lambda t: pl.from_pandas(t).cast({"fruit": pl.Categorical}),
    "arrow": pa.Table.from_pandas,
    "dict of lists": lambda t: t.to_dict("list"),
    "dict of arrays": lambda t: {name: t[name].to_numpy() for name in t},
    "odd unused columns": lambda t: pd.concat(
        [t, pd.DataFrame([[[1], None, 1j]] * SIZE, columns=[0, "d", "d"])], axis=1
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_pitfall_every_form_gives_the_same_fit(form):
    pd.testing.assert_frame_equal(draws(FORMS[form](CLEAN)), draws(CLEAN))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_drops_the_same_incomplete_rows(form):
    holed = CLEAN.assign(**{name: CLEAN[name].mask(CLEAN.index == row) for row, name in enumerate(CLEAN)})
    with pytest.warns(BrmslikeWarning, match="5 of 40 rows .* y: 1, x: 1, k: 1, fruit: 1, flag: 1"):
        found = draws(FORMS[form](holed))
    pd.testing.assert_frame_equal(found, draws(CLEAN[5:]))


def test_blank_text_and_arrows_nan_are_missing():
    rows = pd.DataFrame({"f": [" ", "a", "b", "a"], "x": pd.arrays.ArrowExtensionArray(pa.array([1, 2, 3, np.nan]))})
    with pytest.warns(BrmslikeWarning, match="f: 1, x: 1"):
        assert design_matrix("~ f + x", rows).index.tolist() == [1, 2]


def test_callers_table_is_never_changed():
    table = CLEAN.assign(x=CLEAN.x.mask(CLEAN.index == 3)).rename(columns={"k": 5})
    before = table.copy()
    with pytest.warns(BrmslikeWarning, match="incomplete"):
        model = fit("y ~ scale(x) + `5` + fruit", table, iter=40, seed=1)
    shown = model.data
    shown.iloc[0, 0] = -1
    pd.testing.assert_frame_equal(table, before)
    assert model.data.y.iloc[0] == before.y.iloc[0]


@pytest.mark.parametrize(
    "as_data", [lambda a: pd.DataFrame(a, columns=["y", "x"], copy=False), lambda a: {"y": a[:, 0], "x": a[:, 1]}]
)
def test_later_changes_do_not_reach_a_fit(as_data):
    values = CLEAN[["y", "x"]].to_numpy(copy=True)
    model = fit("y ~ x", as_data(values), iter=40, seed=1)
    values[:] = 0
    np.testing.assert_array_equal(model.data, CLEAN[["y", "x"]])
    np.testing.assert_array_equal(model.observed(), CLEAN.y)


AMBIGUOUS = {
    "decimal commas": ([f"{i},5" for i in range(SIZE)], "numbers as text, such as '0,5'.*decimal="),
    "thousands": ([f"{i + 1},000" for i in range(SIZE)], "numbers as text.*thousands="),
    "units": ([f"{i} kg" for i in range(SIZE)], "numbers as text, such as '0 kg'"),
    "money": ([f"${i}.50" for i in range(SIZE)], "numbers as text"),
    "percentages": ([f"{i}%" for i in range(SIZE)], "numbers as text"),
    "stray word": ([*map(str, range(SIZE - 1)), "n/a"], "such as 'n/a'.*na_values="),
    "stray word among numbers": ([*range(SIZE - 1), "?"], r"such as '\?'"),
    "detection limit": (["<0.1"] * 30 + [f"{i}.2" for i in range(10)], "such as '<0.1'"),
    "digits": (["1", "2"] * 20, "numbers as text.*factor()"),
    "timestamps": (pd.date_range("2020-01-01", periods=SIZE, tz="UTC"), "dates or times.*days since"),
    "durations": (pd.to_timedelta(range(SIZE), "D"), "dates or times"),
    "date objects": ([datetime.date(2020, 1, 1 + i % 9) for i in range(SIZE)], "dates or times"),
    **{
        f"dates as {form}": (pd.date_range("2020-01-01", periods=SIZE).strftime(form), "dates or times")
        for form in ("%Y-%m-%d", "%d.%m.%Y", "%m/%d/%y %H:%M", "%d-%b-%y", "%B %d, %Y")
    },
    "lists": ([[1, 2]] * SIZE, "lists or other objects"),
    "complex": (np.arange(SIZE) * 1j, "complex"),
}


@pytest.mark.parametrize("kind", AMBIGUOUS)
@pytest.mark.parametrize("formula", ["y ~ v", "y ~ log(v)", "v ~ x"])
def test_ambiguous_columns_are_refused(kind, formula):
    values, message = AMBIGUOUS[kind]
    with pytest.raises(BrmslikeError, match=f"the column 'v' holds .*{message}"):
        get_prior(formula, CLEAN.assign(v=values))


@pytest.mark.parametrize(
    "levels",
    [
        ["18-24", "25-34", "65+"],
        ["<40", ">40"],
        ["0 mg", "10 mg", "20 mg"],
        ["1st", "2nd", "3rd"],
        ["1 and 2", "3 and 4"],
        ["2019/20", "2020/21"],
        [f"S{i:02}" for i in range(20)],
    ],
)
def test_levels_that_hold_digits_are_a_factor(levels):
    assert design_matrix("~ v", {"v": np.resize(levels, SIZE)}).shape[1] == len(levels)


@pytest.mark.parametrize("kind", ["units", "digits", "timestamps"])
def test_ambiguous_values_may_be_declared_levels_or_groups(kind):
    table = CLEAN.assign(v=AMBIGUOUS[kind][0])
    assert design_matrix("~ factor(v)", table).shape[1] == table.v.nunique()
    assert design_matrix("~ v", table.astype({"v": "category"})).shape[1] == table.v.nunique()
    assert "v" in set(get_prior("y ~ (1 | v)", table).group)


@pytest.mark.parametrize("dtype", ["str", object, "category"])
@pytest.mark.parametrize(
    "formula",
    ["y ~ v", "y ~ index(v)", "y ~ (1 | v)", "y ~ I(v == 'male')", "y ~ s(x, by = v, k = 4)", "v ~ x", "y ~ x:v"],
)
def test_levels_that_differ_in_case_or_spaces_are_refused_wherever_they_stand(formula, dtype):
    table = CLEAN.assign(v=pd.Series(np.resize(["male", "Male", "male ", "female"], len(CLEAN)), dtype=dtype))
    with pytest.raises(BrmslikeError, match=r"'v' has levels that differ only.*'Male', 'male', 'male '.*factor\(v\)"):
        get_prior(formula, table, "categorical" if formula.startswith("v") else "gaussian")


def test_factor_says_that_look_alike_levels_are_meant():
    table = CLEAN.assign(v=np.resize(["AA", "Aa", "aa"], len(CLEAN)))
    assert design_matrix("~ factor(v)", table).shape[1] == 3
    grouped = fit("y ~ (1 | factor(v))", table, sample_prior="only", iter=20)
    assert grouped.ranef().loc["v", "Intercept"].index.tolist() == ["aa", "Aa", "AA"]


@pytest.mark.parametrize("other", ["Co\u0302te", "Côte.", "\uff23ôte", "Côte\xa0", "Cô\u200bte"])
def test_levels_that_only_look_alike_are_refused(other):
    with pytest.raises(BrmslikeError, match="spell them alike"):
        design_matrix("~ v", {"v": ["Côte", other]})


def read(text):
    return pd.read_csv(io.StringIO(text))


CSV = CLEAN.to_csv(index=False)
TOTALS = f"{CLEAN.y.sum():.2f},{CLEAN.x.sum()},{CLEAN.k.sum()}"
REFUSED = {
    "duplicate names": (CLEAN.rename(columns={"k": "x"}), "several columns named 'x'. Rename"),
    "semicolons": (read(CLEAN.to_csv(index=False, sep=";")), "sep=';'"),
    "tabs": (read(CLEAN.to_csv(index=False, sep="\t")), r"sep='\\t'"),
    "title": (read("Harvest,,,,\n" + CSV), "skiprows="),
    "bare title": (read("Harvest\n" + CSV), "skiprows="),
    "repeated header": (read(CSV + CSV), "header is repeated in row 40"),
    "totals": (read(f"{CSV}{TOTALS},Total,\n"), "row 40 holds the sum of the other rows in 'y', 'x'"),
    "totals by index": (pd.concat([CLEAN, CLEAN[["y", "x"]].sum().to_frame("Total").T]), "row 'Total' holds the sum"),
    "space in a name": (CLEAN.rename(columns={"x": " x"}), "Did you mean ' x'"),
    "column in the index": (CLEAN.set_index("x"), "reset_index"),
    "no rows": (CLEAN[:0], "no rows"),
    "no complete row": (CLEAN.assign(x=np.nan), r"no row is complete .*x: 40"),
    "infinite": (CLEAN.assign(x=CLEAN.x.mask(CLEAN.index == 4, np.inf)), "x is infinite in row 4. Drop or mend"),
    "constant": (CLEAN.assign(x=0.1), "constant.*'x'. Drop them, or give them a proper prior"),
    "one level": (CLEAN.assign(x="a"), "x has the one level 'a'.*Drop it"),
    "path": (Path("harvest.csv"), "read_csv"),
    "array": (np.ones((3, 2)), "must be a table"),
    "ragged dict": ({"y": [1, 2], "x": [1]}, "does not make a table"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_bad_tables_are_refused(kind):
    data, message = REFUSED[kind]
    with pytest.raises(BrmslikeError, match=message):
        fit("y ~ x", data)


@pytest.mark.parametrize("blank_rows", ["", ",,,\n,,,\n"])
def test_unlabelled_totals_are_refused(blank_rows):
    with pytest.raises(BrmslikeError, match="row 40 holds the sum .* If it is a row of totals"):
        design_matrix("y ~ x", read(f"{CSV}{TOTALS},,\n{blank_rows}"))


def test_one_column_of_counts_is_enough_to_show_a_total_and_codes_are_not():
    with pytest.raises(BrmslikeError, match="row 9 holds the sum"):
        design_matrix("y ~ 1", {"y": [*range(1, 10), 45]})
    signs = [1, -1, 1, -1, 1, 1]
    assert len(design_matrix("~ a + b", {"a": signs, "b": [-x for x in signs]})) == 6


@pytest.mark.parametrize("ending", [",", ",,"])
@pytest.mark.parametrize(
    "first", [[0.5, 1.5, 0.7, 2.2], list("abcd"), [1, 2, 3, 4], [3, 0, 3, 1], [310, 250, 295, 301]]
)
def test_columns_shifted_by_a_final_separator_are_refused(first, ending):
    rows = (f"{value},{i},{i * i},{i % 2},{i}{ending}" for i, value in enumerate(first))
    with pytest.raises(BrmslikeError, match="index_col=False"):
        design_matrix("y ~ x", read("\n".join(["id,y,x,z,w", *rows])))


def test_an_empty_last_column_alone_is_no_shift():
    table = CLEAN.assign(notes=np.nan)
    for rows in (table, table.iloc[::3], table.sample(frac=1, random_state=1), pd.concat([table, table])):
        assert len(design_matrix("y ~ x", rows)) == len(rows)


@pytest.mark.parametrize("name", ["Unnamed: 0", "", "X", "...1", "index"])
def test_a_dot_does_not_take_in_row_numbers(name):
    table = CLEAN[["y", "x"]].assign(**{name: np.arange(1, len(CLEAN) + 1)})
    with pytest.raises(BrmslikeError, match="row names"):
        design_matrix("y ~ .", table)
    assert design_matrix("y ~ x", table).shape[1] == 2
    if name:
        assert design_matrix(f"y ~ . - `{name}`", table).shape[1] == 2
        assert design_matrix(f"y ~ `{name}`", table).shape[1] == 2


@pytest.mark.parametrize(
    "values",
    [
        np.linspace(1.1, 9.7, 40),
        [*np.linspace(1.1, 9.7, 39), "Refused"],
        np.resize(np.arange(18.0, 33), 40),
        [*np.resize(np.arange(18, 33), 39).tolist(), "Refused"],
        np.linspace(1.1, 9.7, 40).round(2).astype(str),
        np.arange(40),
    ],
)
def test_measurements_held_as_a_categorical_are_refused(values):
    table = CLEAN.assign(v=pd.Categorical(values))
    with pytest.raises(BrmslikeError, match="'v' is a Categorical of .* numbers.*convert_categoricals=False"):
        design_matrix("y ~ v", table)
    assert design_matrix("y ~ factor(v)", table).shape[1] == len(set(values))


def test_years_doses_and_ratings_held_as_a_categorical_are_levels():
    for values in (np.arange(2000, 2015), [0.5, 1.0, 2.0]):
        assert design_matrix("y ~ v", CLEAN.assign(v=pd.Categorical(np.resize(values, 40)))).shape[1] == len(values)
    ratings = CLEAN.assign(v=pd.Categorical(np.resize(np.arange(11.0), 40), ordered=True))
    assert (get_prior("v ~ 1", ratings, "cumulative").coef != "").sum() == 10
    assert "simo" in set(get_prior("y ~ mo(v)", ratings)["class"])


@pytest.mark.parametrize("kind", [int, Decimal, str])
def test_long_ids_keep_every_digit(kind, tmp_path):
    ids = [kind(10**19 * 3 + i) for i in range(6)]
    table = CLEAN.assign(g=pd.Series(np.resize(np.array(ids, dtype=object), 40), dtype=object))
    model = fit("y ~ (1 | g)", table, sample_prior="only", iter=20)
    assert model.ranef().loc["g", "Intercept"].index.tolist() == list(map(str, ids))
    assert design_matrix("~ 0 + factor(g)", table).shape[1] == 6
    model.save(tmp_path / "fit")
    np.testing.assert_allclose(load(tmp_path / "fit").posterior_epred(table), model.posterior_epred())


def test_ids_that_have_lost_digits_are_refused():
    with pytest.raises(BrmslikeError, match="last digits.*dtype="):
        get_prior("y ~ (1 | g)", CLEAN.assign(g=3e19 + 1e6 * (np.arange(40) % 4)))


def test_the_summary_names_polynomial_contrasts():
    table = CLEAN.assign(region=pd.Categorical(np.resize(list("nse"), 40), ordered=True))
    assert "write factor(region, ordered = FALSE)" in " ".join(str(fit("y ~ region", table)).split())
    plain = fit("y ~ factor(region, ordered = FALSE)", table)
    assert "polynomial" not in str(plain)
    np.testing.assert_array_equal(design_matrix(plain.formula, table).iloc[:, 1], table.region == "n")


def test_a_level_called_total_is_no_row_of_totals():
    assert len(design_matrix("y ~ x + fruit", read(f"{CSV}9.5,3,1,total,True\n"))) == SIZE + 1


def test_constant_predictor_fits_under_a_proper_prior():
    slope = fit("y ~ x", CLEAN.assign(x=3), prior=prior("normal(2, 1)"), seed=1).draws().b_x
    assert (slope.mean(), slope.std()) == pytest.approx((2, 1), abs=0.07)
