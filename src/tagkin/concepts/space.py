"""The centered and normalized vector space in which a collection's photos are compared."""

import numpy as np

from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import compute_row_mean, normalize_rows

_SAMPLE_SIZE = 8192
_BACKGROUND_SIZE = 512
_MAX_AXES = 768
_VARIANCE_FLOOR = 3.0  # Relative to the mean variance.


class PhotoSpace:
    """Centers photo vectors on the collection mean, which removes their common component.

    `background` is a random sample of the normalized vectors that represents the collection.
    """

    def __init__(self, X: FloatArray, rng: np.random.RandomState) -> None:
        self._X = X
        rows = rng.permutation(len(X))[:_SAMPLE_SIZE]
        self._center = compute_row_mean(X, rows)
        sample = self.compute_directions(rows)
        self.background_rows = rows[:_BACKGROUND_SIZE]
        self.background = sample[:_BACKGROUND_SIZE].copy()
        self.variances, self.axes = _compute_principal_axes(sample, rng)

    def compute_directions(self, rows: IndexArray) -> FloatArray:
        """Return `X[rows]`, centered and normalized to unit length."""
        return normalize_rows(self._X[rows] - self._center)

    def whiten_partially(self, vectors: FloatArray) -> FloatArray:
        """Project onto the principal axes and down-weight those of high variance.

        The exponent is half that of whitening. Low-variance axes, which are mostly noise, are not
        amplified.
        """
        floor = max(_VARIANCE_FLOOR * float(self.variances.mean()), 1e-12)
        return np.asarray(vectors @ self.axes * (1 + self.variances / floor) ** -0.25)


def _compute_principal_axes(
    sample: FloatArray, rng: np.random.RandomState
) -> tuple[FloatArray, FloatArray]:
    if sample.shape[1] > 2 * _MAX_AXES:
        from sklearn.utils.extmath import randomized_svd

        _, singular_values, axes = randomized_svd(sample, _MAX_AXES, n_iter=1, random_state=rng)
        return singular_values**2 / len(sample), axes.T
    variances, axes = np.linalg.eigh(sample.T @ sample / len(sample))
    return np.maximum(variances, 0), axes
