"""Jensen-Shannon divergence between categorical distributions (eq. 19), in nats."""

import numpy as np
from numpy.typing import NDArray

_MIN_PROBABILITY = 1e-300  # Replaces 0 inside logarithms; x log x tends to 0.
_BLOCK_SIZE = 32_768  # Two float64 blocks of this size fit in the CPU cache.


def compute_jensen_shannon(p: NDArray[np.float64], q: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the divergence between corresponding rows of `p` and `q`, with broadcasting."""
    return np.maximum(
        _compute_entropy((p + q) / 2) - (_compute_entropy(p) + _compute_entropy(q)) / 2, 0
    )


def compute_pairwise_jensen_shannon(distributions: NDArray[np.float64]) -> NDArray[np.float32]:
    """Return the divergence between all rows, `(n, n)`.

    It is computed as the entropy of the mixture minus the mean entropy of its components, which
    costs one vectorized logarithm per pair and bin.
    """
    n_rows, n_bins = distributions.shape
    halves = np.maximum(distributions / 2, _MIN_PROBABILITY, order="C")
    half_entropies = _compute_entropy(distributions) / 2
    divergences = np.zeros((n_rows, n_rows), np.float32)
    block_rows = max(_BLOCK_SIZE // n_bins, 1)
    mixtures, logs = np.empty((2, block_rows, n_bins))
    for start in range(0, n_rows, block_rows):
        for row in range(start + 1, n_rows):
            others = slice(start, min(start + block_rows, row))
            size = others.stop - start
            mixture = np.add(halves[others], halves[row], out=mixtures[:size])
            negative_entropies = np.vecdot(mixture, np.log(mixture, out=logs[:size]))
            divergences[row, others] = -(
                negative_entropies + half_entropies[others] + half_entropies[row]
            )
    np.maximum(divergences, 0, out=divergences)
    return divergences + divergences.T


def _compute_entropy(distributions: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(
        -(distributions * np.log(np.maximum(distributions, _MIN_PROBABILITY))).sum(axis=-1)
    )
