"""Sums over the terms rate^k / k!^shape of the Conway-Maxwell-Poisson distribution, as PyTensor operations.

The terms are log-concave in k. So a sum starts at the largest term within its range, and goes outwards on both sides
until the terms no longer count. How many that takes differs from row to row, which is why these are compiled loops.
This module imports Numba and PyTensor, so it is imported on first use.
"""

import hashlib
import inspect
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from pytensor import scalar
from pytensor.gradient import DisconnectedType
from pytensor.graph import Apply
from pytensor.link.numba.dispatch import basic
from pytensor.tensor.elemwise import Elemwise

from brmslike.errors import BrmslikeError
from brmslike.lazy import Tensor

_TERMS = 10_000  # on one side of the mode, as docs/families.md states
_LOG_NEGLIGIBLE = -36.0  # of a term beside the largest
_LARGEST_MODE = 1e12  # beyond which neighbouring terms cannot be told apart
_LOG_TOTAL, _MEAN, _MEAN_LOG_FACTORIAL = range(3)


@numba.njit(error_model="numpy")
def _sums(log_rate: float, shape: float, first: float, last: float) -> tuple[float, float, float]:
    """The log of the sum from `first` to `last`, and the means of k and log(k!) there. NaN if it takes too long."""
    first = max(first, 0.0)
    if last < first:
        return -math.inf, 0.0, 0.0
    start = min(max(np.floor(math.exp(log_rate / shape)), first), last)
    if not (shape > 0 and start < _LARGEST_MODE and math.isfinite(log_rate + shape)):
        return math.nan, math.nan, math.nan
    log_factorial, far = math.lgamma(start + 1), start + _TERMS
    if far < last and _TERMS * log_rate - shape * (math.lgamma(far + 1) - log_factorial) > _LOG_NEGLIGIBLE:
        return math.nan, math.nan, math.nan

    total, steps, log_ratios = 1.0, 0.0, 0.0  # all measured from the largest term
    for direction in (1.0, -1.0):
        k, log_term, log_ratio = start + direction, 0.0, 0.0
        while first <= k <= last and log_term > _LOG_NEGLIGIBLE:
            log_ratio += direction * math.log(max(k, k - direction))
            log_term = (k - start) * log_rate - shape * log_ratio
            term = math.exp(log_term)
            total, steps, log_ratios = total + term, steps + (k - start) * term, log_ratios + log_ratio * term
            k += direction
    log_total = start * log_rate - shape * log_factorial + math.log(total)
    return log_total, start + steps / total, log_factorial + log_ratios / total


def _quantile(log_rate: float, shape: float, share: float) -> float:
    """The count at which the terms reach `share` of their sum, taken from the mode upwards and then downwards."""
    log_total = _sums(log_rate, shape, 0.0, math.inf)[_LOG_TOTAL]
    if math.isnan(log_total):
        return math.nan
    mode = np.floor(math.exp(log_rate / shape))
    log_peak = mode * log_rate - shape * math.lgamma(mode + 1) - log_total
    share -= math.exp(log_peak)
    for direction in (1.0, -1.0):
        k, log_term = mode + direction, 0.0
        while share > 0 and k >= 0 and log_term > _LOG_NEGLIGIBLE:
            log_term += direction * (log_rate - shape * math.log(max(k, k - direction)))
            share -= math.exp(log_peak + log_term)
            if share <= 0:
                return k
            k += direction
    return mode


def _one_sum(log_rate: float, shape: float, first: float, last: float, which: int) -> float:
    return _sums(log_rate, shape, first, last)[which]


@cache
def _for_arrays(function: Callable[..., float]) -> Callable[..., np.ndarray]:
    return numba.vectorize(function)


def _within_limit(found: np.ndarray) -> np.ndarray:
    if np.isnan(found).any():
        raise BrmslikeError(
            f"com_poisson is not supported where its sums take more than {_TERMS:,} terms on one side of the mode, as "
            "they do on some rows: mu is too large, or shape too near 0. Tighter priors or negbinomial would mend it."
        )
    return found


def draw(rng: np.random.Generator, rate: np.ndarray, shape: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return _within_limit(_for_arrays(_quantile)(np.log(rate), shape, rng.random(np.shape(rate))))


class _Sum(scalar.ScalarOp):
    """One of the results of `_sums`. The sampler must be free to try any point, so only `is_strict` ones raise."""

    __props__ = ("which", "is_strict")
    nin = 4

    def __init__(self, which: int, is_strict: bool = False) -> None:
        self.which, self.is_strict = which, is_strict
        digest = hashlib.sha256(f"{inspect.getsource(_sums.py_func)} {_TERMS} {_LOG_NEGLIGIBLE}".encode()).hexdigest()
        self.name = f"com_poisson_sum_{which}_{digest[:24]}"  # so that a graph's fingerprint covers the loop

    def __str__(self) -> str:
        return self.name

    def resolve_dtypes(self, input_dtypes: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return ("float64",) * self.nin, ("float64",)

    def impl(self, *inputs: float) -> float:
        return _sums(*map(float, inputs))[self.which]

    def on_arrays(self, *inputs: np.ndarray) -> np.ndarray:
        found = _for_arrays(_one_sum)(*inputs, self.which)
        return _within_limit(found) if self.is_strict else found

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True], [True], [False], [False]]

    def pullback(self, inputs: list[Any], outputs: list[Any], cotangents: list[Any]) -> list[Any]:
        assert self.which == _LOG_TOTAL
        by_log_rate, by_shape = _Sum(_MEAN)(*inputs), -_Sum(_MEAN_LOG_FACTORIAL)(*inputs)
        return [cotangents[0] * by_log_rate, cotangents[0] * by_shape, DisconnectedType()(), DisconnectedType()()]


@basic.register_funcify_and_cache_key(_Sum)
def _compile(op: _Sum, **_: Any) -> tuple[Callable[..., float], str]:
    which = op.which

    def one_sum(log_rate: float, shape: float, first: float, last: float) -> float:
        return _sums(log_rate, shape, first, last)[which]

    return basic.numba_njit(one_sum), op.name


def log_total(log_rate: Tensor, shape: Tensor, first: Tensor, last: Tensor) -> Tensor:
    return Elemwise(_Sum(_LOG_TOTAL))(log_rate, shape, first, last)


def mean(log_rate: Tensor, shape: Tensor, first: Tensor, last: Tensor) -> Tensor:
    return Elemwise(_Sum(_MEAN, is_strict=True))(log_rate, shape, first, last)
