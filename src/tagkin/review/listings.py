"""Lists of photos with a fixed order, so that a refit never moves a photo under review."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from tagkin.review.overlay import DecisionOverlay
from tagkin.review.results import ListingCounts, PhotoName, Tile
from tagkin.review.snapshot import Snapshot
from tagkin.workspace.photo_set import RowIndices

PAGE_SIZE = 60


class ListingEntry(NamedTuple):
    """A photo and the keyword to decide on. Range decisions skip it unless `needs_decision`.

    `stack` holds the ids of the photos that are decided together with `photo`.
    """

    photo: str
    path: str
    keyword: str | None = None
    score: float | None = None
    note: str = ""
    needs_decision: bool = True
    examples: tuple[PhotoName, ...] = ()
    stack: tuple[str, ...] = ()


@dataclass(frozen=True)
class Listing:
    """A lazy sequence of entries, so that the time to open it is independent of `size`.

    The first `n_sure` entries meet the requested precision. The entries name their keywords as of
    the log's step `revision`. A listing outlives its snapshot, so `get_entry` must not reference
    the snapshot, which holds the vectors and the model.
    """

    size: int
    n_sure: int
    get_entry: Callable[[int], ListingEntry]
    revision: int

    @classmethod
    def from_entries(cls, entries: Sequence[ListingEntry], revision: int) -> Self:
        """Return a listing of `entries`."""
        return cls(len(entries), len(entries), entries.__getitem__, revision)

    @classmethod
    def from_rows(cls, snapshot: Snapshot, rows: RowIndices) -> Self:
        """Return a listing of the photos at `rows`, with no keyword to decide on."""
        ids, paths = snapshot.photos.ids, snapshot.photos.paths

        def get_entry(index: int) -> ListingEntry:
            return ListingEntry(ids[rows[index]], paths[rows[index]])

        return cls(len(rows), len(rows), get_entry, snapshot.photos.revision)

    def iter_entries(
        self, overlay: DecisionOverlay, indices: Iterable[int]
    ) -> Iterator[ListingEntry]:
        """Yield the entries at `indices`, with their keywords under their current names."""
        get_current_name = overlay.follow_renames(self.revision)
        for entry in map(self.get_entry, indices):
            keyword = entry.keyword and get_current_name(entry.keyword)
            yield entry if keyword == entry.keyword else entry._replace(keyword=keyword)

    def count_undecided(self, overlay: DecisionOverlay) -> ListingCounts:
        """Count the undecided entries among the first `n_sure`."""
        scores = [
            entry.score
            for entry in self.iter_entries(overlay, range(self.n_sure))
            if entry.keyword
            and entry.needs_decision
            and not overlay.get_verdict(entry.photo, entry.keyword)
        ]
        return ListingCounts(len(scores), sum(1 - score for score in scores if score is not None))

    def find_index(self, photo: str) -> int | None:
        """Return the index of the first entry of `photo`, or None."""
        return next((i for i in range(self.size) if self.get_entry(i).photo == photo), None)


def create_tile(entry: ListingEntry, overlay: DecisionOverlay) -> Tile:
    """Return `entry` with its current verdict and keywords."""
    photo, path, keyword, score, note, _, examples, stack = entry
    is_tagged, verdict = False, None
    keywords: tuple[str, ...] = ()
    if photo in overlay.snapshot.row_by_id:
        keywords = overlay.resolve(photo).photo.keywords
        if keyword:
            verdict = overlay.get_verdict(photo, keyword)
            is_tagged = overlay.has_keyword(photo, keyword)
    name = os.path.basename(path)
    return Tile(photo, name, keyword, score, note, examples, is_tagged, verdict, keywords, stack)
