"""Stores a draft as one step of the decision log, and reports what it changed."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Concatenate

from tagkin.catalog.decisions import EntryKind
from tagkin.review.actions import Action
from tagkin.review.drafts import Draft
from tagkin.review.overlay import DecisionOverlay
from tagkin.review.results import Step
from tagkin.review.state import ReviewState

_EMPTY_STEP = Step(None, n_accepted=0, n_rejected=0, keywords=(), n_in_files=0)
_MAX_LISTED_PHOTO_COUNT = 6


def commit_step[**P](
    state: ReviewState,
    action: Action | None,
    create_draft: Callable[Concatenate[DecisionOverlay, P], Draft],
    *args: P.args,
    **kwargs: P.kwargs,
) -> Step:
    """Store the result of `create_draft` atomically, unless `action` is repeated or stale."""
    with state.lock_overlay() as overlay:
        if action and state.actions.is_repeated(action):
            return _EMPTY_STEP
        draft, step = create_draft(overlay, *args, **kwargs), None
        is_stale = action is not None and state.actions.is_stale(action, overlay, draft.photos)
        if draft.marker and not is_stale:
            step = overlay.store.catalog.append_step([draft.marker])
        elif (draft.entries or draft.exclusions) and not is_stale:
            step = overlay.append_step(draft.entries, draft.exclusions)
        if action:
            state.actions.record_action(action, step)
        if step is None:
            return replace(_EMPTY_STEP, is_stale=is_stale)
        photos = state.update_overlay(overlay)
        overlay.store.log_observations(map(overlay.resolve, photos), overlay.snapshot.source_view)
        return _summarize_step(overlay, draft.marker.target if draft.marker else step)


def _summarize_step(overlay: DecisionOverlay, step: int) -> Step:
    snapshot, photos = overlay.snapshot, overlay.list_step_photos(step)
    all_entries = overlay.store.log.get_step(step)
    if (first := all_entries[0]).kind is EntryKind.EXCLUDE:
        kind = "include" if first.accepted else "exclude"
        keywords = tuple(entry.keyword for entry in all_entries)
        return replace(_EMPTY_STEP, number=step, keywords=keywords, kind=kind)
    entries = [e for e in all_entries if e.keyword and e.kind is not EntryKind.EXCLUDE]
    acceptances = [entry for entry in entries if entry.accepted]
    return Step(
        step,
        n_accepted=len(acceptances),
        n_rejected=len(entries) - len(acceptances),
        keywords=tuple(dict.fromkeys(entry.keyword for entry in entries)),
        n_in_files=sum(
            bool(snapshot.find_file_spellings(snapshot.row_by_id[photo], entry.keyword))
            for entry in acceptances
            if (photo := overlay.find_photo(entry.file))
        ),
        kind="rename" if any(entry.is_rename for entry in entries) else first.kind.value,
        n_photos=len(photos),
        photos=tuple(
            snapshot.get_photo_name(snapshot.row_by_id[photo])
            for photo in islice(photos, _MAX_LISTED_PHOTO_COUNT)
        ),
    )
