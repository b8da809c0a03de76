"""Normal effects, sampled anywhere between the non-centred and the centred form.

An effect is `scale * z` with z standard normal. The sampler moves

    u = weight * (centre - origin) / unit + (scale / unit) ** weight * z

which is z itself at weight 0 and, at weight 1, the effect plus the population value that it varies around, in fixed
units (Gorinova, Moore and Hoffman 2020). Weights, origins and units are inputs: any values give the same posterior.
"""

import numpy as np

from brmslike.lazy import Tensor, pt
from brmslike.priors.density import Density
from brmslike.terms.plan import Arrays, Block, Graph, Plan

_STANDARD_NORMAL = Density("normal", (0.0, 1.0))
_TINY = 1e-150
_LOW_SHARE = 0.1  # funnels open where the scale is small, so a low quantile of it decides


def add_latent(plan: Plan, key: str, shape: tuple[int, int]) -> None:
    """The free parameters behind `gaussian_effects`, non-centred until a pilot run says otherwise."""
    plan.blocks.append(Block(key, [_STANDARD_NORMAL] * (shape[0] * shape[1]), latent_shape=shape))
    plan.inputs |= {
        f"{key}_weight": np.zeros(shape),
        f"{key}_origin": np.zeros(shape),
        f"{key}_log_unit": np.zeros(shape),
    }


def gaussian_effects(graph: Graph, key: str, scales: Tensor, mean: Tensor = 0.0, correlated: int = 0) -> Tensor:
    """Effects, coefficients x levels, that vary around 0.

    `scales` broadcasts against them or, for `correlated` coefficients, is the Cholesky factor of their covariance.
    `mean` is the population value that the effects add to.
    """
    weight, origin, log_unit = (graph.data(f"{key}_{part}") for part in ("weight", "origin", "log_unit"))
    free = graph[key].reshape(weight.shape, ndim=2)
    mean = mean + pt.zeros_like(weight)

    def standardise(centre: Tensor, scale: Tensor, row: int | slice) -> tuple[Tensor, Tensor]:
        log_stretch = weight[row] * (pt.log(scale + _TINY) - log_unit[row])
        z = (free[row] - weight[row] * (centre - origin[row]) * pt.exp(-log_unit[row])) * pt.exp(-log_stretch)
        return z, (-(z**2) / 2 - log_stretch).sum()

    if correlated:  # each coefficient given those before it
        deviates, rows, log_density = [], [], 0.0
        for k in range(correlated):
            implied = (
                pt.dot(scales[k, :k], pt.stack(deviates))
                if k > 2
                else sum(scales[k, j] * deviates[j] for j in range(k))
            )
            z, part = standardise(mean[k] + implied, scales[k, k], k)
            deviates.append(z)
            rows.append(implied + scales[k, k] * z)
            log_density += part
        z, effects, scales = pt.stack(deviates), pt.stack(rows), pt.diagonal(scales)[:, None]
    else:
        z, log_density = standardise(mean, scales, slice(None))
        effects = scales * z
    graph.add_density(f"{key}_density", log_density)
    graph.keep(f"{key}_total", mean + effects)
    graph.keep(f"{key}_centre", mean + effects - scales * z)
    graph.keep(f"{key}_scale", scales + pt.zeros_like(weight))
    return effects


def pilot_keys(key: str) -> list[str]:
    return [f"{key}_{part}" for part in ("total", "centre", "scale")]


def centring_from_pilot(key: str, pilot: Arrays) -> dict[str, np.ndarray]:
    """Centre each effect by the share of its precision that comes from the data."""
    total, centre, scale = (pilot[name] for name in pilot_keys(key))
    levels = total.shape[-1]
    variance = total.var(axis=0)
    if levels > 2:  # what all levels share, as with a crossed factor's mean, says nothing about any one
        variance = np.minimum(
            variance, (total - total.mean(axis=-1, keepdims=True)).var(axis=0) * levels / (levels - 1)
        )
    with np.errstate(all="ignore"):
        information = np.maximum(1 / variance - 1 / np.mean(scale**2, axis=0), 0)
        odds = information * np.quantile(scale, _LOW_SHARE, axis=0) ** 2
        weight = np.nan_to_num(odds / (1 + odds))
    return {
        f"{key}_weight": weight,
        f"{key}_origin": centre.mean(axis=0),
        f"{key}_log_unit": np.log(np.median(scale, axis=0) + _TINY),
    }
