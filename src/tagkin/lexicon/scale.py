"""Quantile mapping of other word distances to the scale of mapped JCN."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Rounded quantiles of mapped JCN over the pairs of Corel5k's 260 words.
_QUANTILE_LEVELS = (0.0, 0.01, 0.05, 0.25, 0.5, 0.75)
_JCN_QUANTILES = (0.0, 0.25, 0.55, 0.9, 0.99, 1.0)


def on_jcn_scale(distances: ArrayLike) -> NDArray[np.float64]:
    """Map a square distance matrix by rank to the distribution of mapped JCN. NaN is preserved.

    JCN rates a few pairs close and most unrelated. Distances concentrated around their mean would
    separate related from unrelated words too weakly, and could not be combined with JCN.
    """
    matrix = np.array(distances, dtype=np.float64)
    np.fill_diagonal(matrix, 0)
    pairs = ~np.isnan(matrix) & ~np.eye(len(matrix), dtype=bool)
    _, inverse, counts = np.unique(matrix[pairs], return_inverse=True, return_counts=True)
    levels = (np.cumsum(counts) - counts / 2) / counts.sum()
    matrix[pairs] = np.interp(levels, _QUANTILE_LEVELS, _JCN_QUANTILES)[inverse]
    return matrix
