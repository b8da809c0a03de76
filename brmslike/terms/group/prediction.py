"""Group-level effects in a prediction: which are kept, and what groups get that the fit never saw."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from brmslike.design.scope import Scope
from brmslike.errors import BrmslikeError, listing
from brmslike.terms import correlation
from brmslike.terms.group.distribution import Distribution
from brmslike.terms.group.grouping import is_unset, level_label
from brmslike.terms.group.member import Member
from brmslike.terms.group.strata import Strata
from brmslike.terms.group.varying import Kind
from brmslike.terms.plan import Arrays
from brmslike.terms.term import Request


class _NewLevel(NamedTuple):
    level: str
    stratum: int  # 0 where there are no strata


def rows_to_predict(
    distribution: Distribution, strata: Strata | None, scope: Scope, request: Request, draws: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """`strata` are the grouping's, whichever of its terms has them. New levels' effects are added to `draws`."""
    members = [member for member in distribution.members if member.predictor.resp == request.resp]
    kept = {member: _kept(member, request) for member in members}
    memberships = len(members[0].membership_keys)
    indices = [np.zeros(scope.size, np.int64)] * memberships
    if any(columns.any() for columns in kept.values()):
        indices, new = _indices(members[0], strata, request.groups or scope, request)
        if new:
            known = np.concatenate([draws[member.effects_key] for member in distribution.members], axis=1)
            if request.new_levels == "gaussian":
                added = _drawn(distribution, known, new, request, draws)
            else:
                added = _borrowed(distribution.group, strata, known, new, request)
            effects = np.concatenate([known, added], axis=2)
            draws |= {member.effects_key: effects[:, member.rows] for member in distribution.members}
    rows: dict[str, np.ndarray] = {}
    for member, columns in kept.items():
        matrices = member.matrices(scope) if columns.any() else [np.zeros((scope.size, len(columns)))] * memberships
        rows |= member.inputs([matrix * columns for matrix in matrices], indices)
    return rows


def _kept(member: Member, request: Request) -> np.ndarray:
    """Which of its columns re_formula keeps. It knows those of cs() by the name for the first threshold."""
    if request.included is None:
        return np.ones(len(member.columns), dtype=bool)
    wanted = request.included.get(member.term.grouping.name, frozenset())
    step = member.predictor.thresholds if member.kind == Kind.BY_THRESHOLD else 1
    return np.repeat([column.name in wanted for column in member.columns[::step]], step)


def _indices(
    member: Member, strata: Strata | None, scope: Scope, request: Request
) -> tuple[list[np.ndarray], list[_NewLevel]]:
    """For each membership, each row's position among the fitted levels and then the new ones."""
    grouping, indices = member.term.grouping, []
    positions: dict[_NewLevel, int] = {}
    for membership, groups in enumerate(grouping.read(scope, allow_unset=bool(request.new_levels))):
        index = groups.with_levels(member.levels).codes.copy()
        if (is_new := index < 0).any():
            if not request.new_levels:
                unseen = [level_label(groups.levels[code]) for code in np.unique(groups.codes[is_new])]
                raise grouping.memberships[membership][-1].error(
                    f"{grouping.name} has levels that the fit never saw: {listing(unseen)}. "
                    'Pass allow_new_levels=True to draw their effects, or re_formula="NA" to leave the effects out.'
                )
            count = len(strata.levels) if strata else 1
            cells = groups.codes[is_new] * count + (strata.read(scope, membership, is_new) if strata else 0)
            distinct, inverse = np.unique(cells, return_inverse=True)
            own = (_NewLevel(groups.levels[cell // count], cell % count) for cell in distinct.tolist())
            places = np.array([positions.setdefault(new, len(positions)) for new in own])
            index[is_new] = len(member.levels) + places[inverse]
        indices.append(index)
    if strata:  # rows without a group stand for one new group in each stratum
        counts = Counter(new.level for new in positions if not is_unset(new.level))
        strata.refuse_divided([level for level, count in counts.items() if count > 1])
    return indices, list(positions)


def _streams(name: str, new: Sequence[_NewLevel], request: Request) -> Iterator[np.random.Generator]:
    """Each new level has a random stream of its own, so under one seed it has the same effects in any table."""
    seed = request.seed.generate_state(2)
    for level, stratum in new:
        yield np.random.default_rng([*seed, *f"{name}\0{level}".encode(errors="replace"), 1 + stratum])


def _borrowed(
    group: str, strata: Strata | None, known: np.ndarray, new: Sequence[_NewLevel], request: Request
) -> np.ndarray:
    """From old levels of the same stratum, and the same ones for all the terms of a grouping.

    `known` and the result are draws x coefficients x levels.
    """
    count, picks = len(known) if request.new_levels == "uncertainty" else 1, []
    everyone = np.arange(known.shape[2])
    for (_, stratum), rng in zip(new, _streams(group, new, request), strict=True):
        lenders = everyone[strata.of_groups == stratum] if strata else everyone
        if strata and not len(lenders):
            raise strata.by.node.error(
                f"no fitted level of {group} lies in {strata.levels[stratum]!r}, so a new one has none to borrow from. "
                'Use sample_new_levels="gaussian".'
            )
        picks.append(lenders[rng.integers(len(lenders), size=(count, 1))])
    return np.take_along_axis(known, np.stack(picks, axis=-1), axis=2)


def _drawn(
    distribution: Distribution, known: np.ndarray, new: Sequence[_NewLevel], request: Request, draws: Arrays
) -> np.ndarray:
    """From the fitted distribution, and under a known covariance given the old levels' effects."""
    key, covariance, (size, count, _) = distribution.key, distribution.covariance, known.shape
    if covariance and (distribution.strata or distribution.tails_key):
        raise BrmslikeError(
            f'sample_new_levels="gaussian" is not supported for {distribution.group}, which has cov beside by or '
            'dist = "student". Use "uncertainty" or "old_levels".'
        )
    effects = np.stack([rng.standard_normal((size, count)) for rng in _streams(key, new, request)], axis=-1)
    sds = draws[f"{key}_sd"].reshape(size, -1, count, 1)
    strata = np.array([one.stratum if distribution.strata else 0 for one in new])
    for stratum in np.unique(strata):
        own = effects[..., strata == stratum]
        if distribution.correlated:
            pairs = draws[f"{distribution.stratum_keys[stratum]}_cor"]
            own = np.linalg.cholesky(correlation.matrices(pairs, count)) @ own
        effects[..., strata == stratum] = sds[:, stratum] * own
    if tails := distribution.tails_key:
        df = draws[f"{tails}_df"]
        precisions = np.stack([rng.chisquare(df) / df for rng in _streams(f"{tails} tails", new, request)], axis=-1)
        effects /= np.sqrt(precisions[:, None])
    if covariance:
        slopes, root = covariance.given_the_fitted([level_label(one.level) for one in new])
        effects = known @ slopes.T + effects @ root.T
    return effects
