import io
import subprocess
import sys

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from brmslike.errors import BrmslikeError
from brmslike.plots import plot_densities, plot_intervals, plot_ribbons, subplots


def table(levels=("a", "b")):
    rows = pd.DataFrame({"f": np.repeat(levels, 2), "x": [0, 1] * len(levels)})
    draws = rows.merge(pd.DataFrame({".draw": range(20)}), how="cross")
    return draws.assign(**{".epred": np.sqrt(np.arange(len(draws)))})


@pytest.mark.slow
def test_importing_does_not_import_matplotlib():
    code = "import sys, brmslike, brmslike.plots; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_one_figure_is_left_for_pyplot_to_show_and_settings_are_untouched():
    before = dict(matplotlib.rcParams)
    figure = plot_ribbons(table(), "x", col="f")
    assert plt.get_fignums() == [figure.number]
    assert dict(matplotlib.rcParams) == before


def test_a_figure_that_a_notebook_displayed_is_not_left_to_be_shown_again(monkeypatch):
    figure = plot_intervals(table())
    figure._repr_mimebundle_(include=None, exclude=None)
    assert plt.get_fignums()
    monkeypatch.setattr(plt, "get_backend", lambda: "module://matplotlib_inline.backend_inline")
    figure._repr_mimebundle_(include=None, exclude=None)
    assert not plt.get_fignums()


def test_plots_compose_on_the_callers_axes():
    figure, axes = subplots(1, 3, title="All")
    size = figure.get_size_inches().tolist()
    assert plot_ribbons(table(), "x", col="f", ax=axes[:2]) is figure
    assert plot_densities(table(), by="f", kind="overlay", ax=axes[2], title="Last") is figure
    assert [ax.get_title() for ax in axes] == ["a", "b", "Last"]
    assert (figure.get_suptitle(), figure.get_size_inches().tolist(), len(plt.get_fignums())) == ("All", size, 1)
    with pytest.raises(BrmslikeError, match="must hold 2 axes"):
        plot_ribbons(table(), "x", col="f", ax=axes)


def test_labels_rename_columns_and_levels():
    labels = {"x": "Dose", ".epred": "Growth", "a": "First", ("x", 1): "High"}
    figure = plot_intervals(table(), "f", col="x", labels=labels)
    assert [ax.get_title() for ax in figure.axes] == ["Dose = 0", "High"]
    assert [text.get_text() for text in figure.axes[0].get_yticklabels()] == ["First", "b"]
    assert figure.axes[0].get_xlabel() == "Growth"


@pytest.mark.parametrize("role", ["color", "col", "by"])
def test_names_are_drawn_as_written(role):
    levels, svg = ["_first", r"$1 to $\oops", "a<b"], io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        plot_intervals(table(levels), **{"by": "x", role: "f"}, title="$x^$").savefig(svg, format="svg")
    for text in ["_first", r"$1 to $\oops", "a&lt;b", "$x^$"]:
        assert f">{text}</text>" in svg.getvalue()
