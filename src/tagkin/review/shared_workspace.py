"""Workspaces for requests, so that none of them waits for the refit thread."""

import threading
from collections.abc import Iterator, Set
from contextlib import contextmanager
from typing import NamedTuple

from tagkin.review.errors import ReviewClosedError, TaskCancelled
from tagkin.workspace.workspace import Workspace


class SourceState(NamedTuple):
    """`generation` increases when the source must be read again.

    `scanned_keys` are the photos that the first scan has reached, or None once it is complete.
    """

    generation: int = 0
    scanned_keys: Set[str] | None = None


class SharedWorkspace:
    """Lends a workspace, which is not thread-safe, to one thread at a time.

    `source_state` is the one that the workspace was last acquired with.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.source_state = SourceState()
        self._lock = threading.Lock()

    @contextmanager
    def acquire(self, source_state: SourceState) -> Iterator[Workspace]:
        """Yield the workspace, without what it has read before `source_state`."""
        with self._lock:
            if source_state.generation != self.source_state.generation:
                self._workspace.refresh()
            self.source_state = source_state
            self._workspace.restrict_scan(source_state.scanned_keys)
            try:
                yield self._workspace
            except TaskCancelled:
                raise ReviewClosedError from None

    def close(self) -> None:
        """Close the workspace's stores, unless a thread still uses them."""
        if self._lock.acquire(blocking=False):
            self._workspace.stores.close()
            self._lock.release()
