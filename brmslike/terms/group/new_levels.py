"""Effects for groups that the fit never saw."""

import numpy as np

from brmslike.terms.group import correlation
from brmslike.terms.plan import Arrays
from brmslike.terms.term import Request


def draw_new_levels(key: str, group: str, known: np.ndarray, count: int, request: Request, draws: Arrays) -> np.ndarray:
    """`known` and the result are draws x coefficients x levels."""
    size, coefficients, levels = known.shape
    # Terms of one grouping borrow from the same old levels, but draw their own normal deviates.
    stream = key if request.new_levels == "gaussian" else group
    rng = np.random.default_rng([*request.seed.generate_state(2), *stream.encode(errors="replace")])
    if request.new_levels != "gaussian":
        picks = rng.integers(levels, size=(size if request.new_levels == "uncertainty" else 1, 1, count))
        return np.take_along_axis(known, picks, axis=2)
    deviates = rng.standard_normal((size, coefficients, count))
    if f"{key}_cor" in draws:
        deviates = np.linalg.cholesky(correlation.matrices(draws[f"{key}_cor"], coefficients)) @ deviates
    return draws[f"{key}_sd"][..., None] * deviates
