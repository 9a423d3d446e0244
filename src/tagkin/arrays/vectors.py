"""Row-wise operations on photo vectors, computed in blocks."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from tagkin.arrays.validation import FloatArray, IndexArray

UnitVectorLoader = Callable[[IndexArray], FloatArray]
"""Returns the unit vectors at the given indices, so that all are never in memory at once."""

DEFAULT_BLOCK_SIZE = 1024


def iter_blocks(n_rows: int, size: int = DEFAULT_BLOCK_SIZE) -> Iterator[slice]:
    """Yield consecutive slices of at most `size` rows that cover `n_rows` rows."""
    return (slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size))


def normalize_rows(vectors: FloatArray) -> FloatArray:
    """Return the rows scaled to unit L2 norm. All-zero rows are unchanged."""
    norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64))
    scaled: FloatArray = vectors / np.where(norms > 0, norms, 1).astype(np.float32)[:, None]
    return scaled


def compute_row_mean(X: FloatArray, rows: IndexArray) -> FloatArray:
    """Return the mean of `X[rows]`, accumulated in blocks to avoid a full copy."""
    total = np.zeros(X.shape[1])
    for block in iter_blocks(len(rows)):
        total += X[rows[block]].sum(axis=0, dtype=np.float64)
    return (total / max(len(rows), 1)).astype(np.float32)


def group_indices(codes: IndexArray) -> list[IndexArray]:
    """Return the indices of each distinct value of `codes`, in ascending order of value."""
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(codes) else []


def sample_evenly(n_rows: int, count: int) -> IndexArray:
    """Return at most `count` evenly spaced indices below `n_rows`."""
    count = min(count, n_rows)
    return np.arange(count) * n_rows // max(count, 1)


def argsort_top_k(values: FloatArray, count: int) -> IndexArray:
    """Return the column indices of each row's `count` largest values, in descending order."""
    count = min(count, values.shape[1])
    columns = np.argpartition(values, -count, axis=1)[:, -count:]
    columns.sort(axis=1)
    order = np.argsort(-np.take_along_axis(values, columns, axis=1), axis=1, kind="stable")
    return np.take_along_axis(columns, order, axis=1)


def sigmoid(logits: NDArray[np.floating]) -> FloatArray:
    """Return the logistic function as float32, preserving the order of very small values."""
    return np.asarray(1 / (1 + np.exp(-np.clip(logits, -80, 80))), dtype=np.float32)
