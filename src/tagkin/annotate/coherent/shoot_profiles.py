"""Soft assignment of photos to training shoots, and those shoots' keyword frequencies."""

from dataclasses import dataclass

import numpy as np

from tagkin.arrays.validation import FloatArray

MAX_PROFILES = 512
_INVERSE_TEMPERATURE = 12.0
# The membership score of the softmax's extra "no shoot" class.
_NO_SHOOT_SCORE = 0.1
# Added to each shoot's size, which shrinks the keyword frequencies of small shoots toward zero.
FREQUENCY_PSEUDOCOUNT = 2.0


@dataclass(frozen=True)
class ShootProfiles:
    """Profiles of the largest shoots.

    `coefficients`, `(n_labeled_landmarks, n_shoots)`, are the ridge coefficients for shoot
    membership. `keyword_frequencies` has shape `(n_shoots, n_keywords)`.
    """

    coefficients: FloatArray
    keyword_frequencies: FloatArray


def compute_shoot_weights(shoot_scores: FloatArray) -> FloatArray:
    """Return the softmax of `shoot_scores`, omitting the "no shoot" class (row sums below 1)."""
    weights = np.exp(_INVERSE_TEMPERATURE * (np.minimum(shoot_scores, 2) - _NO_SHOOT_SCORE))
    weights /= weights.sum(axis=1, keepdims=True) + 1
    return weights
