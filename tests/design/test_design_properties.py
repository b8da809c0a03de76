from itertools import product

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from brmslike import design_matrix
from brmslike.design.scope import Scope
from brmslike.formula.parser import parse
from brmslike.specification.sides import read_side

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=60)

CELLS = pd.DataFrame(list(product("abc", "uv", [False, True], [1, 2, 3])) * 3, columns=["f", "g", "flag", "k"])
ROWS = CELLS.assign(**dict(zip("xz", np.random.default_rng(3).normal(size=(2, len(CELLS))), strict=True)))
FACTORS = {"f": 3, "C(g, contr.sum)": 2, "flag": 2, "ordered(k)": 3}
VARIABLES = [*FACTORS, "x", "scale(z)", "poly(x, 2)", "cut(z, 2)", "I(z - median(z))", "ns(z, 2)", "index(g)"]


def joined(parts):
    return st.builds("({} {} {})".format, parts, st.sampled_from(["+", "+", "*", ":", "/", "%in%"]), parts)


FORMULAS = st.builds(
    "{} {}".format, st.sampled_from(["", "0 +"]), st.recursive(st.sampled_from(VARIABLES), joined, max_leaves=4)
)


@SEEDED
@given(FORMULAS, st.lists(st.integers(0, len(ROWS) - 1), min_size=1, max_size=4))
def test_any_rows_are_coded_as_in_training(terms, rows):
    layout, scope = read_side(parse(terms), [], centre=False).layout, Scope(ROWS)
    columns, matrix = layout.code(scope, ones=False)
    new_columns, new_matrix = layout.code(Scope(ROWS.iloc[rows], scope.memory), ones=False)
    assert new_columns == columns
    np.testing.assert_allclose(new_matrix, matrix[rows], atol=1e-12)


@SEEDED
@given(FORMULAS, st.integers(0, 100))
def test_order_of_rows_and_columns_does_not_matter(terms, seed):
    shuffled = ROWS.sample(frac=1, random_state=seed).sample(frac=1, axis="columns", random_state=seed)
    found = design_matrix(f"~ {terms}", shuffled).sort_index()
    pd.testing.assert_frame_equal(found, design_matrix(f"~ {terms}", ROWS), rtol=0, atol=1e-10)


@SEEDED
@given(st.lists(st.sampled_from(list(FACTORS)), min_size=1, unique=True), st.sampled_from("*/"), st.sampled_from("01"))
def test_crossed_or_nested_factors_have_one_independent_column_for_each_cell(factors, operator, intercept):
    matrix = design_matrix(f"~ {intercept} + {operator.join(factors)}", ROWS)
    assert np.linalg.matrix_rank(matrix) == matrix.shape[1] == np.prod([FACTORS[name] for name in factors])
