import json
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from brmslike import BrmslikeError, bf, fit, load, prior, von_bertalanffy

NORMAL = prior("normal(0, 1)")


def test_update_after_loo_equals_a_fresh_fit(lines):
    model = fit("y ~ x", lines, prior=NORMAL, chains=2, iter=600, seed=3)
    model.loo()
    updated, fresh = model.update(". ~ . + z"), fit("y ~ x + z", lines, prior=NORMAL, chains=2, iter=600, seed=3)
    pd.testing.assert_frame_equal(updated.draws(), fresh.draws())
    assert updated.loo().elpd == fresh.loo().elpd != model.loo().elpd


def test_update_keeps_replaces_and_drops_priors(lines):
    priors = [prior("normal(0, 2)", coef="x"), prior("normal(0, 3)", coef="z"), prior("exponential(1)", "sigma")]
    model = fit("y ~ x * z", lines, prior=priors, seed=1)
    updated = model.update(
        "~ . - z - x:z", data=lines.assign(y=100 * lines.y), prior=prior("exponential(0.01)", "sigma")
    )
    table = updated.prior_summary().set_index(["class", "coef"]).prior
    assert str(updated.formula) == "y ~ x"
    assert (table["b", "x"], table["sigma", ""]) == ("normal(0, 2)", "exponential(0.01)")
    assert table["Intercept", ""].startswith(f"student_t(3, {100 * lines.y.median():.1f},")
    with pytest.raises(BrmslikeError, match="matches no parameter"):
        model.update(prior=prior("normal(0, 1)", coef="w"))


@pytest.fixture(scope="module")
def awkward(lines):
    """Names and levels that collide, or mean something to a library underneath."""
    table = pd.DataFrame(
        {
            "sigma": lines.y,
            "mu": lines.x,
            "chain": lines.z,
            "k.pop": lines.t,
            "my col": np.resize(["?", "a_b", "t 1", "t.1", "t1", "x<b>$"], 80),
            "größe": np.sin(lines.x),
            "unused": [1, "two", None, 4.0] * 20,
            "when": pd.date_range("2020-01-01", periods=80),
        }
    ).set_axis(pd.MultiIndex.from_arrays([lines.g, np.arange(80) % 7], names=["site", None]))
    return fit(
        "sigma ~ mu + chain + I(mu/k.pop) + `my col` + größe + poly(k.pop, 2)",
        table,
        prior=NORMAL,
        sample_prior="yes",
        seed=1,
    )


def test_awkward_names_stay_distinct_and_text(awkward):
    assert awkward.draws().columns.is_unique and len(set(awkward.labels.values())) == len(awkward.labels)
    assert len(awkward.idata.posterior.data_vars) == len(awkward.labels)
    assert "&lt;b&gt;$" in awkward._repr_html_() and "<b>$" not in awkward._repr_html_()
    assert "I(mu/k.pop)" in str(awkward)


@pytest.mark.parametrize("way", ["file", "pickle"])
def test_a_fit_comes_back_whole(awkward, tmp_path, way):
    awkward.save(tmp_path / "fit", keep="all")
    back = load(tmp_path / "fit") if way == "file" else pickle.loads(pickle.dumps(awkward))
    pd.testing.assert_frame_equal(back.draws(), awkward.draws())
    pd.testing.assert_frame_equal(back.prior_summary(), awkward.prior_summary())
    pd.testing.assert_frame_equal(back.data.drop(columns="unused"), awkward.data.drop(columns="unused"))
    assert str(back) == str(awkward)
    pd.testing.assert_frame_equal(back.update().draws(), awkward.draws())


def test_a_growth_helper_is_saved_with_its_priors(tmp_path):
    table = {"size": [3.0, 5.0, 6.1, 6.5], "age": [1, 2, 3, 4]}
    model = fit(von_bertalanffy("size", "age", theta=3), table, sample_prior="only", iter=10, seed=1)
    model.save(tmp_path / "fit")
    pd.testing.assert_frame_equal(load(tmp_path / "fit").prior_summary(), model.prior_summary())


