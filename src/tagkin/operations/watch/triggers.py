"""Decides when `watch` checks a library: after changes to photos, and at a fixed interval."""

import os
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from threading import Event

import watchfiles
from watchfiles._rust_notify import WatchfilesRustInternalError

from tagkin.apps.databases.file_names import get_database_app
from tagkin.decisions.moves import read_file_stat
from tagkin.errors import summarize_error
from tagkin.filesystem.file_types import is_photo_name
from tagkin.filesystem.traversal import get_directory_identity
from tagkin.filesystem.urls import is_url
from tagkin.reporting import Reporter

_MAX_TICK_SECONDS = 1.0
_MIN_TICK_SECONDS = 0.05
# The database, its write-ahead log, and the lock file that darktable deletes when it closes.
_DATABASE_SUFFIXES = ("", "-wal", ".lock")
# An app changes its database with every edit, so checks get at most this fraction of the time.
_MAX_DATABASE_DUTY_CYCLE = 0.2


class CheckScheduler:
    """Iterating blocks until a check is due, and ends when `stop` is set.

    A check is due `debounce` seconds after the last change to a photo, and at most `interval`
    seconds after the previous check. Sidecars are ignored, so that writing them causes no check.
    If `directory` is an app's database, its changes count instead of the photos'.
    """

    def __init__(
        self, directory: str, debounce: float, interval: float, stop: Event, reporter: Reporter
    ) -> None:
        self._directory = directory
        self._debounce = debounce
        self._interval = interval
        self._stop = stop
        self._reporter = reporter
        self._tick_seconds = min(max(debounce / 2, _MIN_TICK_SECONDS), _MAX_TICK_SECONDS)
        self._due_time = self._deadline = self._earliest_time = 0.0
        self._is_database = get_database_app(directory) is not None

    def __iter__(self) -> Iterator[None]:
        while not self._stop.is_set():
            # A mount, an unmount or a replaced directory invalidates the subscription.
            identity, self._deadline = self._read_identity(), 0.0
            with closing(self._iter_ticks(identity is not None)) as ticks:
                for has_changes in ticks:
                    if self._read_identity() != identity:
                        break
                    if has_changes:
                        self.schedule_check()
                    start_time = time.monotonic()
                    if start_time >= min(max(self._due_time, self._earliest_time), self._deadline):
                        self._due_time = float("inf")
                        yield
                        if self._is_database and self._deadline:  # The first check loads more.
                            duration = time.monotonic() - start_time
                            self._earliest_time = start_time + duration / _MAX_DATABASE_DUTY_CYCLE
                        self._deadline = time.monotonic() + self._interval

    def schedule_check(self) -> None:
        """Make a check due in `debounce` seconds."""
        self._due_time = time.monotonic() + self._debounce

    def _iter_ticks(self, is_present: bool) -> Generator[bool]:
        """Yield whether photos have changed, at least once in each tick."""
        if self._is_database:
            yield from self._poll_database()
            return
        try:
            if is_present:
                for changes in watchfiles.watch(
                    self._directory,
                    watch_filter=None,
                    stop_event=self._stop,
                    rust_timeout=round(1000 * self._tick_seconds),
                    yield_on_timeout=True,
                    ignore_permission_denied=True,
                ):
                    yield any(self._is_relevant(change, path) for change, path in changes)
        except (OSError, ValueError, WatchfilesRustInternalError) as error:
            if self._read_identity() is not None:
                self._reporter.note(
                    f"The system does not report changes in {self._directory} "
                    f"({summarize_error(error)}), so it is checked every {self._interval:g} s."
                )
        while not self._stop.wait(self._tick_seconds):
            yield False

    def _poll_database(self) -> Iterator[bool]:
        previous = None
        while not self._stop.wait(self._tick_seconds):
            path = os.path.realpath(self._directory)
            stats = [read_file_stat(f"{path}{suffix}") for suffix in _DATABASE_SUFFIXES]
            yield previous not in (None, stats)
            previous = stats

    def _is_relevant(self, change: watchfiles.Change, path: str) -> bool:
        if any(
            name.startswith(".") for name in os.path.relpath(path, self._directory).split(os.sep)
        ):
            return False
        return is_photo_name(path) or (change is watchfiles.Change.added and os.path.isdir(path))

    def _read_identity(self) -> object:
        if is_url(self._directory):
            return None  # A server sends no notifications, so only `interval` applies.
        try:
            return get_directory_identity(self._directory)
        except OSError:
            return None
