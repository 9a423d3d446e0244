"""Propagation of whole annotations from a cluster's members (eq. 15)."""

import numpy as np
from scipy import sparse

from tagkin.arrays.validation import FloatArray

_HALF_WEIGHT_RANK = 5


def compute_propagation_weights(distances: FloatArray) -> FloatArray:
    """Return (d_1 - alpha) / (d_i - alpha) for `(n_photos, n_members)` distances.

    The nearest member has weight 1 and the fifth 0.5, so alpha = 2 d_1 - d_5. With fewer than five
    members the farthest replaces the fifth. If d_5 = d_1, the limit is used: weight 1 for the
    members tied for nearest and 0 for the others.
    """
    rank = min(_HALF_WEIGHT_RANK, distances.shape[1]) - 1
    excess = distances - distances.min(axis=1, keepdims=True)
    bandwidth = np.partition(excess, rank, axis=1)[:, [rank]]
    weights: FloatArray = np.divide(
        bandwidth, excess + bandwidth, out=np.ones_like(excess), where=excess > 0
    )
    return weights


def propagate_annotations(distances: FloatArray, annotations: sparse.csr_array) -> FloatArray:
    """Return the cluster's annotation of each photo, `(n_photos, n_keywords)`; rows sum to 1."""
    scores: FloatArray = compute_propagation_weights(distances) @ annotations
    scores /= scores.sum(axis=1, keepdims=True)
    return scores
