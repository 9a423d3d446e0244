"""Multi-output kernel ridge regression, with closed-form leave-one-group-out residuals.

With hat matrix `H`, the residuals of a group `g` in a fit without it are `(I - H[g, g])^-1` times
its residuals in the full fit, so cross-validation needs no refit.
"""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import lapack

from tagkin.annotate.coherent.kernel import compute_rbf_kernel
from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import UnitVectorLoader, iter_blocks

RIDGE_ALPHA = 0.2
# Keeps the landmark kernel matrix positive definite in float32, even with duplicates.
_JITTER = 0.01
_BLOCK_SIZE = 4096


class ExactKernelRidge:
    """The exact solver: every example is a landmark. Memory is quadratic in their number."""

    def __init__(
        self, landmarks: FloatArray, targets: sparse.csr_array, weights: FloatArray
    ) -> None:
        self._cosines = landmarks @ landmarks.T
        factor = _compute_cholesky(compute_rbf_kernel(self._cosines), RIDGE_ALPHA / weights)
        self._inverse = lapack.spotri(factor, lower=True, overwrite_c=True)[0].T
        # Symmetrize in blocks, because transposing the whole matrix causes CPU cache misses.
        for block in iter_blocks(len(weights), 128):
            self._inverse[block.start :, block] += np.triu(self._inverse[block, block.start :], 1).T
        self.coefficients: FloatArray = np.ascontiguousarray((targets.T @ self._inverse).T)

    def compute_cosines(self, indices: IndexArray, unit_vectors: FloatArray) -> FloatArray:
        """Return the landmarks' cosines with the examples at `indices` (`unit_vectors`)."""
        return self._cosines[indices]

    def compute_held_out_residuals(
        self,
        indices: IndexArray,
        groups: Sequence[IndexArray],
        cosines: FloatArray,
        targets: FloatArray,
    ) -> FloatArray:
        """Return the held-out residuals at `indices`. `groups` partitions `range(len(indices))`."""
        return _solve_by_group(
            self._inverse[np.ix_(indices, indices)], self.coefficients[indices], groups
        )


class NystromRidge:
    """The Nyström approximation, fitted in blocks. Time is linear in the number of examples."""

    def __init__(
        self,
        indices: IndexArray,
        targets: sparse.csr_array,
        weights: FloatArray,
        load_unit_vectors: UnitVectorLoader,
    ) -> None:
        """Fit to all examples, using those at `indices` as landmarks."""
        self._weights = weights
        self._landmark_indices = np.full(len(weights), -1)
        self._landmark_indices[indices] = np.arange(len(indices))
        self._landmarks = landmarks = load_unit_vectors(indices)
        factor = _compute_cholesky(compute_rbf_kernel(landmarks @ landmarks.T), _JITTER)
        whitening = lapack.strtri(factor, lower=True, overwrite_c=True)[0]
        gram = np.zeros(whitening.shape)
        moments = np.zeros((targets.shape[1], len(landmarks)), dtype=np.float32)
        for block in iter_blocks(len(weights), _BLOCK_SIZE):
            sqrt_weights = np.sqrt(weights[block])
            kernels = compute_rbf_kernel(
                load_unit_vectors(np.arange(block.start, block.stop)) @ landmarks.T
            )
            features = _multiply_triangular(whitening, kernels.T)
            features *= sqrt_weights
            gram += features @ features.T
            moments += (sparse.diags_array(sqrt_weights) @ targets[block]).T @ features.T
        factor = _compute_cholesky(gram, RIDGE_ALPHA).astype(np.float32)
        # Rows of `kernels @ basis.T` have the entries of H as their dot products.
        self._basis = linalg.solve_triangular(factor, whitening, lower=True, check_finite=False)
        solved = linalg.solve_triangular(factor, moments.T, lower=True, check_finite=False)
        self.coefficients: FloatArray = self._basis.T @ solved

    def compute_cosines(self, indices: IndexArray, unit_vectors: FloatArray) -> FloatArray:
        """Return the landmarks' cosines with the examples at `indices` (`unit_vectors`)."""
        return unit_vectors @ self._landmarks.T

    def compute_held_out_residuals(
        self,
        indices: IndexArray,
        groups: Sequence[IndexArray],
        cosines: FloatArray,
        targets: FloatArray,
    ) -> FloatArray:
        """Return the held-out residuals at `indices`. `groups` partitions `range(len(indices))`."""
        kernels = compute_rbf_kernel(cosines)
        projected = _multiply_triangular(self._basis, kernels.T)
        weights = self._weights[indices]
        system = -(projected.T @ projected) * weights
        system[np.diag_indices_from(system)] += 1
        residuals = _solve_by_group(system, targets - kernels @ self.coefficients, groups)
        # A held-out photo would still contribute through its own landmark, so condition the fit on
        # that landmark's coefficients being zero.
        landmark_indices = self._landmark_indices[indices]
        for group in groups:
            group_landmarks = landmark_indices[group][landmark_indices[group] >= 0]
            if len(group_landmarks):
                columns = self._basis[:, group_landmarks]
                cross = projected[:, group].T @ columns
                influence = np.linalg.solve(system[np.ix_(group, group)], cross)
                weighted_cross = cross.T * weights[group]
                held_out_coefficients = (
                    self.coefficients[group_landmarks] - weighted_cross @ residuals[group]
                )
                covariance = columns.T @ columns + weighted_cross @ influence
                residuals[group] += influence @ np.linalg.solve(covariance, held_out_coefficients)
        return residuals


def _compute_cholesky(matrix: FloatArray, diagonal: FloatArray | float) -> FloatArray:
    """Add `diagonal` to `matrix` in place and return its lower Cholesky factor.

    Only the upper triangle of `matrix` is read.
    """
    matrix[np.diag_indices_from(matrix)] += diagonal
    factor: FloatArray = linalg.cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    return factor


def _multiply_triangular(lower: FloatArray, columns: FloatArray) -> FloatArray:
    """Return `lower @ columns` for triangular `lower`, in about half the time of a dense product.

    SciPy's BLAS `trmm` uses a second thread pool, which contends with NumPy's.
    """
    product = np.empty(columns.shape, dtype=np.float32, order="F")
    for rows in iter_blocks(len(lower), 384):
        np.matmul(columns[: rows.stop].T, lower[rows, : rows.stop].T, out=product[rows].T)
    return product


def _solve_by_group(
    system: FloatArray, values: FloatArray, groups: Sequence[IndexArray]
) -> FloatArray:
    solved: FloatArray = values / system.diagonal()[:, None]
    for group in groups:
        if len(group) > 1:
            solved[group] = np.linalg.solve(system[np.ix_(group, group)], values[group])
    return solved
