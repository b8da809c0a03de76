import math

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from brmslike import BrmslikeError, bf
from brmslike.design.scope import Scope
from brmslike.formula.parser import parse
from brmslike.formula.syntax import Name, Text, format_number

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def expressions(atoms, operators, wrappers):
    def grow(parts):
        joined = st.builds("{}{}{}".format, parts, st.sampled_from(operators), parts)
        return joined | st.builds(str.format, st.sampled_from(wrappers), parts)

    return st.recursive(st.sampled_from(atoms), grow, max_leaves=8)


@SEEDED
@given(
    expressions(
        ["x", "k.pop", "`my col`", "`TRUE`", "größe", "1", "2L", ".5", "1e-7", "Inf", "TRUE", "'a\"b'", "."],
        ["+", " - ", "*", "/", ":", "^", "**", " %in% ", "%%", "|", "&"],
        ["({})", "-{}", "!{}", "f({})", "g(a = {}, 2)", "splines::ns({})", "`a b`::`c d`({})", "({} <= 1)"],
    )
)
def test_printed_text_parses_to_the_same_tree(text):
    tree = parse(text)
    assert parse(str(tree)) == tree


@SEEDED
@given(st.text(min_size=1))
def test_any_name_or_text_can_be_quoted(text):
    assert parse(str(Name(text))) == Name(text)
    assert parse(str(Text(text))) == Text(text)


@SEEDED
@given(expressions(["0.5", "1.25", "2.0", "3.0"], [" + ", " - ", " * ", " / ", " ^ "], ["({})", "-{}", "+{}"]))
def test_arithmetic_has_the_precedence_of_python(text):
    try:
        expected = eval(text.replace("^", "**"))
    except ArithmeticError:
        expected = math.nan
    found = float(Scope().value(parse(text)))
    assume(isinstance(expected, float) and math.isfinite(expected))
    assert found == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 * 7 %% 4", 6),
        ("-7 %/% 2", -4),
        ("!1 == 2", True),
        ("1 | 0 & 0", True),
        ("-1:1", [-1, 0, 1]),
        ("1:2^2", [1, 2, 3, 4]),
    ],
)
def test_operators_that_python_lacks_bind_as_in_r(text, expected):
    assert Scope().constant(parse(text)) == expected


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1e5, "1e+05"),
        (123456, "123456"),
        (1e-4, "1e-04"),
        (0.00012, "0.00012"),
        (1 / 3, "0.333333333333333"),
        (-0.0, "0"),
    ],
)
def test_numbers_print_as_in_r(value, text):
    assert format_number(value) == text


def test_pitfall_missing_operator_is_pointed_at():
    with pytest.raises(BrmslikeError) as caught:
        bf("y ~ x z + w")
    message, text, marks = str(caught.value).splitlines()
    assert message.startswith("an operator such as + is missing before 'z'")
    assert marks.index("^") == text.index("z")


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([""], "the text ends"),
        (["y ~"], "the text ends"),
        (["y ~ x +"], "the text ends"),
        (["~ x"], "a left side"),
        (["y = x"], "unexpected '='"),
        (["y ~ x ~ z"], "a second '~'"),
        (["y ~ (x + z"], "never closed"),
        (["y ~ x)"], r"unexpected '\)'"),
        (["y ~ `x"], "never closed"),
        (["y ~ d$x"], "back quotes"),
        (["y ~ f(x,)"], "where a term should stand"),
        (["y ~ I(1 < x < 2)"], "a second '<'"),
        (["y | w ~ x"], "expected terms such as trials"),
        (["y | se(a) + se(b) ~ x"], "given twice"),
        (["y ~ x", "sigma ~ x", "sigma ~ z"], "two formulas"),
        (["y ~ x", "log(sigma) ~ x"], "starts with parameter names"),
        ([None], "expected text"),
    ],
)
def test_broken_text_is_refused(texts, message):
    with pytest.raises(BrmslikeError, match=message):
        bf(*texts)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"nu": "2"}, "finite number"),
        ({"decomp": "QR"}, "not supported"),
        ({"nl": 1}, "True or False"),
        ({"sigma": 1}, "Keep one"),
    ],
)
def test_bad_keywords_of_bf_are_refused(keywords, message):
    with pytest.raises(BrmslikeError, match=message):
        bf("y ~ x", "sigma ~ x", **keywords)
