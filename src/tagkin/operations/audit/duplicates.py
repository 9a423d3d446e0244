"""Finds a source's exact and near duplicates, and its leaks into a test set."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from tagkin.arrays.validation import IndexArray
from tagkin.catalog.features import FileRecord
from tagkin.catalog.results import Arrays
from tagkin.concepts.audit.thumbnails import Thumbnails
from tagkin.features.thumbnail import ThumbnailExtractor, unpack_thumbnails
from tagkin.filesystem.splits import get_split_rank, list_split_names
from tagkin.keywords import fold_keyword
from tagkin.operations.audit.results import DuplicateFinding
from tagkin.workspace.workspace import Workspace

_TEST_SOURCE_SPLIT = "--test"


class _Entry(NamedTuple):
    """A readable photo of the source or the test source. `split` is empty if it is in none."""

    path: str
    labels: tuple[str, ...]
    record: FileRecord
    split: str


class _Edge(NamedTuple):
    score: float
    first: int
    second: int


def find_duplicates(workspace: Workspace, test: Workspace | None) -> list[DuplicateFinding]:
    """Return the findings, with leaks first, then conflicts, each by descending score.

    Their number is linear in the photos, and dropping every `photo` leaves one of each group.
    """
    entries = _list_entries(workspace, None)
    if test is not None:
        entries += _list_entries(test, _TEST_SOURCE_SPLIT)
    entries.sort(key=lambda entry: not entry.labels)  # A labelled copy is the one to keep.
    # The first entry with each identity in each split represents its exact copies.
    representatives: dict[str, dict[str, int]] = defaultdict(dict)
    pairs: list[_Edge] = []
    for index, entry in enumerate(entries):
        first = representatives[entry.record.identity].setdefault(entry.split, index)
        if first != index:
            pairs.append(_Edge(1, index, first))
    groups = [list(by_split.values()) for by_split in representatives.values()]
    edges = [_Edge(1, a, b) for group in groups for a in group for b in group if a < b]
    appearances = [entries[group[0]].record.appearance for group in groups]
    for score, first, second in _find_similar_images(workspace, appearances):
        edges += [_Edge(score, a, b) for a in groups[first] for b in groups[second]]
    edges.sort(reverse=True)
    is_leak = [entries[edge.first].split != entries[edge.second].split for edge in edges]
    pairs += _orient_leaks(
        [edge for edge, leak in zip(edges, is_leak, strict=True) if leak], entries
    )
    pairs += _orient_groups(
        [edge for edge, leak in zip(edges, is_leak, strict=True) if not leak], entries
    )
    findings = [
        _build_finding(entries[first], entries[second], score)
        for score, first, second in pairs
        if entries[first].split != _TEST_SOURCE_SPLIT
    ]
    return sorted(findings, key=lambda f: (not f.leak, not f.conflict, -f.score, f.photo))


def _list_entries(workspace: Workspace, split: str | None) -> list[_Entry]:
    """Compute the missing thumbnails. With `split=None`, directory names give the splits."""
    photos = workspace.get_photo_set(())
    scanner, source = workspace.extractors.scanner, workspace.photo_source
    records = scanner.scan(photos.paths, [ThumbnailExtractor()], source).records
    splits = list_split_names(photos.paths) if split is None else [split] * len(photos)
    left_out = photos.vocabulary.left_out
    return [
        _Entry(
            photo.path,
            tuple(keyword for keyword in photo.confirmed if keyword not in left_out),
            records[photo.path],
            name,
        )
        for photo, name in zip(photos.photos, splits, strict=True)
        if photo.path in records
    ]


def _find_similar_images(workspace: Workspace, appearances: Sequence[str]) -> Iterator[_Edge]:
    """Yield the near duplicates as indices into `appearances`, cached independently of keywords."""

    def load_thumbnails(indices: IndexArray) -> Thumbnails:
        keys = [appearances[index] for index in indices.tolist()]
        store = workspace.extractors.store
        return unpack_thumbnails(store.get_vectors(ThumbnailExtractor.version, keys))

    def compute_pairs() -> Arrays:
        from tagkin.concepts.audit.duplicates import find_near_duplicates

        with workspace.reporter.progress("Comparing photos"):
            return find_near_duplicates(load_thumbnails, len(appearances))._asdict()

    arrays = workspace.get_or_compute("duplicates", appearances, compute_pairs)
    scores = np.asarray(arrays["scores"], np.float64).round(3).clip(max=0.999)
    columns = scores.tolist(), arrays["first"].tolist(), arrays["second"].tolist()
    return map(_Edge, *columns, strict=True)


def _orient_leaks(edges: Sequence[_Edge], entries: Sequence[_Entry]) -> Iterator[_Edge]:
    """Yield each photo's best leak of the sorted `edges`, with the training photo first."""

    def get_rank(index: int) -> tuple[bool, int, str]:
        split = entries[index].split
        return split == _TEST_SOURCE_SPLIT, get_split_rank(split), split

    seen: set[tuple[int, str]] = set()
    for score, a, b in edges:
        if not (endpoints := {(a, entries[b].split), (b, entries[a].split)}) <= seen:
            seen |= endpoints
            yield _Edge(score, *sorted((a, b), key=get_rank))


def _orient_groups(edges: Sequence[_Edge], entries: Sequence[_Entry]) -> Iterator[_Edge]:
    """Yield each group's spanning tree as (child, parent), from its largest labelled file."""
    neighbors: dict[int, list[tuple[float, int]]] = defaultdict(list)
    for score, a, b in edges:
        neighbors[a].append((score, b))
        neighbors[b].append((score, a))
    visited: set[int] = set()
    priorities = {i: (not entries[i].labels, -_get_size(entries[i].path), i) for i in neighbors}
    for root in sorted(neighbors, key=priorities.__getitem__):
        queue = [] if root in visited else [root]
        visited.add(root)
        for parent in queue:
            for score, child in neighbors[parent]:
                if child not in visited:
                    visited.add(child)
                    queue.append(child)
                    yield _Edge(score, child, parent)


def _get_size(path: str) -> int:
    with suppress(OSError):
        return os.path.getsize(path)
    return 0


def _build_finding(entry: _Entry, other: _Entry, score: float) -> DuplicateFinding:
    labels, other_labels = (set(map(fold_keyword, item.labels)) for item in (entry, other))
    is_exact, is_leak = entry.record.identity == other.record.identity, entry.split != other.split
    is_conflict = bool(labels and other_labels and labels != other_labels)
    reasons = ["the same image data" if is_exact else "nearly the same picture"]
    if is_leak:
        target = "the test source" if other.split == _TEST_SOURCE_SPLIT else other.split
        reasons.append(f"leaks into {target}")
    if is_conflict:
        reasons.append(f"labelled {', '.join(entry.labels)} against {', '.join(other.labels)}")
    return DuplicateFinding(
        kind="duplicate",
        photo=entry.path,
        other=other.path,
        score=float(score),
        why="; ".join(reasons),
        exact=is_exact,
        conflict=is_conflict,
        leak=is_leak,
    )
