"""Tells the decision resolver how and when a source was read."""

import os
import time

from tagkin.apps.profiles import APP_PROFILES
from tagkin.apps.sidecars import get_long_sidecar_path, get_short_sidecar_path
from tagkin.decisions.journal_import import FILES_SCOPE
from tagkin.decisions.moves import read_file_stat
from tagkin.filesystem.urls import is_url
from tagkin.photo import Photo
from tagkin.sources.protocol import Source

_FILE_KINDS = ("folder", "photo")
# File times come from a clock that lags the system's by up to this much.
_CLOCK_TICK_SECONDS = 0.02


class SourceRead:
    """A `SourceView`. Create it just before the source is read."""

    def __init__(self, source: Source, revision: int) -> None:
        self.root = source.uri
        self.revision = revision
        app = APP_PROFILES.get(source.kind)
        self.separator = app.separator if app else None
        is_files = source.kind in _FILE_KINDS
        # The name without the directory, so that a table keeps its scope when it moves.
        self.scope = FILES_SCOPE if is_files else f"{source.kind}:{os.path.basename(source.uri)!a}"
        if is_url(source.uri):
            self.scope = source.uri
        self._start_ns = time.time_ns()

    def is_sidecar_modified(self, photo: Photo, since: float) -> bool:
        change_time_ns = _get_latest_change_ns(list_sidecar_paths(photo))
        return change_time_ns is not None and change_time_ns / 1e9 > since - _CLOCK_TICK_SECONDS

    def is_unchanged(self, photo: Photo) -> bool:
        paths = [self.root]
        if photo.in_files:
            paths += [f"{self.root}-wal", photo.path, *list_sidecar_paths(photo)]
        if self.scope == FILES_SCOPE:
            # The directory changes when a sidecar is created or deleted.
            paths = [os.path.dirname(photo.path), *photo.file_paths]
            paths += list_sidecar_paths(photo)
        change_time_ns = _get_latest_change_ns(paths)
        return change_time_ns is not None and change_time_ns < self._start_ns


def _get_latest_change_ns(paths: list[str]) -> int | None:
    stats = filter(None, map(read_file_stat, paths))
    return max((max(stat.mtime_ns, stat.ctime_ns) for stat in stats), default=None)


def list_sidecar_paths(photo: Photo) -> list[str]:
    """Return the paths that the sidecars of `photo` and its companions can have."""
    return [
        get_path(path)
        for path in photo.file_paths
        for get_path in (get_long_sidecar_path, get_short_sidecar_path)
    ]
