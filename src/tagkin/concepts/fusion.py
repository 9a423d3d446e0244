"""Adaptive weighting of the views for each pair of concepts (eqs. 21 to 25)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

type RowIndices = NDArray[np.integer]
_BLOCK_PAIRS = 1 << 18


def compute_pair_weights(
    dissimilarities: NDArray[np.floating],
    beta: float,
    epsilon: float,
    reliability: NDArray[np.floating] | float = 1.0,
) -> NDArray[np.float64]:
    """Return weights proportional to `reliability / (epsilon + dissimilarity) ** beta`.

    The first axis indexes the views, and the weights sum to 1 along it. For infinite `beta` the
    least dissimilar view has all the weight, divided equally on a tie. With the default
    `reliability` these are eqs. 23 to 25.
    """
    shifted = epsilon + np.asarray(dissimilarities, dtype=np.float64)
    minimum = np.where(np.asarray(reliability) > 0, shifted, np.inf).min(axis=0, initial=np.inf)
    # Dividing by the minimum keeps every base in (0, 1] and one at 1, which prevents overflow.
    weights = reliability * np.minimum(minimum / shifted, 1) ** beta
    return np.asarray(weights / weights.sum(axis=0))


@dataclass(frozen=True, eq=False)
class Fusion:
    """Several views of the same keywords, and the parameters of their weighting.

    `dissimilarities` is `(n_views, n, n)`. `reliability` is `(n_views, n)`: a weight factor per
    view and keyword. The reliability of a pair is the product of those of its two keywords.
    """

    views: tuple[str, ...]
    dissimilarities: NDArray[np.float32]
    reliability: NDArray[np.float32]
    beta: float
    epsilon: float

    def compute_weights(self, first: RowIndices, second: RowIndices) -> NDArray[np.float64]:
        """Return the weights of the pairs that `first` and `second` broadcast to, views first."""
        reliability = self.reliability[:, first] * self.reliability[:, second]
        dissimilarities = self.dissimilarities[:, first, second]
        return compute_pair_weights(dissimilarities, self.beta, self.epsilon, reliability)

    def compute_distances(self) -> NDArray[np.float32]:
        """Return the weighted sum of the views for every pair (eq. 21), `(n, n)`."""
        n = self.dissimilarities.shape[1]
        distances = np.empty((n, n), np.float32)
        size = max(_BLOCK_PAIRS // max(n, 1), 1)
        for start in range(0, n, size):
            rows, columns = slice(start, start + size), slice(start, n)
            views = self.dissimilarities[:, rows, columns]
            reliability = self.reliability[:, rows, None] * self.reliability[:, None, columns]
            block = (compute_pair_weights(views, self.beta, self.epsilon, reliability) * views).sum(
                axis=0
            )
            distances[rows, columns], distances[columns, rows] = block, block.T
        return distances
