"""The paper's concept model: a distribution over K quantized feature values (section 3.2)."""

import warnings

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from tagkin.arrays.validation import FloatArray
from tagkin.arrays.vectors import iter_blocks
from tagkin.concepts.divergence import compute_jensen_shannon

MAX_DIVERGENCE = 0.01
"""The maximum divergence, in nats, of a model from the collection's under the empirical prior."""
_SAMPLES_PER_CODE = 100
_MIN_PHOTOS_PER_CODE = 10


def select_n_codes(n_photos: int) -> int:
    """Return the paper's K = 100, or less for small collections, so that keywords share codes."""
    return int(np.clip(n_photos // _MIN_PHOTOS_PER_CODE, 3, 100))


def quantize_vectors(X: FloatArray, n_codes: int, rng: np.random.RandomState) -> NDArray[np.int32]:
    """Return each row's index among `n_codes` k-means centroids, which are fitted to a sample."""
    sample = X[np.sort(rng.permutation(len(X))[: _SAMPLES_PER_CODE * n_codes])]
    kmeans = KMeans(min(n_codes, len(sample)), n_init=1, max_iter=30, random_state=rng)
    with warnings.catch_warnings():
        # Duplicate photos may leave codes unused, which is harmless.
        warnings.simplefilter("ignore", ConvergenceWarning)
        kmeans.fit(sample)
    return np.concatenate([kmeans.predict(X[rows]) for rows in iter_blocks(len(X), 8192)])


def count_codes(codes: NDArray[np.int32], Y: sparse.csr_array, n_codes: int) -> NDArray[np.float64]:
    """Count each keyword's photos by code, `(n_keywords, n_codes)`."""
    flat_indices = Y.indices.astype(np.int64) * n_codes + np.repeat(codes, np.diff(Y.indptr))
    counts = np.bincount(flat_indices, minlength=Y.shape[1] * n_codes)
    return counts.reshape(-1, n_codes).astype(np.float64)


def compute_map_estimate(
    counts: NDArray[np.float64], alpha: float | NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return each row's MAP categorical distribution under a Dirichlet prior `alpha` (eq. 14)."""
    mass = counts + (alpha - 1)
    return np.asarray(mass / mass.sum(axis=1, keepdims=True))


def compute_empirical_prior(
    counts: NDArray[np.float64], collection: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return a Dirichlet `alpha` per keyword and code that removes the effect of photo counts.

    A shared prior smooths rare keywords more than frequent ones, and no prior leaves rare keywords
    noisy; in both cases the divergence mostly measures photo counts. This prior is centered on the
    distribution `collection`, with the minimum strength that brings each keyword within
    `MAX_DIVERGENCE` of it. Keywords then differ in the direction of their deviation, not its
    magnitude, and all features have the same scale.
    """
    n_photos = counts.sum(axis=1, keepdims=True)
    deviation = counts / n_photos - collection
    low, high = np.zeros_like(n_photos), np.ones_like(n_photos)
    for _ in range(30):  # Bisect for the retained fraction of the deviation.
        fraction = (low + high) / 2
        exceeds_limit = (
            compute_jensen_shannon(collection + fraction * deviation, collection)[:, None]
            > MAX_DIVERGENCE
        )
        low, high = np.where(exceeds_limit, low, fraction), np.where(exceeds_limit, fraction, high)
    return np.asarray(1 + n_photos * (1 / high - 1) * collection)
