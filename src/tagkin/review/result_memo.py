"""Keeps the latest result of a slow computation over the whole library."""

import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from tagkin.arrays.threads import reserve_one_core
from tagkin.errors import TagkinError
from tagkin.review.results import PhotoName
from tagkin.review.shared_workspace import SourceState
from tagkin.review.snapshot import Snapshot
from tagkin.review.state import ReviewState
from tagkin.workspace.workspace import Workspace

# Unless a refit is pending, a request itself updates a result that took less than this.
MAX_INLINE_SECONDS = 1.0
_POLL_INTERVAL_SECONDS = 0.2
_logger = logging.getLogger("tagkin")


@dataclass(frozen=True, eq=False)
class ComputedResult[T]:
    """`value` as of the log's step `revision`."""

    value: T
    id_by_path: dict[str, str]
    revision: int
    source_state: SourceState
    elapsed_seconds: float

    def find_photo(self, snapshot: Snapshot, path: str) -> str | None:
        """Return the id of the photo that was at `path`, if `snapshot` has it."""
        photo = self.id_by_path.get(path)
        return photo if photo in snapshot.row_by_id else None

    def get_photo_names(self, snapshot: Snapshot, paths: Iterable[str]) -> tuple[PhotoName, ...]:
        """Return the photos that were at `paths`, and that `snapshot` has."""
        photos = filter(None, (self.find_photo(snapshot, path) for path in paths))
        return tuple(snapshot.get_photo_name(snapshot.row_by_id[photo]) for photo in photos)


class ResultMemo[T]:
    """A stale-while-revalidate cache, since most results take as long as a refit.

    With `uses_decisions=False`, only a change of the source outdates the result.
    """

    def __init__(
        self, state: ReviewState, compute: Callable[[Workspace], T], *, uses_decisions: bool = True
    ) -> None:
        self._state = state
        self._compute = compute
        self._uses_decisions = uses_decisions
        self._workspace = state.create_workspace()
        self._result: ComputedResult[T] | None = None

    def get_result(self, wait: bool) -> tuple[ComputedResult[T], bool]:
        """Return a result, and whether it is outdated and being updated in the background.

        With `wait`, and on the first call, the result is current.
        """
        state, result = self._state, self._result
        if result and self._is_current(result):
            return result, False
        is_quick = result is not None and result.elapsed_seconds < MAX_INLINE_SECONDS
        if wait or result is None or (is_quick and not state.scheduler.has_pending_refit):
            return self._update_result(), False
        state.result_updater.submit_task(self._update_after_refit)
        return result, True

    def compute_variant(self, compute: Callable[[Workspace], T]) -> ComputedResult[T]:
        """Return the current result of another function, without keeping it."""
        with self._state.acquire_workspace(self._workspace) as workspace:
            return self._compute_result(workspace, compute)

    def _is_current(self, result: ComputedResult[T]) -> bool:
        with self._state.lock_overlay() as overlay:
            return result.source_state == self._state.source_state and not (
                self._uses_decisions and overlay.store.log.has_user_changes(result.revision)
            )

    def _update_result(self) -> ComputedResult[T]:
        with self._state.acquire_workspace(self._workspace) as workspace:
            if not (self._result and self._is_current(self._result)):
                self._result = self._compute_result(workspace, self._compute)
            return self._result

    def _compute_result(
        self, workspace: Workspace, compute: Callable[[Workspace], T]
    ) -> ComputedResult[T]:
        start_time = time.monotonic()
        with workspace.pin_photo_set() as photos:
            value = compute(workspace)
        return ComputedResult(
            value,
            dict(zip(photos.paths, photos.ids, strict=True)),
            photos.revision,
            self._workspace.source_state,
            time.monotonic() - start_time,
        )

    def _update_after_refit(self) -> None:
        """The suggestions take priority, so a pending refit runs first."""
        state = self._state
        with state.lock:
            version = state.version
            while state.scheduler.has_pending_refit and version == state.version:
                if state.is_closed:
                    return
                state.lock.wait(_POLL_INTERVAL_SECONDS)
        try:
            with reserve_one_core():
                self._update_result()
        except Exception as error:
            if not isinstance(error, TagkinError):
                _logger.exception("The review could not update a result.")
            self._result = None  # The next request then raises the error.
