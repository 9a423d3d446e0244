"""Active learning: the order in which to keyword untagged photos ("teach me")."""

import heapq
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from tagkin.annotate.context.geometry import to_cartesian
from tagkin.annotate.projection import SphereProjection
from tagkin.arrays.context import PhotoContext
from tagkin.arrays.validation import (
    BoolArray,
    FloatArray,
    IndexArray,
    check_indicator,
    check_mask,
    check_vectors,
    find_tagged_rows,
)
from tagkin.arrays.vectors import UnitVectorLoader, iter_blocks, normalize_rows, sample_evenly
from tagkin.errors import InputError

_POOL_SIZE = 4000
_MAX_SAMPLE_SIZE = 10_000
# Added to each eigenvalue, in units of the mean, so that whitening does not amplify noise.
_SHRINKAGE = 3
_MAX_SHOOT_SAMPLE_SIZE = 1000
_TIME_SCALE_SECONDS = 3 * 3600
_DISTANCE_SCALE_KM = 2


def teaching_order(X: Any, Y: Any, count: int, *, skip: Any = None) -> IndexArray:
    """Return up to `count` untagged rows, most informative first, excluding the mask `skip`.

    Each row maximizes the gain in the untagged photos' similarity to their nearest tagged photo
    (greedy facility location), so subjects without an example come early. `Y` may be None or have
    zero columns if nothing is tagged.
    """
    X = check_vectors(X)
    if count < 0:
        raise InputError(f"count must not be negative, but is {count}.")
    is_candidate = ~check_mask(skip, len(X), "skip")
    tagged = np.empty(0, dtype=np.intp)
    if Y is not None and np.shape(Y)[1:] != (0,):
        tagged = find_tagged_rows(check_indicator(Y, len(X)), required=False)
    is_candidate[tagged] = False
    # The seed changes with each answer, so a large library is resampled.
    rng = np.random.default_rng(np.count_nonzero(is_candidate))
    pool = np.sort(rng.permutation(np.flatnonzero(is_candidate))[: max(_POOL_SIZE, count)])
    load_whitened = _fit_whitening(X)
    unit_vectors = load_whitened(pool)
    clients = unit_vectors[sample_evenly(len(pool), _POOL_SIZE)]
    max_cosines = np.full(len(clients), -1, dtype=np.float32)
    tagged = tagged[sample_evenly(len(tagged), _MAX_SAMPLE_SIZE)]
    for block in iter_blocks(len(tagged)):
        cosines = load_whitened(tagged[block]) @ clients.T
        np.maximum(max_cosines, cosines.max(axis=0), out=max_cosines)
    return pool[_solve_facility_location(unit_vectors @ clients.T, max_cosines, count)]


def select_representatives(
    X: FloatArray, context: PhotoContext, is_tagged: BoolArray, count: int
) -> IndexArray:
    """Return up to `count` untagged rows of one shoot that the others are closest to.

    It is greedy facility location, on the sum of kernels of pixels, time and location.
    """
    candidates = np.flatnonzero(~is_tagged)
    candidates = candidates[sample_evenly(len(candidates), _MAX_SHOOT_SAMPLE_SIZE)]
    tagged = np.flatnonzero(is_tagged)
    rows = np.concatenate([tagged[sample_evenly(len(tagged), _MAX_SHOOT_SAMPLE_SIZE)], candidates])
    vectors = normalize_rows(X[rows] - X.mean(axis=0))
    similarities = np.maximum(vectors @ vectors.T, 0)
    for points, scale in (
        (context.times[rows, None], _TIME_SCALE_SECONDS),
        (to_cartesian(context.coordinates[rows]), _DISTANCE_SCALE_KM),
    ):
        similarities += np.nan_to_num(np.exp(-cdist(points, points) / scale))
    n_tagged = len(rows) - len(candidates)
    covered = similarities[:n_tagged, n_tagged:].max(axis=0, initial=0)
    return candidates[_solve_facility_location(similarities[n_tagged:, n_tagged:], covered, count)]


def _fit_whitening(X: FloatArray) -> UnitVectorLoader:
    """Fit PCA whitening, so that the dominant components do not mask rare subjects."""
    rows = sample_evenly(len(X), _MAX_SAMPLE_SIZE)
    projection = SphereProjection.fit(X, rows)
    sample = projection.transform(X[rows])
    variances, components = np.linalg.eigh(sample.T @ sample)
    components /= np.sqrt(variances + _SHRINKAGE * variances.mean())
    return lambda indices: normalize_rows(projection.transform(X[indices]) @ components)


def _solve_facility_location(
    cosines: FloatArray, max_cosines: FloatArray, count: int
) -> IndexArray:
    """Select rows by lazy greedy search. Gains are submodular, so stale ones are upper bounds."""

    def compute_heap_entry(row: int) -> tuple[float, int]:
        return -float(np.maximum(cosines[row] - max_cosines, 0).sum()), row

    heap = sorted(map(compute_heap_entry, range(len(cosines))))
    selected: list[int] = []
    while heap and len(selected) < count:
        entry = compute_heap_entry(heapq.heappop(heap)[1])
        if heap and entry > heap[0]:
            heapq.heappush(heap, entry)
        else:
            selected.append(entry[1])
            max_cosines = np.maximum(max_cosines, cosines[entry[1]])
    return np.array(selected, dtype=np.intp)
