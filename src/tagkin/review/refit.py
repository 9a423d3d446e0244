"""Builds a new snapshot on the refit thread after the decisions or the source change."""

import logging
from contextlib import nullcontext

from tagkin.arrays.threads import reserve_one_core
from tagkin.concepts.methods import MIN_PHOTOS
from tagkin.errors import TagkinError
from tagkin.learning.vocabulary_model import find_vocabulary_model
from tagkin.operations.distances.cache import get_neighbor_table
from tagkin.review.errors import ReviewClosedError
from tagkin.review.first_scan import BatchedScan
from tagkin.review.shared_workspace import SourceState
from tagkin.review.snapshot import Snapshot
from tagkin.review.state import ReviewState
from tagkin.workspace.workspace import Workspace

_logger = logging.getLogger("tagkin")


def start_review(workspace: Workspace, *, is_incremental: bool) -> ReviewState:
    """Return a new state whose refit thread has started the first scan and fit."""
    state = ReviewState(workspace)
    state.scheduler.start_thread(_Refitter(state, is_incremental).refit_model)
    return state


def wait_for_refit(state: ReviewState) -> Snapshot:
    """Return a snapshot that includes every decision so far, blocking until it is built."""
    state.wait_for_snapshot()
    state.scheduler.wait_until_idle()
    return state.wait_for_snapshot()


class _Refitter:
    """With `is_incremental`, each refit first scans one more batch, until none is left."""

    def __init__(self, state: ReviewState, is_incremental: bool) -> None:
        self._state = state
        self._is_incremental = is_incremental
        self._batched_scan: BatchedScan | None = None
        self._generation = 0
        self._neighbor_keywords: list[str] | None = None

    def refit_model(self) -> None:
        """Build and publish a snapshot. A failure is reported in `Status.error`, not raised."""
        state = self._state
        generation = state.source_state.generation
        if generation != self._generation:
            self._generation, self._neighbor_keywords = generation, None
            state.reporter.clear_reports()
        try:
            with (
                # Once there are pages to serve, their requests must not compete for a core.
                reserve_one_core() if state.version else nullcontext(),
                state.fitter.acquire(SourceState(generation)) as workspace,
            ):
                self._update_neighbor_table(workspace, self._update_snapshot(workspace))
        except ReviewClosedError:
            pass
        except TagkinError as error:
            state.reporter.note(str(error))
            state.set_error_message(str(error))
        except Exception as error:
            _logger.exception("The review could not learn from %s.", state.workspace.source)
            message = f"tagkin failed unexpectedly ({error!r}). Your decisions are kept."
            state.set_error_message(message)

    def _scan_batch(self, workspace: Workspace) -> frozenset[str] | None:
        if not self._is_incremental:
            return None
        self._batched_scan = self._batched_scan or BatchedScan(workspace)
        scanned_keys = self._batched_scan.scan_batch()
        self._is_incremental = scanned_keys is not None
        if self._is_incremental:
            self._state.scheduler.schedule_refit()
            self._state.scheduler.expedite_refit()
        return scanned_keys

    def _update_snapshot(self, workspace: Workspace) -> Snapshot:
        state = self._state
        state.preload_decisions()
        source_state = SourceState(self._generation, self._scan_batch(workspace))
        workspace.restrict_scan(source_state.scanned_keys)
        workspace.get_photo_set()  # An unreadable source has no snapshot at all.
        # The scanner reports a file only once, so this restores the reports that were cleared.
        for path, reason in workspace.scan(workspace.features).skipped.items():
            state.reporter.skipped(path, reason)
        try:
            snapshot = Snapshot(workspace, find_vocabulary_model(workspace))
        except TagkinError as error:
            # Without a model the user can still add keywords, which often fixes the error.
            snapshot = Snapshot(workspace, None)
            if source_state.scanned_keys is None:  # Otherwise the next batch may fix it.
                state.publish_snapshot(snapshot, source_state, str(error))
                raise
        state.publish_snapshot(snapshot, source_state)
        return snapshot

    def _update_neighbor_table(self, workspace: Workspace, snapshot: Snapshot) -> None:
        """Recompute the table only if its keywords change; a few more photos barely affect it."""
        counts = zip(snapshot.keyword_index.keywords, snapshot.photo_counts, strict=True)
        keywords = [keyword for keyword, photo_count in counts if photo_count >= MIN_PHOTOS]
        if keywords != self._neighbor_keywords and not snapshot.n_unscanned:
            self._state.neighbor_table = (
                get_neighbor_table(workspace) if len(keywords) > 1 else None
            )
            self._neighbor_keywords = keywords
