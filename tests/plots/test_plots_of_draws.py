import numpy as np
import pandas as pd
import pytest
from scipy import stats

from brmslike.errors import BrmslikeError
from brmslike.plots import (
    plot_compare,
    plot_densities,
    plot_intervals,
    plot_pairs,
    plot_ribbons,
    plot_trace,
    plot_trank,
)

NORMAL = stats.norm.ppf((np.arange(4000) + 0.5) / 4000)


@pytest.fixture
def draws():
    """x in group b and 10 x in group a, plus noise that is even on -1 to 1."""
    rows = pd.DataFrame({"f": list("bbbaaa"), "x": [2.0, 0, 1] * 2})
    table = rows.merge(pd.DataFrame({".draw": np.arange(1, 202)}), how="cross")
    return table.assign(**{".epred": table["x"] * np.where(table["f"] == "a", 10, 1) + (table[".draw"] - 101) / 100})


def test_ribbons_follow_the_quantiles_in_order_of_x(draws, drawn):
    figure = plot_ribbons(draws, "x", color="f", width=[0.5, 0.9])
    panel = drawn(figure.axes[0])
    np.testing.assert_allclose(panel.lines, [[[0, 0], [1, 1], [2, 2]], [[0, 0], [1, 10], [2, 20]]], atol=1e-12)
    assert panel.ribbon_at(0, 2) == pytest.approx((1.5, 2.5))
    assert panel.ribbon_at(3, 2) == pytest.approx((19.1, 20.9))
    assert [text.get_text() for text in figure.legends[0].texts] == ["b", "a", "50% interval", "90% interval"]


def test_spaghetti_lines_are_whole_draws(draws, drawn):
    figure = plot_ribbons(draws, "x", col="f", spaghetti=3)
    np.testing.assert_allclose(drawn(figure.axes[1]).segments[0][:, :, 1], [[-1, 9, 19], [0, 10, 20], [1, 11, 21]])
    assert figure.axes[0].get_ylim() == figure.axes[1].get_ylim()
    with pytest.raises(BrmslikeError, match="not a line"):
        plot_ribbons(draws, "x", spaghetti=3)


def test_a_dict_makes_panels_and_a_band_lies_behind_each(draws, drawn):
    one = draws[draws["f"] == "b"]
    figure = plot_ribbons({"m": one, "n": one}, "x", band=one.assign(**{".epred": 5 * one[".epred"]}), band_width=0.8)
    assert [ax.get_title() for ax in figure.axes] == ["m", "n"]
    assert drawn(figure.axes[1]).ribbon_at(0, 0) == pytest.approx((-4, 4))


def test_points_go_to_the_nearest_panel_and_are_named(draws, drawn):
    draws["z"] = np.where(draws["f"] == "a", 1.0, -1.0)
    data = pd.DataFrame({"x": [0, 1, 2], "y": [5, 6, 7], "z": [0.9, -0.2, 4], "who": list("pqr")}, index=[0, 0, 0])
    figure = plot_ribbons(draws, "x", col="z", data=data, response="y", annotate={"who": ["r"]})
    low, high = map(drawn, figure.axes)
    assert [ax.get_title() for ax in figure.axes] == ["z = -1", "z = 1"]
    assert (low.points[0].tolist(), high.points[0].tolist()) == ([[1, 6]], [[0, 5], [2, 7]])
    assert (low.texts, high.texts) == ([], ["r"])


@pytest.mark.parametrize(("sort", "order"), [(False, ["b", "a"]), (True, ["a", "b"])])
def test_intervals_sit_beside_their_names(draws, drawn, sort, order):
    panel = drawn(plot_intervals(draws[draws["x"] == 1], width=0.5, sort=sort).axes[0])
    assert panel.yticks == order
    ends = {order[int(segment[0, 1])]: segment[:, 0].tolist() for segment in panel.segments[0]}
    assert ends == {"a": [9.5, 10.5], "b": [0.5, 1.5]}


def test_intervals_of_several_columns_and_dodged_colours(draws, drawn):
    assert drawn(plot_intervals(draws).axes[0]).yticks == ["b, 0", "b, 1", "b, 2", "a, 0", "a, 1", "a, 2"]
    first, second = drawn(plot_intervals(draws, "x", color="f", vertical=True).axes[0]).markers
    assert (first[:, 0] < second[:, 0]).all()
    np.testing.assert_allclose(second[:, 1], 10 * np.round(second[:, 0]), atol=1e-12)


def test_overlaid_densities_are_the_true_ones_at_any_scale(drawn):
    first, second = drawn(plot_densities({"m": NORMAL, "n": 1e-9 * NORMAL}, kind="overlay").axes[0]).lines
    np.testing.assert_allclose(first[:, 1], stats.norm.pdf(first[:, 0]), atol=0.01)
    np.testing.assert_allclose(second[:, 1], stats.norm.pdf(second[:, 0], scale=1e-9), atol=1e7)


