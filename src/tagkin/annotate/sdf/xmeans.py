"""X-means (Pelleg and Moore, 2000): k-means that splits clusters while the BIC improves."""

import numpy as np
from scipy import sparse
from sklearn.cluster import kmeans_plusplus

from tagkin.annotate.sdf.kernel import compute_squared_distances
from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import group_indices, iter_blocks

_MAX_ITERATIONS = 20
_TRIALS_PER_ROUND = 64
# Relative growth in the cluster count below which iteration stops; a round's cost does not depend
# on how many clusters it adds.
_MIN_GROWTH = 0.03
_INITIAL_COUNT_RANGE = (16, 1500)
"""Bounds of the default initial cluster count, which is half the number of distinct points.

Starting from one cluster, the BIC rarely splits a few hundred photos, and eq. 15 then gives nearly
the same keywords to all photos in a large cluster.
"""
_MIN_VARIANCE_RATIO = 0.15
"""The minimum variance of a cluster, as a fraction of the variance of all points.

Many photos have equal annotations. Without a floor, a cluster of equal points has infinite
likelihood and splitting does not terminate.
"""


def fit_xmeans(
    points: FloatArray, min_clusters: int | None, max_clusters: int, rng: np.random.Generator
) -> IndexArray:
    """Return each point's cluster label, from 0. Splits are applied in order of BIC gain."""
    if not points.any():
        return np.zeros(len(points), dtype=np.intp)
    n_distinct = len(np.unique(points.round(4), axis=0))
    initial_count = min(
        min_clusters or int(np.clip(n_distinct // 2, *_INITIAL_COUNT_RANGE)),
        max_clusters,
        n_distinct,
    )
    centroids, _ = kmeans_plusplus(
        points, initial_count, random_state=rng.integers(2**31), n_local_trials=1
    )
    labels = _run_kmeans(points, _assign_labels(points, centroids))
    min_variance = _MIN_VARIANCE_RATIO * float(points.var(axis=0).mean())
    while (count := int(labels.max()) + 1) < max_clusters:
        clusters = group_indices(labels)
        n_trials = min(max(_TRIALS_PER_ROUND // count, 2), max_clusters - count)
        splits = [_find_split(points[rows], n_trials, min_variance, rng) for rows in clusters]
        split_labels, total = labels.copy(), count
        for cluster in np.argsort([-gain for gain, _ in splits], kind="stable"):
            parts = splits[cluster][1]
            if total + parts.max() <= max_clusters:
                split_labels[clusters[cluster]] = np.where(parts > 0, total + parts - 1, cluster)
                total += parts.max()
        labels = _run_kmeans(points, split_labels)
        if labels.max() + 1 < count * (1 + _MIN_GROWTH):
            break
    return labels


def compute_bic(points: FloatArray, labels: IndexArray, min_variance: float) -> float:
    """Return the Bayesian information criterion of spherical Gaussians with a shared variance."""
    (n, d), sizes = points.shape, np.bincount(labels)
    k = len(sizes)
    scatter = np.square(points - _compute_centroids(points, labels)[labels]).sum(dtype=np.float64)
    variance = max(scatter / (d * max(n - k, 1)), min_variance)
    log_likelihood = -n * d / 2 * np.log(2 * np.pi * variance) - scatter / variance / 2
    return float(sizes @ np.log(sizes / n) + log_likelihood - k * (d + 1) / 2 * np.log(n))


def _find_split(
    points: FloatArray, n_trials: int, min_variance: float, rng: np.random.Generator
) -> tuple[float, IndexArray]:
    """Return the gain and labels of the first partition into 2, 3, ... parts that raises the BIC.

    The gain is 0 if none does. Two-way splits alone would miss many equidistant groups, for which
    two clusters score no better than one.
    """
    unsplit_labels = parts = np.zeros(len(points), dtype=np.intp)
    if points.var(axis=0).mean() > min_variance:
        unsplit_bic = compute_bic(points, unsplit_labels, min_variance)
        for _ in range(min(n_trials, len(points) - 2)):
            parts = _add_centroid(points, parts, rng)
            if (gain := compute_bic(points, parts, min_variance) - unsplit_bic) > 0:
                return gain, parts
    return 0.0, unsplit_labels


def _add_centroid(points: FloatArray, labels: IndexArray, rng: np.random.Generator) -> IndexArray:
    """Add one centroid by k-means++ sampling and rerun k-means."""
    squared_errors = np.square(points - _compute_centroids(points, labels)[labels]).sum(
        axis=1, dtype=np.float64
    )
    if squared_errors.max() < 1e-9:  # All points equal their centroid, up to rounding error.
        return labels
    centroid = rng.choice(points, p=squared_errors / squared_errors.sum())
    is_reassigned = np.square(points - centroid).sum(axis=1) < squared_errors
    return _run_kmeans(points, _compact_labels(np.where(is_reassigned, labels.max() + 1, labels)))


def _run_kmeans(points: FloatArray, labels: IndexArray) -> IndexArray:
    """Run Lloyd's algorithm from the partition `labels`. Empty clusters are dropped."""
    for _ in range(_MAX_ITERATIONS):
        labels, previous = _assign_labels(points, _compute_centroids(points, labels)), labels
        if np.array_equal(labels, previous):
            break
    return labels


def _assign_labels(points: FloatArray, centroids: FloatArray) -> IndexArray:
    parts = (
        compute_squared_distances(points[part], centroids) for part in iter_blocks(len(points))
    )
    return _compact_labels(np.concatenate([part.argmin(axis=1) for part in parts]))


def _compute_centroids(points: FloatArray, labels: IndexArray) -> FloatArray:
    weights = (1 / np.bincount(labels)).astype(np.float32)[labels]
    if labels.max() < 3:  # For the many small trial splits, a dense matrix is faster to construct.
        means = (labels == np.arange(labels.max() + 1)[:, None]) * weights
    else:
        means = sparse.csc_array((weights, labels, np.arange(len(labels) + 1)))
    centroids: FloatArray = means @ points
    return centroids


def _compact_labels(labels: IndexArray) -> IndexArray:
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]
