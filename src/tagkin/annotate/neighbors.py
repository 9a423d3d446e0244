"""Approximate nearest-neighbor search by hierarchical k-means."""

import math
import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import UnitVectorLoader, argsort_top_k, group_indices, iter_blocks

ALL_PAIRS_LIMIT = 20_000
"""Above this number of photos, only photos in the same k-means cell are compared."""

_CELL_SIZE = 2048
_MAX_BLOCK_ELEMENTS = 2**25
_N_TREES = 2
_MAX_BRANCHES = 32
_SAMPLE_PER_BRANCH = 50


def partition_by_kmeans(
    load_unit_vectors: UnitVectorLoader, rows: IndexArray, max_size: int, seed: int = 0
) -> list[IndexArray]:
    """Split `rows` by hierarchical k-means into cells of at most `max_size` photos."""
    if len(rows) <= max_size:
        return [rows]
    n_branches = min(_MAX_BRANCHES, math.ceil(1.5 * len(rows) / max_size), len(rows))
    sample = np.random.default_rng(seed).permutation(rows)[: n_branches * _SAMPLE_PER_BRANCH]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        k_means = KMeans(n_branches, init="random", n_init=1, max_iter=10, random_state=seed)
        k_means.fit(load_unit_vectors(sample))
    nearest = [
        k_means.predict(load_unit_vectors(rows[block])) for block in iter_blocks(len(rows), 4096)
    ]
    parts = [rows[part] for part in group_indices(np.concatenate(nearest))]
    if max(map(len, parts)) > 0.95 * len(rows):  # Nearly all vectors are identical.
        parts = np.array_split(rows, n_branches)
    return [
        cell
        for part in parts
        for cell in partition_by_kmeans(load_unit_vectors, part, max_size, seed)
    ]


def find_similar_pairs(
    load_unit_vectors: UnitVectorLoader, n_photos: int, *, n_neighbors: int, min_cosine: float
) -> tuple[IndexArray, IndexArray, FloatArray]:
    """Return photo indices, neighbor indices and their cosines, as parallel arrays.

    Each photo gets up to `n_neighbors` neighbors per tree with a cosine of at least `min_cosine`. A
    pair can occur more than once.
    """
    all_rows = np.arange(n_photos)
    cells = [all_rows]
    if n_photos > ALL_PAIRS_LIMIT:
        trees = (
            partition_by_kmeans(load_unit_vectors, all_rows, _CELL_SIZE, seed)
            for seed in range(_N_TREES)
        )
        cells = [cell for tree in trees for cell in tree]
    pair_blocks = [(all_rows[:0], all_rows[:0], np.empty(0, dtype=np.float32))]
    for cell in cells:
        vectors = load_unit_vectors(cell)
        # Where one block is the whole cell, NumPy computes only half of the symmetric product.
        for block in iter_blocks(len(cell), _MAX_BLOCK_ELEMENTS // max(len(cell), 1)):
            cosines = vectors[block] @ vectors.T
            np.fill_diagonal(cosines[:, block], -1)
            matched_rows = np.flatnonzero(cosines.max(axis=1) >= min_cosine)
            nearest = argsort_top_k(cosines[matched_rows], n_neighbors)
            values = cosines[matched_rows[:, None], nearest]
            photos, indices = np.nonzero(values >= min_cosine)
            pairs = cell[block][matched_rows[photos]], cell[nearest[photos, indices]]
            pair_blocks.append((*pairs, values[photos, indices]))
    first, second, similarity = (
        np.concatenate(arrays) for arrays in zip(*pair_blocks, strict=True)
    )
    return first, second, similarity
