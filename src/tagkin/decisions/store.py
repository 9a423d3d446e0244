"""The decision log together with the files that it refers to."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from tagkin.catalog.decisions import Catalog, LogEntry
from tagkin.decisions.log import DecisionLog
from tagkin.decisions.resolver import Resolution, SourceView, resolve_photo
from tagkin.decisions.tracker import FileTracker, Identify
from tagkin.photo import Photo


class ResolvedDecisions(NamedTuple):
    """The resolution of each photo that has log entries, by key, at the log's step `revision`."""

    resolutions: dict[str, Resolution]
    revision: int


class DecisionStore:
    """Not thread-safe. Each instance catches up with other threads and processes by `update`."""

    def __init__(self, catalog: Catalog, identify: Identify) -> None:
        self.catalog = catalog
        self.log = DecisionLog(catalog)
        self.tracker = FileTracker(catalog, identify)

    def update(self) -> None:
        """Read what was stored since the last call."""
        self.log.update()
        self.tracker.update()

    def match_photos(
        self, photos: Sequence[Photo], root: str, identities: Mapping[str, str]
    ) -> dict[str, list[int]]:
        """Return the tracked files of each photo that has any: its own and its companions'."""
        paths = [path for photo in photos for path in photo.file_paths]
        matches = self.tracker.match_files(paths, root, identities)
        return {
            photo.path: files
            for photo in (photos if matches else ())
            if (files := [matches[path] for path in photo.file_paths if path in matches])
        }

    def resolve_decisions(
        self, photos: Sequence[Photo], view: SourceView, identities: Mapping[str, str]
    ) -> ResolvedDecisions:
        """Resolve the decisions of all `photos` of a source, and log what the source shows."""
        self.log.update()
        revision = self.log.revision
        files = self.match_photos(photos, view.root, identities) if revision else {}
        resolutions = {
            photo.path: resolve_photo(photo, entries, view)
            for photo in (photos if files else ())
            if (entries := self.log.get_entries(files.get(photo.path, ())))
        }
        step = self.log_observations(resolutions.values(), view)
        # Observations do not change the result, but a concurrent step before them would.
        if step == revision + 1:
            view.revision = step if view.revision == revision else view.revision
            revision = step
        return ResolvedDecisions(resolutions, revision)

    def log_observations(self, resolutions: Iterable[Resolution], view: SourceView) -> int | None:
        """Append the observations that are certain to be current, and return their step."""
        observed = [resolution for resolution in resolutions if resolution.observations]
        # While an apply or undo runs, the files are ahead of the log.
        if not observed or self.catalog.is_journal_ahead():
            return None
        entries: list[LogEntry] = []
        self.log.update()
        for resolution in observed:
            files = {entry.file for entry in resolution.observations}
            is_older_than_read = not self.log.list_changed_keywords(files, view.revision)
            if is_older_than_read or view.is_unchanged(resolution.source_photo):
                entries += resolution.observations
        return self.catalog.append_step(entries) if entries else None
