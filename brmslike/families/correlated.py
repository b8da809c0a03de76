"""The normal and Student densities of a few correlated values in each row.

The algebra is written out entry by entry, so that it broadcasts over rows and draws like any other density.
"""

import math
from collections.abc import Sequence

from brmslike.lazy import Tensor, pt


def correlated_log_density(standardised: Sequence[Tensor], cholesky: Tensor, nu: Tensor | None = None) -> Tensor:
    """Of values with location 0 and scale 1, whose correlation has this Cholesky factor on its last two axes."""
    independent: list[Tensor] = []
    for i, value in enumerate(standardised):
        explained = sum(cholesky[..., i, j] * earlier for j, earlier in enumerate(independent))
        independent.append((value - explained) / cholesky[..., i, i])
    size, distance = len(independent), sum(z**2 for z in independent)
    log_volume = sum(pt.log(cholesky[..., i, i]) for i in range(size))
    if nu is None:
        return -distance / 2 - log_volume - size / 2 * math.log(2 * math.pi)
    normaliser = pt.gammaln((nu + size) / 2) - pt.gammaln(nu / 2) - size / 2 * pt.log(nu * math.pi)
    return normaliser - log_volume - (nu + size) / 2 * pt.log1p(distance / nu)
