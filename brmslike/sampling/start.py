"""Where chains start, and the linear change of coordinates that the sampler works in."""

from collections.abc import Iterable, Mapping

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular
from scipy.sparse.linalg import spsolve

from brmslike.errors import BrmslikeError, listing, suggestion
from brmslike.sampling.kernel import Change, Target
from brmslike.sampling.space import Space, bounds_of, prior_range, unconstrained
from brmslike.specification.linear import LinearPart
from brmslike.specification.specification import Specification
from brmslike.terms.centring import latent_spread
from brmslike.terms.plan import Arrays, Section

_MOST_WHITENED = 300
_ATTEMPTS = 300


class Coordinates:
    """A change of variables under which the posterior is roughly standard normal."""

    def __init__(self, space: Space, parts: Iterable[LinearPart], inputs: Arrays, prior_only: bool) -> None:
        self.shift, spread = space.rough_posterior(prior_only)
        for block in space.blocks:
            if block.latent_shape:
                spread[space.places[block.key]] = latent_spread(block.key, inputs)
        is_plain, blocks, shears = np.ones(space.size, dtype=bool), [], []
        for part in parts:
            if part.unit and (found := _whitening(space, part, part.unit)):
                places, root, bounded, slopes = found
                is_plain[places] = False
                blocks.append(_entries(root, places, places))
                shears.append(_entries(slopes, places, bounded))
        plain, none = np.flatnonzero(is_plain), np.empty(0, dtype=int)
        linear = tuple(map(np.concatenate, zip(*blocks, (plain, plain, spread[plain]), strict=True)))
        shear = tuple(map(np.concatenate, zip(*shears, (none, none, none), strict=True)))
        self.change = Change(self.shift, *linear, *shear)
        self.matrix = sparse.csc_array((linear[2], linear[:2]), shape=(space.size, space.size))

    def to_parameters(self, points: np.ndarray) -> np.ndarray:
        parameters = points @ self.matrix.T
        parameters += self.shift
        return self._shear(parameters, 1)

    def to_point(self, parameters: np.ndarray) -> np.ndarray:
        return np.atleast_1d(spsolve(self.matrix, self._shear(parameters[None].copy(), -1)[0] - self.shift))

    def _shear(self, parameters: np.ndarray, sign: int) -> np.ndarray:
        for row, column, slope in zip(self.change.sheared, self.change.bounded, self.change.shears, strict=True):
            parameters[:, row] += sign * slope * np.exp(parameters[:, column])
        return parameters


