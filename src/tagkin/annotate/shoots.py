"""Cross-validation groups: bursts of near-duplicates, and the shoots that contain them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.annotate.context.capture import SECONDS_PER_DAY
from tagkin.annotate.context.regimes import SESSION_GAP_SECONDS, TRIP_GAP_SECONDS
from tagkin.annotate.neighbors import find_similar_pairs
from tagkin.annotate.projection import SphereProjection
from tagkin.arrays.validation import (
    BoolArray,
    FloatArray,
    IndexArray,
    check_groups,
    check_indicator,
    check_times,
    check_vectors,
)
from tagkin.arrays.vectors import UnitVectorLoader, iter_blocks

# Cosine thresholds for centered unit vectors. With the default features, a re-encoded copy has a
# cosine of about 0.94 with its original, and a cropped, mirrored copy 0.86, which distinct photos
# also reach.
_COPY_COSINE = 0.93
_SAME_KEYWORDS_COSINE = 0.72
_CONSECUTIVE_COSINE = 0.6
_N_NEIGHBORS = 6
# If more than this fraction of photos have the same keywords as their nearest neighbor, all similar
# pairs with equal keywords count as copies.
_COPY_FRACTION_THRESHOLD = 1 / 3

_BURST_GAP_SECONDS = 30
_MAX_BURST_SIZE = 32
_MAX_SHOOT_SIZE = 2000
_MAX_SHOOT_FRACTION = 0.7


def find_shoots(
    X: Any, Y: Any = None, *, groups: Any = None, times: Any = None, merge: bool = True
) -> IndexArray:
    """Return a shoot code per photo, shared within a directory, session or burst.

    `Y` helps to detect edited copies. `groups` are directory labels, and `times` are in seconds.
    Without `merge`, each burst is a shoot of its own.
    """
    X = check_vectors(X)
    projection, times = SphereProjection.fit(X, np.arange(len(X))), check_times(times, len(X))
    keywords = None if Y is None else check_indicator(Y, len(X))
    bursts = find_bursts(lambda rows: projection.transform(X[rows]), keywords, times)
    return assign_shoots(bursts, check_groups(groups, len(X)), times) if merge else bursts


def find_bursts(
    load_unit_vectors: UnitVectorLoader, Y: sparse.csr_array | None, times: NDArray[np.float64]
) -> IndexArray:
    """Return a burst code per photo, shared by near-duplicates and similar consecutive photos."""
    n_photos = len(times)
    first, second, cosines = find_similar_pairs(
        load_unit_vectors, n_photos, n_neighbors=_N_NEIGHBORS, min_cosine=_SAME_KEYWORDS_COSINE
    )
    # Copies keep their capture time, so similar photos from different sessions are distinct.
    may_be_copy = ~(np.abs(times[first] - times[second]) > SESSION_GAP_SECONDS)
    first, second, cosines = first[may_be_copy], second[may_be_copy], cosines[may_be_copy]
    linked = cosines >= _COPY_COSINE
    if Y is not None:
        keyword_hashes = Y @ np.random.default_rng(0).integers(1, 2**32, Y.shape[1]).astype(float)
        same_keywords = keyword_hashes[first] == keyword_hashes[second]
        closest_first = np.argsort(-cosines, kind="stable")
        closest = closest_first[np.unique(first[closest_first], return_index=True)[1]]
        if same_keywords[closest].sum() > _COPY_FRACTION_THRESHOLD * n_photos:
            linked |= same_keywords
    pairs = [
        (first[linked], second[linked], cosines[linked]),
        *_find_consecutive_pairs(load_unit_vectors, times),
    ]
    first, second, cosines = (np.concatenate(arrays) for arrays in zip(*pairs, strict=True))
    order = np.argsort(-cosines, kind="stable")
    # Without a size limit, single linkage would merge whole subjects in a small library.
    max_size = min(max(n_photos // 20, 2), _MAX_BURST_SIZE)
    return _merge_pairs(first[order], second[order], n_photos, max_size)


def assign_sessions(bursts: IndexArray, times: NDArray[np.float64]) -> IndexArray:
    """Return a session code per photo. A burst without a time is a session of its own."""
    return _merge_groups(bursts, _split_at_gaps(times, SESSION_GAP_SECONDS), len(bursts))


def assign_shoots(
    bursts: IndexArray, directories: IndexArray, times: NDArray[np.float64]
) -> IndexArray:
    """Return a shoot code per photo: its directory, else its trip, session or burst.

    A group with more than `_MAX_SHOOT_SIZE` photos, or too large a fraction of them, is not a
    shoot. A session or burst that spans directories is not split, and does not merge those
    directories.
    """
    n_photos = len(bursts)
    max_size = min(n_photos * _MAX_SHOOT_FRACTION, _MAX_SHOOT_SIZE)
    sessions = _merge_groups(bursts, _split_at_gaps(times, SESSION_GAP_SECONDS), max_size)
    trips = _split_at_gaps(times, TRIP_GAP_SECONDS)
    fits = np.bincount(directories)[directories] <= max_size
    outer_groups = np.where(fits, n_photos + directories, trips)
    return _merge_groups(sessions, outer_groups, max_size)


def _merge_groups(groups: IndexArray, outer_groups: IndexArray, max_size: float) -> IndexArray:
    """Merge each group into the outer group of its first photo, unless that is -1 or too large."""
    _, first_photos, codes = np.unique(groups, return_index=True, return_inverse=True)
    outer_groups = outer_groups[first_photos[codes]]
    fits: BoolArray = np.bincount(outer_groups + 1)[outer_groups + 1] <= max_size
    merged = np.where(fits & (outer_groups >= 0), len(groups) + outer_groups, codes)
    return np.unique(merged, return_inverse=True)[1]


def _argsort_known_times(times: NDArray[np.float64]) -> IndexArray:
    return np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]


def _split_at_gaps(times: NDArray[np.float64], gap_seconds: float) -> IndexArray:
    """Return a code per photo that changes at each longer gap, or -1 if the time is NaN."""
    order = _argsort_known_times(times)
    codes = np.full(len(times), -1)
    is_gap = np.diff(times[order], prepend=times[order[:1]]) > gap_seconds
    codes[order] = np.cumsum(is_gap)
    return codes


def _find_consecutive_pairs(
    load_unit_vectors: UnitVectorLoader, times: NDArray[np.float64]
) -> list[tuple[IndexArray, IndexArray, FloatArray]]:
    """Return blocks of similar consecutive photos taken within `_BURST_GAP_SECONDS`."""
    order = _argsort_known_times(times)
    # A time at midnight exactly is a date without a time of day.
    has_time_of_day = times[order[1:]] % SECONDS_PER_DAY != 0
    short_gaps = np.flatnonzero((np.diff(times[order]) <= _BURST_GAP_SECONDS) & has_time_of_day)
    pairs = []
    for block in iter_blocks(len(short_gaps)):
        earlier, later = order[short_gaps[block]], order[short_gaps[block] + 1]
        cosines = np.einsum("ij,ij->i", load_unit_vectors(earlier), load_unit_vectors(later))
        is_similar = cosines >= _CONSECUTIVE_COSINE
        pairs.append((earlier[is_similar], later[is_similar], cosines[is_similar]))
    return pairs


def _merge_pairs(first: IndexArray, second: IndexArray, n_photos: int, max_size: int) -> IndexArray:
    """Return component codes from union-find over the pairs, in order, up to `max_size`."""
    parent, size = list(range(n_photos)), [1] * n_photos

    def find_root(photo: int) -> int:
        while parent[photo] != photo:
            photo = parent[photo]
        return photo

    for first_root, second_root in zip(
        map(find_root, first.tolist()), map(find_root, second.tolist()), strict=True
    ):
        if first_root != second_root and size[first_root] + size[second_root] <= max_size:
            parent[second_root] = first_root
            size[first_root] += size[second_root]
    return np.unique([find_root(photo) for photo in range(n_photos)], return_inverse=True)[1]
