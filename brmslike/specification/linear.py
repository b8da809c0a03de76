"""The linear parts of a model, each factorised once for the checks, the exact sampler and NUTS's coordinates."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from brmslike.errors import listing
from brmslike.specification.outcome import Outcome
from brmslike.specification.specification import Specification
from brmslike.terms.nonlinear import CONSTANT
from brmslike.terms.term import Linear

DEPENDENT = 1e-11  # a singular value of columns of unit length
_ROWS_AT_ONCE, _PANEL = 512, 4  # LAPACK then works within the processor's cache


def triangular_factor(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """The square R of the QR factorisation of blocks of columns, a stretch of rows at a time."""
    width = sum(block.shape[1] for block in blocks)
    step = max(_ROWS_AT_ONCE, 4 * width)
    factor = np.zeros((width, width), order="F")
    for start in range(0, len(blocks[0]), step):
        rows = np.vstack([block[start : start + step].T for block in blocks]).T
        factor = lapack.dtpqrt(0, min(width, _PANEL), factor, rows, overwrite_a=True, overwrite_b=True)[0]
    return factor


def dependent_columns(factor: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Which columns enter a linear dependence. `sizes` are their lengths before centring, which rounding follows."""
    lengths = np.linalg.norm(factor, axis=0)
    if (empty := lengths <= 4 * np.finfo(float).eps * sizes).any():
        return empty
    _, singular, directions = np.linalg.svd(factor / lengths)
    floor = max(DEPENDENT, np.finfo(float).eps * float((sizes / lengths).max(initial=0)))
    return np.abs(directions[singular < floor]).max(axis=0, initial=0) > 1e-6


class LinearPart:
    """A predictor's unpenalised columns.

    `unit` is a typical change of the predictor, or None for a non-linear parameter, whose scale the data do not tell.
    `factor` is the R of the columns followed by the response, less its offset.
    """

    def __init__(
        self, spec: Specification, outcome: Outcome, found: list[Linear], offset: np.ndarray | float, unit: float | None
    ) -> None:
        self.unit = unit
        self.slots = [slot for linear in found for slot in linear.slots]
        self.labels = [linear.predictor.named(slot.label or "Intercept") for linear in found for slot in linear.slots]
        self.places = [(linear.block, i) for linear in found for i in range(len(linear.slots))]
        self.blocks = [linear.matrix for linear in found]
        self.means = np.concatenate([np.broadcast_to(linear.means, len(linear.slots)) for linear in found])
        self.priors = [spec.priors[slot] for slot in self.slots]
        self.is_flat = np.array([not prior.is_proper for prior in self.priors], dtype=bool)
        self.target = np.nan_to_num(outcome.response.y.reshape(outcome.scope.size, -1)[:, 0]) - offset
        self.factor = triangular_factor([*self.blocks, self.target[:, None]])

    def dependent(self, chosen: np.ndarray) -> np.ndarray:
        """Which of the chosen columns depend on the others."""
        factor = self.factor[:, :-1][:, chosen]
        sizes = np.hypot(np.linalg.norm(factor, axis=0), self.means[chosen] * len(self.target) ** 0.5)
        return dependent_columns(factor, sizes)

    def names(self, chosen: np.ndarray) -> str:
        return listing(self.labels[i] for i in np.flatnonzero(chosen))


def linear_parts(spec: Specification) -> dict[str, LinearPart]:
    """By predictor. A non-linear formula that is linear in its parameters gives one part, for the mean."""
    by_predictor = defaultdict(list)
    for linear in (linear for term in spec.terms for linear in term.unpenalised()):
        by_predictor[linear.predictor.key].append(linear)

    parts = {}
    for outcome in spec.outcomes:
        mean, expression = f"{outcome.prefix}mu", outcome.expressions.get(f"{outcome.prefix}mu")
        multiples = expression.linear_form() if expression and len(outcome.expressions) == 1 else None
        if multiples and len(multiples) > (CONSTANT in multiples):
            offset, found = multiples.pop(CONSTANT, np.zeros(())), []
            for key, multiple in multiples.items():
                offset = offset + multiple * spec.populations[key].offset
                found += [one._replace(matrix=one.matrix * multiple[..., None]) for one in by_predictor.pop(key)]
            parts[mean] = LinearPart(spec, outcome, found, offset, outcome.parameters.typical.unit)
        for key, population in outcome.populations.items():
            if key in by_predictor:
                unit = None if population.predictor.nlpar else population.predictor.unit
                parts[key] = LinearPart(spec, outcome, by_predictor[key], population.offset, unit)
    return parts
