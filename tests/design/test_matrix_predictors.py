"""A matrix of data2 as a predictor is its columns."""

import numpy as np
import pandas as pd
import pytest

import brmslike as bl


def test_the_matrix_gives_the_fit_of_its_columns_and_follows_dropped_rows(lines, tmp_path):
    table = lines.assign(y=lines.y.mask(lines.index == 5))
    with pytest.warns(bl.BrmslikeWarning, match="incomplete"):
        fit = bl.fit("y ~ M * t", table[["y", "t"]], data2={"M": lines[["x", "z"]]}, seed=1, file=tmp_path / "fit")
    plain = bl.fit("y ~ (x + z) * t", table.dropna(), seed=1)
    assert fit.fixef().index.tolist() == ["Intercept", "Mx", "Mz", "t", "Mx:t", "Mz:t"]
    np.testing.assert_allclose(fit.fixef(), plain.fixef())
    new = pd.DataFrame({"Mx": [1.0], "Mz": [2.0], "t": [3.0]})
    expected = plain.posterior_epred(new.rename(columns={"Mx": "x", "Mz": "z"}))
    np.testing.assert_allclose(bl.load(tmp_path / "fit").posterior_epred(new), expected)
    assert fit.kfold(K=3, seed=1).elpd == pytest.approx(plain.kfold(K=3, seed=1).elpd)


@pytest.mark.parametrize(
    ("rows", "extra", "message"), [(10, {}, "has 10 rows, but the table has 80"), (80, {"M1": 0.5}, "own column 'M1'")]
)
def test_a_matrix_that_does_not_fit_the_table_is_named(rows, extra, message, lines):
    with pytest.raises(bl.BrmslikeError, match=message):
        bl.get_prior("y ~ M", lines.assign(**extra), data2={"M": np.eye(rows)[:, :2]})
