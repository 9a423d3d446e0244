"""Caches each keyword's neighbors as a line of JSON, so that a lookup does not import NumPy."""

import json
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from tagkin.catalog.results import get_code_version, get_result_path, hash_values
from tagkin.errors import StorageError
from tagkin.filesystem.atomic import write_atomically
from tagkin.operations.distances.cache import get_method_features, get_neighbor_table

if TYPE_CHECKING:
    from tagkin.concepts.neighbors import NeighborTable
    from tagkin.workspace.workspace import Workspace

_CACHED_NEIGHBOR_COUNT = 20


class NeighborLists(NamedTuple):
    """`get_neighbors(row)` lists (row, distance, weights, view distances, alike), nearest first."""

    keywords: list[str]
    counts: list[int]
    views: list[str]
    left_out: dict[str, str]
    get_neighbors: Callable[[int], list[Any]]


def get_neighbor_lists(workspace: Workspace, method: str, count: int) -> NeighborLists:
    """Return at least `count` neighbors per keyword, if the vocabulary has that many."""
    if count > _CACHED_NEIGHBOR_COUNT:
        neighbors = get_neighbor_table(workspace, method, count)
        return NeighborLists._make(
            [*_build_header(neighbors), partial(_list_neighbors, neighbors, count)]
        )
    header, *lines = _load_or_compute(workspace, method).split(b"\n")
    return NeighborLists._make([*json.loads(header), lambda row: json.loads(lines[row])])


def _load_or_compute(workspace: Workspace, method: str) -> bytes:
    features = get_method_features(workspace, method)
    file = get_result_path("related", hash_values(workspace.source, method, features), ".jsonl")
    key = workspace.compute_state_key(features), get_code_version()

    def compute_checksum(body: bytes) -> bytes:
        return json.dumps(hash_values(key, zlib.crc32(body))).encode()

    with suppress(OSError):
        checksum, _, body = file.read_bytes().partition(b"\n")
        if checksum == compute_checksum(body):
            return body
    neighbors = get_neighbor_table(workspace, method)
    lists = (
        _list_neighbors(neighbors, _CACHED_NEIGHBOR_COUNT, row)
        for row in range(len(neighbors.keywords))
    )
    body = "\n".join([json.dumps(_build_header(neighbors)), *map(json.dumps, lists)]).encode()
    # `get_neighbor_table` has already warned if the cache is not writable.
    with suppress(StorageError), write_atomically(file) as temporary_path:
        temporary_path.write_bytes(compute_checksum(body) + b"\n" + body)
    return body


def _build_header(neighbors: NeighborTable) -> list[Any]:
    return [
        list(neighbors.keywords),
        neighbors.counts.tolist(),
        list(neighbors.views),
        neighbors.left_out,
    ]


def _list_neighbors(neighbors: NeighborTable, count: int, row: int) -> list[Any]:
    columns = (
        neighbors.rows,
        neighbors.distances,
        neighbors.weights,
        neighbors.view_distances,
        neighbors.alike,
    )
    return list(zip(*(column[row, :count].tolist() for column in columns), strict=True))
