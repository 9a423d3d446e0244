"""Counts and listings of the suggestions at a precision, in the library or in one shoot."""

from dataclasses import replace
from typing import Literal

import numpy as np

from tagkin.errors import InputError
from tagkin.review.keyword_input import validate_keyword
from tagkin.review.listings import Listing, ListingEntry
from tagkin.review.overlay import DecisionOverlay
from tagkin.review.results import KeywordCount, Overview, Page, Verdict
from tagkin.review.shoots import create_stack_entry
from tagkin.review.state import ReviewState

PhotoFilter = Literal["suggested", "untagged", "all"]

UNCONFIRMED_NOTE = "written by tagkin, not confirmed"


def get_overview(state: ReviewState, precision: float, shoot: str | None) -> Overview:
    """Count each keyword's undecided suggestions at `precision`, in `shoot` if it is given."""
    with state.lock_overlay() as overlay:
        snapshot = overlay.snapshot
        keywords, selected_mask = snapshot.keywords, overlay.get_selection_mask(precision)
        scope_mask = snapshot.get_shoot_mask(shoot)
        unconfirmed_counts = [
            sum(bool(scope_mask[row]) for row in overlay.find_unconfirmed_rows(keyword))
            for keyword in keywords
        ]
        is_learned = overlay.create_learned_filter(snapshot.photos.revision)
    entry_mask = scope_mask[snapshot.target_rows][snapshot.entries.photos]
    columns = snapshot.entries.keywords[selected_mask & entry_mask]
    error_probabilities = 1 - snapshot.entries.probabilities[selected_mask & entry_mask]
    suggestion_counts = np.bincount(columns, minlength=len(keywords)).tolist()
    expected_errors = np.bincount(columns, error_probabilities, minlength=len(keywords)).tolist()
    # Most of the built-in vocabulary is neither on a photo nor a candidate for one.
    is_listed = np.bincount(snapshot.entries.keywords[entry_mask], minlength=len(keywords)) > 0
    is_listed[: len(snapshot.photos.keywords)] |= snapshot.photos.Y.T @ scope_mask.astype(int) > 0
    keyword_counts = [
        KeywordCount(
            keyword,
            snapshot.photo_counts[column],
            suggestion_counts[column],
            expected_errors[column],
            unconfirmed_counts[column],
            snapshot.keyword_index.keywords[column] in snapshot.withheld_keywords,
        )
        for column, keyword in enumerate(keywords)
        if (is_listed[column] or unconfirmed_counts[column]) and is_learned(keyword)
    ]
    keyword_counts.sort(key=lambda item: (-item.n_suggested - item.n_unconfirmed, -item.n_photos))
    return Overview(
        precision,
        sum(count.n_suggested for count in keyword_counts),
        float(sum(count.expected_wrong for count in keyword_counts)),
        tuple(keyword_counts),
    )


def open_keyword_listing(
    state: ReviewState, keyword: str, precision: float, shoot: str | None, stacked: bool
) -> Page:
    """List the photos that have `keyword` as unconfirmed, then those suggested for it.

    In a `shoot`, its other photos without `keyword` follow.
    """
    snapshot = state.wait_for_snapshot()
    stacks = snapshot.shoot_index.get_stacks(shoot, stacked=stacked) if shoot else None
    with state.lock_overlay() as overlay:
        listing, keyword = _create_keyword_listing(overlay, keyword, precision)
        if stacks:
            entries = [create_stack_entry(snapshot, stack) for stack in stacks]
            listing = _restrict_listing(overlay, listing, keyword, entries)
    return state.open_listing(listing)


def open_decided_listing(
    state: ReviewState, keyword: str, verdict: Verdict, shoot: str | None
) -> Page:
    """List the photos that have `verdict` on `keyword`, in the library's order."""
    with state.lock_overlay() as overlay:
        snapshot, scope_mask = overlay.snapshot, overlay.snapshot.get_shoot_mask(shoot)
        photos, rows = snapshot.photos, sorted(map(snapshot.get_row, overlay.decided_photos))
        entries = [
            ListingEntry(photos.ids[row], photos.paths[row], keyword)
            for row in rows
            if scope_mask[row] and overlay.get_verdict(photos.ids[row], keyword) == verdict
        ]
        return state.open_listing(Listing.from_entries(entries, overlay.store.log.revision))


