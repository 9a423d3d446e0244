"""Caches selected keywords by directory, so that a new shoot is predicted on its own."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tagkin.catalog.results import Arrays
from tagkin.workspace.photo_set import RowIndices
from tagkin.workspace.result_cache import CacheSlot

type _Segments = dict[tuple[str, str], Arrays]
"""The entries of each group, by its directory and key. Their `photos` count within the group."""


class PhotoGroup(NamedTuple):
    """Photos whose predictions depend on no other photo. `key` hashes their inputs."""

    directory_hash: str
    key: str
    indices: RowIndices


class CachedSelection(NamedTuple):
    """`entries` are parallel arrays sorted by their `photos`. `withheld` is a list of columns."""

    entries: Arrays
    withheld: RowIndices


def get_or_compute_selection(
    slot: CacheSlot, groups: Sequence[PhotoGroup], compute: Callable[[RowIndices], CachedSelection]
) -> CachedSelection:
    """Return the selection for all `groups`, and call `compute` only for those not in `slot`.

    `compute` receives photo indices, and its `photos` are positions in them. The slot keeps one
    group for each directory, including directories that are not among `groups`.
    """
    if not groups:
        return compute(np.empty(0, np.intp))
    stored = slot.load()
    segments, withheld = ({}, None) if stored is None else _deserialize_segments(stored)
    missing = [group for group in groups if (group.directory_hash, group.key) not in segments]
    if missing or withheld is None:
        indices = [group.indices for group in missing]
        entries, withheld = compute(np.concatenate(indices))
        replaced = {group.directory_hash for group in missing}
        segments = {name: segments[name] for name in segments if name[0] not in replaced}
        offsets = np.cumsum([0, *map(len, indices)])
        parts = _split_entries(entries, np.searchsorted(entries["photos"], offsets))
        for group, part, offset in zip(missing, parts, offsets[:-1], strict=True):
            segments[group.directory_hash, group.key] = part | {"photos": part["photos"] - offset}
        slot.save(_serialize_segments(segments, withheld))
    parts = [segments[group.directory_hash, group.key] for group in groups]
    entries = _concatenate_entries(
        [
            part | {"photos": group.indices[part["photos"]]}
            for group, part in zip(groups, parts, strict=True)
        ]
    )
    order = np.argsort(entries["photos"], kind="stable")
    return CachedSelection({name: array[order] for name, array in entries.items()}, withheld)


def _serialize_segments(segments: _Segments, withheld: RowIndices) -> Arrays:
    parts = list(segments.values())
    return _concatenate_entries(parts) | {
        "segment_names": np.array(list(segments)),
        "segment_offsets": np.cumsum([0, *(len(part["photos"]) for part in parts)]),
        "withheld": withheld,
    }


def _deserialize_segments(arrays: Arrays) -> tuple[_Segments, RowIndices]:
    names = [(directory, key) for directory, key in arrays.pop("segment_names").tolist()]
    offsets, withheld = arrays.pop("segment_offsets"), arrays.pop("withheld")
    return dict(zip(names, _split_entries(arrays, offsets), strict=True)), withheld


def _split_entries(entries: Arrays, offsets: RowIndices) -> list[Arrays]:
    return [
        {name: array[start:stop] for name, array in entries.items()}
        for start, stop in pairwise(offsets.tolist())
    ]


def _concatenate_entries(parts: Sequence[Arrays]) -> Arrays:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
