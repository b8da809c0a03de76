"""The graph of neighbouring areas, and what conditional autoregressions need to know of it."""

from functools import cached_property
from typing import Any

import numpy as np

from brmslike.lazy import sparse


class Neighbours:
    """With W the adjacency matrix and D the numbers of neighbours, a field's precision is D - alpha W.

    Times the root of D, a field has the precision I - alpha N, where N is W normalised. N has the eigenvalue 1 in the
    `direction` of a constant field. The deflated N has 0 there, so that direction is standard normal at any alpha.
    """

    def __init__(self, is_neighbour: np.ndarray) -> None:
        self.adjacency = sparse.csc_array(is_neighbour).astype(float)
        self.counts = self.adjacency.sum(axis=0)
        self.direction = np.sqrt(self.counts / self.counts.sum())
        self.first, self.second = (ends.astype(np.int64) for ends in sparse.triu(self.adjacency).nonzero())

    @cached_property
    def parts(self) -> int:
        """How many sets of areas have no border with each other."""
        return sparse.csgraph.connected_components(self.adjacency, directed=False)[0]

    def deflated(self) -> np.ndarray:
        roots = np.sqrt(self.counts)
        return self.adjacency.toarray() / np.outer(roots, roots) - np.outer(self.direction, self.direction)

    @cached_property
    def _laplacian(self) -> Any:
        return sparse.csc_array(sparse.diags_array(self.counts) - self.adjacency)

    def intrinsic_log_determinant(self) -> float:
        """Of I less the deflated N, by the matrix-tree theorem. A prior over several parts is improper."""
        if self.parts > 1:
            return 0.0
        log_trees = np.log(np.abs(sparse.linalg.splu(self._laplacian[1:, 1:]).U.diagonal())).sum()
        return float(log_trees + np.log(self.counts.sum()) - np.log(self.counts).sum())

    def typical_variance(self) -> float:
        """The geometric mean of the variances of an intrinsic field that sums to 0 (Riebler and others 2016)."""
        share = 1 / len(self.counts)
        variances = np.diag(np.linalg.inv(self._laplacian.toarray() + share)) - share
        return float(np.exp(np.log(variances).mean()))
