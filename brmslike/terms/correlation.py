"""Correlation matrices under the LKJ prior.

Under it the canonical partial correlations are independent, symmetric betas (Lewandowski, Kurowicka and Joe 2009).
Pairs are in brms's order: (1, 2), (1, 3), (2, 3), (1, 4), ...
"""

from collections.abc import Sequence

import numpy as np

from brmslike.lazy import Tensor, pt
from brmslike.priors.density import Density
from brmslike.terms.plan import Block, Graph, Guess, Plan, Section, Step, Variable


def plan(key: str, prior: Density, group: str, names: Sequence[str], labels: Sequence[str]) -> Plan:
    count, eta = len(names), prior.arguments[0]
    pairs = list(zip(*np.tril_indices(count, -1), strict=True))
    partials = [Density("beta", (eta + (count - 2 - int(j)) / 2,) * 2, 0.0, 1.0) for _, j in pairs]
    variable = Variable(
        f"{key}_cor",
        [f"cor_{group}__{names[j]}__{names[i]}" for i, j in pairs],
        Section.GROUPS,
        [f"cor({labels[j]},{labels[i]})" for i, j in pairs],
        group=group,
    )
    return Plan(
        blocks=[Block(f"{key}_partial", partials, Guess(0.5, 0.2))],
        definitions={f"{key}_cholesky": Step(_cholesky, (key, count)), f"{key}_cor": Step(_pairs, (key, count))},
        variables=[variable],
        log_priors=[lambda draws: (eta - 1) * np.linalg.slogdet(matrices(draws[f"{key}_cor"], count))[1]],
    )


def matrices(pairs: np.ndarray, count: int) -> np.ndarray:
    """Draws of the pairs as draws of whole matrices."""
    whole = np.tile(np.eye(count), (len(pairs), 1, 1))
    below, above = np.tril_indices(count, -1)
    whole[:, below, above] = whole[:, above, below] = pairs
    return whole


def _cholesky(graph: Graph, key: str, count: int) -> Tensor:
    """Each entry takes its partial correlation's share of what is left of its row's unit length."""
    position = np.zeros((count, count), dtype=np.int64)
    position[np.tril_indices(count, -1)] = np.arange(count * (count - 1) // 2)
    partial = (2 * graph[f"{key}_partial"][position.ravel()].reshape((count, count)) - 1) * np.tri(count, k=-1)
    log_left = pt.dot(pt.log1p(-(partial**2)), np.tri(count, k=-1).T)
    return (partial + np.eye(count)) * pt.exp(log_left / 2)


def _pairs(graph: Graph, key: str, count: int) -> Tensor:
    cholesky = graph[f"{key}_cholesky"]
    return pt.dot(cholesky, cholesky.T)[np.tril_indices(count, -1)]
