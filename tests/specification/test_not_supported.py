"""The manual's list of what is not supported, and the refusals, are in step."""

import re
from pathlib import Path

import pytest

from brmslike import BrmslikeError, from_r

PAGE = (Path(__file__).parents[2] / "docs" / "from-brms.md").read_text(encoding="utf-8")
LISTED = re.findall(r"^\| `([^`]+)`", PAGE.partition("## Not supported")[2], re.MULTILINE)
CALLS = {
    "stanvars": "brm(y ~ x, d, stanvars = stanvar(1, 'a'))",
    "Surv": "brm(Surv(t, count) ~ x, d)",
    "te": "brm(y ~ te(x, z), d)",
    "ti": "brm(y ~ ti(x, z), d)",
    "re": "brm(y ~ re(g) + (1 | g), d)",
    "index": "brm(y | index(g) ~ x, d)",
    "idx": "brm(bf(y ~ mi(x, idx = g)) + bf(x | mi() ~ 1), d)",
    "pw": "brm(y ~ (1 | gr(g, pw = t)), d)",
    "fx": "brm(y ~ s(x, fx = TRUE), d)",
    "decomp": "brm(bf(y ~ x, decomp = 'QR'), d)",
    "sum_to_zero": "brm(I(count + 1) ~ x, d, cumulative(threshold = 'sum_to_zero'))",
    "gen_extreme_value": "brm(y ~ x, d, 'gen_extreme_value')",
    "lasso": "brm(y ~ x, d, prior = prior(lasso(1)))",
    "multi_normal": "brm(y ~ x, d, prior = prior(multi_normal(0, 1)))",
    "pathfinder": "brm(y ~ x, d, algorithm = 'pathfinder')",
}


def test_the_list_has_a_call_for_each_entry():
    assert sorted(LISTED) == sorted(CALLS)


@pytest.mark.parametrize("name", CALLS)
def test_each_entry_is_refused_by_name(name, lines):
    with pytest.raises(BrmslikeError, match="not supported") as refusal:
        from_r(CALLS[name], {"d": lines})
    assert name.removesuffix("s") in str(refusal.value)
