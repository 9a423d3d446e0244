"""Update the feature store for a list of photos, computing only the missing entries."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import batched, groupby, islice
from typing import TYPE_CHECKING, NamedTuple

from tagkin.catalog.features import FeatureStore, FileRecord
from tagkin.catalog.results import hash_values
from tagkin.errors import UnreadablePhotoError
from tagkin.features.extractor import AsyncExtractor, Extractor
from tagkin.reporting import Reporter
from tagkin.sources.file_reader import LOCAL_FILES
from tagkin.sources.protocol import PhotoReader, PrefetchingReader
from tagkin.workspace.workers import (
    PhotoRecords,
    Vectors,
    Workers,
    connect_cluster_workers,
    fingerprint_photo,
    get_decode_size,
    map_lazily,
    start_local_workers,
)

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# A file is read twice, to fingerprint and to decode. This keeps it in the page cache in between.
_TASKS_PER_THREAD_AND_ROUND = 8
# Enough outstanding tasks to fill the batches that a GPU has in flight, even with few threads.
_MIN_TASKS_PER_ROUND = 64
_SAVE_INTERVAL_SECONDS = 1.0


@dataclass
class ScanResult:
    """The fingerprints of the readable photos and the errors of the others, both by key."""

    records: dict[str, FileRecord] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    n_computed: int = 0
    n_unchanged: int = 0

    @property
    def n_photos(self) -> int:
        """The number of readable photos: those in `records` plus `n_unchanged`."""
        return len(self.records) + self.n_unchanged


class _ExtractionTask(NamedTuple):
    extractors: tuple[Extractor, ...]
    photos: PhotoRecords


def _run_extraction_task(
    extract_vectors: Callable[..., list[Vectors | UnreadablePhotoError]],
    reader: PhotoReader,
    task: _ExtractionTask,
) -> list[Vectors | UnreadablePhotoError]:
    return extract_vectors(task.extractors, task.photos, reader)


def _prefetch_images(reader: PrefetchingReader, task: _ExtractionTask) -> _ExtractionTask:
    for size in set(map(get_decode_size, task.extractors)):
        reader.prefetch_images((key for key, _ in task.photos), size)
    return task


class Scanner:
    """Saves results incrementally, so that an interrupted scan resumes where it stopped.

    Fingerprinting, decoding, inference and saving form a pipeline of generators without barriers,
    so that file reads overlap with computation.
    """

    def __init__(self, store: FeatureStore, reporter: Reporter, cluster: str | None) -> None:
        self._store = store
        self._reporter = reporter
        self._cluster = cluster
        self._reported_keys: set[str] = set()

    def scan(
        self,
        keys: Sequence[str],
        extractors: Sequence[Extractor],
        reader: PhotoReader = LOCAL_FILES,
    ) -> ScanResult:
        """Fingerprint the photos with these `keys`, and store a vector from each extractor."""
        scan = ScanResult()
        keys = list(dict.fromkeys(keys))
        for key, record, revision in zip(
            keys, self._store.get_files(keys), reader.get_revisions(keys), strict=True
        ):
            if isinstance(revision, UnreadablePhotoError):
                self._skip_photo(scan, revision)
            elif record and record.revision == revision:
                scan.records[key] = record
        missing = self._find_missing_extractors(list(scan.records.values()), extractors)
        pending = [
            key
            for key in keys
            if key not in scan.skipped
            and (key not in scan.records or scan.records[key].appearance in missing)
        ]
        if pending:
            task = "Scanning photos" if extractors else "Identifying photos"
            with (
                self._start_workers() as workers,
                self._reporter.progress(task, len(pending)) as advance,
                ExitStack() as stack,
            ):
                for extractor in extractors:
                    if isinstance(extractor, AsyncExtractor):
                        stack.callback(extractor.release_device)
                batch_size = max([workers.photos_per_task, *(e.batch_size for e in extractors)])
                tasks_per_round = max(
                    workers.n_threads * _TASKS_PER_THREAD_AND_ROUND, _MIN_TASKS_PER_ROUND
                )
                rounds = self._fingerprint_photos(
                    scan, pending, reader, workers, round_size=tasks_per_round * batch_size
                )
                tasks = self._create_tasks(scan, rounds, extractors, batch_size, advance)
                if isinstance(reader, PrefetchingReader) and not self._cluster:
                    stack.callback(reader.cancel_prefetch)
                    tasks = map(partial(_prefetch_images, reader), tasks)
                results = map_lazily(
                    workers.executor,
                    partial(_run_extraction_task, workers.extract_vectors, reader),
                    tasks,
                    window_size=tasks_per_round,
                )
                self._save_vectors(scan, results, advance)
        return scan

    def scan_changed(
        self,
        keys: Sequence[str],
        extractors: Sequence[Extractor],
        reader: PhotoReader = LOCAL_FILES,
    ) -> ScanResult:
        """Like `scan`, but photos in unchanged directories are only counted in `n_unchanged`."""
        versions = [extractor.version for extractor in extractors]
        by_directory: dict[str, list[str]] = {}
        for directory, group in groupby(keys, lambda key: key.rpartition(os.sep)[0]):
            by_directory.setdefault(directory, []).extend(group)
        groups = {hash_values(name, versions): group for name, group in by_directory.items()}
        revisions = {name: reader.hash_revisions(group) for name, group in groups.items()}
        stored_revisions = self._store.get_directory_revisions(list(groups))
        changed = [name for name in groups if stored_revisions.get(name) != revisions[name]]
        changed_keys = [key for name in changed for key in groups[name]]
        scan = self.scan(changed_keys, extractors, reader)
        scan.n_unchanged = len(keys) - len(changed_keys)
        if complete := [name for name in changed if scan.skipped.keys().isdisjoint(groups[name])]:
            self._store.put_directory_revisions((name, revisions[name]) for name in complete)
        return scan

    def _start_workers(self) -> AbstractContextManager[Workers]:
        return (
            connect_cluster_workers(self._cluster, self._reporter)
            if self._cluster
            else start_local_workers()
        )

    def _find_missing_extractors(
        self, records: Sequence[FileRecord], extractors: Sequence[Extractor]
    ) -> dict[str, tuple[Extractor, ...]]:
        """Map each appearance hash to the extractors for which it has no stored vector."""
        appearances = [record.appearance for record in records]
        missing: dict[str, tuple[Extractor, ...]] = {}
        for extractor in extractors:
            stored = self._store.find_stored_keys(extractor.version, appearances)
            for appearance in set(appearances) - stored:
                missing[appearance] = (*missing.get(appearance, ()), extractor)
        return missing

    def _fingerprint_photos(
        self,
        scan: ScanResult,
        keys: Sequence[str],
        reader: PhotoReader,
        workers: Workers,
        round_size: int,
    ) -> Iterator[Sequence[str]]:
        """Yield `keys` in rounds, once each key of a round is in `scan.records` or is skipped."""
        new_keys = [key for key in keys if key not in scan.records]
        results = map_lazily(
            workers.fingerprint_executor, partial(fingerprint_photo, reader), new_keys, round_size
        )
        for round_keys in batched(keys, round_size, strict=False):
            records = {}
            for key, result in islice(results, sum(key not in scan.records for key in round_keys)):
                if isinstance(result, UnreadablePhotoError):
                    self._skip_photo(scan, result)
                else:
                    records[key] = result
            scan.records.update(records)
            self._store.put_files(records.items())
            yield round_keys

    def _create_tasks(
        self,
        scan: ScanResult,
        rounds: Iterable[Sequence[str]],
        extractors: Sequence[Extractor],
        batch_size: int,
        advance: Callable[[int], None],
    ) -> Iterator[_ExtractionTask]:
        """Yield batches of photos that lack the same vectors, and report the others as done."""
        for keys in rounds:
            photos = [(key, scan.records[key]) for key in keys if key in scan.records]
            missing = self._find_missing_extractors([record for _, record in photos], extractors)
            groups: dict[tuple[Extractor, ...], list[tuple[str, FileRecord]]] = {}
            for key, record in photos:
                if required := missing.get(record.appearance):
                    groups.setdefault(required, []).append((key, record))
            advance(len(keys) - sum(map(len, groups.values())))
            for required, group in groups.items():
                if not self._cluster:
                    for extractor in required:
                        extractor.load_model(self._reporter)
                for batch in batched(group, batch_size, strict=False):
                    yield _ExtractionTask(required, batch)

    def _save_vectors(
        self,
        scan: ScanResult,
        task_results: Iterable[tuple[_ExtractionTask, list[Vectors | UnreadablePhotoError]]],
        advance: Callable[[int], None],
    ) -> None:
        from concurrent.futures import Future

        unsaved: list[tuple[str, str, NDArray[np.float32]]] = []
        saved_at = time.monotonic()
        for task, results in task_results:
            for (_, record), result in zip(task.photos, results, strict=True):
                if isinstance(result, UnreadablePhotoError):
                    self._skip_photo(scan, result)
                    continue
                scan.n_computed += 1
                for extractor, value in zip(task.extractors, result, strict=True):
                    vector = value.result() if isinstance(value, Future) else value
                    unsaved.append((extractor.version, record.appearance, vector))
            advance(len(task.photos))
            if time.monotonic() - saved_at > _SAVE_INTERVAL_SECONDS:
                self._store.put_vectors(unsaved)
                unsaved, saved_at = [], time.monotonic()
        if unsaved:
            self._store.put_vectors(unsaved)

    def _skip_photo(self, scan: ScanResult, error: UnreadablePhotoError) -> None:
        scan.records.pop(error.photo, None)
        scan.skipped[error.photo] = error.reason
        if error.photo not in self._reported_keys:
            self._reported_keys.add(error.photo)
            self._reporter.skipped(error.photo, error.reason)
