"""Models with no proper posterior, named before any time is spent on sampling them."""

import numpy as np

from brmslike.errors import BrmslikeError
from brmslike.families.links import PROBABILITY_LINKS
from brmslike.lazy import optimize
from brmslike.specification.linear import DEPENDENT, LinearPart
from brmslike.specification.outcome import Outcome
from brmslike.specification.specification import Specification

_EXACT = 1e-13  # a residual, beside the response's size
_FIRST_ROWS = 200
_MEND = 'or give them a proper prior, such as prior("normal(0, 1)").'


def check_identified(spec: Specification, parts: dict[str, LinearPart]) -> None:
    for part in parts.values():
        if part.is_flat.any():
            _refuse_collinear(part)
    for outcome in spec.outcomes:
        family, means = outcome.family, [parts[mean.key] for mean in outcome.parameters.means if mean.key in parts]
        if len(means) < len(outcome.parameters.means):
            continue
        if family.link == "identity" and family.name in ("gaussian", "student"):
            _refuse_perfect_fit(spec, outcome, means[0])
        _refuse_separation(spec, outcome, means)


def _refuse_collinear(part: LinearPart) -> None:
    dependent = np.zeros_like(part.is_flat)
    dependent[part.is_flat] = part.dependent(part.is_flat)
    if dependent.sum() == 1 or (dependent.any() and not part.factor[:, :-1][:, dependent].any()):
        raise BrmslikeError(
            f"these columns are constant, so under flat priors the data say nothing of them: "
            f"{part.names(dependent)}. Drop them, {_MEND}"
        )
    if dependent.any():
        count, rows = part.is_flat.sum(), len(part.target)
        cause = f"there are {count} coefficients for {rows} rows, so " if count >= rows else ""
        raise BrmslikeError(
            f"{cause}these columns are collinear, and under flat priors cannot be told apart: {part.names(dependent)}. "
            f"Drop one, {_MEND}"
        )


def _refuse_perfect_fit(spec: Specification, outcome: Outcome, part: LinearPart) -> None:
    """With no residual and rows to spare, the likelihood grows without bound as sigma nears 0."""
    sigma = next((block.priors[0] for block in spec.plan.blocks if block.key == f"{outcome.prefix}sigma"), None)
    if (
        sigma is None
        or sigma.name in ("constant", "lognormal", "inv_gamma")
        or sigma.lb > 0
        or outcome.formula.additions.keys() & {"se", "mi"}
    ):
        return
    is_free = np.array([prior.name != "constant" for prior in part.priors], dtype=bool)
    known = np.array([0.0 if free else prior.arguments[0] for prior, free in zip(part.priors, is_free, strict=True)])
    columns, target = part.factor[:, :-1][:, is_free], part.factor[:, -1] - part.factor[:, :-1] @ known
    lengths = np.linalg.norm(columns, axis=0)
    columns = columns / np.where(lengths > 0, lengths, 1)
    solution, _, rank, _ = np.linalg.lstsq(columns, target, rcond=DEPENDENT)
    if len(part.target) > rank and np.linalg.norm(target - columns @ solution) <= _EXACT * np.linalg.norm(target):
        cause = "is constant" if np.ptp(part.target) == 0 else "is an exact function of the predictors"
        raise BrmslikeError(
            f"a perfect fit: the response {outcome.formula.response} {cause}, so sigma collapses to 0. "
            "Check that no predictor is computed from the response, or fix sigma with bf(..., sigma=)."
        )