def open_photo_listing(state: ReviewState, photo_filter: PhotoFilter, precision: float) -> Page:
    """List the photos that match `photo_filter`, in the library's order."""
    with state.lock_overlay() as overlay:
        snapshot, untagged_mask = overlay.snapshot, ~overlay.tagged_mask
        selected_mask = overlay.get_selection_mask(precision)
    if photo_filter == "suggested":
        rows = snapshot.target_rows[np.unique(snapshot.entries.photos[selected_mask])]
    elif photo_filter == "untagged":
        rows = np.flatnonzero(untagged_mask & snapshot.review_mask)
    elif photo_filter == "all":
        rows = np.flatnonzero(snapshot.review_mask)
    else:
        raise InputError(f"which must be 'suggested', 'untagged' or 'all', not {photo_filter!r}.")
    return state.open_listing(Listing.from_rows(snapshot, rows))


def copy_listing_with_keyword(state: ReviewState, listing_id: int, keyword: str) -> Page:
    """List the photos of an open listing again, with `keyword` as the one to decide on."""
    with state.lock_overlay() as overlay:
        listing, revision = state.get_listing(listing_id), overlay.store.log.revision
        keyword = validate_keyword(overlay.snapshot, keyword)

    def get_entry(index: int) -> ListingEntry:
        return listing.get_entry(index)._replace(keyword=keyword, needs_decision=True)

    return state.open_listing(replace(listing, get_entry=get_entry, revision=revision))


def _create_keyword_listing(
    overlay: DecisionOverlay, keyword: str, precision: float
) -> tuple[Listing, str]:
    """Return the library's listing for `keyword`, and the keyword's usual spelling."""
    snapshot = overlay.snapshot
    threshold = snapshot.get_threshold(precision)
    column = snapshot.keyword_index.get_index(keyword)
    if column is None:
        raise InputError(f"{keyword!r} is not among the keywords that tagkin has learned.")
    keyword, ranking = snapshot.keywords[column], snapshot.rankings[column]
    mask = overlay.undecided_mask[ranking.entry_indices] & (
        ranking.descendant_probabilities < threshold
    )
    unconfirmed_rows = overlay.find_unconfirmed_rows(keyword)
    ids, paths = snapshot.photos.ids, snapshot.photos.paths
    rows, probabilities = ranking.rows[mask], ranking.probabilities[mask]

    def get_entry(index: int) -> ListingEntry:
        if index < len(unconfirmed_rows):
            row = unconfirmed_rows[index]
            return ListingEntry(ids[row], paths[row], keyword, note=UNCONFIRMED_NOTE)
        index -= len(unconfirmed_rows)
        row = rows[index]
        return ListingEntry(ids[row], paths[row], keyword, float(probabilities[index]))

    n_sure = len(unconfirmed_rows) + int(np.count_nonzero(probabilities >= threshold))
    size = len(unconfirmed_rows) + len(rows)
    return Listing(size, n_sure, get_entry, snapshot.photos.revision), keyword


def _restrict_listing(
    overlay: DecisionOverlay, listing: Listing, keyword: str, stack_entries: list[ListingEntry]
) -> Listing:
    """Return `stack_entries` that are undecided, each ranked as its best photo in `listing`."""
    ranks = {listing.get_entry(index).photo: index for index in range(listing.size)}
    ranked_entries = []
    for entry in stack_entries:
        rank = min(ranks.get(photo, listing.size) for photo in (entry.photo, *entry.stack))
        if rank < listing.size:
            best = listing.get_entry(rank)
            others = tuple(photo for photo in (entry.photo, *entry.stack) if photo != best.photo)
            ranked_entries.append((rank, best._replace(stack=others)))
        elif entry.photo in overlay.snapshot.row_by_id and not (
            overlay.get_verdict(entry.photo, keyword) or overlay.has_keyword(entry.photo, keyword)
        ):
            ranked_entries.append((rank, entry._replace(keyword=keyword)))
    ranked_entries.sort(key=lambda item: item[0])
    return replace(
        Listing.from_entries([entry for _, entry in ranked_entries], listing.revision),
        n_sure=sum(rank < listing.n_sure for rank, _ in ranked_entries),
    )
