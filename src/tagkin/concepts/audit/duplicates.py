"""Finds near duplicates: re-encoded, resized, mirrored or slightly cropped copies.

Several crops of each thumbnail are described by their low DCT frequencies and matched against the
uncropped thumbnails. `compare_thumbnails` then verifies each candidate pair.

A copy may also be brightened, gray, or cropped by about a fifth of its width and height.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.fft import dct

from tagkin.annotate.neighbors import partition_by_kmeans
from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import iter_blocks, normalize_rows
from tagkin.concepts.audit.thumbnails import (
    Thumbnails,
    build_sampling_matrices,
    compare_thumbnails,
)

type ThumbnailLoader = Callable[[IndexArray], Thumbnails]

_THRESHOLDS = np.linspace(0.8, 0.96, 9)
_GAP_WIDTH = 0.1
_MAX_GAP_FRACTION = 0.02
_MAX_GAP_COUNT = 10
_FREQUENCY_COUNT = 6
_SAMPLE_COUNT = 24
_MIN_CANDIDATE_COSINE = 0.8
# Past this many photos the minimum rises, which keeps the chance matches per photo about constant.
_LARGE_PHOTO_COUNT, _COSINE_PER_DECADE = 20_000, 0.03
_NEIGHBORS_PER_CROP = 2
_CANDIDATES_PER_PHOTO = 4
_EXHAUSTIVE_SEARCH_LIMIT = 8000
_CELL_SIZE = 8192
_TREE_COUNT = 3
# The whole image, its mirror image, crops at the center and the corners, and crops of one axis.
_CROPS = np.array(
    [
        (1, 0, 1, 0),
        (1, 0, -1, 0),
        *((scale, 0, scale, 0) for scale in (0.9, 0.8)),
        *(
            (scale, y * (1 - scale) / 2, scale, x * (1 - scale) / 2)
            for scale, y, x in product((0.9, 0.8), (-1, 1), (-1, 1))
        ),
        *((0.8, shift, 1, 0) for shift in (-0.08, 0, 0.08)),
        *((1, 0, 0.8, shift) for shift in (-0.08, 0, 0.08)),
    ],
    np.float32,
)


class DuplicatePairs(NamedTuple):
    """Parallel arrays of photo indices and similarity scores. Each pair occurs once."""

    first: IndexArray
    second: IndexArray
    scores: FloatArray


def find_near_duplicates(load_thumbnails: ThumbnailLoader, n_photos: int) -> DuplicatePairs:
    """Return the pairs of near duplicates, at most a few for each photo."""
    descriptors = np.empty((n_photos, len(_CROPS), _FREQUENCY_COUNT**2 - 1), np.float16)
    for block in iter_blocks(n_photos):
        luma = load_thumbnails(np.arange(block.start, block.stop)).luma
        descriptors[block] = _compute_descriptors(luma)
    queries, matches = _find_candidates(descriptors)
    photos, crop_indices = np.divmod(queries, len(_CROPS))
    scores = np.zeros(len(queries), np.float32)
    for block in iter_blocks(len(queries), 128):
        scores[block] = compare_thumbnails(
            load_thumbnails(photos[block]),
            load_thumbnails(matches[block]),
            _CROPS[crop_indices[block]],
        )
    is_duplicate = scores >= _select_threshold(scores, n_photos)
    return DuplicatePairs(photos[is_duplicate], matches[is_duplicate], scores[is_duplicate])


def _select_threshold(scores: FloatArray, n_photos: int) -> float:
    """Return the lowest of `_THRESHOLDS` with few scores just below it, or else the highest.

    Copies are separated from other pairs by such a gap. In a collection of simple images, such as
    handwritten digits, distinct images fill it.
    """
    for threshold in _THRESHOLDS:
        gap_count = np.sum((scores >= threshold - _GAP_WIDTH) & (scores < threshold))
        if gap_count <= _MAX_GAP_COUNT + _MAX_GAP_FRACTION * n_photos:
            break
    return float(threshold)


def _compute_descriptors(luma: FloatArray) -> FloatArray:
    """Return a unit vector per photo and crop. Weighting by frequency whitens natural images."""
    basis = dct(np.eye(_SAMPLE_COUNT, dtype=np.float32), norm="ortho", axis=0)[:_FREQUENCY_COUNT]
    rows, columns = (
        basis @ build_sampling_matrices(_CROPS[:, i], _CROPS[:, i + 1], _SAMPLE_COUNT)
        for i in (0, 2)
    )
    centered = luma - luma.mean(axis=(1, 2), keepdims=True)
    coefficients = rows @ centered[:, None] @ columns.mT
    frequencies = np.hypot(*np.indices((_FREQUENCY_COUNT, _FREQUENCY_COUNT), np.float32))
    weighted = (coefficients * frequencies).reshape(-1, _FREQUENCY_COUNT**2)[:, 1:]
    return normalize_rows(weighted).reshape(len(luma), len(_CROPS), -1)


def _find_candidates(descriptors: NDArray[np.float16]) -> tuple[IndexArray, IndexArray]:
    """Return the flat (photo, crop) index of each candidate's query, and its matching photo."""
    n_photos, n_crops, n_dimensions = descriptors.shape
    vectors = descriptors.reshape(-1, n_dimensions)

    def load_vectors(indices: IndexArray) -> FloatArray:
        return vectors[indices].astype(np.float32)

    decade_count = np.log10(max(1, n_photos / _LARGE_PHOTO_COUNT))
    min_cosine = _MIN_CANDIDATE_COSINE + _COSINE_PER_DECADE * decade_count
    indices = np.arange(len(vectors))
    cells = [indices]
    if n_photos > _EXHAUSTIVE_SEARCH_LIMIT:
        trees = (
            partition_by_kmeans(load_vectors, indices, _CELL_SIZE, seed)
            for seed in range(_TREE_COUNT)
        )
        cells = [cell for tree in trees for cell in tree]
    found = [(indices[:0], indices[:0], np.zeros(0, np.float32))]
    for cell in cells:
        targets = cell[cell % n_crops == 0] // n_crops
        target_vectors = load_vectors(targets * n_crops)
        for block in iter_blocks(len(cell) if len(targets) else 0):
            queries = cell[block]
            cosines = load_vectors(queries) @ target_vectors.T
            own_columns = np.searchsorted(targets, queries // n_crops).clip(max=len(targets) - 1)
            has_own = targets[own_columns] == queries // n_crops
            cosines[has_own, own_columns[has_own]] = -1
            for _ in range(_NEIGHBORS_PER_CROP):
                columns = cosines.argmax(axis=1)
                best = cosines[np.arange(len(queries)), columns]
                rows = np.flatnonzero(best >= min_cosine)
                found.append((queries[rows], targets[columns[rows]], best[rows]))
                cosines[rows, columns[rows]] = -1
                queries, cosines = queries[rows], cosines[rows]
    queries, matches, cosines = (np.concatenate(arrays) for arrays in zip(*found, strict=True))
    selected = _select_best_pairs(queries // n_crops, matches, cosines, n_photos)
    return queries[selected], matches[selected]


def _select_best_pairs(
    photos: IndexArray, matches: IndexArray, cosines: FloatArray, n_photos: int
) -> IndexArray:
    """Return the index of each unordered pair's best entry, for a photo's best few pairs."""
    order = np.argsort(-cosines, kind="stable")
    pair_keys = np.minimum(photos, matches) * n_photos + np.maximum(photos, matches)
    order = order[np.sort(np.unique(pair_keys[order], return_index=True)[1])]
    order = order[np.argsort(matches[order], kind="stable")]
    ranks = np.arange(len(order)) - np.searchsorted(matches[order], matches[order])
    return order[ranks < _CANDIDATES_PER_PHOTO]
