"""A simplex under a Dirichlet prior, as a stick that is broken at independent betas."""

from collections.abc import Sequence

import numpy as np

from brmslike.errors import BrmslikeError
from brmslike.lazy import Tensor, pt
from brmslike.priors.assignment import Assignment, Slot
from brmslike.priors.numeric import NumericPrior
from brmslike.terms.plan import Block, Graph, Plan, Section, Step, Variable

DIRICHLET = {"default": "dirichlet(1)", "accepts": frozenset({"dirichlet"})}  # for its slot


def plan(
    key: str, slot: Slot, priors: Assignment, names: Sequence[str], section: Section, labels: Sequence[str] = ()
) -> Plan:
    given = priors[slot].arguments
    if len(given) not in (1, len(names)):
        raise BrmslikeError(f"the prior for {slot.address()} needs 1 or {len(names)} numbers, one for each share.")
    alpha = np.broadcast_to(given, len(names))
    found = unnamed(key, alpha)
    found.variables.append(Variable(key, names, section, labels))
    found.log_priors.append((slot, lambda draws: np.log(draws[key]) @ (alpha - 1)))
    return found


def unnamed(key: str, alpha: np.ndarray) -> Plan:
    breaks = [
        NumericPrior("beta", (float(alpha[i]), float(alpha[i + 1 :].sum())), 0.0, 1.0) for i in range(len(alpha) - 1)
    ]
    blocks = [Block(f"{key}_breaks", breaks)] if breaks else []
    return Plan(blocks=blocks, definitions={key: Step(_simplex, (key, bool(breaks)))})


def _simplex(graph: Graph, key: str, has_breaks: bool) -> Tensor:
    if not has_breaks:
        return pt.ones(1)
    breaks = graph[f"{key}_breaks"]
    left = pt.exp(pt.concatenate([[0.0], pt.cumsum(pt.log1p(-breaks), axis=0)]))
    return left * pt.concatenate([breaks, [1.0]])