def _entries(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    i, j = np.nonzero(matrix)
    return rows[i], columns[j], matrix[i, j]


def _whitening(space: Space, part: LinearPart, unit: float) -> tuple[np.ndarray, ...] | None:
    """How a predictor's unbounded coefficients would be spread in a Gaussian model.

    That is a square root of their covariance, and their slopes on each coefficient with one bound. The latter keep a
    ridge, as between two nearly equal columns, straight although the sampler moves the bounded one's logarithm.
    """
    places = np.array([space.places[key][i] if key in space.places else -1 for key, i in part.places], dtype=int)
    sides = np.array([(np.isfinite(prior.lb), np.isfinite(prior.ub)) for prior in part.priors], dtype=int).reshape(
        -1, 2
    )
    free, bounded = (np.flatnonzero((places >= 0) & (sides.sum(axis=1) == count)) for count in (0, 1))
    if not len(free) or len(free) + len(bounded) > _MOST_WHITENED:
        return None
    prior_spreads = np.array([np.ptp(prior_range(part.priors[i])) / 2 for i in free])
    of_priors = np.eye(len(free), len(free) + len(bounded)) * np.nan_to_num(1 / prior_spreads)[:, None]
    factor = np.linalg.qr(np.vstack([part.factor[:, [*free, *bounded]] / unit, of_priors]), mode="r")
    root = solve_triangular(factor[: len(free), : len(free)], np.eye(len(free)))
    slopes = -root @ factor[: len(free), len(free) :] * (sides[bounded] @ [1, -1])
    return places[free], root, places[bounded], slopes


class Starts:
    """Random points near the rough posterior at which the density and its gradient are finite."""

    def __init__(self, spec: Specification, space: Space, coordinates: Coordinates, target: Target) -> None:
        self.spec, self.space, self.coordinates, self.target = spec, space, coordinates, target

    def draw(self, seed: int, init: float | Mapping[str, float] | None = None) -> np.ndarray:
        """Where a non-linear formula gives the data no say in the guess, the best of several points is taken."""
        rng, size = np.random.default_rng(seed), self.space.size
        given = self._given(init) if isinstance(init, Mapping) else {}
        is_nonlinear = any(outcome.expressions for outcome in self.spec.outcomes)
        is_mixture = any(outcome.family.components for outcome in self.spec.outcomes)
        wanted = 20 if (is_nonlinear or is_mixture) and init is None else 1
        found: list[tuple[float, np.ndarray]] = []
        for attempt in range(_ATTEMPTS):
            if isinstance(init, float) or (is_nonlinear and attempt % 3 == 2):  # as Stan does
                point = self.coordinates.to_point(rng.uniform(-1, 1, size) * (init if isinstance(init, float) else 2))
            else:
                point = rng.uniform(-1, 1, size) * (1.5 if attempt < 2 * wanted else 10 ** rng.uniform(-2, 0.7))
            if given:
                parameters = self.coordinates.to_parameters(point[None])[0]
                parameters[list(given)] = list(given.values())
                point = self.coordinates.to_point(parameters)
            if np.isfinite(value := self.target(point)[0]):
                found.append((value, point))
            if len(found) == wanted:
                break
        if not found:
            raise self._no_start(init)
        return max(found, key=lambda pair: pair[0])[1]

    def _named(self) -> dict[str, tuple[int, int]]:
        """The block and position of each parameter that the sampler moves directly."""
        blocks = {block.key: i for i, block in enumerate(self.space.blocks)}
        return {
            name: (blocks[variable.key], i)
            for variable in self.spec.variables
            if variable.key in blocks
            for i, name in enumerate(variable.names)
            if self.space.places[variable.key][i] >= 0
        }

    def _given(self, init: Mapping[str, float]) -> dict[int, float]:
        named = self._named()
        values: dict[int, np.ndarray] = {}
        for name, value in init.items():
            if name not in named:
                hint = " The intercept starts on the centred scale, as 'Intercept'." if "Intercept" in name else ""
                raise BrmslikeError(f"init cannot set {name!r}.{hint}{suggestion(name, named)}")
            number, position = named[name]
            values.setdefault(number, np.full((1, len(self.space.blocks[number].priors)), np.nan))[0, position] = value
        given: dict[int, float] = {}
        for number, row in values.items():
            block, is_given = self.space.blocks[number], ~np.isnan(row[0])
            free = unconstrained(block, row)[0, is_given]
            if not np.isfinite(free).all():
                names = listing(name for name in init if named[name][0] == number)
                raise BrmslikeError(
                    f"init must lie inside the bounds, and give all thresholds in order. Check {names}."
                )
            given |= dict(zip(self.space.places[block.key][is_given].tolist(), free, strict=True))
        return given

    def _no_start(self, init: object) -> BrmslikeError:
        blocks = {block.key: block for block in self.space.blocks}
        unbounded = [
            name
            for variable in self.spec.variables
            if variable.key in blocks and variable.section == Section.COEFFICIENTS
            for name, lb, ub in zip(variable.names, *bounds_of(blocks[variable.key]), strict=True)
            if np.isinf(lb) and np.isinf(ub)
        ]
        mends = []
        if unbounded:
            mends.append(f"give {listing(unbounded)} a bound (lb=, ub=) or a prior near plausible values")
        if init is not None:
            mends.append("change or drop init")
        mends.append("check that the formula is defined on every row (no log or division at 0)")
        return BrmslikeError(f"no starting point has a finite density. To mend it, {', or '.join(mends)}.")
