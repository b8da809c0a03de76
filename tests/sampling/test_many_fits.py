"""Batches of fits that go wrong, and what carries over from one fit to the next."""

import io
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from brmslike import BrmslikeError, BrmslikeWarning, SomeFitsFailed, fit, fit_many, jobs, load_data, prior

NORMAL = prior("normal(0, 1)")


def table(size):
    return {"y": np.sin(np.arange(size)), "x": np.cos(np.arange(size) * 2.0)}


@pytest.mark.parametrize("executor", [None, ThreadPoolExecutor(2)])
def test_a_failed_member_is_named_and_the_others_are_kept(executor):
    tables = [table(10), {"y": [1, 2, 3]}, table(12), table(13)]
    with pytest.raises(SomeFitsFailed, match="2 of 4 fits failed.*number 2: the table has no column 'x'") as caught:
        fit_many("y ~ x", tables=tables, reduce=lambda m: 12 // (13 - m.nobs), executor=executor)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.results == [4, None, 12, None]
    assert isinstance(error.errors[3], ZeroDivisionError)


@pytest.mark.parametrize("executor", [None, ThreadPoolExecutor(2)])
def test_generators_of_unequal_length_keep_the_finished_fits(executor):
    with pytest.raises(SomeFitsFailed, match="same length") as caught:
        fit_many(
            "y ~ x",
            tables=map(table, (10, 11, 12)),
            priors=iter([NORMAL] * 2),
            reduce=lambda m: m.nobs,
            executor=executor,
        )
    assert caught.value.results == [10, 11, None]


@pytest.mark.parametrize("varying", [{"priors": NORMAL}, {"priors": "normal(0, 1)"}, {"priors": [NORMAL], "reduce": 3}])
def test_one_thing_in_place_of_many_is_named(varying):
    with pytest.raises(BrmslikeError, match="= takes"):
        fit_many("y ~ x", table(10), **varying)


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


@pytest.mark.parametrize(
    ("stream", "progress", "is_shown"),
    [
        (io.StringIO, None, False),
        (io.StringIO, True, True),
        (Terminal, None, True),
        (Notebook, None, True),
        (Terminal, False, False),
    ],
)
def test_a_bar_shows_only_where_someone_is_watching(stream, progress, is_shown, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(jobs, "_SECONDS_BEFORE_A_BAR", 0)
    fit_many("y ~ x", tables=[table(10)], progress=progress)
    assert bool(sys.stderr.getvalue()) == is_shown


def test_update_merges_control(lines):
    settings = fit("y ~ x", lines).settings.updated(control={"adapt_delta": 0.99})
    assert settings.updated(control={"max_treedepth": 12}).control == {"adapt_delta": 0.99, "max_treedepth": 12}
    assert settings.updated(control=None).control is None


def test_update_drops_the_prior_of_a_lost_level_with_a_word(lines):
    model = fit("y ~ f + x", lines, prior=[prior("normal(0, 3)", coef="fc"), prior("normal(0, 2)", coef="fb")])
    with pytest.warns(BrmslikeWarning, match="coef='fc'.* is dropped"):
        smaller = model.update(data=lines[lines.f != "c"])
    assert smaller.prior_summary().query("source == 'user'").prior.tolist() == ["normal(0, 2)"]


def test_a_new_prior_replaces_an_old_one_under_another_spelling(lines):
    model = fit("y ~ I(x^2)", lines, prior=prior("normal(0, 3)", coef="IxE2")).update(
        prior=prior("normal(0, 2)", coef="I(x^2)")
    )
    assert model.prior_summary().query("source == 'user'").prior.tolist() == ["normal(0, 2)"]


def test_kfold_by_group_leaves_out_one_group_at_a_time():
    model = fit("Reaction ~ Days", load_data("sleepstudy"), iter=100, seed=1)
    folds = model.kfold(group="Subject").pointwise.fold
    assert folds.nunique() == 18 and (folds.groupby(model.data.Subject).nunique() == 1).all()
    assert model.kfold(3, group="Subject").pointwise.fold.nunique() == 3
