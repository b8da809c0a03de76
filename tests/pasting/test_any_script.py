"""Any script gives a model or a BrmslikeError, within the limits, and none runs code."""

import contextlib
import random
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brmslike import BrmslikeError, bf
from brmslike.pasting import from_r
from brmslike.pasting.entry import read_r
from tests.pasting.models import TABLE

pytestmark = pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning")

OBJECTS = {"d": TABLE.head(12), "A": np.eye(2), "v": np.arange(3), "f": bf("y ~ x")}
ATOMS = [
    "d",
    "A",
    "v",
    "f",
    "a",
    "b",
    "d$x",
    "d$f",
    "y~x",
    "~z",
    "sigma~x",
    "'y~x'",
    "0",
    "1",
    "2.5",
    "-1",
    "Inf",
    "1:3",
    "'x'",
    "''",
    "'normal(0,1)'",
    "T",
    "NULL",
    "NA",
    "gaussian",
    "'probit'",
    "normal(0,1)",
    "prior(normal(0,1))",
    "bf(w~x)",
    "list()",
    "c(1,2)",
    "list(sigma=1)",
]
FUNCTIONS = [
    "c",
    "list",
    "rep",
    "seq",
    "paste",
    "paste0",
    "factor",
    "data.frame",
    "quote",
    "log",
    "bf",
    "mvbf",
    "lf",
    "nlf",
    "set_nl",
    "acformula",
    "set_rescor",
    "formula",
    "prior",
    "set_prior",
    "prior_",
    "horseshoe",
    "mixture",
    "student",
    "brmsfamily",
]
KEYWORDS = [
    "x",
    "y",
    "nl",
    "resp",
    "dpar",
    "class",
    "coef",
    "lb",
    "family",
    "flist",
    "autocor",
    "each",
    "times",
    "by",
    "length.out",
    "levels",
    "collapse",
    "link",
    "nu",
]
ARGUMENTS = [
    "formula",
    "data",
    "family",
    "prior",
    "autocor",
    "data2",
    "knots",
    "init",
    "init_r",
    "control",
    "iter",
    "seed",
    "algorithm",
    "sample_prior",
    "empty",
    "adapt_delta",
]
SCRIPT = """k <- 4  # knots
p <- c(prior(normal(0, 1), class = b), set_prior("exponential(1)", "sigma", lb = 0))
f <- bf(y ~ s(x, k = k), nu = 4) + lf(sigma ~ z) + student()
m <- d |> brms::brm(f, data = _, prior = p, control = list(adapt_delta = 0.9))
"""


def expression(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(ATOMS)
    if rng.random() < 0.25:
        return f"({expression(rng, depth - 1)}) {rng.choice('++++*:/&')} ({expression(rng, depth - 1)})"
    keywords = [f"{rng.choice(KEYWORDS)} = " if rng.random() < 0.3 else "" for _ in range(rng.randrange(4))]
    return f"{rng.choice(FUNCTIONS)}({', '.join(keyword + expression(rng, depth - 1) for keyword in keywords)})"


def grammatical(rng):
    arguments = {"formula": "y ~ poly(x, a)", "data": "d", rng.choice(ARGUMENTS): expression(rng, 2)}
    call = ", ".join(f"{name} = {value}" for name, value in arguments.items())
    return f"b <- 1; a <- {expression(rng, rng.randrange(3))}\n{rng.choice(['brm'] * 9 + ['brm_multiple'])}({call})"


def damaged(rng):
    tokens = re.findall(r"\w+|<-|\|>|::|\W", SCRIPT)
    for _ in range(rng.randrange(1, 3)):
        tokens[rng.randrange(len(tokens))] = rng.choice(["", "", "$", "->", "%>%", ";", *tokens])
    return "".join(tokens)


@pytest.mark.parametrize("write", [grammatical, damaged])
def test_random_scripts(write):
    models = []
    for seed in range(600):
        with contextlib.suppress(BrmslikeError):
            models.append(read_r(write(random.Random(seed)), OBJECTS))
    assert len(models) > 20


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(text=st.text() | st.text("ab1 \n;#()<->=~+,$|%'`\\:"))
def test_arbitrary_text(text):
    with pytest.raises(BrmslikeError):
        read_r(text, OBJECTS)


@pytest.mark.parametrize(
    ("first", "step"),
    [
        ("1", "c(a, a)"),
        ("1", "list(a, a)"),
        ("1", "list(a)"),
        ("'x'", "paste(a, a)"),
        ("1:100", "rep(a, 100)"),
        ("1:5000", "paste(a, collapse = paste(a, collapse = ''))"),
        ("prior(normal(0, 1))", "a + a"),
        ("bf(y ~ x)", "a + a"),
        ("lf(nu = 1)", "lf(a, a)"),
        ("gaussian()", "mixture(a, a)"),
    ],
)
def test_repeated_assignments_cannot_blow_up(first, step):
    with pytest.raises(BrmslikeError, match=r"limit|mixture"):
        read_r(f"a <- {first}\n" + f"a <- {step}\n" * 100 + "brm(y ~ x, d)", OBJECTS)


@pytest.mark.parametrize(
    "code",
    ["(" * 999 + "1" + ")" * 999, "d" + "$x" * 999, "d" + " |> c()" * 999, "1:1e9", "seq(0, 1, 1e-9)", "#" * 100_001],
    ids=["brackets", "members", "pipes", "range", "steps", "length"],
)
def test_limits(code):
    with pytest.raises(BrmslikeError, match="limit"):
        read_r(code, OBJECTS)


@pytest.mark.parametrize("place", ["{}\nbrm(y ~ x, d)", "brm(y ~ {}, d)", "brm(y ~ x, d, prior = prior({}))"])
@pytest.mark.parametrize("code", ["file.create({!r})", "open({!r}, 'w')"])
def test_no_script_runs_code(place, code, tmp_path):
    with pytest.raises(BrmslikeError):
        from_r(place.format(code.format(str(tmp_path / "made"))), OBJECTS)
    assert not list(tmp_path.iterdir())
