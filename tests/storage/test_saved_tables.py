"""Which columns a saved fit holds, and that each comes back as it was."""

import datetime
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brmslike import BrmslikeError, average_predictions, fit, load, plot_influence, pp_check, prior
from brmslike.design.values import label_of

DAYS = pd.date_range("2020-03-27", periods=4)
ZONES = ["UTC", "Europe/Paris", "America/St_Johns", datetime.timezone(datetime.timedelta(hours=5, minutes=45))]
# Four distinct values of each kind.
PLAIN = {
    **{
        kind: pd.array([3, 1, 2, 7], kind)
        for kind in ("int8", "uint64", "Int64", "float32", "Float64", "int64[pyarrow]")
    },
    **{
        str(kind): pd.array(["b", "a", "é", "c d"], kind)
        for kind in ("str", "string[python]", "string[pyarrow]", object)
    },
    **{f"time in {zone}": DAYS.tz_localize(zone).array for zone in [None, *ZONES]},
    "seconds": DAYS.as_unit("s").array,
    "durations": (DAYS - DAYS[0]).array,
    "months": pd.period_range("2020-01", periods=4, freq="M").array,
    "intervals": pd.interval_range(0.5, 4.5, closed="left").array,
    "intervals of times": pd.interval_range(DAYS.tz_localize("Europe/Paris")[0], periods=4).array,
    "dates": DAYS.date,
    "mixed zones": np.array([DAYS.tz_localize(zone)[i].to_pydatetime() for i, zone in enumerate(ZONES)]),
    "decimals": np.array([Decimal(text) for text in ("1.5", "2", "2.25", "1e3")]),
    "long integers": np.array([2**62 + i for i in range(4)], dtype=object),
    "longer integers": np.array([10**25 + i for i in range(4)], dtype=object),
    "mixed": np.array([1, "a", 2.5, "z"], dtype=object),
    "tuples": pd.Series([(1, 2), (1, 3), (2, 2), (0,)]).to_numpy(),
}
NESTED = {
    "arrow dictionary": pd.arrays.ArrowExtensionArray(pa.array(list("badc")).dictionary_encode()),
    "arrow list": pd.arrays.ArrowExtensionArray(pa.array([[1], [2, 3], [], [4]])),
    "arrow struct": pd.arrays.ArrowExtensionArray(pa.array([{"a": i} for i in range(4)])),
    "arrow decimal": pd.arrays.ArrowExtensionArray(pa.array([Decimal(i) / 4 for i in range(4)])),
    "arrow time": pd.arrays.ArrowExtensionArray(pa.array(DAYS.tz_localize("Europe/Paris"))),
    "cut": pd.cut([1, 2, 3, 4], 4),
    "qcut": pd.qcut([1, 2, 3, 4], 4),
    "sparse": pd.arrays.SparseArray([0.0, 1, 2, 3]),
}
KINDS = (
    PLAIN
    | NESTED
    | {f"categories of {name}": pd.Categorical(pd.Index(x, tupleize_cols=False)) for name, x in PLAIN.items()}
)
NOT_LEVELS = ("arrow list", "arrow struct")


