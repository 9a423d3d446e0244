"""Feature scaling and the RBF kernel."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import compute_row_mean, iter_blocks, normalize_rows

# Fraction of the mean variance added to each feature's variance, which bounds the scale factor of
# nearly constant features.
_VARIANCE_PRIOR = 0.05
# A principal component is divided by this power of its variance; 0.5 would whiten it fully.
_WHITENING_EXPONENT = 0.25
_MIN_RELATIVE_VARIANCE = 1e-5


@dataclass(frozen=True, eq=False)
class FeatureScaler:
    """Standardizes each feature, then normalizes each row to unit length.

    Without normalization, low-contrast photos become hubs: the nearest neighbors of most photos. A
    constant last coordinate preserves the norm information, which matters with few features.
    `axes`, if given, is a projection that follows, with a second normalization.
    """

    center: FloatArray
    scale: FloatArray
    axes: NDArray[np.float64] | None = None

    @classmethod
    def from_data(cls, X: FloatArray, rows: IndexArray) -> FeatureScaler:
        """Estimate the mean and the regularized standard deviation from `X[rows]`."""
        center = compute_row_mean(X, rows)
        variance = np.zeros(X.shape[1])
        for block in iter_blocks(len(rows)):
            variance += np.square(X[rows[block]] - center, dtype=np.float64).sum(axis=0) / len(rows)
        scale = np.sqrt(variance + _VARIANCE_PRIOR * (variance.mean() or 1.0))
        return cls(center, scale.astype(np.float32))

    def with_principal_axes(self, X: FloatArray, rows: IndexArray, count: int) -> FeatureScaler:
        """Return a scaler that also projects onto up to `count` principal axes of `X[rows]`.

        A diagonal W cannot separate correlated features, and principal components are uncorrelated.
        """
        moments = np.zeros((X.shape[1] + 1,) * 2)
        for block in iter_blocks(len(rows)):
            scaled = self(X[rows[block]])
            moments += scaled.T @ scaled
        variances, axes = np.linalg.eigh(moments / len(rows))
        kept = np.flatnonzero(variances > _MIN_RELATIVE_VARIANCE * variances[-1])[-count:]
        return replace(self, axes=axes[:, kept] / variances[kept] ** _WHITENING_EXPONENT)

    def __call__(self, X: FloatArray) -> FloatArray:
        width = X.shape[1] + 1 if self.axes is None else self.axes.shape[1]
        result = np.empty((len(X), width), np.float32)
        for block in iter_blocks(len(X)):
            scaled = np.ones((len(X[block]), X.shape[1] + 1), np.float32)
            scaled[:, :-1] = (X[block] - self.center) / self.scale
            if self.axes is not None:
                # In float32, a row's rounding error would depend on its position in the block.
                scaled = (scaled @ self.axes).astype(np.float32)
            result[block] = normalize_rows(scaled)
        return result


def compute_rbf_kernel(A: FloatArray, B: FloatArray, gamma: float) -> FloatArray:
    """Return exp(-gamma |a - b|^2 / 2) between rows of unit length, `(n_a, n_b)`."""
    result: FloatArray = A @ B.T
    result -= 1
    result *= gamma
    return np.exp(result, out=result)


def compute_squared_distances(A: FloatArray, B: FloatArray) -> FloatArray:
    """Return squared Euclidean distances between the rows of `A` and `B`, `(n_a, n_b)`."""
    result: FloatArray = A @ (-2 * B).T
    result += np.einsum("ij,ij->i", A, A)[:, None]
    result += np.einsum("ij,ij->i", B, B)
    return np.maximum(result, 0, out=result)
