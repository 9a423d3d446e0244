"""Searches the latest index, with the keywords that the photos have now."""

import os
from collections.abc import Sequence
from pathlib import Path

from tagkin.decisions.resolver import Decision
from tagkin.errors import InputError
from tagkin.filesystem.file_types import is_photo_name
from tagkin.filesystem.urls import to_source_path
from tagkin.operations.search import search_photos
from tagkin.operations.search.indexing import LibraryIndex, get_pinned_index, replace_photos
from tagkin.photo import Photo
from tagkin.review.listings import Listing, ListingEntry
from tagkin.review.result_memo import ComputedResult, ResultMemo
from tagkin.review.results import SearchPage
from tagkin.review.snapshot import Snapshot
from tagkin.review.state import ReviewState

type _Labels = tuple[Photo, Sequence[Decision]]

_REMOVED_LABELS: _Labels = Photo(""), ()


class Searcher:
    """Opens listings of search results."""

    def __init__(self, state: ReviewState) -> None:
        self._state = state
        self._memo = ResultMemo(state, get_pinned_index)
        self._patched_index: _PatchedIndex | None = None

    def search_by_text(self, query: str, wait: bool) -> SearchPage:
        """List the photos that match `query`."""
        snapshot = self._state.wait_for_snapshot()
        column = snapshot.keyword_index.get_index(query)
        if column is None and is_photo_name(Path(query).name):
            # `search_photos` would open the file, and a request must not read an arbitrary path.
            raise InputError(
                "Search takes words.", remedy="For a photo, open it and ask for similar photos."
            )
        return self._run_search(query, None if column is None else snapshot.keywords[column], wait)

    def search_by_photo(self, photo: str, wait: bool) -> SearchPage:
        """List the photos that are similar to the photo id `photo`."""
        snapshot = self._state.wait_for_snapshot()
        path = snapshot.photos.paths[snapshot.get_row(photo)]
        return self._run_search(to_source_path(path), None, wait)

    def _run_search(
        self, query: str | os.PathLike[str], keyword: str | None, wait: bool
    ) -> SearchPage:
        state = self._state
        computed, is_outdated = self._memo.get_result(wait)
        with state.acquire_workspace(state.explorer) as workspace:
            index = computed.value
            if not (self._patched_index and self._patched_index.computed is computed):
                self._patched_index = _PatchedIndex(computed)
            if is_outdated:
                index = self._patched_index.update_index(state)
            result = search_photos(workspace, query, library_index=index)
        with state.lock_overlay() as overlay:
            snapshot = overlay.snapshot
            related = tuple(
                filter(overlay.create_learned_filter(computed.revision), result.related)
            )
        entries = [
            ListingEntry(photo, hit.photo, keyword, hit.score, hit.why, hit.match != "tagged")
            for hit in result.hits
            if (photo := computed.find_photo(snapshot, hit.photo))
        ]
        page = state.open_listing(Listing.from_entries(entries, computed.revision))
        return SearchPage(page, keyword, result.n_tagged, related, result.hint, is_outdated)


class _PatchedIndex:
    """An index whose tag statuses follow the decisions and the source. Not thread-safe."""

    def __init__(self, computed: ComputedResult[LibraryIndex]) -> None:
        assert computed.value.photos is not None
        self.computed = computed
        self._index = computed.value
        self._photos = computed.value.photos
        self._row_by_id = {photo: row for row, photo in enumerate(self._photos.ids)}
        self._patched_rows: set[int] = set()
        self._revision = computed.revision
        self._source_generation = computed.source_state.generation

    def update_index(self, state: ReviewState) -> LibraryIndex:
        """Return the index, after replacing the rows that have changed since the last call."""
        with state.lock:
            snapshot, generation = state.wait_for_snapshot(), state.source_change.generation
        labels, after_step = {}, self._revision
        if generation > self._source_generation:
            labels = self._compare_snapshot(snapshot)
            after_step = min(after_step, snapshot.photos.revision)
            self._source_generation = generation
        with state.lock_overlay() as overlay:
            log = overlay.store.log
            for photo in map(overlay.find_photo, log.find_decided_files(after_step)):
                if photo in self._row_by_id:
                    resolution = overlay.resolve(photo)
                    labels[self._row_by_id[photo]] = resolution.photo, resolution.verdicts
            self._revision = log.revision
        if labels:
            photos, verdicts = zip(*labels.values(), strict=True)
            self._index = replace_photos(self._index, list(labels), photos, verdicts)
            self._patched_rows.update(labels)
        return self._index

    def _compare_snapshot(self, snapshot: Snapshot) -> dict[int, _Labels]:
        """Return the labels in `snapshot` of each row that may have other ones in the index."""
        labels, current = {}, snapshot.photos
        for row, photo in enumerate(self._photos.photos):
            current_row = snapshot.row_by_id.get(self._photos.ids[row])
            if current_row is None:
                labels[row] = _REMOVED_LABELS
            elif row in self._patched_rows or photo != current.photos[current_row]:
                labels[row] = current.photos[current_row], current.decisions[current_row]
        return labels
