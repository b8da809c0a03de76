"""Predictions of several responses at once. They lie on a last axis, and their log-likelihoods are joined."""

from collections.abc import Callable, Sequence

import numpy as np

from brmslike.errors import BrmslikeError
from brmslike.model.functions import evaluate_together
from brmslike.results.prediction import Prediction
from brmslike.results.quantity import Batch, Layout, Quantity


class JointPrediction:
    """It has the methods of `Prediction`."""

    def __init__(self, each: Sequence[Prediction]) -> None:
        self.each, first = each, each[0]
        self.outcomes, self.scope, self.rng = [one.outcome for one in each], first.scope, first.rng
        if not all(one.scope.table.index.equals(first.scope.table.index) for one in each):
            raise BrmslikeError("under subset() the responses have different rows. Choose one with resp=.")
        together = [codes for one in each for codes in one.together]
        self.layout = Layout.of(first.scope.table, first.draw_ids, min(one.step for one in each), together)
        self.cholesky = first.draws.get(first.spec.structure.rescor)

    def _stacked(self, of: Callable[[Prediction], Quantity]) -> Quantity:
        """A response with categories has a place for each."""
        parts = list(map(of, self.each))
        labels = [
            label
            for outcome, part in zip(self.outcomes, parts, strict=True)
            for label in [f"{outcome.resp}: {category}" for category in part.categories] or [outcome.resp]
        ]
        return Quantity(self.layout, lambda batch: np.dstack([part.at(batch) for part in parts]), tuple(labels))

    def epred(self, dpar: str | None = None, nlpar: str | None = None) -> Quantity:
        return self._stacked(lambda one: one.epred(dpar, nlpar))

    def linpred(self, transform: bool = False, dpar: str | None = None, nlpar: str | None = None) -> Quantity:
        return self._stacked(lambda one: one.linpred(transform, dpar, nlpar))

    def completed(self) -> Quantity:
        return self._stacked(Prediction.completed)

    def memberships(self) -> Quantity:
        return self._stacked(Prediction.memberships)

    def simulated(self) -> Quantity:
        if self.cholesky is None:
            return self._stacked(Prediction.simulated)
        cholesky = self.cholesky

        def draw(batch: Batch) -> np.ndarray:
            rows = [one.distributions(batch, one.conditions) for one in self.each]
            errors = self.rng.standard_normal((*rows[0].shape, len(rows))) @ cholesky.swapaxes(1, 2)
            if "nu" in rows[0].arrays:
                nu = np.broadcast_to(rows[0].value("nu"), rows[0].shape)
                errors *= np.sqrt(nu / self.rng.chisquare(nu))[..., None]
            return np.dstack([own.value("mu") + own.value("sigma") * errors[..., i] for i, own in enumerate(rows)])

        return Quantity(self.layout, draw, tuple(outcome.resp for outcome in self.outcomes))

    def log_lik(self) -> Quantity:
        if self.cholesky is None:
            parts = [one.log_lik() for one in self.each]
            return Quantity(self.layout, lambda batch: np.sum([part.at(batch) for part in parts], axis=0))
        cholesky, given = self.cholesky, [one.complete_observations() for one in self.each]

        def joint(batch: Batch) -> np.ndarray:
            rows = [one.distributions(batch, own) for one, own in zip(self.each, given, strict=True)]
            return evaluate_together([own.form for own in rows], [own.arrays for own in rows], cholesky)

        return Quantity(self.layout, joint)

    def residual(self, method: str) -> Quantity:
        return self._stacked(lambda one: one.residual(method))
