"""Every recipe runs on the stand-in tables, and the registry and its command line behave."""

import re

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from matplotlib.figure import Figure

from brmslike import BrmslikeError, Fit, load_data
from brmslike.recipes import Printed, Result, names, registry, run
from brmslike.recipes.__main__ import figure_file, main
from brmslike.recipes.registry import STAND_IN_NOTE, recipe, table


def numbered(**counts):
    return [f"{kind}{number}" for kind, count in counts.items() for number in range(1, count + 1)]


def test_all_recipes_are_there_in_the_books_order():
    assert names() == [
        *(f"7{each}" for each in numbered(E=4, M=6, H=5)),
        *(f"8{each}" for each in numbered(E=3, M=4, H=7)),
        *["8.1", "8.1.1", "8.1.2", "8.1.3", "8.1.4", "8.2", "8.3.2", "8.3.3", "8.3.4"],
        *(f"9{each}" for each in numbered(E=7, M=3, H=7)),
        *numbered(HW=4),
    ]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::brmslike.BrmslikeWarning")
@pytest.mark.parametrize("name", names())
def test_recipe_runs_without_the_real_tables(name, monkeypatch, tmp_path):
    monkeypatch.setenv("BRMSLIKE_DATA", str(tmp_path))  # empty, so asking for a real table is an error
    already_open = plt.get_fignums()
    result = run(name, simulated=True)

    assert result.name == name
    assert result.question
    assert result.answer
    assert not re.search(r"\b(nan|inf)\b|np\.float", result.answer)
    assert all(isinstance(frame, pd.DataFrame) and not frame.empty for frame in result.tables.values())
    assert all(isinstance(model, Fit) for model in result.fits.values())
    assert (STAND_IN_NOTE in result._repr_html_()) == result.simulated
    assert str(result).startswith(name)
    assert plt.get_fignums() == already_open
    assert len({figure_file(name, title) for title in result.figures}) == len(result.figures)
    for figure in result.figures.values():
        assert isinstance(figure, Figure)
        figure.draw_without_rendering()
    if not result.simulated:  # then this was the real run too
        assert [each for each in result.printed if not each.agrees] == []


@pytest.fixture
def register(monkeypatch):
    """Registers a function as the recipe 7H9, for this test only."""
    names()
    monkeypatch.setattr(registry, "_RECIPES", dict(registry._RECIPES))
    return recipe("7H9", "Is a < b?")


def test_a_result_says_whether_a_stand_in_was_used(register):
    register(lambda: Result("", tables={"foxes": table("foxes")}))
    result = run("7H9", simulated=True)
    assert result.simulated
    assert "simulated stand-in" in str(result)
    pd.testing.assert_frame_equal(result.tables["foxes"], load_data("foxes", simulated=True))

    register(lambda: Result("", tables={"tulips": table("tulips")}))
    assert not run("7H9", simulated=True).simulated


def test_a_failed_simulated_run_leaves_nothing_behind(register, monkeypatch, tmp_path):
    @register
    def fails():
        plt.figure()
        raise ZeroDivisionError

    already_open = plt.get_fignums()
    with pytest.raises(ZeroDivisionError):
        run("7H9", simulated=True)
    assert plt.get_fignums() == already_open
    monkeypatch.setenv("BRMSLIKE_DATA", str(tmp_path))
    with pytest.raises(BrmslikeError, match="has no foxes.csv"):
        table("foxes")


def test_a_result_shows_its_tables_and_escapes_html(register):
    register(lambda: Result("Yes: <b>.", tables={"<i>": pd.DataFrame({"<u>": [0.12345, None], "n": [1000.0, 2.0]})}))
    result = run("7h9")
    assert " ".join(str(result).split()) == "7H9. Is a < b? Yes: <b>. <i> <u> n 0 0.123 1,000 1 2"
    assert not re.search("<[biu]>", result._repr_html_())


def test_a_printed_figure_agrees_only_within_its_tolerance():
    assert Printed("x", 1.0, 1.05, 0.1).agrees
    assert Printed("x", 1.0, 9.0, None).agrees
    assert not Printed("x", 1.0, 1.2, 0.1).agrees
    assert not Printed("x", 1.0, float("nan"), 0.1).agrees


@pytest.mark.parametrize("name", ["7H6", "10E1", "", 7])
def test_an_unknown_name_gets_the_range_of_known_ones(name):
    with pytest.raises(BrmslikeError, match="no recipe .* 7E1 to 7H5"):
        run(name)


def test_command_line_lists_runs_and_refuses(capsys):
    assert main(["--list"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == names()
    assert main(["7E2"]) == 0
    assert "0.611 nats" in capsys.readouterr().out
    assert main(["7E2", "7E9"]) == 1
    captured = capsys.readouterr()
    assert (captured.out, "no recipe '7E9'" in captured.err) == ("", True)


def test_command_line_saves_figures(register, tmp_path):
    register(lambda: Result("", figures={"Prior / posterior": plt.figure()}))
    assert main(["7H9", "--simulated", "--figures", str(tmp_path / "new")]) == 0
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["7h9-prior-posterior.png"]
