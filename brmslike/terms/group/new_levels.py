"""Effects for groups that the fit never saw."""

from collections.abc import Sequence

import numpy as np

from brmslike.terms import correlation
from brmslike.terms.plan import Arrays
from brmslike.terms.term import Request


def draw_new_levels(
    key: str, group: str, known: np.ndarray, new: Sequence[str], request: Request, draws: Arrays
) -> np.ndarray:
    """`known` and the result are draws x coefficients x levels.

    Each new level has a random stream of its own, so under one seed it has the same effects in any table. Terms of
    one grouping borrow from the same old levels, but draw their own normal deviates.
    """
    size, coefficients, levels = known.shape
    stream, seed = key if request.new_levels == "gaussian" else group, request.seed.generate_state(2)
    rngs = (np.random.default_rng([*seed, *f"{stream}\0{level}\1".encode(errors="replace")]) for level in new)
    if request.new_levels != "gaussian":
        count = size if request.new_levels == "uncertainty" else 1
        picks = np.stack([rng.integers(levels, size=(count, 1)) for rng in rngs], axis=-1)
        return np.take_along_axis(known, picks, axis=2)
    deviates = np.stack([rng.standard_normal((size, coefficients)) for rng in rngs], axis=-1)
    if f"{key}_cor" in draws:
        deviates = np.linalg.cholesky(correlation.matrices(draws[f"{key}_cor"], coefficients)) @ deviates
    return draws[f"{key}_sd"][..., None] * deviates
