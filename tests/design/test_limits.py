"""Past a limit, a refusal that takes little time and memory. Just below it, a result."""

import json
import string
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from brmslike import BrmslikeError, design_matrix, get_prior, limits, prior
from brmslike.formula.formula import Formula
from brmslike.specification.call import ModelCall
from brmslike.specification.specification import Specification

# Python expressions for the right side of a formula; `many` makes numbered pieces and joins them.
PAST_THE_LIMITS = {
    "length": "'x + ' * 10**6 + 'x'",
    "brackets": "'(' * 40_000 + 'x' + ')' * 40_000",
    "calls": "'I(' * 30_000 + 'x' + ')' * 30_000",
    "signs": "'-' * 90_000 + 'x'",
    "powers": "'I(' + 'x^' * 40_000 + 'x)'",
    "terms by sum": "many('v{}', ' + ', 5001)",
    "terms by power": "'(' + ' + '.join('abcdefghijklmnopqrstuvwxyz') + ')^26'",
    "terms by product": "many('v{}', ' * ', 40)",
    "terms by crossing": "'({0}):({0})'.format(many('v{}', ' + ', 4000))",
    "groupings": "'(1 | ' + many('v{}', ' * ', 40) + ')'",
    "levels": "'factor(id)'",
    "levels crossed": "many('factor((id + {}) %% 50)', ':', 8)",
    "cells by terms": "many('I(x + {})', ' + ', 4000)",
    "cells by levels": "'factor(id %% 4000)'",
    "cells by spline": "'bs(x, df = 2000)'",
    "sequence": "'I(x %in% 1:1e12)'",
    "list": "'I(x %in% c(' + many('1:9999', ',', 10_000) + '))'",
    "magnitude": "'I(1e300 * x)'",
    "correlated effects": "'(factor(id %% 31) | g)'",
}
SCRIPT = """
import json, resource, sys
import numpy as np
from brmslike import BrmslikeError, bf, get_prior
from brmslike.formula.update import update_formula

rows = np.arange(300_000)
table = {"y": np.sin(rows), "x": np.cos(rows), "id": rows, "g": rows % 3}
many = lambda piece, joint, count: joint.join(piece.format(i) for i in range(count))
sides = json.load(sys.stdin)
attempts = {name: lambda side=side: get_prior("y ~ " + eval(side), table) for name, side in sides.items()}
attempts["operations"] = lambda: get_prior(bf("y ~ " + many("a", " + ", 600), "a ~ 1", nl=True), table)
attempts["update"] = lambda: update_formula(bf("y ~ " + many("x", "+", 40_000)), "~ " + many(".", "+", 40_000), [])

with open("/proc/self/statm") as file:
    cap = int(file.read().split()[0]) * resource.getpagesize() + 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for name, attempt in attempts.items():
    try:
        attempt()
    except BrmslikeError as error:
        print(json.dumps([name, str(error)]), flush=True)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_input_past_a_limit_is_refused_under_a_cap_on_memory():
    command = [sys.executable, "-c", SCRIPT]
    done = subprocess.run(command, input=json.dumps(PAST_THE_LIMITS), capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stderr
    refusals = dict(map(json.loads, done.stdout.splitlines()))
    assert list(refusals) == [*PAST_THE_LIMITS, "operations", "update"]
    for message in refusals.values():
        assert "limit" in message
        assert len(message) < 600


def wide(count):
    values = np.random.default_rng(0).normal(size=(3, count + 1))
    return pd.DataFrame(values, columns=["y", *(f"v{i}" for i in range(count))])


def test_two_thousand_terms():
    table = wide(2000)
    np.testing.assert_array_equal(design_matrix("y ~ 0 + " + " + ".join(table.columns[1:]), table), table.iloc[:, 1:])


def test_a_prior_for_each_of_five_thousand_coefficients():
    priors = tuple(prior(f"normal({i}, 1)", coef=f"v{i}") for i in range(limits.COLUMNS))
    table = Specification(ModelCall(Formula("y ~ ."), priors=priors), wide(limits.COLUMNS)).priors.table()
    assert table.query("source == 'user'").prior.tolist() == [one.text for one in priors]


def test_four_thousand_levels():
    np.testing.assert_array_equal(design_matrix("~ 0 + f", {"f": [f"s{i:04}" for i in range(4000)]}).sum(), 1)


def test_three_way_interactions_of_26_factors():
    table = dict.fromkeys(string.ascii_lowercase, (True, False))
    assert design_matrix(f"~ ({' + '.join(table)})^3", table).shape[1] == 1 + 26 + 325 + 2600


def test_deepest_nesting():
    depth = limits.NESTING - 2
    assert design_matrix("~ 0 + " + "I(" * (depth - 1) + "x" + ")" * (depth - 1), {"x": [3]}).iloc[0, 0] == 3


def test_a_million_rows_of_text():
    rows = np.arange(10**6)
    table = pd.DataFrame({"y": np.sin(rows), "f": np.resize(["a", "b", "c", "d"], len(rows))})
    table["id"] = "s" + pd.Series(rows % 50_000).astype(str)
    assert {"fb", "fc", "fd"} < set(get_prior("y ~ f + (1 | id)", table).coef)


@pytest.mark.parametrize(
    ("form", "message"), [("s{}", r"6,000 columns or more.*\(1 \| g\)"), ("{},5", "numbers as text")]
)
def test_text_with_too_many_levels_is_refused_for_its_real_cause(form, message):
    with pytest.raises(BrmslikeError, match=message):
        design_matrix("~ v", {"v": list(map(form.format, range(6000)))})
