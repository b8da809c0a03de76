"""Smooths made of products: t2() of several bases, bs = "fs" of a basis and a factor, and bs = "re" of columns.

Each gives its unpenalised columns, and a block of penalised ones for each standard deviation. As in mgcv, all the
penalised columns are divided by the largest sum of absolute values in a row of the whole basis.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from brmslike.design.bases.raw_smooths import RawSmooth, axes_of, root_mean_squares
from brmslike.design.bases.smooths import Smooth, matching_scales, orthogonal_to, whitening
from brmslike.errors import BrmslikeError


class Blocks(NamedTuple):
    unpenalised: np.ndarray
    penalised: Sequence[np.ndarray]


def row_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each column of the first times each of the second, which changes fastest."""
    return (first[:, :, None] * second[:, None, :]).reshape(len(first), first.shape[1] * second.shape[1])


@dataclass(frozen=True, eq=False)
class TensorSmooth:
    """t2(): Wood, Scheipl and Faraway (2013), Statistics and Computing 23, 341-360.

    Each margin is split into a penalised part and an unpenalised one. Every way of taking one part from each margin
    gives a block of products, and only the block of all the unpenalised parts is unpenalised itself.
    """

    margins: Sequence[dict[str, Any]]  # each a Smooth, as plain data
    is_full: bool  # each unpenalised column of a margin is a part of its own
    divisor: float
    centring: np.ndarray  # the combinations of the unpenalised products that are kept

    @classmethod
    def learn(cls, margins: Sequence[RawSmooth], x: Sequence[np.ndarray], full: bool, centred: bool) -> Self:
        split = [_split_margin(raw) for raw in margins]
        flat, wiggly = _products([margin.matrices(own) for margin, own in zip(split, x, strict=True)], full)
        centring = np.eye(flat.shape[1])
        if centred and flat.size and not any(raw.is_centred for raw in margins):
            centring = orthogonal_to(flat.sum(axis=0))
        divisor = sum(np.abs(block).sum(axis=1) for block in (flat, *wiggly)).max()  # type: ignore[union-attr]
        return cls([asdict(margin) for margin in split], full, float(divisor), centring)

    def blocks(self, x: Sequence[np.ndarray]) -> Blocks:
        parts = [Smooth(**margin).matrices(own) for margin, own in zip(self.margins, x, strict=True)]
        flat, wiggly = _products(parts, self.is_full)
        return Blocks(flat @ self.centring, [block / self.divisor for block in wiggly])


def _split_margin(raw: RawSmooth) -> Smooth:
    """Both parts have a mean square of one. The unpenalised columns go by variance, so the constant is first."""
    penalised = whitening(raw.penalty, raw.rank)
    penalised /= np.sqrt(np.mean((raw.values @ penalised) ** 2))
    unpenalised = axes_of(raw.unpenalised)
    unpenalised = unpenalised * matching_scales(
        raw.values @ unpenalised, raw.values @ penalised, np.ones(len(raw.values))
    )
    columns = raw.values @ unpenalised
    columns -= columns.mean(axis=0)
    unpenalised = unpenalised @ np.linalg.eigh(columns.T @ columns)[1]
    # Signs are arbitrary. These make a constant positive and a line rise.
    signs = np.diag(np.linalg.lstsq(raw.unpenalised, unpenalised)[0])
    return Smooth.of(raw.functions, unpenalised * np.copysign(1, signs), penalised)


def _products(parts: Sequence[tuple[np.ndarray, np.ndarray]], full: bool) -> Blocks:
    """In mgcv's order, which numbers the standard deviations."""

    def pieces(flat: np.ndarray) -> list[np.ndarray]:
        if not flat.shape[1]:
            return []
        return list(flat.T[:, :, None]) if full else [flat]

    flat, blocks = parts[0][0], [parts[0][1]]
    for own_flat, own_wiggly in parts[1:]:
        with_wiggles = [row_products(block, own_wiggly) for block in (*blocks, *pieces(flat))]
        blocks = with_wiggles + [row_products(block, piece) for block in blocks for piece in pieces(own_flat)]
        flat = row_products(flat, own_flat)
    return Blocks(flat, blocks)


def factor_smooth(raw: RawSmooth) -> Smooth:
    """The basis that each level of bs = "fs" has a copy of. Its "unpenalised" columns get a standard deviation each.

    The columns are orthogonal over the training rows. The wiggles together, and each other column, have the same
    mean square.
    """
    if not raw.unpenalised.size:
        raise BrmslikeError('bs = "fs" penalises all of its basis already. Use one without shrinkage.')
    triangle = np.linalg.qr(raw.values, mode="r")
    if np.linalg.matrix_rank(triangle) < raw.values.shape[1]:
        raise BrmslikeError("the data do not determine every function of this basis. Lower k.")
    inverse = np.linalg.inv(triangle)
    penalised = inverse @ whitening(inverse.T @ raw.penalty @ inverse, raw.rank)
    penalised /= np.sqrt(np.mean((raw.values @ penalised) ** 2))
    unpenalised = inverse @ axes_of(triangle @ raw.unpenalised)
    unpenalised /= root_mean_squares(raw.values @ unpenalised)
    divisor = np.linalg.norm(raw.values @ np.hstack([penalised, unpenalised]), np.inf)
    return Smooth.of(raw.functions, unpenalised / divisor, penalised / divisor)


def random_effects(columns: Sequence[np.ndarray]) -> np.ndarray:
    """The products of indicators and numbers, the first variable changing fastest."""
    return reduce(row_products, reversed(columns))