def texts(values):
    return [None if missing else label_of(value) for value, missing in zip(values, pd.isna(values), strict=True)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.filterwarnings("ignore:.*rows are incomplete")
@settings(max_examples=4, derandomize=True, deadline=None)
@given(picks=st.permutations([0, 0, 1, 1, 2, 2, 3, 3]), has_gap=st.booleans(), levels=st.sampled_from([0, 1, 2]))
def test_any_column_and_any_index_comes_back(kind, picks, has_gap, levels, tmp_path_factory):
    column = pd.Series(KINDS[kind]).take(picks).reset_index(drop=True)
    table = pd.DataFrame({"y": np.sin(np.arange(8)), "v": column, "unused": column})
    if has_gap:
        table["unused"] = column.reindex([*range(7), 99]).set_axis(table.index) if kind != "sparse" else column
    if levels and kind not in NOT_LEVELS:
        table.index = (
            pd.Index(column, tupleize_cols=False) if levels == 1 else pd.MultiIndex.from_arrays([column, picks])
        )
    formula = "y ~ 1" if kind in NOT_LEVELS else "y ~ factor(v)"
    model = fit(formula, table, prior=None if kind in NOT_LEVELS else prior("normal(0, 1)"), iter=8, chains=1)
    model.save(path := tmp_path_factory.getbasetemp() / "any.fit", keep="all")
    back = load(path)
    assert texts(back.data.unused) == texts(table.unused)
    assert texts(back.data.index.get_level_values(0)) == texts(table.index.get_level_values(0))
    assert back.data.index.names == table.index.names
    for rows in (None, table):
        np.testing.assert_allclose(back.posterior_epred(rows), model.posterior_epred())
    if kind in ("cut", "qcut", "categories of months", "time in Europe/Paris", "arrow list", "arrow dictionary"):
        pd.testing.assert_frame_equal(back.data, table)


@pytest.fixture
def patients(lines):
    return lines.assign(name=[f"Secret{i}" for i in range(80)], address="Hidden Lane")


def content_of(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def test_a_file_holds_only_the_columns_that_the_model_uses(patients, tmp_path):
    model = fit("y ~ x + offset(log(t))", patients, file=tmp_path / "by file")
    model.kfold(2, group="name")
    model.levels("name")
    model.save(tmp_path / "saved")
    for name in ("by file", "saved"):
        assert load(tmp_path / name).data.columns.tolist() == ["x", "t", "y"]
        assert not any(word in content_of(tmp_path / name) for word in (b"Secret", b"Hidden", b"address"))
    assert "name" in fit("y ~ x + offset(log(t))", patients, file=tmp_path / "by file").data


def test_a_column_that_the_formula_removes_is_not_saved(patients, tmp_path):
    model = fit("y ~ . - name", patients[["y", "x", "name"]], seed=1, file=tmp_path / "fit")
    assert b"Secret" not in content_of(tmp_path / "fit")
    pd.testing.assert_frame_equal(load(tmp_path / "fit").update().draws(), model.draws())


def test_keep_saves_more(patients, tmp_path):
    model = fit("y ~ x", patients)
    for keep, expected in ((["z", "g"], ["x", "z", "g", "y"]), ("g", ["x", "g", "y"]), ("all", list(patients))):
        model.save(tmp_path / "fit", keep=keep)
        assert load(tmp_path / "fit").data.columns.tolist() == expected
    with pytest.raises(BrmslikeError, match="'adress'. Did you mean 'address'"):
        model.save(tmp_path / "fit", keep=["adress"])


@pytest.mark.parametrize(
    "call",
    [
        lambda m: m.update(". ~ . + z"),
        lambda m: m.kfold(group="g"),
        lambda m: average_predictions(m, by="f"),
        lambda m: pp_check(m, group="f"),
        lambda m: plot_influence(m, label="name"),
    ],
)
def test_a_loaded_fit_that_needs_another_column_says_to_pass_data(call, patients, tmp_path):
    fit("y ~ x", patients, iter=200, file=tmp_path / "fit")
    with pytest.raises(BrmslikeError, match="Pass data="):
        call(load(tmp_path / "fit"))
    assert call(load(tmp_path / "fit", data=patients)) is not None


def test_load_refuses_another_table(patients, tmp_path):
    fit("y ~ x", patients, iter=20, file=tmp_path / "fit")
    with pytest.raises(BrmslikeError, match="not the table"):
        load(tmp_path / "fit", data=patients.assign(x=patients.z))


def test_paths_that_cannot_hold_a_fit_are_named(lines, tmp_path):
    (tmp_path / "file").write_text("kept")
    model = fit("y ~ x", lines, iter=20)
    for path in (tmp_path / "file" / "fit", tmp_path, tmp_path / ("long" * 100), "a\0b", None, 3, "/"):
        for call in (model.save, load):
            with pytest.raises(BrmslikeError):
                call(path)
    with pytest.raises(BrmslikeError):
        fit("y ~ x", lines, file=tmp_path / "file" / "fit")
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
