"""How a term makes the rows of a response depend on each other."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from brmslike.families.family import Values
from brmslike.lazy import Tensor


class SampledRows(Protocol):
    """All the fitted rows of a response, in the graph of one draw."""

    values: Values  # the parameters. With se(), sigma is the total of it and the model's own, which is `own_sigma`
    rows: Mapping[str, Tensor]  # y, and the inputs of the response terms

    def with_mean(self, eta: Tensor) -> Self:
        """With another predictor of the mean, on the link's scale."""

    def log_likelihood(self) -> Tensor:
        """By row, as if the rows were independent."""


class PredictedRows(Protocol):
    """Some rows of a response, with all the rows that they depend on. Arrays broadcast to draws x rows."""

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """The parameters on their links' scales, y if it is known, and the response terms."""

    @property
    def inputs(self) -> Mapping[str, np.ndarray]:
        """The terms' inputs, those that go by row for these rows only."""

    @property
    def draws(self) -> Mapping[str, np.ndarray]: ...

    @property
    def rng(self) -> np.random.Generator: ...

    @property
    def shape(self) -> tuple[int, int]: ...

    def value(self, name: str) -> np.ndarray:
        """A parameter on its own scale, named as in `SampledRows.values`."""

    def changed(self, **arrays: np.ndarray) -> Self: ...

    def of_rows(self, positions: np.ndarray) -> Self:
        """Some of them, to treat as independent."""

    def log_likelihood(self) -> np.ndarray:
        """This and `draw` treat the rows as independent."""

    def expected(self) -> np.ndarray: ...

    def draw(self) -> np.ndarray: ...


@dataclass(frozen=True)
class Dependence:
    """Rows that are independent. A subclass holds keys and counts, never data, and overrides what it changes."""

    def log_density(self, graph: Any, rows: SampledRows) -> Tensor:
        """The joint log likelihood, as one number or as terms that add up to it."""
        return rows.log_likelihood()

    def conditional(self, rows: PredictedRows) -> PredictedRows:
        """The rows with the mean that each has given the others. Every prediction starts from these."""
        return rows

    def log_likelihood(self, rows: PredictedRows) -> np.ndarray:
        """Of each row, as leave-one-out cross-validation needs it."""
        return rows.log_likelihood()

    def expected(self, rows: PredictedRows) -> np.ndarray:
        return rows.expected()

    def draw(self, rows: PredictedRows) -> np.ndarray:
        return rows.draw()
