"""Centering and L2 normalization of photo vectors, which makes their cosines discriminative."""

from dataclasses import dataclass

import numpy as np

from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import compute_row_mean, normalize_rows, sample_evenly

_SCALE_SAMPLE_SIZE = 4096


@dataclass(frozen=True)
class SphereProjection:
    """Centers vectors, appends a constant coordinate and normalizes them to unit length.

    The extra coordinate preserves the distance from `center`, which matters with few features and
    is negligible with hundreds. `scale` is the root mean square of that distance.
    """

    center: FloatArray
    scale: float

    @classmethod
    def fit(cls, X: FloatArray, rows: IndexArray) -> SphereProjection:
        """Estimate `center` and `scale` from `X[rows]`."""
        center = compute_row_mean(X, rows)
        offsets = X[rows[sample_evenly(len(rows), _SCALE_SAMPLE_SIZE)]] - center
        sum_of_squares = np.einsum("ij,ij->", offsets, offsets, dtype=np.float64)
        return cls(center, float(np.sqrt(sum_of_squares / max(len(offsets), 1))) or 1.0)

    def transform(self, X: FloatArray) -> FloatArray:
        """Return unit vectors of shape `(n_photos, n_features + 1)`."""
        augmented = np.empty((len(X), X.shape[1] + 1), dtype=np.float32)
        np.subtract(X, self.center, out=augmented[:, :-1])
        augmented[:, -1] = self.scale * self._bias
        return normalize_rows(augmented)

    def compute_norms(self, unit_vectors: FloatArray) -> FloatArray:
        """Return the norms before normalization, in units of `scale` (typically about 1)."""
        return np.asarray(self._bias / np.maximum(unit_vectors[:, -1], 1e-9), dtype=np.float32)

    @property
    def _bias(self) -> float:
        return float(np.sqrt(2 / len(self.center)))
