"""The recursions along series, with their gradients. `order` and `previous` are a `Series`'s.

In a gradient, `by_x` is the derivative of the log posterior by x, and the rows are gone through from last to first.
"""

import numpy as np

from brmslike.terms.plan import Loop

type Array = np.ndarray
type Draws = tuple[int, ...]


def arma_shifts(
    draws: Draws, residuals: Array, ar: Array, ma: Array, order: Array, previous: Array, is_forecast: Array
) -> tuple[Array, ...]:
    """What the earlier rows add to each mean, and the errors: as in brms, the residuals less the MA part.

    A row that `is_forecast`, which no fitted row is, has its innovation in the place of a residual.
    """
    shifts, errors = np.zeros(order.shape + draws), np.zeros(order.shape + draws)
    for row in order:
        errors[row], past = residuals[row], previous[row]
        for lag in range(max(len(ar), len(ma))):
            if past < 0:
                break
            if lag < len(ar):
                shifts[row] += ar[lag] * errors[past]
            if lag < len(ma):
                shifts[row] += ma[lag] * errors[past]
                errors[row] -= ma[lag] * errors[past]
            past = previous[past]
        if is_forecast[row]:
            errors[row] += shifts[row]
    return shifts, errors


def _arma_shifts_gradient(
    draws: Draws, residuals: Array, ar: Array, ma: Array, order: Array, previous: Array, is_forecast: Array,
    shifts: Array, errors: Array, by_shifts: Array,
) -> tuple[Array, ...]:  # fmt: skip
    by_errors, by_ar, by_ma = np.zeros(errors.shape), np.zeros(ar.shape), np.zeros(ma.shape)
    for row in order[::-1]:
        past, by_ma_part = previous[row], by_shifts[row] - by_errors[row]
        for lag in range(max(len(ar), len(ma))):
            if past < 0:
                break
            if lag < len(ar):
                by_ar[lag] += by_shifts[row] * errors[past]
                by_errors[past] += by_shifts[row] * ar[lag]
            if lag < len(ma):
                by_ma[lag] += by_ma_part * errors[past]
                by_errors[past] += by_ma_part * ma[lag]
            past = previous[past]
    return by_errors, by_ar, by_ma


def _recurrence(draws: Draws, factors: Array, terms: Array, order: Array, previous: Array) -> tuple[Array, ...]:
    """Values that start each series at 0, and that a row hands to the next as `factor * value + term`."""
    values = np.zeros(order.shape + draws)
    for row in order:
        past = previous[row]
        if past >= 0:
            values[row] = factors[past] * values[past] + terms[past]
    return (values,)


def _recurrence_gradient(
    draws: Draws, factors: Array, terms: Array, order: Array, previous: Array, values: Array, by_values: Array
) -> tuple[Array, ...]:
    by_factors, by_terms = np.zeros(values.shape), np.zeros(values.shape)
    for row in order[::-1]:
        past = previous[row]
        if past >= 0:
            by_terms[past] = by_values[row] + factors[row] * by_terms[row]
            by_factors[past] = by_terms[past] * values[past]
    return by_factors, by_terms


def _state_variances(draws: Draws, noise: Array, law: Array, order: Array, previous: Array) -> tuple[Array, ...]:
    """The Kalman filter's variance of each state, given the rows before. `law` is decay, carry and start."""
    variances = np.zeros(order.shape + draws)
    for row in order:
        past = previous[row]
        if past < 0:
            variances[row] = law[2]
        else:
            before = variances[past]
            shared = law[0] * before + law[1]
            variances[row] = law[0] * law[0] * before + law[1] * law[1] - shared * shared / (before + noise[past])
    return (variances,)


def _state_variances_gradient(
    draws: Draws, noise: Array, law: Array, order: Array, previous: Array, variances: Array, by_variances: Array
) -> tuple[Array, ...]:
    by_noise, by_law, by_later = np.zeros(variances.shape), np.zeros(3), np.zeros(variances.shape)
    for row in order[::-1]:
        past, by_own = previous[row], by_variances[row] + by_later[row]
        if past < 0:
            by_law[2] += by_own
        else:
            before = variances[past]
            gain = (law[0] * before + law[1]) / (before + noise[past])
            by_later[past], by_noise[past] = by_own * (law[0] - gain) ** 2, by_own * gain * gain
            by_law[0] += 2 * by_own * before * (law[0] - gain)
            by_law[1] += 2 * by_own * (law[1] - gain)
    return by_noise, by_law


def _sums_by_series(draws: Draws, values: Array, order: Array, bounds: Array) -> tuple[Array, ...]:
    sums = np.zeros((len(bounds) - 1,) + draws)  # noqa: RUF005  (Numba has no starred tuples)
    for series in range(len(sums)):
        for row in order[bounds[series] : bounds[series + 1]]:
            sums[series] += values[row]
    return (sums,)


def _sums_by_series_gradient(
    draws: Draws, values: Array, order: Array, bounds: Array, sums: Array, by_sums: Array
) -> tuple[Array, ...]:
    by_values = np.zeros(values.shape)
    for series in range(len(sums)):
        for row in order[bounds[series] : bounds[series + 1]]:
            by_values[row] = by_sums[series]
    return (by_values,)


ARMA_SHIFTS = Loop(arma_shifts, _arma_shifts_gradient, (1, 1), free_inputs=3)
RECURRENCE = Loop(_recurrence, _recurrence_gradient, (1,), free_inputs=2)
STATE_VARIANCES = Loop(_state_variances, _state_variances_gradient, (1,), free_inputs=2)
SUMS_BY_SERIES = Loop(_sums_by_series, _sums_by_series_gradient, (1,))
