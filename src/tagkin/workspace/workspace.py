"""An opened source with its stores and extractors: the first argument of every operation."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import astuple, replace
from functools import cache, cached_property, partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from tagkin.apps.databases.file_names import get_database_app
from tagkin.capture import Capture
from tagkin.catalog.results import hash_values
from tagkin.catalog.stores import Stores
from tagkin.decisions.exclusions import list_exclusion_steps, resolve_exclusions
from tagkin.decisions.resolver import Resolution
from tagkin.decisions.store import DecisionStore, ResolvedDecisions
from tagkin.errors import InputError, StorageError
from tagkin.features import DEFAULT_FEATURES, has_text_encoder
from tagkin.features.extractor import Extractor
from tagkin.filesystem.urls import is_url, to_source_path
from tagkin.photo import Collection, Photo, ReadingOptions
from tagkin.reporting import Reporter
from tagkin.sinks.protocol import Sink
from tagkin.sources.database_source import DatabaseSource
from tagkin.sources.file_captures import read_missing_captures
from tagkin.sources.listing_source import ListingSource
from tagkin.sources.metadata_cache_file import open_metadata_cache
from tagkin.sources.protocol import Source
from tagkin.sources.registry import Location, open_source, read_collection, resolve_location
from tagkin.workspace.extractor_pool import ExtractorPool
from tagkin.workspace.identities import get_identities
from tagkin.workspace.rescanning import RescanCache
from tagkin.workspace.result_cache import ResultCache
from tagkin.workspace.scanner import ScanResult
from tagkin.workspace.source_view import SourceRead
from tagkin.workspace.write_lock import acquire_write_lock, catch_up_with_journal

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from tagkin.workspace.photo_set import PhotoSet


class Workspace:
    """The source is read on first use and cached until `refresh`. Decisions are always current.

    `location` is the absolute path or the URL that was opened, and `source` is the same as a
    `Path`, for operations on local files.
    """

    def __init__(
        self,
        source: Location,
        *,
        options: ReadingOptions,
        requested_features: tuple[str, ...] | None,
        extractors: ExtractorPool,
        stores: Stores,
        reporter: Reporter,
        decisions: DecisionStore | None = None,
    ) -> None:
        self.location = os.fspath(source)
        self.source = to_source_path(source)
        self.requested_features = requested_features
        self.extractors = extractors
        self.stores = stores
        self.catalog = stores.catalog
        self.journal = stores.journal
        self.reporter = reporter
        self.results = ResultCache(self.location, reporter)
        self.get_or_compute = self.results.get_or_compute
        self.identify = partial(get_identities, stores.features, reporter)
        self.decisions = decisions or DecisionStore(stores.catalog, self.identify)
        self._options = options
        self._rescan_cache = RescanCache()
        self._scanned_keys: Set[str] | None = None
        self._scan_results: dict[tuple[str, ...], ScanResult] = {}
        self._pinned_revision: tuple[int, float] | None = None
        self._photo_sets: dict[tuple[str, ...], tuple[int, PhotoSet]] = {}

    def with_source(self, source: Location) -> Workspace:
        """Return a workspace for another source, with the same options, extractors and stores."""
        table_options = replace(self._options.table, is_required=False)
        return self._derive(resolve_location(source), replace(self._options, table=table_options))

    def with_options(self, **changes: Any) -> Workspace:
        """Return a workspace that reads the same source again, with changed `ReadingOptions`."""
        return self._derive(self.location, replace(self._options, **changes))

    def _derive(self, source: Location, options: ReadingOptions) -> Workspace:
        return Workspace(
            source,
            options=options,
            requested_features=self.requested_features,
            extractors=self.extractors,
            stores=self.stores,
            reporter=self.reporter,
            decisions=self.decisions,
        )

    def clone_for_thread(self, reporter: Reporter) -> Workspace:
        """Return a workspace for the same source that shares no mutable state with this one."""
        stores = Stores.open()
        return Workspace(
            self.location,
            options=self._options,
            requested_features=self.requested_features,
            extractors=self.extractors.clone_for_thread(stores.features, reporter),
            stores=stores,
            reporter=reporter,
        )

    @property
    def target(self) -> Workspace:
        """The workspace of the photos that are worked on and written to."""
        return self

    @property
    def target_keys(self) -> frozenset[str] | None:
        """The keys in `collection` of the photos of `target`, or None if that is all of them."""
        return None

    @property
    def features(self) -> tuple[str, ...]:
        """The requested feature names, or the default ones."""
        return self.requested_features or DEFAULT_FEATURES

    @property
    def options(self) -> ReadingOptions:
        """The reading options, with the `app` and `unlearned` that are stored for this library."""
        implied_app = "immich" if is_url(self.location) else get_database_app(self.source)
        app = self._options.app or implied_app or self.catalog.get_setting(self.source, "app")
        unlearned = resolve_exclusions(
            self.catalog, list_exclusion_steps(self.catalog, self.source)
        )
        return replace(self._options, app=app, unlearned=unlearned)

    @cached_property
    def photo_source(self) -> Source:
        """The adapter for `location`. It is opened lazily, since `location` may be a model file."""
        return open_source(self.location, self._options.table)

    @cached_property
    def source_view(self) -> SourceRead:
        """The log's revision and the time from just before `collection` was read."""
        catch_up_with_journal(self.stores, self.decisions)
        return SourceRead(self.photo_source, self.catalog.get_revision()[0])

    @cached_property
    def collection(self) -> Collection:
        """The photos and their keywords as the source has them, without decisions."""
        self.source_view  # noqa: B018 - It must precede the read.
        with open_metadata_cache(self.location) as entries:
            return read_collection(self.photo_source, self.options, self.reporter, entries)

    @cached_property
    def _capture_loader(self) -> Callable[[], dict[str, Capture]]:
        """A memoized function that reads the capture metadata which a table or COCO file lacks."""
        if not isinstance(self.photo_source, ListingSource):
            return dict
        return cache(partial(_load_captures, self.collection, self.options.app, self.reporter))

    def open_sink(self) -> Sink:
        """Return the sink that writes this source's keywords."""
        if is_url(self.location):
            from tagkin.sinks.immich.sink import ImmichSink

            return ImmichSink(self.location, self.journal, self.reporter)

        from tagkin.sinks.sidecars.sink import SidecarSink

        list_files = None
        if get_database_app(self.source) and isinstance(self.photo_source, DatabaseSource):
            list_files = self.photo_source.list_files
        elif not self.source.is_dir():
            raise InputError(
                f"{self.source} is not a directory.\nTo put keywords into a table, run `tagkin "
                "export TABLE --from FILE -o OUT`.",
                remedy="Name the directory that holds the photos, as in `tagkin apply LIBRARY "
                "PHOTOS`.",
            )
        tracker = self.decisions.tracker
        return SidecarSink(
            self.location, self.journal, tracker, self.identify, self.reporter, list_files
        )

    def acquire_write_lock(self, *, will_write: bool = True) -> AbstractContextManager[None]:
        """Exclude other applies and undos. With `will_write`, the block may change files."""
        return acquire_write_lock(self.stores, self.decisions, self.reporter, will_write=will_write)

    def resolve_decisions(self, identities: Mapping[str, str] | None = None) -> ResolvedDecisions:
        """Return the state of every photo that has log entries. No photo is decoded.

        `identities` holds the fingerprints that are already known, by key.
        """
        photos = self.collection.photos
        return self.decisions.resolve_decisions(photos, self.source_view, identities or {})

    def get_source_collection(self) -> Collection:
        """Return `collection`, with the unconfirmed marks that an app has dropped restored."""
        return self._map_resolutions(attrgetter("source_photo"))

    def get_decided_collection(self) -> Collection:
        """Return the collection as it will be once the pending decisions are written."""
        return self._map_resolutions(attrgetter("photo"))

    def _map_resolutions(self, get_photo: Callable[[Resolution], Photo]) -> Collection:
        if not (resolutions := self.resolve_decisions().resolutions):
            return self.collection
        photos = (
            get_photo(resolutions[photo.path]) if photo.path in resolutions else photo
            for photo in self.collection.photos
        )
        return replace(self.collection, photos=tuple(photos))

    def refresh(self) -> None:
        """Discard everything that was read from the source."""
        for name in (
            "photo_source",
            "source_view",
            "collection",
            "_capture_loader",
            "_source_state_key",
        ):
            vars(self).pop(name, None)
        self._scan_results, self._photo_sets = {}, {}

    def restrict_scan(self, keys: Set[str] | None) -> None:
        """Limit scans and photo sets to the photos `keys`. None removes the limit."""
        if keys is not self._scanned_keys:
            vars(self).pop("_source_state_key", None)
            self._scanned_keys, self._scan_results, self._photo_sets = keys, {}, {}

    def scan(self, features: tuple[str, ...]) -> ScanResult:
        """Fingerprint the photos and store their `features`. With `()`, no photo is decoded."""
        if features not in self._scan_results:
            keys = self._list_photo_keys()
            extractors = self._get_extractors(features, keys)
            result = self._rescan_cache.scan(
                self.extractors.scanner, keys, extractors, self.photo_source
            )
            self._scan_results[features] = self._require_readable_photos(result)
        return self._scan_results[features]

    def scan_changed(self) -> ScanResult:
        """Store the library's features without reading keywords. Skips unchanged directories."""
        keys = self.photo_source.list_photos(self.reporter)
        extractors = self._get_extractors(self.features, keys)
        result = self.extractors.scanner.scan_changed(keys, extractors, self.photo_source)
        return self._require_readable_photos(result)

    def _list_photo_keys(self) -> list[str]:
        keys, included = [photo.path for photo in self.collection.photos], self._scanned_keys
        return keys if included is None else [key for key in keys if key in included]

    def _get_extractors(self, features: tuple[str, ...], keys: Sequence[str]) -> list[Extractor]:
        return [self.extractors.get_extractor(name, keys, self.photo_source) for name in features]

    def _require_readable_photos(self, scan: ScanResult) -> ScanResult:
        if not scan.n_photos:
            example = next((f" ({key}: {reason})" for key, reason in scan.skipped.items()), "")
            raise InputError(
                f"No photo of {self.location} can be read{example}.",
                remedy="Check that the photos exist; a table's paths are absolute, or relative to "
                "the table or to --image-directory.",
            )
        return scan

    @property
    def has_photo_set(self) -> bool:
        """Whether `get_photo_set()` has scanned the photos already."""
        return self.features in self._photo_sets

    def get_photo_set(self, features: tuple[str, ...] | None = None) -> PhotoSet:
        """Return the readable photos with `features` (default: `self.features`), after a scan.

        With `features=()` it holds ids, keywords and decisions, and no photo is decoded.
        """
        from tagkin.workspace.class_labels import is_data_set
        from tagkin.workspace.photo_set import PhotoSet

        features = self.features if features is None else features
        revision, _ = self._get_revision()
        cached_revision, photos = self._photo_sets.get(features, (None, None))
        if photos is None or cached_revision != revision:
            records = self.scan(features).records
            identities = {key: record.identity for key, record in records.items()}
            resolutions, revision = self.resolve_decisions(identities)
            photos = PhotoSet(
                self.collection.photos,
                records,
                resolutions,
                revision=revision,
                options=self.options,
                features=features,
                is_data_set=is_data_set(self.collection.kind, self.options),
                load_vectors=partial(_load_vectors, self.extractors, self.photo_source),
                load_captures=self._capture_loader,
            )
            if cached_revision is None:
                for keyword in photos.vocabulary.unmatched:
                    self.reporter.note(f"No keyword matches {keyword!r}; check its spelling.")
            self._photo_sets[features] = revision, photos
        return photos

    @contextmanager
    def pin_photo_set(self) -> Iterator[PhotoSet]:
        """Yield `get_photo_set()`, which then ignores new decisions until the block ends."""
        photos, revision = self.get_photo_set(), self.catalog.get_revision()
        self._pinned_revision = revision if revision[0] == photos.revision else (photos.revision, 0)
        try:
            yield photos
        finally:
            self._pinned_revision = None

    def _get_revision(self) -> tuple[int, float]:
        return self._pinned_revision or self.catalog.get_revision()

    def encode_keywords(
        self, keywords: Sequence[str], features: tuple[str, ...] | None = None
    ) -> NDArray[np.float32] | None:
        """Return the keywords' text embeddings, or None if no feature has a text encoder."""
        if not any(map(has_text_encoder, self.features if features is None else features)):
            return None
        return self.extractors.encode_keywords(keywords)

    def compute_state_key(self, features: tuple[str, ...] | None = None) -> str:
        """Return a hash of the photos' revisions and keywords, decisions, options and extractors.

        It scans nothing, and imports neither SciPy nor a model.
        """
        options = astuple(self.options)
        return hash_values(
            self._source_state_key,
            self._get_revision(),
            options,
            self.get_extractor_versions(features),
        )

    def get_extractor_versions(self, features: tuple[str, ...] | None = None) -> list[str]:
        """Return the extractor version of each of `features` (default: `self.features`)."""
        features = self.features if features is None else features
        extractors = self._get_extractors(features, self._list_photo_keys())
        return [extractor.version for extractor in extractors]

    @cached_property
    def _source_state_key(self) -> str:
        photos = self.collection.photos
        return hash_values(
            self.photo_source.hash_revisions(self._list_photo_keys()),
            [
                (
                    photo.keywords,
                    photo.unconfirmed,
                    photo.people,
                    photo.private,
                    photo.has_read_error,
                    photo.capture,
                    photo.in_files and (photo.in_files.keywords, photo.in_files.unconfirmed),
                )
                for photo in photos
            ],
        )


def _load_captures(
    collection: Collection, app: str | None, reporter: Reporter
) -> dict[str, Capture]:
    # A separate cache file, so that reading only the keywords does not load it.
    with open_metadata_cache(f"captures:{collection.source}") as entries:
        return read_missing_captures(collection.photos, app, reporter, entries)


def _load_vectors(
    extractors: ExtractorPool,
    source: Source,
    name: str,
    keys: Sequence[str],
    appearances: Sequence[str],
) -> NDArray[np.float32]:
    extractor = extractors.get_extractor(name)
    with suppress(KeyError):
        return extractors.store.get_vectors(extractor.version, appearances)
    # The cache was cleared, or rebuilt because it was corrupt, after the scan.
    extractors.scanner.scan(keys, [extractor], source)
    try:
        return extractors.store.get_vectors(extractor.version, appearances)
    except KeyError:
        raise StorageError(
            "Photos changed while they were in use.", remedy="Run the command again."
        ) from None
