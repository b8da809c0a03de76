"""Any text gives a result or a BrmslikeError, and none runs code."""

import contextlib
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brmslike import BrmslikeError, fit, get_prior, prior
from tests.formula.random_texts import ATTEMPTS, TABLE, Texts

pytestmark = pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning")


@pytest.fixture(scope="module")
def model():
    return fit("y ~ x * z + k", TABLE, iter=40, seed=1)


def entrances(model):
    return [
        lambda text: get_prior(f"y ~ {text}", TABLE),
        lambda text: prior(f"normal(0, {text})"),
        lambda text: model.update(f". ~ . + {text}"),
        lambda text: model.posterior_epred(re_formula=text),
        lambda text: model.hypothesis(f"x > {text}"),
    ]


@pytest.mark.parametrize("attempt", ATTEMPTS, ids=lambda attempt: attempt.__name__)
def test_nearly_grammatical_text(attempt, model):
    results = []
    for seed in range(300):
        with contextlib.suppress(BrmslikeError):
            results.append(attempt(Texts(random.Random(seed)), model))
    assert results
    assert all(results)


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(text=st.text(min_size=1) | st.text("xz01.+-*:^()|~,`' ", min_size=1))
def test_arbitrary_text(text, model):
    for enter in entrances(model):
        with contextlib.suppress(BrmslikeError):
            assert enter(text) is not None


@pytest.mark.parametrize("code", ["open({!r}, 'w')", "I(__import__('os').mkdir({!r}))", "base::file.create({!r})"])
def test_no_text_runs_code(code, model, tmp_path):
    for enter in entrances(model):
        with pytest.raises(BrmslikeError):
            enter(code.format(str(tmp_path / "made")))
    assert not list(tmp_path.iterdir())
