"""Active learning: the photos whose keywords would help the model most."""

from collections.abc import Iterable

import numpy as np

from tagkin.errors import InputError
from tagkin.review.listings import Listing
from tagkin.review.results import Page
from tagkin.review.state import ReviewState

# `teaching_order` samples its input too, but only after all vectors are loaded.
_MAX_SAMPLE_SIZE = 5000


def open_teaching_listing(
    state: ReviewState, photo_count: int, skipped_photos: Iterable[str]
) -> Page:
    """List the `photo_count` most informative photos to label, except `skipped_photos`."""
    from tagkin.annotate.teaching import teaching_order

    if photo_count < 1:
        raise InputError(f"count must be at least 1, not {photo_count}.")
    with state.lock_overlay() as overlay:
        # A photo that only has keywords accepted in a grid does not count as labeled.
        snapshot, labeled_mask = overlay.snapshot, overlay.complete_mask.copy()
    candidate_mask = snapshot.review_mask & ~labeled_mask
    candidate_mask[[snapshot.row_by_id[p] for p in skipped_photos if p in snapshot.row_by_id]] = (
        False
    )
    rows = np.empty(0, np.intp)
    if candidate_mask.any():
        rng = np.random.default_rng(np.count_nonzero(candidate_mask))
        masks = candidate_mask, labeled_mask, ~(candidate_mask | labeled_mask)
        sample_size = max(_MAX_SAMPLE_SIZE, photo_count)
        samples = [rng.permutation(np.flatnonzero(mask))[:sample_size] for mask in masks]
        rows = np.sort(np.concatenate(samples))
        X, Y = snapshot.photos.load_vectors(rows), labeled_mask[rows, None]
        rows = rows[teaching_order(X, Y, photo_count, skip=~candidate_mask[rows])]
    return state.open_listing(Listing.from_rows(snapshot, rows))
