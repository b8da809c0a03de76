"""Normal effects, sampled anywhere between the non-centred and the centred form.

Given those before it, an effect is `implied + scale * z` with z standard normal. The sampler moves

    u = weight * (mean + implied - origin) / unit + (scale / unit) ** weight * z

which is z itself at weight 0 and, at weight 1, the effect plus the population value that it varies around, in fixed
units (Gorinova, Moore and Hoffman 2020). Weights, origins and units are inputs: any values give the same posterior.
"""

import numpy as np

from brmslike.lazy import Tensor
from brmslike.priors.numeric import NumericPrior
from brmslike.terms.plan import Arrays, Block, Graph, Loop, Plan

_STANDARD_NORMAL = NumericPrior("normal", (0.0, 1.0))
_PILOT_PARTS = ("effects", "scale", "mean")
_LOW_SHARE = 0.1  # funnels open where the scale is small, so a low quantile of it decides

type Array = np.ndarray


def add_latent(
    plan: Plan, key: str, shape: tuple[int, int], sd_of: Array | None = None, cholesky_row_of: Array | None = None
) -> None:
    """The free parameters behind `gaussian_effects`, non-centred until a pilot run says otherwise.

    `sd_of` says which standard deviation each effect has; by default there is one for each row. Likewise
    `cholesky_row_of` says which row of the Cholesky factor it has, where several factors are stacked.
    """
    plan.blocks.append(Block(key, [_STANDARD_NORMAL] * (shape[0] * shape[1]), latent_shape=shape))
    plan.has_funnel = True
    plan.inputs |= {
        f"{key}_sd_of": np.indices(shape)[0] if sd_of is None else sd_of,
        f"{key}_row_of": np.indices(shape)[0] if cholesky_row_of is None else cholesky_row_of,
        f"{key}_weight": np.zeros(shape),
        f"{key}_origin": np.zeros(shape),
        f"{key}_unit": np.ones(shape),
        f"{key}_no_mean": np.zeros(shape[0] * shape[1]),
        f"{key}_no_cholesky": np.zeros((0, 0)),
    }


def gaussian_effects(graph: Graph, key: str, sds: Tensor, mean: Tensor = None, cholesky: Tensor = None) -> Tensor:
    """Effects, coefficients x levels, that vary around 0.

    `mean` is the population value that each adds to, flat, and `cholesky` the factor of the coefficients' correlation.
    """
    mean = graph.data(f"{key}_no_mean") if mean is None else mean
    cholesky = graph.data(f"{key}_no_cholesky") if cholesky is None else cholesky
    fixed = (graph.data(f"{key}_{part}") for part in ("sd_of", "row_of", "weight", "origin", "unit"))
    effects, log_density, _, scale, _ = graph.loop(_EFFECTS, graph[key], sds, mean, cholesky, *fixed)
    graph.add_density(f"{key}_density", log_density)
    for name, value in zip(pilot_keys(key), (effects, scale, mean), strict=True):
        graph.keep(name, value)
    return effects


def _effects(
    draws: tuple[int, ...],
    free: Array,
    sds: Array,
    mean: Array,
    cholesky: Array,
    sd_of: Array,
    row_of: Array,
    weight: Array,
    origin: Array,
    unit: Array,
) -> tuple[Array, ...]:
    count, levels = weight.shape
    shape, log_density = weight.shape + draws, np.zeros((1,) + draws)  # noqa: RUF005  (Numba has no starred tuples)
    effects, z, scale, squeeze = np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros(shape)
    for k in range(count):
        for j in range(levels):
            sd, row, w, i = sds[sd_of[k, j]], row_of[k, j], weight[k, j], k * levels + j
            implied, scale[k, j] = 0.0 * sd, sd
            if len(cholesky):
                scale[k, j] = sd * cholesky[row, k]
                for before in range(k):
                    implied = implied + sd * cholesky[row, before] * z[before, j]
            log_stretch = w * np.log(scale[k, j] / unit[k, j] + 1e-150)
            squeeze[k, j] = np.exp(-log_stretch)
            z[k, j] = (free[i] - w * (mean[i] + implied - origin[k, j]) / unit[k, j]) * squeeze[k, j]
            effects[k, j] = implied + scale[k, j] * z[k, j]
            log_density[0] -= z[k, j] * z[k, j] / 2 + log_stretch + 0.9189385332046728  # log(2 pi) / 2
    return effects, log_density, z, scale, squeeze


