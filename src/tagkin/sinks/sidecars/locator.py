"""Finds the current paths of journaled writes inside one directory tree or app database."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

from tagkin.apps.sidecars import is_long_sidecar
from tagkin.catalog.journal import Write
from tagkin.decisions.moves import is_below
from tagkin.decisions.tracker import UNREADABLE, FileTracker, Identify
from tagkin.errors import WriteSkippedError
from tagkin.filesystem.traversal import walk_directories
from tagkin.reporting import Reporter
from tagkin.sinks.sidecars.file_replacement import hash_file


class LocatedWrite(NamedTuple):
    """A write with its current paths, and the identity of the photo that is there now."""

    write: Write
    identity: str


class WriteLocator:
    """Follows each write's tracked file, so that a copy is never taken for the written file."""

    def __init__(
        self,
        directory: str,
        tracker: FileTracker,
        identify: Identify,
        reporter: Reporter,
        list_files: Callable[[], list[str]] | None = None,
    ) -> None:
        self._list_files = list_files
        self.directory = directory
        self._real_directory = os.path.realpath(directory)
        self._tracker = tracker
        self._identify = identify
        self._reporter = reporter

    def locate_writes(self, writes: Mapping[int, Write]) -> dict[int, LocatedWrite]:
        """Return those `writes` that belong to this directory."""
        located, missing = {}, {}
        for write_id, write in writes.items():
            file = self._get_tracked_file(write)
            if (path := self._path_by_file.get(file)) and _is_proven(write, path):
                moved = _relocate_write(write, path)
                if self._is_left_behind(write, moved):
                    moved = moved._replace(file=write.file)
                located[write_id] = LocatedWrite(moved, write.identity or UNREADABLE)
            elif path := self._find_last_path(write, file):
                missing[write_id] = _relocate_write(write, path)
        identities = self._identify(write.photo for write in missing.values())
        for write_id, write in missing.items():
            located[write_id] = LocatedWrite(write, identities[write.photo])
        return dict(sorted(located.items()))

    @cached_property
    def _paths(self) -> dict[str, str]:
        """The path of each photo file, by its path without links."""
        if self._list_files:
            paths = self._list_files()
        else:
            listings = walk_directories(self.directory, self._reporter)
            paths = [listing.prefix + name for listing in listings for name in listing.photos]
        return {self._tracker.resolve_path(path): path for path in paths}

    @cached_property
    def _path_by_file(self) -> dict[int | None, str]:
        matches = self._tracker.match_files(self._paths.values(), self.directory, {})
        return {file: path for path, file in matches.items()}

    @cached_property
    def _previous_roots(self) -> set[str]:
        """The paths that this directory had before it was moved."""
        roots: set[str] = set()
        for file, path in self._path_by_file.items():
            suffix = path.removeprefix(self.directory.rstrip(os.sep))
            previous_paths = self._tracker.list_paths(file or 0)[:-1]
            roots.update(old.removesuffix(suffix) for old in previous_paths if old.endswith(suffix))
        return {root for root in roots if not os.path.exists(root)}

    def _is_left_behind(self, write: Write, moved: Write) -> bool:
        """Return whether the photo was moved inside this directory without its sidecar."""
        return (
            not os.path.exists(moved.file)
            and is_below(self._tracker.resolve_path(write.file), self._real_directory)
            and _is_as_written(write)
        )

    def _get_tracked_file(self, write: Write) -> int | None:
        # The id is invalid if the catalog was deleted and the journal was not.
        identity = self._tracker.get_identity(write.tracked_file or 0)
        return write.tracked_file if identity == (write.identity or UNREADABLE) else None

    def _find_last_path(self, write: Write, file: int | None) -> str | None:
        """Return where in this directory the write's photo was last seen, if it was."""
        location = self._tracker.get_location(file or 0)
        path = self._tracker.resolve_path(write.photo) if location is None else location.path
        if file in self._path_by_file:  # At a path that `_is_proven` did not accept.
            path = self._tracker.resolve_path(write.photo)
        if self._list_files:
            return self._paths.get(path)
        for old_root in (self._real_directory, *self._previous_roots):
            if is_below(path, old_root):
                return os.path.join(self.directory, os.path.relpath(path, old_root))
        return None


def _is_proven(write: Write, path: str) -> bool:
    """Format 1 stored no inode, so a renamed file must still have the bytes that were written."""
    is_renamed = os.path.basename(path) != os.path.basename(write.photo)
    return (
        write.effect is not None or not is_renamed or _is_as_written(_relocate_write(write, path))
    )


def _is_as_written(write: Write) -> bool:
    try:
        return hash_file(write.file) == write.new_hash
    except OSError, WriteSkippedError:
        return False


def _relocate_write(write: Write, photo: str) -> Write:
    """Return `write` with its photo at the path `photo`, and its sidecar beside that."""
    if photo == write.photo:
        return write
    if write.file == write.photo:
        return write._replace(photo=photo, file=photo)
    stem = photo if is_long_sidecar(write.file, write.photo) else os.path.splitext(photo)[0]
    return write._replace(photo=photo, file=stem + os.path.splitext(write.file)[1])
