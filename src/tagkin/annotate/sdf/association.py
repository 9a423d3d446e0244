"""The probability that a photo belongs to a cluster (section 3.3.1)."""

from dataclasses import dataclass

import numpy as np

from tagkin.annotate.sdf.regression import SATURATED_LOGIT, fit_logistic
from tagkin.arrays.validation import FloatArray
from tagkin.arrays.vectors import sigmoid

_L2_PENALTY = 0.2


@dataclass(frozen=True, eq=False)
class Association:
    """A logistic regression on a photo's distances to the cluster's members."""

    coefficients: FloatArray
    intercept: float

    def __call__(self, distances: FloatArray) -> FloatArray:
        return sigmoid(distances @ self.coefficients + self.intercept)


def fit_association(distances: FloatArray, n_members: int, n_nonmembers: int) -> Association:
    """Fit the logistic regression that separates a cluster's members from other photos.

    The first `n_members` rows of `distances` are the members. The remaining rows are a sample of
    the `n_nonmembers` other photos; the intercept is corrected for the sampling rate.
    """
    n_sampled = len(distances) - n_members
    if n_sampled == 0:
        return Association(np.zeros(distances.shape[1], np.float32), SATURATED_LOGIT)
    # Normalize the distances: their scale differs between clusters, but `_L2_PENALTY` does not.
    center = distances.mean(axis=0, dtype=np.float64)
    centered = distances - center
    scale = np.linalg.norm(centered) / np.sqrt(len(centered)) or 1.0
    targets = np.repeat([1.0, 0.0], [n_members, n_sampled])
    coefficients, intercept = fit_logistic(centered / scale, targets, _L2_PENALTY)
    coefficients /= scale
    intercept += np.log(n_sampled / n_nonmembers) - center @ coefficients
    return Association(coefficients.astype(np.float32), float(intercept))