# The chain rule, from the last coefficient to the first: `by_x` is the derivative of the log posterior by x. An effect
# reaches it directly and through z, and z reaches it through its own density and, by way of `implied`, through the
# coefficients after it, whose share is collected in `by_later`.
def _effects_gradient(
    draws: tuple[int, ...],
    free: Array, sds: Array, mean: Array, cholesky: Array,
    sd_of: Array, row_of: Array, weight: Array, origin: Array, unit: Array,
    effects: Array, log_density: Array, z: Array, scale: Array, squeeze: Array,
    by_effects: Array, by_log_density: Array,
) -> tuple[Array, ...]:  # fmt: skip
    count, levels = weight.shape
    by_free, by_sds, by_mean = np.zeros(free.shape), np.zeros(sds.shape), np.zeros(mean.shape)
    by_cholesky, by_later = np.zeros(cholesky.shape), np.zeros(z.shape)
    for k in range(count - 1, -1, -1):
        for j in range(levels):
            sd, row, w, i = sds[sd_of[k, j]], row_of[k, j], weight[k, j], k * levels + j
            by_z = by_later[k, j] + by_effects[k, j] * scale[k, j] - by_log_density[0] * z[k, j]
            by_free[i] = by_z * squeeze[k, j]
            by_mean[i] = -by_free[i] * w / unit[k, j]
            by_implied, by_log_stretch = by_effects[k, j] + by_mean[i], -by_z * z[k, j] - by_log_density[0]
            by_scale = by_effects[k, j] * z[k, j] + by_log_stretch * w / (scale[k, j] + 1e-150 * unit[k, j])
            by_sd = by_scale
            if len(cholesky):
                by_sd *= cholesky[row, k]
                by_cholesky[row, k] += by_scale * sd
                for before in range(k):
                    by_sd += by_implied * cholesky[row, before] * z[before, j]
                    by_cholesky[row, before] += by_implied * sd * z[before, j]
                    by_later[before, j] += by_implied * sd * cholesky[row, before]
            by_sds[sd_of[k, j]] += by_sd
    return by_free, by_sds, by_mean, by_cholesky


_EFFECTS = Loop(_effects, _effects_gradient, (2, 1, 2, 2, 2), free_inputs=4, used_outputs=2)


def pilot_keys(key: str) -> list[str]:
    return [f"{key}_pilot_{part}" for part in _PILOT_PARTS]


def centring_from_pilot(key: str, pilot: Arrays) -> dict[str, np.ndarray]:
    """Centre each effect by the share of its precision that comes from the data. The pilot is by chain and draw."""
    effects, scale, mean = (pilot[name] for name in pilot_keys(key))
    total, levels = effects + mean.reshape(effects.shape), effects.shape[-1]
    variance = total.var(axis=1).mean(axis=0)  # within chains, which so short a run may not have brought together
    if levels > 2:  # what all levels share, as with a crossed factor's mean, says nothing about any one
        apart = total - total.mean(axis=-1, keepdims=True)
        variance = np.minimum(variance, apart.var(axis=1).mean(axis=0) * levels / (levels - 1))
    with np.errstate(all="ignore"):
        information = np.maximum(1 / variance - 1 / np.mean(scale**2, axis=(0, 1)), 0)
        odds = information * np.quantile(scale, _LOW_SHARE, axis=(0, 1)) ** 2
        weight = np.nan_to_num(odds / (1 + odds))
    return {
        f"{key}_weight": weight,
        f"{key}_origin": total.mean(axis=(0, 1)),
        f"{key}_unit": np.maximum(np.median(scale, axis=(0, 1)), 1e-150),
    }


def latent_spread(key: str, inputs: Arrays) -> np.ndarray:
    """Roughly the posterior standard deviation of each u."""
    return np.sqrt(np.maximum(1 - inputs[f"{key}_weight"].ravel(), 1e-4))
