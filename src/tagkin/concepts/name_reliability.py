"""The reliability of a keyword's name, estimated from its agreement with the keyword's photos."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tagkin.arrays.validation import FloatArray
from tagkin.arrays.vectors import normalize_rows
from tagkin.concepts.scale import center_directions

_MAX_ANCHORS = 1000


def estimate_name_reliability(
    name_vectors: FloatArray, feature_means: Sequence[FloatArray]
) -> NDArray[np.float64]:
    """Return a reliability in [0, 1] per name; it is near 0 for a dog named Pepper.

    `feature_means` holds the keywords' mean vectors for each feature. Names are compared with the
    features of the same dimension, and the feature with the highest total agreement is used.
    Without such a feature, the cosine similarity profiles of names and of means are compared.
    """
    names, directions = (
        center_directions(name_vectors),
        [center_directions(means) for means in feature_means],
    )
    anchors = np.arange(len(names))[:: len(names) // _MAX_ANCHORS + 1]
    candidates = [(names, photos) for photos in directions if photos.shape == names.shape] or [
        (
            _compute_similarity_profiles(names, anchors),
            _compute_similarity_profiles(photos, anchors),
        )
        for photos in directions
    ]
    return max((_score_agreement(*pair, anchors) for pair in candidates), key=np.sum)


def _score_agreement(
    names: FloatArray, photos: FloatArray, anchors: NDArray[np.intp]
) -> NDArray[np.float64]:
    similarities = np.einsum("ij,ij->i", names, photos, dtype=np.float64)
    has_name = np.asarray(names.any(axis=1))
    anchors = anchors[has_name[anchors]]
    if len(anchors) < 2:
        return np.zeros(len(similarities))
    # Two reference levels: the standard deviation of the similarity to other keywords' photos, and
    # the upper quartile of the similarity to a keyword's own photos.
    null_std = (names[anchors] @ photos[anchors].T)[~np.eye(len(anchors), dtype=bool)].std()
    upper_quartile = np.quantile(similarities[has_name], 0.75)
    low, high = (
        max(null_std, 0.2 * upper_quartile),
        max(2.5 * null_std, 0.55 * upper_quartile, 1e-6),
    )
    ramp = np.clip((similarities - low) / (high - low), 0, 1)
    return np.asarray(ramp**2 * (3 - 2 * ramp))  # Smoothstep: weak agreement maps to nearly 0.


def _compute_similarity_profiles(directions: FloatArray, anchors: NDArray[np.intp]) -> FloatArray:
    """Represent each keyword by its normalized cosine similarities to the anchor keywords."""
    cosines = directions @ directions[anchors].T
    cosines[anchors, np.arange(len(anchors))] = 0
    return normalize_rows(cosines)
