"""The PyMC variables of a model: inputs, priors, and the steps that terms define."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions import transforms

from brmslike.lazy import Tensor
from brmslike.model.loop_op import LoopOp
from brmslike.priors.distributions import DISTRIBUTIONS
from brmslike.specification.structure import BlockForm, PartForm, Structure, argument_names
from brmslike.terms.plan import Loop


class ModelGraph:
    """Makes each variable on first use, inside the PyMC model that Bambi is building."""

    def __init__(self, structure: Structure, inputs: Mapping[str, np.ndarray]) -> None:
        self.inputs = inputs
        self.blocks = {block.key: block for block in structure.blocks}
        self.definitions = dict(structure.definitions)
        self.tensors: dict[str, Tensor] = {}
        self.shared: dict[str, Tensor] = {}
        self.free: dict[str, Tensor] = {}  # the random variable of each part, or of each ordered block

    def __getitem__(self, key: str) -> Tensor:
        if key not in self.tensors:
            self.keep(key, self.definitions[key](self) if key in self.definitions else self._block(self.blocks[key]))
        return self.tensors[key]

    def data(self, key: str) -> Tensor:
        if key not in self.shared:
            self.shared[key] = pm.Data(f"{key}_data", self.inputs[key])
        return self.shared[key]

    def keep(self, key: str, value: Tensor) -> Tensor:
        self.tensors[key] = pm.Deterministic(f"{key}_value", pt.as_tensor(value))
        return self.tensors[key]

    def loop(self, loop: Loop, *inputs: Tensor) -> list[Tensor]:
        return LoopOp(loop)(*inputs, return_list=True)

    def add_density(self, key: str, log_density: Tensor) -> None:
        pm.Potential(key, log_density)

    def _block(self, block: BlockForm) -> Tensor:
        if block.ordered:
            return self._ordered(block)
        parts = [self._part(block, part) for part in block.parts]
        return parts[0] if len(parts) == 1 else pt.concatenate(parts)[self.data(f"{block.key}_order")]

    def _part(self, block: BlockForm, part: PartForm) -> Tensor:
        if part.distribution == "constant":
            return self.data(f"{part.key}_value")
        shape = () if block.scalar else (self.data(f"{part.key}_positions").shape[0],)
        # A latent block gets its density from the term that uses it.
        kind, arguments = (pm.Flat, {}) if block.latent else self._distribution(part)
        if part.bounds in ("", "positive"):
            transform = transforms.log if part.bounds else None
            self.free[part.key] = kind(part.key, **arguments, shape=shape, default_transform=transform)
        else:
            self.free[part.key] = self._truncated(part, kind, arguments, shape)
        return self.free[part.key]

    def _distribution(self, part: PartForm) -> tuple[Any, dict[str, Tensor]]:
        name = "Flat" if part.distribution == "flat" else DISTRIBUTIONS[part.distribution].pymc
        return getattr(pm, name), {arg: self.data(f"{part.key}_{arg}") for arg in argument_names(part.distribution)}

    def _truncated(self, part: PartForm, kind: Any, arguments: dict[str, Tensor], shape: tuple[Tensor, ...]) -> Tensor:
        """Truncation only rescales a prior, so keeping the sampler within the bounds is all it takes."""

        def logp(value: Tensor, lb: Tensor, ub: Tensor, *given: Tensor) -> Tensor:
            return pm.logp(kind.dist(**dict(zip(arguments, given, strict=True))), value, warn_rvs=False)

        def bounds(rng: Tensor, size: Tensor, lb: Tensor, ub: Tensor, *_: Tensor) -> tuple[Tensor, Tensor]:
            return None if part.bounds == "upper" else lb, None if part.bounds == "lower" else ub

        ends = self.data(f"{part.key}_lb"), self.data(f"{part.key}_ub")
        transform = transforms.Interval(bounds_fn=bounds)
        return pm.CustomDist(part.key, *ends, *arguments.values(), logp=logp, shape=shape, default_transform=transform)

    def _ordered(self, block: BlockForm) -> Tensor:
        shape = (self.data(f"{block.key}_order").shape[0],)
        values = self.free[block.key] = pm.Flat(block.key, shape=shape, default_transform=transforms.ordered)
        for part in block.parts:
            kind, arguments = self._distribution(part)
            own = values if len(block.parts) == 1 else values[self.data(f"{part.key}_positions")]
            self.add_density(f"{part.key}_density", pm.logp(kind.dist(**arguments), own, warn_rvs=False))
        return values
