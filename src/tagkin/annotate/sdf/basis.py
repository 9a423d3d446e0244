"""The transformation A of eq. 6, in linear and kernelized form."""

from dataclasses import dataclass

import numpy as np

from tagkin.annotate.sdf.constraints import Float64Array
from tagkin.annotate.sdf.kernel import compute_rbf_kernel
from tagkin.arrays.validation import FloatArray


@dataclass(frozen=True)
class LinearBasis:
    """A is the identity: one weight for each feature."""

    n_features: int

    def __call__(self, X: FloatArray) -> FloatArray:
        return X

    def compute_regularizer(self) -> Float64Array:
        """Return the matrix L of eq. 12, `(n_features, n_features)`."""
        return np.eye(self.n_features)


@dataclass(frozen=True, eq=False)
class KernelBasis:
    """A^T x holds the kernel values of x with the basis photos (eq. 7)."""

    photos: FloatArray
    gamma: float
    clip_thresholds: FloatArray | None = None
    """Per basis photo, the kernel value above which its feature has gradient `slope`."""
    slope: float = 0.0

    def __call__(self, X: FloatArray) -> FloatArray:
        return self.soft_clip(compute_rbf_kernel(X, self.photos, self.gamma))

    def soft_clip(self, kernel: FloatArray) -> FloatArray:
        """Scale the part of each kernel value above `clip_thresholds` by `slope`.

        A basis photo's kernel value with itself is 1, far above that of any unseen photo. Without
        clipping, the association model overfits to this self-similarity.
        """
        if self.clip_thresholds is None:
            return kernel
        return np.minimum(
            kernel, self.clip_thresholds + self.slope * (kernel - self.clip_thresholds)
        )

    def compute_regularizer(self) -> Float64Array:
        """Return the matrix L of eq. 12, `(n_basis, n_basis)`."""
        return np.square(compute_rbf_kernel(self.photos, self.photos, self.gamma), dtype=np.float64)
