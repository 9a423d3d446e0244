"""Translates what a user asks for into log entries. `steps.commit_step` stores them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from tagkin.catalog.decisions import EntryKind, LogEntry
from tagkin.errors import InputError
from tagkin.keywords import fold_keyword
from tagkin.review.errors import UnknownIdError
from tagkin.review.keyword_input import validate_keyword
from tagkin.review.listings import Listing
from tagkin.review.overlay import DecisionOverlay

type PhotoEntry = tuple[str, LogEntry]


class Draft(NamedTuple):
    """A step to store: `entries` by photo id, or a `marker` that undoes or redoes another step.

    `photos` are the photos that the request names, including those that it does not change.
    `exclusions` are the step's `EXCLUDE` entries.
    """

    photos: Collection[str] = ()
    entries: Sequence[PhotoEntry] = ()
    marker: LogEntry | None = None
    exclusions: Sequence[LogEntry] = ()


def draft_verdicts(overlay: DecisionOverlay, verdicts: Sequence[tuple[str, str, bool]]) -> Draft:
    """Draft the `(photo, keyword, accepted)` tuples that are not in effect yet."""
    entry_by_key: dict[tuple[str, str], LogEntry] = {}
    for photo, keyword, accepted in verdicts:
        for spelling in _list_spellings(overlay, photo, keyword, accepted):
            entry = LogEntry(EntryKind.DECIDE, keyword=spelling, accepted=accepted)
            entry_by_key[photo, fold_keyword(spelling)] = entry
    entries = [(photo, entry) for (photo, _), entry in entry_by_key.items()]
    return Draft({photo for photo, _, _ in verdicts}, entries)


def draft_remaining_keywords(
    overlay: DecisionOverlay,
    photos: Sequence[str],
    keywords: Sequence[str],
    accepted: bool,
    complete: bool,
) -> Draft:
    """Draft a verdict on those `keywords` that have none, for each of `photos`."""
    entries: list[PhotoEntry] = []
    for photo in photos:
        resolution = overlay.resolve(photo)
        verdicts = [
            (photo, name, accepted) for name in keywords if not overlay.get_verdict(photo, name)
        ]
        entries += draft_verdicts(overlay, verdicts).entries
        is_tagged = (accepted and verdicts) or resolution.photo.keywords
        if complete and is_tagged and not resolution.is_finished:
            entries.append((photo, LogEntry(EntryKind.FINISH)))
    return Draft(photos, entries)


def draft_range(
    overlay: DecisionOverlay, listing: Listing, last_index: int, accepted: bool
) -> Draft:
    """Draft a verdict on the undecided entries of `listing`, up to and including `last_index`."""
    if not 0 <= last_index < listing.size:
        raise InputError(
            f"position {last_index} is out of range for a list of {listing.size:,} photos."
        )
    entries = list(listing.iter_entries(overlay, range(last_index + 1)))
    verdicts = [
        (photo, entry.keyword, accepted)
        for entry in entries
        if entry.keyword
        and entry.needs_decision
        and not overlay.get_verdict(entry.photo, entry.keyword)
        for photo in (entry.photo, *entry.stack)
        if photo in overlay.snapshot.row_by_id and not overlay.get_verdict(photo, entry.keyword)
    ]
    return draft_verdicts(overlay, verdicts)._replace(photos={entry.photo for entry in entries})


def draft_clearing(overlay: DecisionOverlay, photos: Sequence[str], keyword: str) -> Draft:
    """Draft making `keyword` undecided for `photos`, and for its rejected descendants."""
    entries = []
    for photo in photos:
        descendants = overlay.find_descendants(photo, keyword)
        entries += [
            (photo, LogEntry(EntryKind.CLEAR, keyword=verdict.keyword, accepted=verdict.accepted))
            for name in (keyword, *descendants)
            for verdict in overlay.find_verdicts(photo, name)
            if name == keyword or not verdict.accepted
        ]
    return Draft(photos, entries)


def draft_undo(overlay: DecisionOverlay, step: int | None) -> Draft:
    """Draft reverting `step`, or with `step=None` the latest step that affects this library."""
    log = overlay.store.log
    step = log.find_step_to_undo(overlay.has_entry) if step is None else step
    if step is None:
        return Draft()
    if log.is_undone(step) or not any(map(overlay.has_entry, log.get_step(step))):
        raise UnknownIdError(
            f"This library has no step {step}. It may be undone already.", remedy="Reload the page."
        )
    return Draft(overlay.list_step_photos(step), marker=LogEntry(EntryKind.UNDO, target=step))


def draft_redo(overlay: DecisionOverlay) -> Draft:
    """Draft restoring the step that was undone last, unless a newer one is in effect."""
    if (step := overlay.store.log.find_step_to_redo(overlay.has_entry)) is None:
        return Draft()
    return Draft(overlay.list_step_photos(step), marker=LogEntry(EntryKind.REDO, target=step))


def _list_spellings(
    overlay: DecisionOverlay, photo: str, keyword: str, accepted: bool
) -> list[str]:
    """Return each spelling that a verdict must use to override the file and earlier verdicts.

    A rejection also covers the photo's descendants of `keyword`, which imply it.
    """
    previous_verdicts = overlay.find_verdicts(photo, keyword)
    if {verdict.accepted for verdict in previous_verdicts} == {accepted} and _is_current(
        overlay, photo
    ):
        return []
    spellings = [verdict.keyword for verdict in previous_verdicts]
    spellings += overlay.find_spellings(photo, keyword)
    descendants = [] if accepted else overlay.find_descendants(photo, keyword)
    return [*(spellings or [validate_keyword(overlay.snapshot, keyword)]), *descendants]


def _is_current(overlay: DecisionOverlay, photo: str) -> bool:
    """Return whether the snapshot's view of `photo` cannot hide an edit made in an app."""
    resolution = overlay.resolve(photo)
    return not resolution.is_stale and (
        all(decision.is_pending for decision in resolution.decisions)
        or overlay.snapshot.source_view.is_unchanged(resolution.source_photo)
    )
