"""A structure's graph as functions of arrays, for all draws at once. Each is built once and kept."""

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from threading import RLock

import numpy as np
import pytensor.tensor as pt
from pytensor.graph import vectorize_graph

from brmslike.lazy import Tensor
from brmslike.model.bambi_model import BambiModel
from brmslike.model.interpreter import Interpreter
from brmslike.model.likelihood import Likelihood
from brmslike.specification.specification import Specification
from brmslike.specification.structure import LikelihoodForm, Structure

type Arrays = Mapping[str, np.ndarray]

BUILDING = RLock()  # PyTensor's settings, which change while a graph is built, are global


class ModelFunctions:
    """Built on stand-in numbers, so nothing of one table can find its way into another's results."""

    def __init__(self, structure: Structure) -> None:
        stand_ins = {
            key: np.arange(2**axes).reshape((2,) * axes).astype(dtype) for key, axes, dtype in structure.inputs
        }
        self.model = BambiModel(structure, stand_ins)
        self.graph, self.pymc = self.model.variables, self.model.backend.model
        self._interpreters: dict[object, Interpreter] = {}

    @cached_property
    def free(self) -> dict[str, Tensor]:
        """The unconstrained variables that the sampler moves. Sorted, since Bambi's order differs between processes."""
        return {key: self.pymc.rvs_to_values[self.graph.free[key]] for key in sorted(self.graph.free)}

    def results(self, keys: Sequence[str], free: Arrays, inputs: Arrays) -> dict[str, np.ndarray]:
        """Named values, from draws of the unconstrained variables."""
        topic = ("results", *keys)
        with BUILDING:
            if topic not in self._interpreters:
                outputs = self.pymc.replace_rvs_by_values([self.graph.tensors[key] for key in keys])
                self._interpreters[topic] = self._vectorised(self.free, outputs)
        size = len(next(iter(free.values())))
        found = self._interpreters[topic]({**inputs, **{f"draws of {key}": value for key, value in free.items()}})
        shapes = [
            value.shape[value.ndim - self.graph.tensors[key].ndim :] for key, value in zip(keys, found, strict=True)
        ]
        return {
            key: np.broadcast_to(value, (size, *shape)) for key, value, shape in zip(keys, found, shapes, strict=True)
        }

    def predictors(self, keys: Sequence[str], draws: Arrays, inputs: Arrays) -> dict[str, np.ndarray]:
        """Linear predictors, from draws of the named variables. Each broadcasts to draws x rows."""
        given = [key for key in draws if key in self.graph.tensors]
        topic = ("predictors", tuple(keys), tuple(given))
        with BUILDING:
            if topic not in self._interpreters:
                cuts = {key: self.graph.tensors[key] for key in given}
                self._interpreters[topic] = self._vectorised(cuts, [self.model.etas[key] for key in keys])
        found = self._interpreters[topic]({**inputs, **{f"draws of {key}": draws[key] for key in given}})
        return {key: np.atleast_2d(value) for key, value in zip(keys, found, strict=True)}

    def _vectorised(self, cuts: Mapping[str, Tensor], outputs: Sequence[Tensor]) -> Interpreter:
        batched = {key: pt.tensor(shape=(None, *cut.type.shape), dtype="float64") for key, cut in cuts.items()}
        outputs = vectorize_graph(list(outputs), {cuts[key]: batch for key, batch in batched.items()})
        return Interpreter(
            {**self.graph.shared, **{f"draws of {key}": batch for key, batch in batched.items()}}, outputs
        )


@lru_cache(maxsize=128)
def _functions_of(structure: Structure) -> ModelFunctions:
    return ModelFunctions(structure)


def functions_of(structure: Structure) -> ModelFunctions:
    with BUILDING:
        return _functions_of(structure)


@lru_cache(maxsize=512)
def _traced(form: LikelihoodForm, method: str, axes: tuple[tuple[str, int], ...]) -> Interpreter:
    tensors = {key: pt.tensor(shape=(None,) * count, dtype="float64") for key, count in axes}
    return Interpreter(tensors, [getattr(Likelihood(form, tensors), method)()])


def evaluate(form: LikelihoodForm, method: str, arrays: Arrays, rng: np.random.Generator | None = None) -> np.ndarray:
    """One of `Likelihood`'s methods, on arrays that broadcast against each other."""
    with BUILDING:
        interpreter = _traced(form, method, tuple((key, array.ndim) for key, array in arrays.items()))
    return interpreter(arrays, rng)[0]


def inspectable_model(spec: Specification) -> BambiModel:
    """The model on the real table, printing its priors."""
    notes = {block.key: "; ".join(dict.fromkeys(map(str, block.priors))) for block in spec.plan.blocks}
    with BUILDING:
        return BambiModel(spec.structure, spec.inputs, notes)