def _refuse_separation(spec: Specification, outcome: Outcome, means: list[LinearPart]) -> None:
    """Look for a direction of the flat coefficients along which no row's likelihood falls and some row's rises.

    Along such a direction the posterior never falls off, so it is improper. Each row gives linear forms of the
    direction that must not be negative: x'b for a success, -x'b for a failure, both for a row that has some of each.
    Maximising their sum within a box is a linear programme, whose optimum is above 0 only if the data are separated
    (Konis 2007). It is solved on a sample of the rows first, and on more only while that leaves the question open.
    """
    family, rows = outcome.family, outcome.response.training_rows
    is_count = family.name in ("poisson", "negbinomial", "geometric") and family.link == "log"
    is_choice = (
        family.name in ("bernoulli", "binomial", "categorical", "cumulative", "sratio", "cratio", "acat")
        and family.link in PROBABILITY_LINKS
    )
    if (
        not (is_count or is_choice)
        or rows.keys() - {"y", "trials", "weights", "rate"}
        or not any(p.is_flat.any() for p in means)
    ):
        return
    y, size = rows["y"], len(rows["y"])
    # The intercept's default prior has tails too heavy to hold such a direction back.
    movable = [
        p.is_flat | [s.class_ == "Intercept" and spec.priors.text(s) == s.default for s in p.slots] for p in means
    ]
    priors = [prior for part, chosen in zip(means, movable, strict=True) for prior in np.array(part.priors)[chosen]]
    bounds = [(0 if np.isfinite(prior.lb) else -1, 0 if np.isfinite(prior.ub) else 1) for prior in priors]
    count = _FIRST_ROWS + 5 * len(priors)
    while True:  # rows that overlap and pin down every direction settle it for the whole table
        taken = np.random.default_rng(0).permutation(size)[:count] if count < size else np.arange(size)
        taken = taken[rows["weights"][taken] > 0] if "weights" in rows else taken
        matrices = [
            np.hstack([block[taken] for block in p.blocks])[:, chosen] for p, chosen in zip(means, movable, strict=True)
        ]
        gains = _gains(
            outcome, matrices, y[taken], np.broadcast_to(rows.get("trials", np.inf if is_count else 1), size)[taken]
        )
        gains = gains / np.maximum(np.abs(gains).max(axis=0, initial=0), 1e-300)
        extra = [(-1, 1)] * (gains.shape[1] - len(bounds))
        found = optimize.linprog(-gains.sum(axis=0), A_ub=-gains, b_ub=np.zeros(len(gains)), bounds=bounds + extra)
        is_separated = found.success and -found.fun > 1e-6
        if count >= size or not (is_separated or np.linalg.matrix_rank(gains) < gains.shape[1]):
            break
        count *= 8
    if not is_separated:
        return
    moves = iter(np.abs(found.x) > 1e-6)
    culprits = [
        part.is_flat & [bool(c) and next(moves) for c in chosen] for part, chosen in zip(means, movable, strict=True)
    ]
    if names := ", ".join(part.names(chosen) for part, chosen in zip(means, culprits, strict=True) if chosen.any()):
        raise BrmslikeError(
            f"separation: some rows are predicted perfectly by {names}, so under flat priors these coefficients "
            'grow without limit. Give them a proper prior, such as prior("normal(0, 2.5)").'
        )


def _gains(outcome: Outcome, matrices: list[np.ndarray], y: np.ndarray, trials: np.ndarray) -> np.ndarray:
    """One row for each linear form of the coefficients (then thresholds) that must not fall."""
    categories = len(outcome.response.categories)
    if outcome.family.kind == "nominal":
        numbers = [int(mean.key.rpartition("mu")[2]) for mean in outcome.parameters.means]
        logits = [
            np.hstack([m * (j == k) for j, m in zip(numbers, matrices, strict=True)]) for k in range(1, categories + 1)
        ]
        own = sum(logit * (y == k)[:, None] for k, logit in enumerate(logits, start=1))
        return np.vstack([(own - logit)[y != k] for k, logit in enumerate(logits, start=1)])
    if outcome.family.kind == "ordinal":
        steps, forms = np.eye(categories - 1), []
        for k, threshold in enumerate(steps, start=1):
            above = np.hstack([matrices[0], -np.tile(threshold, (len(y), 1))])
            forms += [above[y > k], -above[y == k if outcome.family.name in ("sratio", "cratio") else y <= k]]
        return np.vstack(forms)
    return np.vstack([matrices[0][y > 0], -matrices[0][y < trials]])