def test_heavy_tails_and_bounds_keep_their_shape(drawn):
    cauchy = drawn(plot_densities(stats.cauchy.ppf(stats.norm.cdf(NORMAL)), kind="overlay").axes[0]).lines[0]
    assert cauchy[:, 1].max() == pytest.approx(1 / np.pi, rel=0.15)
    half = drawn(plot_densities(np.abs(NORMAL), kind="overlay").axes[0]).lines[0]
    assert half[0, 0] >= 0
    assert half[0, 1] == pytest.approx(2 * stats.norm.pdf(0), rel=0.03)


def test_half_eyes_peak_over_their_intervals_and_a_constant_has_no_curve(drawn):
    panel = drawn(plot_densities(pd.DataFrame({"a": NORMAL, "nu": 2.0, "b": NORMAL + 5}), width=0.95).axes[0])
    assert panel.yticks == ["a", "nu", "b"]
    np.testing.assert_allclose(panel.segments[0][:, :, 0], [[-1.96, 1.96], [2, 2], [3.04, 6.96]], atol=0.01)
    assert [line[line[:, 1].argmin(), 0] for line in panel.lines] == pytest.approx([0, 5], abs=0.05)


def test_ridges_of_histograms_share_their_bins(drawn):
    table = pd.DataFrame({"n": [500, 500, 100, 100], "waic": [3.0, 4, 0, 0.5]})
    panel = drawn(plot_densities(table, "waic", "n", kind="ridge", bins=2).axes[0])
    assert panel.yticks == ["100", "500"]
    np.testing.assert_allclose(panel.lines[0][:, 0], [0, 0, 2, 2, 4, 4])
    np.testing.assert_allclose([line[[1, 3], 1] for line in panel.lines], [[-1.4, 0], [1, -0.4]])


def test_traces_are_the_chains(drawn):
    chains = np.arange(12.0).reshape(2, 6)
    figure = plot_trace({"up": chains, "down": -chains})
    assert [ax.get_title() for ax in figure.axes] == ["up", "down"]
    np.testing.assert_array_equal(drawn(figure.axes[1]).segments[0][:, :, 1], -chains)
    with pytest.raises(BrmslikeError, match="transposed"):
        plot_trace(chains.T)


def test_an_empty_rank_bin_is_a_zero():
    figure = plot_trank([np.arange(10), np.arange(10) + 100], bins=4)
    assert [patch.get_data().values.tolist() for patch in figure.axes[0].patches] == [[5, 5, 0, 0], [0, 0, 5, 5]]


def test_pairs_put_each_variable_on_its_own_axis(drawn):
    wide = pd.DataFrame({"a": NORMAL, "b": 2 * NORMAL, "c": NORMAL**2})
    corner = plot_pairs(wide).axes[6]
    assert (corner.get_xlabel(), corner.get_ylabel()) == ("a", "c")
    np.testing.assert_array_equal(drawn(corner).points[0], wide[["a", "c"]])
    second = plot_pairs({"m": wide, "n": -wide}, ["b", "c"], diagonal=False).axes[1]
    assert second.get_title() == "n"
    np.testing.assert_array_equal(drawn(second).points[0], -wide[["b", "c"]])


@pytest.mark.parametrize(("column", "sign"), [("elpd", -1), ("ic", 1)])
def test_comparison_shows_both_kinds_of_error(drawn, column, sign):
    table = pd.DataFrame({column: [sign * 100, sign * 110], "se": [5, 6], "se_diff": [0, 2]}, index=["best", "next"])
    panel = drawn(plot_compare(table).axes[0])
    assert panel.yticks == ["best", "next"]
    assert panel.dashed[0][0, 0] == sign * 100
    assert [np.ptp(bars[:, :, 0], axis=1).tolist() for bars in panel.segments] == [[10, 12], [4]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda draws: plot_ribbons(draws, "xx"), "Did you mean 'x'"),
        (lambda draws: plot_ribbons(draws, "f"), "Use plot_intervals"),
        (lambda draws: plot_ribbons(draws, "x", data=draws), "response="),
        (lambda draws: plot_ribbons(draws, "x", col=".draw"), "201 panels"),
        (lambda draws: plot_densities(draws, kind="ridges"), "Did you mean 'ridge'"),
        (lambda draws: plot_intervals(draws, labels=["f"]), "labels must be a dict"),
        (lambda draws: plot_intervals(draws.head(0)), "empty"),
        (lambda draws: plot_pairs(NORMAL), "variable"),
    ],
)
def test_mistakes_are_named(draws, call, message):
    with pytest.raises(BrmslikeError, match=message):
        call(draws)
