"""The semantic distance SD between two sets of words: Mei et al., eq. 1.

Sets are the rows of 0/1 matrices, dense or sparse. The paper has no empty sets; here one is at
distance 1 from every other set, and at 0 from another empty one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.errors import InputError

TIE_TOLERANCE = 1e-6
"""Differences between set distances up to this value are treated as rounding error."""


def compute_set_distances(Y_a: Any, Y_b: Any, word_distances: Any) -> NDArray[np.float64]:
    """Return SD between every row of `Y_a` and every row of `Y_b`, `(n_a, n_b)`."""
    a, b, distances = _check_inputs(Y_a, Y_b, word_distances)
    result: NDArray[np.float64] = _compute_directed_distances(a, b, distances)
    result += _compute_directed_distances(b, a, distances.T).T
    result /= 2
    empty_a, empty_b = np.diff(a.indptr) == 0, np.diff(b.indptr) == 0
    result[empty_a] = ~empty_b
    result[:, empty_b] = ~empty_a[:, None]
    return result


def compute_paired_set_distances(Y_a: Any, Y_b: Any, word_distances: Any) -> NDArray[np.float64]:
    """Return SD between each row of `Y_a` and the same row of `Y_b`, `(n_photos,)`."""
    a, b, distances = _check_inputs(Y_a, Y_b, word_distances)
    if a.shape != b.shape:
        raise InputError(f"Cannot pair {a.shape[0]} annotations with {b.shape[0]}.")
    empty_a, empty_b = np.diff(a.indptr) == 0, np.diff(b.indptr) == 0
    result: NDArray[np.float64] = (empty_a != empty_b).astype(np.float64)
    nonempty = ~(empty_a | empty_b)
    if nonempty.any():
        a, b = a[nonempty], b[nonempty]
        forward = _compute_paired_directed_distances(a, b, distances)
        result[nonempty] = (forward + _compute_paired_directed_distances(b, a, distances.T)) / 2
    return result


def _check_inputs(Y_a: Any, Y_b: Any, word_distances: Any) -> tuple[Any, Any, NDArray[np.floating]]:
    a, b = (sparse.csr_array(Y) != 0 for Y in (Y_a, Y_b))
    distances = np.asarray(word_distances)
    if a.ndim != 2 or b.ndim != 2 or not distances.shape == (a.shape[1],) * 2 == (b.shape[1],) * 2:
        raise InputError(
            f"Annotations of shapes {a.shape} and {b.shape} do not fit word distances of shape "
            f"{distances.shape}.",
            remedy="Give all three one column for each keyword.",
        )
    if not np.isfinite(distances.sum()):
        raise InputError(
            "Word distances must be finite.", remedy="Use 1 where a distance is unknown."
        )
    return a, b, distances


def _compute_directed_distances(
    a: Any, b: Any, distances: NDArray[np.floating]
) -> NDArray[np.float64]:
    """For all pairs of rows, average over the words of `a` the minimum distance to `b`."""
    sizes = np.diff(b.indptr)
    nearest = np.full((b.shape[0], len(distances)), np.inf)
    for offset in range(sizes.max(initial=0)):
        rows = np.flatnonzero(sizes > offset)
        nearest[rows] = np.minimum(nearest[rows], distances.T[b.indices[b.indptr[rows] + offset]])
    means: NDArray[np.float64] = a @ nearest.T
    means /= np.maximum(np.diff(a.indptr), 1)[:, None]
    return means


def _compute_paired_directed_distances(
    a: Any, b: Any, distances: NDArray[np.floating]
) -> NDArray[np.float64]:
    """Compute the directed distance between corresponding rows, which must be non-empty."""
    sizes = np.diff(a.indptr)
    repeated_b = b[np.repeat(np.arange(len(sizes)), sizes)]  # one row for each word of `a`
    pairs = distances[np.repeat(a.indices, np.diff(repeated_b.indptr)), repeated_b.indices]
    nearest = np.minimum.reduceat(pairs, repeated_b.indptr[:-1]).astype(np.float64)
    means: NDArray[np.float64] = np.add.reduceat(nearest, a.indptr[:-1]) / sizes
    return means