@pytest.mark.slow
def test_a_new_process_predicts_the_same(awkward, tmp_path):
    awkward.save(tmp_path / "fit")
    script = "import brmslike, numpy; numpy.save('drawn', brmslike.load('fit').posterior_predict(seed=1))"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "drawn.npy"), awkward.posterior_predict(seed=1), rtol=1e-12)


def test_truncated_damaged_foreign_and_newer_files_are_named(awkward, tmp_path):
    awkward.save(path := tmp_path / "fit")
    whole = path.read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for content in (b"", whole[:middle], whole[:-30], flipped, b"a,b\n1,2\n", pickle.dumps({"a": 1})):
        path.write_bytes(content)
        with pytest.raises(BrmslikeError, match="not a saved brmslike fit, or is damaged"):
            load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": "brmslike fit", "version": 99}))
    with pytest.raises(BrmslikeError, match="version 99. Upgrade"):
        load(path)
    with pytest.raises(BrmslikeError, match="cannot be opened"):
        load(tmp_path / "absent")


KILLED = """
import os, time, brmslike
os.fsync = lambda descriptor: (print("writing", flush=True), time.sleep(600))
brmslike.fit("y ~ 1", {"y": [1.0, 2.0, 4.0]}).save("fit")
"""


@pytest.mark.slow
def test_a_kill_during_save_leaves_the_old_file_whole(awkward, tmp_path):
    awkward.save(tmp_path / "fit")
    with subprocess.Popen([sys.executable, "-c", KILLED], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "writing\n"
        process.kill()
    assert load(tmp_path / "fit").draws().equals(awkward.draws())


CHANGES = {
    "nothing": lambda table: {},
    "cores and an unused column": lambda table: {"cores": 1, "data": table.assign(z=0)},
    "a value": lambda table: {"data": table.assign(y=table.y + 1e-9 * (table.index == 4))},
    "a shift of a predictor": lambda table: {"data": table.assign(k=table.k + 8)},
    "a level": lambda table: {"data": table.replace({"f": {"c": "d"}})},
    "a prior": lambda table: {"prior": prior("normal(0, 1.1)")},
    "a bound": lambda table: {"prior": prior("normal(0, 1)", lb=-50)},
    "the formula": lambda table: {"formula": bf("y ~ k + f", sigma=1)},
    "a setting": lambda table: {"iter": 2002},
}


@pytest.mark.parametrize("change", CHANGES)
def test_file_is_reused_only_if_nothing_changed(lines, tmp_path, change):
    table = lines.assign(k=np.arange(80) % 4)
    call = {
        "formula": "y ~ k + f",
        "data": table,
        "prior": NORMAL,
        "file": tmp_path / "fit",
    }  # unseeded: a refit differs
    first, second = fit(**call), fit(**call | CHANGES[change](table))
    assert (first.draws()["b_k"][0] == second.draws()["b_k"][0]) == (
        change in ("nothing", "cores and an unused column")
    )
    assert load(tmp_path / "fit").draws().equals(second.draws())


def test_file_never_overwrites_something_else(lines, tmp_path):
    (path := tmp_path / "thesis.txt").write_text("three years of work")
    with pytest.raises(BrmslikeError, match="not a saved brmslike fit"):
        fit("y ~ x", lines, file=path)
    assert path.read_text() == "three years of work"


def test_file_refit_keeps_or_replaces_the_saved_fit(lines, tmp_path):
    first = fit("y ~ x", lines, file=tmp_path / "fit")
    assert fit("y ~ z", lines, file=tmp_path / "fit", file_refit="never").draws().equals(first.draws())
    assert not fit("y ~ x", lines, file=tmp_path / "fit", file_refit="always").draws().equals(first.draws())


def test_thinning_keeps_every_so_many_draws_of_the_same_chains(lines):
    whole, thinned = (fit("y ~ x", lines, algorithm="nuts", thin=thin, seed=1).draws().b_x for thin in (1, 4))
    assert thinned.tolist() == whole.iloc[::4].tolist()
