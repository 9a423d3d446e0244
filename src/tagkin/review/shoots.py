"""The timeline of shoots, and the listings of one shoot."""

import math
import os
from collections.abc import Sequence

import numpy as np

from tagkin.review.listings import Listing, ListingEntry
from tagkin.review.results import Page, Shoot
from tagkin.review.snapshot import Snapshot
from tagkin.review.state import ReviewState

_COVER_COUNT = 4
_MAX_QUESTION_COUNT = 12


def list_shoots(state: ReviewState, precision: float) -> list[Shoot]:
    """Return the shoots, newest first, with their undecided suggestions at `precision`."""
    with state.lock_overlay() as overlay:
        snapshot, tagged_mask = overlay.snapshot, overlay.tagged_mask.copy()
        selected_mask = overlay.get_selection_mask(precision)
    index, shoot_count = snapshot.shoot_index, len(snapshot.shoot_index.shoots)
    suggested_rows = snapshot.target_rows[snapshot.entries.photos[selected_mask]]
    suggestion_counts = np.bincount(index.codes[suggested_rows], minlength=shoot_count).tolist()
    tagged_counts = np.bincount(index.codes[tagged_mask], minlength=shoot_count).tolist()
    return [
        Shoot(
            shoot_id,
            os.path.basename(directory or snapshot.photo_source.uri),
            directory,
            start,
            end,
            n_photos=len(rows),
            n_tagged=tagged_counts[code],
            n_suggested=suggestion_counts[code],
            covers=tuple(
                map(snapshot.get_photo_name, rows[:: math.ceil(len(rows) / _COVER_COUNT)])
            ),
        )
        for code, (shoot_id, (directory, rows, start, end)) in enumerate(index.shoots.items())
        if snapshot.review_mask[rows].any()
    ]


def create_stack_entry(snapshot: Snapshot, stack: Sequence[int]) -> ListingEntry:
    """Return an entry that shows the first row of `stack` and decides on all of them."""
    first_id, *other_ids = (snapshot.photos.ids[row] for row in stack)
    return ListingEntry(first_id, snapshot.photos.paths[stack[0]], stack=tuple(other_ids))


def open_shoot_listing(state: ReviewState, shoot: str, stacked: bool) -> Page:
    """List the photos of `shoot` in order of capture."""
    snapshot = state.wait_for_snapshot()
    stacks = snapshot.shoot_index.get_stacks(shoot, stacked=stacked)
    entries = [create_stack_entry(snapshot, stack) for stack in stacks]
    return state.open_listing(Listing.from_entries(entries, snapshot.photos.revision))


def open_question_listing(state: ReviewState, shoot: str, stacked: bool) -> Page:
    """List the few photos of `shoot` that represent the rest best, by pixels, time and location.

    Photos that are fully tagged count as answered. It asks about half the square root of the rest.
    """
    from tagkin.annotate.teaching import select_representatives
    from tagkin.learning.context import build_context

    with state.lock_overlay() as overlay:
        snapshot, photos = overlay.snapshot, overlay.snapshot.photos
    stacks = snapshot.shoot_index.get_stacks(shoot, stacked=stacked)
    rows = np.array([stack[0] for stack in stacks])
    with state.lock:
        is_answered = overlay.complete_mask[rows]
    count = min(math.ceil(math.sqrt(np.count_nonzero(~is_answered)) / 2), _MAX_QUESTION_COUNT)
    context = build_context([(photos, rows)], ())
    indices = select_representatives(photos.load_vectors(rows), context, is_answered, count)
    entries = [create_stack_entry(snapshot, stacks[index]) for index in sorted(indices)]
    return state.open_listing(Listing.from_entries(entries, photos.revision))
