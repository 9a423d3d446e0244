"""Relative comparisons: rows (a, b, c) that say "b is closer to a than c is" (eqs. 5, 13, 14)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import iter_blocks
from tagkin.errors import InputError
from tagkin.lexicon.sets import TIE_TOLERANCE, compute_paired_set_distances


def draw_triples(
    n_members: int,
    n_photos: int,
    count: int,
    rng: np.random.Generator,
    neighbors: IndexArray | None = None,
) -> IndexArray:
    """Draw up to `count` triples of distinct indices; members are the indices below `n_members`.

    The anchor is a member (eq. 13). Each other index is drawn from the members with probability
    0.5, else from all `n_photos`. Uniform sampling would almost always give two non-members, whose
    order does not affect the annotation. With `neighbors`, the second index is drawn from those
    and the third from all photos, which also gives a cluster of one photo informative triples.
    """
    if neighbors is None:
        upper_bounds = np.where(rng.random((count, 3)) < [1, 0.5, 0.5], n_members, n_photos)
        triples = rng.integers(upper_bounds, dtype=np.intp)
    else:
        triples = rng.integers(
            [n_members, len(neighbors), n_photos], size=(count, 3), dtype=np.intp
        )
        triples[:, 1] = neighbors[triples[:, 1]]
    distinct: IndexArray = triples[(triples != np.roll(triples, 1, axis=1)).all(axis=1)]
    return distinct


def order_triples(
    triples: IndexArray,
    rows: IndexArray,
    X: FloatArray,
    Y: sparse.csr_array,
    word_distances: NDArray[np.floating],
) -> IndexArray:
    """Order each triple so that b is closer to a than c is (eq. 14).

    The semantic distance decides, and the feature distance breaks ties. Triples that tie in both
    are dropped. `triples` index `rows`, which index `X` and `Y`.
    """
    a, b, c = rows[triples].T
    semantic_distances = compute_paired_set_distances(
        Y[np.tile(a, 2)], Y[np.concatenate([c, b])], word_distances
    )
    margins = semantic_distances[: len(a)] - semantic_distances[len(a) :]
    ties = np.flatnonzero(np.abs(margins) <= TIE_TOLERANCE)
    for block in iter_blocks(len(ties)):
        indices = ties[block]
        distances_ac, distances_ab = (
            np.square(X[a[indices]] - X[other[indices]]).sum(axis=1) for other in (c, b)
        )
        margins[indices] = distances_ac - distances_ab
    ordered: IndexArray = np.where(margins[:, None] > 0, triples, triples[:, [0, 2, 1]])[
        margins != 0
    ]
    return ordered


def check_comparisons(comparisons: Any, n_photos: int) -> IndexArray:
    """Validate user comparisons and return `(n, 3)` row indices. None gives an empty array."""
    if comparisons is None or len(comparisons) == 0:
        return np.empty((0, 3), dtype=np.intp)
    message = "comparisons must be rows (a, b, c) of integers: b is closer to a than c is."
    try:
        triples = np.asarray(comparisons)
    except ValueError as error:
        raise InputError(message) from error
    if triples.shape[1:] != (3,) or triples.dtype.kind not in "iu":
        raise InputError(message)
    if triples.min() < 0 or triples.max() >= n_photos:
        raise InputError(f"comparisons must be row indices of X, from 0 to {n_photos - 1}.")
    if (triples == np.roll(triples, 1, axis=1)).any():
        raise InputError("Each comparison must contain three distinct row indices.")
    return triples.astype(np.intp)


def find_anchor_clusters(comparisons: IndexArray, labels: IndexArray, X: FloatArray) -> IndexArray:
    """Return the cluster label of each comparison's anchor (its first photo).

    An untagged anchor, whose label is -1, takes the label of the most similar tagged photo. The
    rows of `X` must have unit length.
    """
    photo_labels = labels.copy()
    untagged = np.intersect1d(comparisons[:, 0], np.flatnonzero(labels < 0))
    for block in iter_blocks(len(untagged)):
        similarities = X[untagged[block]] @ X.T
        similarities[:, labels < 0] = -np.inf
        photo_labels[untagged[block]] = labels[similarities.argmax(axis=1)]
    return photo_labels[comparisons[:, 0]]
