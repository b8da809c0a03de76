"""A model without its numbers. Models of one structure share a graph, and so a compiled kernel."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from brmslike.errors import BrmslikeError
from brmslike.priors.density import Density
from brmslike.priors.distributions import DISTRIBUTIONS
from brmslike.terms.nonlinear import Program
from brmslike.terms.plan import Block, Step
from brmslike.terms.population import LinearForm


class PartForm(NamedTuple):
    """The parameters of a block that share a distribution and a kind of bounds."""

    key: str
    distribution: str
    bounds: str  # "", "positive", "lower", "upper" or "both"


class BlockForm(NamedTuple):
    key: str
    parts: tuple[PartForm, ...]
    scalar: bool
    ordered: bool
    latent: bool


class LikelihoodForm(NamedTuple):
    family: str
    links: tuple[tuple[str, str], ...]  # of the parameters that vary by row
    constants: tuple[tuple[str, str], ...]  # the family's name for each other parameter, and its block


@dataclass(frozen=True)
class Structure:
    likelihood: LikelihoodForm
    predictors: tuple[LinearForm, ...]
    program: Program  # empty unless the formula is non-linear
    blocks: tuple[BlockForm, ...]
    definitions: tuple[tuple[str, Step], ...]
    effects: tuple[tuple[str, Step], ...]
    inputs: tuple[tuple[str, int, str], ...]  # key, number of axes, dtype


class Part(NamedTuple):
    form: PartForm
    positions: np.ndarray  # in the block
    priors: list[Density]


def _bounds_kind(density: Density) -> str:
    if density.name == "constant":
        return ""
    if math.isfinite(density.ub):
        return "both" if math.isfinite(density.lb) else "upper"
    return "positive" if density.lb == 0 else "lower" if math.isfinite(density.lb) else ""


def split_block(block: Block) -> list[Part]:
    if block.latent_shape:
        return [Part(PartForm(f"{block.key}_normal", "normal", ""), np.arange(len(block.priors)), list(block.priors))]
    positions: dict[tuple[str, str], list[int]] = {}
    for position, density in enumerate(block.priors):
        if density.name == "horseshoe":
            raise BrmslikeError("horseshoe() is supported for plain coefficients only.")
        positions.setdefault((density.name, _bounds_kind(density)), []).append(position)
    if block.ordered and any(bounds for _, bounds in positions):
        raise BrmslikeError("bounds, and priors that imply them, are not supported on ordered thresholds.")
    return [
        Part(
            PartForm("_".join(filter(None, [block.key, *kind])), *kind),
            np.array(found),
            [block.priors[i] for i in found],
        )
        for kind, found in sorted(positions.items())
    ]


def block_form(block: Block, parts: list[Part]) -> BlockForm:
    return BlockForm(
        block.key, tuple(part.form for part in parts), block.scalar, block.ordered, bool(block.latent_shape)
    )


def argument_names(distribution: str) -> tuple[str, ...]:
    if distribution in DISTRIBUTIONS:
        return DISTRIBUTIONS[distribution].parameters
    return ("value",) if distribution == "constant" else ()


def block_inputs(block: Block, parts: list[Part]) -> dict[str, np.ndarray]:
    """The priors' numbers, and where each part's parameters stand in the block."""
    inputs: dict[str, np.ndarray] = {}
    for form, positions, priors in parts:
        inputs[f"{form.key}_positions"] = positions
        if block.latent_shape:
            continue
        numbers = {
            name: [prior.arguments[i] for prior in priors] for i, name in enumerate(argument_names(form.distribution))
        }
        numbers |= {"lb": [prior.lb for prior in priors], "ub": [prior.ub for prior in priors]}
        inputs |= {
            f"{form.key}_{name}": np.array(values[0] if block.scalar else values, dtype=float)
            for name, values in numbers.items()
        }
    inputs[f"{block.key}_order"] = np.argsort(np.concatenate([part.positions for part in parts]))
    return inputs
