"""Causal graphs: draw one, and find what a regression must adjust for."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from itertools import combinations
from typing import TYPE_CHECKING, Any

import networkx as nx

from brmslike import BrmslikeError, subplots
from brmslike.plots.style import GREY, INK, PALE, SMALL_SIZE, TITLE_SIZE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type Edges = Collection[tuple[str, str]]  # (cause, effect)


def adjustment_sets(
    edges: Edges, exposure: str, outcome: str, unobserved: Collection[str] = (), *, direct: bool = False
) -> list[set[str]]:
    """The minimal sets of observed variables that identify the total effect, or the `direct` one, smallest first.

    `[set()]` means that nothing needs adjusting for, and `[]` that no adjustment will do.

    Examples
    --------
    >>> adjustment_sets([("z", "x"), ("z", "y"), ("x", "y")], "x", "y")
    [{'z'}]
    """
    graph = _graph(edges, [exposure, outcome, *unobserved])
    # Cut the arrows that carry the effect. Whatever still links the two is bias, which the set must block.
    barred = nx.descendants(graph, outcome if direct else exposure)
    graph.remove_edges_from([(exposure, outcome)] if direct else list(graph.out_edges(exposure)))
    candidates = sorted(set(graph) - {exposure, outcome, *unobserved, *barred})
    found: list[set[str]] = []
    for size in range(len(candidates) + 1):
        for names in map(set, combinations(candidates, size)):
            if not any(smaller <= names for smaller in found) and nx.is_d_separator(graph, exposure, outcome, names):
                found.append(names)
    return found


def draw_dag(
    edges: Edges,
    positions: Mapping[str, tuple[float, float]],
    *,
    unobserved: Collection[str] = (),
    labels: Mapping[str, str] | None = None,
    title: str | None = None,
    ax: Any = None,
) -> Figure:
    """Draw each variable in a box at its position, dashed if it is `unobserved`. `labels` gives the boxes' text."""
    graph = _graph(edges, unobserved)
    if unplaced := sorted(set(graph) - set(positions)):
        raise BrmslikeError(f"positions has no place for {unplaced[0]!r}. Give every variable an (x, y).")
    if ax is None:
        _, ax = subplots(figsize=(5.6, 2.8))
    boxes = {}
    for name, (x, y) in positions.items():
        look = {"fc": "white", "ec": GREY, "ls": "--"} if name in unobserved else {"fc": PALE, "ec": "none"}
        text, box = (labels or {}).get(name, name), {"boxstyle": "round,pad=0.5", **look}
        boxes[name] = ax.text(x, y, text, ha="center", va="center", color=INK, fontsize=SMALL_SIZE, bbox=box)
    for cause, effect in graph.edges:
        ends = {"patchA": boxes[cause].get_bbox_patch(), "patchB": boxes[effect].get_bbox_patch()}
        arrow = {"arrowstyle": "-|>", "color": INK, "shrinkA": 3, "shrinkB": 3, "mutation_scale": 13, **ends}
        ax.annotate("", positions[effect], positions[cause], arrowprops=arrow, zorder=4)  # after the boxes are sized
    ax.update_datalim(list(positions.values()))
    ax.margins(0.2)
    ax.autoscale_view()
    ax.set_title(title or "", fontsize=TITLE_SIZE, color=INK)
    ax.set_axis_off()
    return ax.get_figure(root=True)


def _graph(edges: Edges, named: Collection[str]) -> nx.DiGraph:
    graph = nx.DiGraph(list(edges))
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [cause for cause, _ in nx.find_cycle(graph)]
        raise BrmslikeError(f"a DAG has no cycles, but this has {' → '.join([*cycle, cycle[0]])}.")
    if unknown := [name for name in named if name not in graph]:
        raise BrmslikeError(f"the graph has no variable {unknown[0]!r}. It has {', '.join(graph)}.")
    return graph
