"""Correlation matrices under the LKJ prior.

Under it the canonical partial correlations are independent, symmetric betas (Lewandowski, Kurowicka and Joe 2009).
Pairs are in brms's order: (1, 2), (1, 3), (2, 3), (1, 4), ...
"""

from collections.abc import Sequence

import numpy as np

from brmslike.lazy import Tensor
from brmslike.priors.assignment import Assignment, Slot
from brmslike.priors.numeric import NumericPrior
from brmslike.terms.plan import Block, Graph, Guess, Loop, Plan, Section, Step, Variable


def slot(class_: str, **where: str) -> Slot:
    return Slot(class_, default="lkj(1)", accepts=frozenset({"lkj"}), **where)  # type: ignore[arg-type]


def plan(
    key: str,
    slot: Slot,
    priors: Assignment,
    stem: str,
    names: Sequence[str],
    labels: Sequence[str],
    section: Section,
    group: str = "",
) -> Plan:
    """Defines `{key}_cholesky`. The results, `{key}_cor`, are named `stem__a__b` and labelled `class(a,b)`."""
    count, eta = len(names), priors[slot].arguments[0]
    pairs = [(i, j) for i in range(count) for j in range(i)]
    partials = [NumericPrior("beta", (eta + (count - 2 - j) / 2,) * 2, 0.0, 1.0) for _, j in pairs]
    variable = Variable(
        f"{key}_cor",
        [f"{stem}__{names[j]}__{names[i]}" for i, j in pairs],
        section,
        [f"{slot.class_}({labels[j]},{labels[i]})" for i, j in pairs],
        group=group,
    )
    return Plan(
        blocks=[Block(f"{key}_partial", partials, Guess(0.5, 0.2))],
        definitions={f"{key}_cholesky": Step(_cholesky, (key,))},
        variables=[variable],
        log_priors=[(slot, lambda draws: (eta - 1) * np.linalg.slogdet(matrices(draws[f"{key}_cor"], count))[1])],
    )


def for_predictions(key: str, count: int) -> Plan:
    """Lets a likelihood or a prediction use `{key}_cholesky`."""
    return Plan(derived={f"{key}_cholesky": lambda draws: np.linalg.cholesky(matrices(draws[f"{key}_cor"], count))})


def matrices(pairs: np.ndarray, count: int) -> np.ndarray:
    """Draws of the pairs as draws of whole matrices."""
    whole = np.tile(np.eye(count), (len(pairs), 1, 1))
    below, above = np.tril_indices(count, -1)
    whole[:, below, above] = whole[:, above, below] = pairs
    return whole


def _cholesky(graph: Graph, key: str) -> Tensor:
    cholesky, pairs = graph.loop(_FACTOR, graph[f"{key}_partial"])
    graph.keep(f"{key}_cor", pairs)
    return cholesky


def _factor(draws: tuple[int, ...], betas: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each entry of the Cholesky factor takes its partial correlation's share of what is left of its row's length."""
    count = int(np.sqrt(2 * len(betas))) + 1
    cholesky, pairs = np.zeros((count, count) + draws), np.zeros((len(betas),) + draws)  # noqa: RUF005
    for i in range(count):
        cholesky[i, i] = 1.0
        for j in range(i):
            pair = i * (i - 1) // 2 + j
            cholesky[i, j] = (2 * betas[pair] - 1) * cholesky[i, i]
            cholesky[i, i] *= 2 * np.sqrt(betas[pair] * (1 - betas[pair]))
            for k in range(j + 1):
                pairs[pair] += cholesky[i, k] * cholesky[j, k]
    return cholesky, pairs


def _factor_gradient(
    draws: tuple[int, ...], betas: np.ndarray, cholesky: np.ndarray, pairs: np.ndarray, by_cholesky: np.ndarray
) -> tuple[np.ndarray, ...]:
    by_betas = np.zeros(betas.shape)
    for i in range(len(cholesky)):
        left, by_log_left = cholesky[i, i], by_cholesky[i, i] * cholesky[i, i]
        for j in range(i - 1, -1, -1):
            pair = i * (i - 1) // 2 + j
            spread = betas[pair] * (1 - betas[pair])
            left /= 2 * np.sqrt(spread)
            by_betas[pair] = 2 * by_cholesky[i, j] * left + by_log_left * (0.5 - betas[pair]) / spread
            by_log_left += by_cholesky[i, j] * cholesky[i, j]
    return (by_betas,)


_FACTOR = Loop(_factor, _factor_gradient, (2, 1))
