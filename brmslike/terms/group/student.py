"""Student-t effects: normal ones, times a multiplier for each level that all of a grouping's terms share.

A multiplier is 1 / sqrt(p), where the precision p is Gamma(df / 2, df / 2). The sampler moves log(p) * sqrt(df / 2),
which is near standard normal whatever df is, and so leaves df free to move.
"""

from functools import partial

import numpy as np
from scipy import special

from brmslike.lazy import Tensor, pt
from brmslike.priors.assignment import Assignment, Slot
from brmslike.priors.numeric import NumericPrior
from brmslike.terms.plan import Arrays, Block, Graph, Guess, Plan, Section, Step


def slot(group: str) -> Slot:
    return Slot("df", group=group, default="gamma(2, 0.1)", lb=0.0, default_lb=1.0)


def plan(key: str, group: str, levels: int, priors: Assignment) -> Plan:
    """Defines `{key}_multipliers`."""
    found = Plan(definitions={f"{key}_multipliers": Step(_multipliers, (key,))}, densities=[Step(_density, (key,))])
    df = Block(f"{key}_df", [priors[slot(group)]], Guess(10.0, 5.0, only_if_flat=True), scalar=True)
    found.add(df, [f"df_{group}"], Section.GROUPS, ["df"], group=group)
    stand_ins = [NumericPrior("normal", (0.0, 1.0))] * levels
    found.blocks.append(Block(f"{key}_tails", stand_ins, correlate=partial(_from_normal, key)))
    return found


def _log_precisions(graph: Graph, key: str) -> Tensor:
    return graph[f"{key}_tails"] / pt.sqrt(graph[f"{key}_df"] / 2)


def _multipliers(graph: Graph, key: str) -> Tensor:
    return pt.exp(-_log_precisions(graph, key) / 2)


def _density(graph: Graph, key: str) -> Tensor:
    """The true log density, less the standard normal one that the block has already."""
    shape, logs = graph[f"{key}_df"] / 2, _log_precisions(graph, key)
    true = (shape - 0.5) * pt.log(shape) - pt.gammaln(shape) + shape * (logs - pt.exp(logs))
    return pt.sum(true + (graph[f"{key}_tails"] ** 2 + np.log(2 * np.pi)) / 2)


def _from_normal(key: str, deviates: np.ndarray, blocks: Arrays) -> np.ndarray:
    """Draws from the true prior, at the quantiles of standard normal ones."""
    shape = blocks[f"{key}_df"].reshape(-1, 1) / 2
    return np.log(special.gammaincinv(shape, special.ndtr(deviates)) / shape) * np.sqrt(shape)
