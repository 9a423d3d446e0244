"""Summarizes a review's state, without waiting for a scan or a fit."""

from dataclasses import replace

from tagkin.review.results import Status
from tagkin.review.state import ReviewState
from tagkin.sources.advice import get_untagged_advice


def get_status(state: ReviewState) -> Status:
    """Return the status. Its counts are 0 before the first snapshot and after `close`."""
    with state.lock:
        if not state.version or state.is_closed:
            return _get_worker_status(state)
        with state.lock_overlay() as overlay:
            snapshot, log = overlay.snapshot, overlay.store.log
            source_kind = snapshot.photo_source.kind
            return replace(
                _get_worker_status(state),
                kind=source_kind,
                advice="" if snapshot.n_tagged else get_untagged_advice(source_kind),
                n_photos=len(snapshot.photos),
                n_tagged=snapshot.n_tagged,
                n_keywords=len(snapshot.photos.keywords),
                n_unwritten=len(overlay.unwritten_photos),
                can_undo=log.find_step_to_undo(overlay.has_entry) is not None,
                can_redo=log.find_step_to_redo(overlay.has_entry) is not None,
                can_suggest=snapshot.model is not None,
                can_write=snapshot.can_write,
                revision=log.revision,
                source_change=state.source_change,
                n_unscanned=snapshot.n_unscanned,
                n_unconfirmed=sum(map(len, snapshot.unconfirmed_rows.values())),
            )


def _get_worker_status(state: ReviewState) -> Status:
    return Status(
        source=str(state.workspace.source),
        version=state.version,
        learning=state.scheduler.has_pending_refit,
        fitting=state.scheduler.is_refitting,
        updating=state.result_updater.has_tasks,
        progress=state.reporter.current_progress,
        error=state.error_message,
        notes=state.reporter.notes,
        n_skipped=len(state.reporter.skipped_paths),
    )
