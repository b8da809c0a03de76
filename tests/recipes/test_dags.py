import matplotlib.pyplot as plt
import pytest

from brmslike import BrmslikeError
from brmslike.recipes.dags import adjustment_sets, draw_dag


def arrows(text):
    return [(cause, effect) for cause, effect in text.split()]


@pytest.mark.parametrize(
    ("edges", "unobserved", "total", "direct"),
    [
        ("xy", "", [""], [""]),
        ("zx zy xy", "", ["z"], ["z"]),  # a fork
        ("zx zy xy", "z", [], []),
        ("xm my xy", "", [""], ["m"]),  # a mediator
        ("xm my xy um uy", "u", [""], []),  # adjusting for it opens a path through u
        ("xy xc yc", "", [""], [""]),  # a collider
        ("ax ac bc by xy", "", [""], [""]),  # M-bias
        ("ax ac bc by cx cy xy", "", ["ac", "bc"], ["ac", "bc"]),  # c is a confounder and a collider
        ("ux au ac cy ub cb xy", "u", ["a", "c"], ["a", "c"]),  # either closes the one open back door
        ("yx", "", [], []),
    ],
)
def test_adjustment_sets_of_the_textbook_graphs(edges, unobserved, total, direct):
    assert adjustment_sets(arrows(edges), "x", "y", list(unobserved)) == [set(names) for names in total]
    assert adjustment_sets(arrows(edges), "x", "y", list(unobserved), direct=True) == [set(names) for names in direct]


def test_mistakes_in_a_graph_are_named():
    with pytest.raises(BrmslikeError, match="x → y → x"):
        adjustment_sets(arrows("xy yx"), "x", "y")
    with pytest.raises(BrmslikeError, match="no variable 'w'"):
        adjustment_sets(arrows("xy"), "w", "y")
    with pytest.raises(BrmslikeError, match="no place for 'y'"):
        draw_dag(arrows("xy"), {"x": (0, 0)})


def test_a_drawing_has_a_box_for_each_variable_and_an_arrow_for_each_edge():
    positions = {"x": (0, 10), "y": (20, 10), "u": (10, 0)}
    figure = draw_dag(arrows("ux uy xy"), positions, unobserved=["u"], labels={"x": "Exposure"})
    figure.canvas.draw()
    texts = figure.axes[0].texts
    boxes = {text.get_text(): text.get_bbox_patch() for text in texts if text.get_text()}
    assert {name: box.get_linestyle() == "--" for name, box in boxes.items()} == {"Exposure": 0, "y": 0, "u": 1}
    assert all(figure.bbox.contains(*corner) for box in boxes.values() for corner in box.get_window_extent().corners())
    assert [(text.xyann, text.xy) for text in texts if not text.get_text()] == [
        (positions[cause], positions[effect]) for cause, effect in arrows("ux uy xy")
    ]
    plt.close(figure)
