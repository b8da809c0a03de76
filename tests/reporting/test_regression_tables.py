"""Regression tables: their numbers, and that names stay text in each format."""

import re
from xml.etree import ElementTree

import docx
import numpy as np
import pytest

import brmslike as bl
from brmslike.reporting.table import regression_table
from tests.every_method.models import MODELS
from tests.every_method.test_every_method import fitted

AWKWARD = r"<b>a|b</b> & 5% *$x_1$* \input{x} [y](z)"


def cell(draws):
    return "{:z.2f} [{:z.2f}, {:z.2f}]".format(draws.mean(), *draws.quantile([0.025, 0.975])).replace("-", "−")


def test_models_are_joined_by_their_rows(lines):
    small, large = (bl.fit(text, lines, seed=1) for text in ("y ~ x", "y ~ x * f"))
    table = regression_table({"small": small, "large": large}, labels={"x": "Dose"}).to_frame().droplevel("section")
    assert list(table.index[:6]) == ["Intercept", "Dose", "f[b]", "f[c]", "x × f[b]", "x × f[c]"]
    assert list(table.loc["x × f[c]"]) == ["", cell(large.draws()["b_x:fc"])]
    assert table.loc["sigma", "small"] == cell(small.draws().sigma)
    assert list(table.loc["Observations"]) == ["80", "80"]
    assert table.loc["R²", "large"] == f"{large.bayes_R2().Estimate.iloc[0]:.2f}"
    assert table.loc["elpd (SE)", "small"] == f"−{-small.loo().elpd:.1f} ({small.loo().se:.1f})"
    assert "cannot be compared" in regression_table({"a": small, "b": bl.fit("z ~ x", lines, seed=1)}).to_markdown()


def test_only_the_means_coefficients_become_ratios(lines):
    priors = [bl.prior("normal(0, 1)"), bl.prior("normal(0, 1)", dpar="shape")]
    formula = bl.bf("count ~ x + (1 | g)", "shape ~ z")
    model = bl.fit(formula, lines, "negbinomial", prior=priors, sample_prior="only", seed=1)
    found, draws = regression_table(model, exponentiate=True).to_frame()["Estimate"].to_dict(), model.draws()
    expected = np.exp([draws.b_x.mean(), *draws.b_x.quantile([0.025, 0.975])])
    assert found["Rate ratios", "x"] == "{:.2f} [{:.2f}, {:.2f}]".format(*expected)
    assert found["Coefficients: shape", "z"] == cell(draws.b_shape_z)
    assert found["Variation by g", "sd(Intercept)"] == cell(draws.sd_g__Intercept)
    assert found["Data and fit", "Levels of g"] == "8"


def test_names_stay_text(lines, tmp_path):
    model = bl.fit("y ~ f", lines.replace({"f": {"c": "c" + AWKWARD}}), seed=1)
    table = regression_table({AWKWARD: model}, caption=AWKWARD)
    assert str(table).count(AWKWARD) == 3
    assert "".join(ElementTree.fromstring(table.to_html().replace("&emsp;", "")).itertext()).count(AWKWARD) == 3
    latex = r"${<}$b${>}$a${|}$b${<}$/b${>}$ \& 5\% *\$x\_1\$* ${\backslash}$input\{x\} [y](z)"
    assert table.to_latex().count(latex) == 3
    markdown = r"&lt;b>a\|b&lt;/b> &amp; 5% \*\$x\_1\$\* \\input{x} [y\](z)"
    assert table.to_markdown().count(markdown) == 3
    table.to_docx(tmp_path / "table.docx")
    rows = [[one.text for one in row.cells] for row in docx.Document(tmp_path / "table.docx").tables[0].rows]
    assert rows[0] == ["", AWKWARD]
    assert rows[4] == [f"f[c{AWKWARD}]", cell(model.draws().iloc[:, 2])]


def test_small_estimates_keep_their_digits(lines):
    table = regression_table(bl.fit("y ~ I(x * 10000)", lines, seed=1))
    assert re.fullmatch(r"0\.0000\d\d \[.*\]", table.to_frame().iloc[1, 0])


def test_refusals(lines, tmp_path):
    model = bl.fit("y ~ x", lines, seed=1)
    for message, call in {
        "fits by name": lambda: regression_table([model]),
        "log or a logit link": lambda: regression_table(model, exponentiate=True),
        "no label 'xx'": lambda: regression_table(model, labels={"xx": "Dose"}),
        "prob must": lambda: regression_table(model, prob=95),
        "cannot be written": lambda: regression_table(model).to_docx(tmp_path / "absent" / "table.docx"),
    }.items():
        with pytest.raises(bl.BrmslikeError, match=message):
            call()


@pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning")
@pytest.mark.parametrize("name", MODELS)
def test_every_printed_parameter_has_a_row_of_its_own(name):
    model = fitted(name)
    table = regression_table(model).to_frame().drop("Data and fit", level="section")
    assert table.index.is_unique
    assert len(table) == len(model.main_variables)
