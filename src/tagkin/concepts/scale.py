"""Normalization of views to a common scale, so that their weights are comparable."""

import numpy as np
from numpy.typing import NDArray

from tagkin.arrays.validation import FloatArray
from tagkin.arrays.vectors import normalize_rows

TARGET_MEAN = 0.5
TARGET_STD = 0.05
_PRIOR_KEYWORD_COUNT = 2
_PRIOR_PAIR_COUNT = 5
_MAX_SAMPLE_KEYWORDS = 1000


def center_directions(
    profiles: FloatArray, weights: NDArray[np.floating] | None = None
) -> FloatArray:
    """Normalize the rows, subtract their weighted mean and renormalize, which reduces hubness.

    The mean is shrunk toward zero; otherwise the keywords of a very small vocabulary would all be
    negatively correlated.
    """
    directions = normalize_rows(profiles)
    present = directions.any(axis=1)
    row_weights = present * (1.0 if weights is None else weights)
    average = (row_weights / (row_weights.sum() + _PRIOR_KEYWORD_COUNT)).astype(
        np.float32
    ) @ directions
    directions -= average
    directions[~present] = 0
    return normalize_rows(directions)


def compute_cosine_view(directions: FloatArray) -> FloatArray:
    """Return dissimilarities with mean `TARGET_MEAN` between rows of at most unit length.

    One minus the cosine is raised to the power that gives a standard deviation near `TARGET_STD`,
    and clipped at 1. The diagonal is 0. A shorter row's dissimilarities are closer to the mean.
    """
    view = directions @ directions.T
    np.maximum(np.subtract(1, view, out=view), 0, out=view)
    sample = np.flatnonzero(directions.any(axis=1))[:: len(view) // _MAX_SAMPLE_KEYWORDS + 1]
    pair_values = view[np.ix_(sample, sample)][np.triu_indices(len(sample), 1)].astype(np.float64)
    # Pseudo-observations with the target mean and variance regularize very small vocabularies.
    n_pairs, target_relative_std = len(pair_values) + _PRIOR_PAIR_COUNT, TARGET_STD / TARGET_MEAN
    mean = (pair_values.sum() + _PRIOR_PAIR_COUNT) / n_pairs
    relative_std = np.sqrt(
        (((pair_values / mean - 1) ** 2).sum() + _PRIOR_PAIR_COUNT * target_relative_std**2)
        / n_pairs
    )
    view /= np.float32(mean)
    view **= np.float32(np.clip(target_relative_std / relative_std, 1 / 3, 4))
    view *= TARGET_MEAN
    np.fill_diagonal(view, 0)
    return np.asarray(np.minimum(view, 1, out=view))
