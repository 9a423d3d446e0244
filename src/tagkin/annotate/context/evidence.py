"""Finds the tagged photos that share a suggestion's time, location, directory or camera."""

import numpy as np
from numpy.typing import NDArray

from tagkin.annotate.context.capture import UNKNOWN, Captures
from tagkin.annotate.context.geometry import to_cartesian
from tagkin.annotate.context.index import ContextIndex
from tagkin.arrays.validation import IndexArray
from tagkin.arrays.vectors import group_indices

# Examples are cited up to this multiple of the nearest one's distance, and always up to the
# distance per source, in seconds or kilometers.
_MAX_DISTANCE_RATIO = 3
_CLOSE_DISTANCES = {"time": 3600, "location": 0.2, "directory": 0, "camera": 0}


def find_context_examples(
    index: ContextIndex, source: str, captures: Captures, keywords: IndexArray, count: int
) -> tuple[IndexArray, NDArray[np.float64]]:
    """Return, for each of `captures`, the nearest training rows under `source` with its keyword.

    The rows have shape `(len(keywords), count)` and are padded with -1. The second result is the
    distance to the farthest one, in seconds or kilometers.
    """
    from scipy.spatial import KDTree

    example_points, points = (_to_points(values, source) for values in (index.captures, captures))
    examples_by_keyword = index.Y.tocsc()
    rows, extents = np.full((len(keywords), count), -1), np.zeros(len(keywords))
    known = np.flatnonzero(~np.isnan(points[:, 0]))
    for indices in group_indices(keywords[known]):
        pairs = known[indices]
        start, stop = examples_by_keyword.indptr[keywords[pairs[0]] :][:2]
        examples = examples_by_keyword.indices[start:stop]
        examples = examples[~np.isnan(example_points[examples, 0])]
        if not len(examples):
            continue
        ranks = list(range(1, count + 1))
        distances, neighbors = KDTree(example_points[examples]).query(points[pairs], ranks)
        limits = np.full((len(pairs), 1), _CLOSE_DISTANCES[source])
        if _CLOSE_DISTANCES[source]:
            limits = np.maximum(limits, _MAX_DISTANCE_RATIO * distances[:, :1])
        is_cited = distances <= limits
        rows[pairs] = np.where(is_cited, index.rows[examples[neighbors * is_cited]], -1)
        extents[pairs] = np.where(is_cited, distances, 0).max(axis=1)
    return rows, extents


def _to_points(captures: Captures, source: str) -> NDArray[np.float64]:
    if source == "location":
        return to_cartesian(captures.coordinates)
    if source == "time":
        return captures.times[:, None]
    hashes = captures.directories if source == "directory" else captures.cameras
    return np.where(hashes == UNKNOWN, np.nan, hashes)[:, None]
