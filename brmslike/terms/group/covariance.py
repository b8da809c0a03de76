"""`gr(g, cov = A)`: a known covariance of the levels.

The effects are independent components times a root F of A, with F F' = A. Any root gives the same model. The sampler
gets the one under which the data, too, bear on each component separately, so that each can be centred as far as the
data know it: with L the Cholesky factor and N the rows in each level, that is L times the eigenvectors of L' N L.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from brmslike.design.matrices import cholesky_factor, matrix_for_levels, square_matrix
from brmslike.design.scope import Scope
from brmslike.errors import listing
from brmslike.formula.syntax import Name


class KnownCovariance:
    """`sizes` are the levels' numbers of rows. Without them the root is the Cholesky factor."""

    def __init__(self, scope: Scope, node: Name, labels: Sequence[str], sizes: np.ndarray | None) -> None:
        self.scope, self.node, self.labels, self.sizes = scope, node, labels, sizes
        self.cholesky = cholesky_factor(node, matrix_for_levels(scope, node, labels))

    @cached_property
    def _rotation(self) -> np.ndarray | None:
        if self.sizes is None:
            return None
        return np.linalg.eigh((self.cholesky.T * self.sizes) @ self.cholesky)[1]

    @property
    def root(self) -> np.ndarray:
        return self.cholesky if self._rotation is None else self.cholesky @ self._rotation

    def components(self, by_level: np.ndarray) -> np.ndarray:
        """Of a matrix whose rows are the levels."""
        found = solve_triangular(self.cholesky, by_level, lower=True)
        return found if self._rotation is None else self._rotation.T @ found

    def given_the_fitted(self, new: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """How new levels' effects regress on the fitted ones, new x fitted, and a root of the covariance that is left.

        A level that the matrix lacks is related to no other, which takes a variance that all levels share.
        """
        matrix, labels = square_matrix(self.scope, self.node)
        is_listed = np.isin(new, labels or [])
        variances = np.diag(matrix)
        if not is_listed.all() and not np.allclose(variances, variances[0], atol=0):
            absent = [label or "(missing)" for label, listed in zip(new, is_listed, strict=True) if not listed]
            raise self.node.error(
                f"{self.node} lacks the new levels {listing(absent)}, and its diagonal varies, so their variance is "
                'unknown. Add them to the matrix, or use sample_new_levels="uncertainty".'
            )
        slopes, root = np.zeros((len(new), len(self.labels))), np.eye(len(new)) * np.sqrt(variances[0])
        if is_listed.any():
            count, listed = len(self.labels), np.flatnonzero(is_listed).tolist()
            joint = matrix_for_levels(self.scope, self.node, [*self.labels, *(new[i] for i in listed)])
            across = solve_triangular(self.cholesky, joint[:count, count:], lower=True)
            slopes[listed] = solve_triangular(self.cholesky.T, across).T
            root[np.ix_(listed, listed)] = cholesky_factor(self.node, joint[count:, count:] - across.T @ across)
        return slopes, root
