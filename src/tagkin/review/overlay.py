"""The current decisions, applied on top of an immutable snapshot."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from tagkin.arrays.validation import BoolArray
from tagkin.catalog.decisions import LogEntry
from tagkin.decisions.exclusions import (
    append_exclusion_step,
    list_exclusion_steps,
    resolve_exclusions,
)
from tagkin.decisions.resolver import Decision, Resolution, resolve_photo
from tagkin.decisions.store import DecisionStore
from tagkin.keywords import fold_keyword, get_ancestors
from tagkin.keywords.filters import is_unlearned
from tagkin.photo import Photo
from tagkin.review.results import Verdict
from tagkin.review.snapshot import Snapshot


class DecisionOverlay:
    """The effect on `snapshot` of the decisions that were made after it was built.

    `undecided_mask` has shape (n_entries,) and is true for the entries that no decision covers.
    `unwritten_photos` holds the ids of the photos whose decisions differ from their files,
    and `decided_photos` of those with any decision. `changed_photos` has those decided on since
    `snapshot`. `tagged_mask` marks the rows with a keyword, and `complete_mask` the fully tagged.
    `exclusions` are the keywords that are excluded from learning, with their descendants.
    """

    def __init__(self, snapshot: Snapshot, store: DecisionStore) -> None:
        self.snapshot = snapshot
        self.store = store
        self.undecided_mask = np.ones(len(snapshot.entries), bool)
        self.unwritten_photos = set(snapshot.unwritten_photos)
        self.decided_photos = set(snapshot.decided_photos)
        self.changed_photos: dict[str, Resolution] = {}
        self.tagged_mask = snapshot.photos.is_tagged.copy()
        self.complete_mask = self.tagged_mask & ~snapshot.photos.is_partially_tagged
        paths = map(store.tracker.resolve_path, snapshot.photos.paths)
        self._row_by_real_path = {path: row for row, path in enumerate(paths)}
        self.update_exclusions()

    def update_exclusions(self) -> None:
        """Read the library's exclusions from the catalog."""
        snapshot, catalog = self.snapshot, self.store.catalog
        self._exclusion_steps = list_exclusion_steps(catalog, snapshot.source)
        self.exclusions = resolve_exclusions(catalog, self._exclusion_steps)
        is_included = [not self.is_excluded(name) for name in snapshot.keyword_index.keywords]
        self._included_mask: BoolArray = np.array(is_included, bool)[snapshot.entries.keywords]

    def is_excluded(self, keyword: str) -> bool:
        """Return whether `keyword` is excluded from learning."""
        return is_unlearned(self.snapshot.get_canonical_spelling(keyword), self.exclusions)

    def get_photo(self, photo: str) -> Photo:
        """Return `resolve(photo).photo`, from the snapshot if that is current."""
        if photo in self.changed_photos:
            return self.changed_photos[photo].photo
        return self.snapshot.photos.photos[self.snapshot.get_row(photo)]

    def resolve(self, photo: str) -> Resolution:
        """Return the current state of the photo with the id `photo`."""
        photos, row, tracker = (
            self.snapshot.photos,
            self.snapshot.get_row(photo),
            self.store.tracker,
        )
        source_photo = photos.source_photos[row]
        files = [tracker.get_file(source_photo.path, photos.identities[row])]
        files += map(tracker.get_file, source_photo.companion_paths)
        entries = self.store.log.get_entries(filter(None, files))
        return resolve_photo(source_photo, entries, self.snapshot.source_view)

    def has_confirmed(self, photo: str, keyword: str) -> bool:
        """Return whether `photo` has `keyword` as confirmed, once the decisions are written."""
        get_key = self.snapshot.get_keyword_key
        return get_key(keyword) in map(get_key, self.get_photo(photo).confirmed)

    def create_photo_counter(self) -> Callable[[str], int]:
        """Return a function from a keyword to the current number of photos that have it."""
        snapshot, get_key = self.snapshot, self.snapshot.get_keyword_key
        counts = Counter(
            {fold_keyword(k): n for k, n in snapshot.photos.vocabulary.n_photos.items()}
        )
        for photo in self.changed_photos:
            before = snapshot.photos.photos[snapshot.row_by_id[photo]]
            counts.subtract(set(map(get_key, before.confirmed)))
            counts.update(set(map(get_key, self.get_photo(photo).confirmed)))
        return lambda keyword: counts[get_key(keyword)]

    def find_photo(self, file: int) -> str | None:
        """Return the id of the photo that is the tracked `file`, if it is in this library."""
        tracker, photos = self.store.tracker, self.snapshot.photos
        location = tracker.get_location(file)
        row = self._row_by_real_path.get(location.path) if location else None
        if row is None or photos.identities[row] != tracker.get_identity(file):
            return None
        return photos.ids[row]

    def has_file(self, file: int) -> bool:
        """Return whether the tracked `file` is in this library."""
        return self.find_photo(file) is not None

    def has_entry(self, entry: LogEntry) -> bool:
        """Return whether `entry` concerns this library."""
        return entry.step in self._exclusion_steps or self.has_file(entry.file)

    def append_step(
        self, entries: Sequence[tuple[str, LogEntry]], exclusions: Sequence[LogEntry]
    ) -> int:
        """Log each `(photo id, entry)` on that photo's file, and `exclusions`. Return the step."""
        photos, view = self.snapshot.photos, self.snapshot.source_view
        rows = [self.snapshot.get_row(photo) for photo, _ in entries]
        keys = [(photos.paths[row], photos.identities[row]) for row in rows]
        files = self.store.tracker.track_files(keys, view.root)
        file_entries = [e._replace(file=file) for (_, e), file in zip(entries, files, strict=True)]
        if exclusions:
            return append_exclusion_step(
                self.store.catalog, self.snapshot.source, [*file_entries, *exclusions]
            )
        return self.store.catalog.append_step(file_entries)

    def list_step_photos(self, step: int) -> list[str]:
        """Return the ids of this library's photos that the user's `step` affects."""
        files = dict.fromkeys(entry.file for entry in self.store.log.get_step(step))
        return list(filter(None, map(self.find_photo, files)))

    def find_verdicts(self, photo: str, keyword: str) -> list[Decision]:
        """Return the verdict on each spelling of `keyword` for `photo`, oldest first."""
        get_key = self.snapshot.get_keyword_key
        verdicts = self.resolve(photo).verdicts if photo in self.decided_photos else ()
        return [verdict for verdict in verdicts if get_key(verdict.keyword) == get_key(keyword)]

    def get_verdict(self, photo: str, keyword: str) -> Verdict | None:
        """Return the latest verdict on any spelling of `keyword` for `photo`, or None."""
        if verdicts := self.find_verdicts(photo, keyword):
            return "accepted" if verdicts[-1].accepted else "rejected"
        return None

    def find_spellings(self, photo: str, keyword: str) -> list[str]:
        """Return the spellings of `keyword` in the file of `photo`, once renames are written."""
        get_key = self.snapshot.get_keyword_key
        return [
            name for name in self._list_file_keywords(photo) if get_key(name) == get_key(keyword)
        ]

    def find_descendants(self, photo: str, keyword: str) -> list[str]:
        """Return the descendants of `keyword` that `photo` has in its file or by a decision."""
        names = dict.fromkeys(
            [*self._list_file_keywords(photo), *self.resolve(photo).photo.keywords]
        )
        key = self.snapshot.get_keyword_key(keyword)
        return [name for name in names if key in get_ancestors(fold_keyword(name))]

    def has_keyword(self, photo: str, keyword: str) -> bool:
        """Return whether the file of `photo` has `keyword` or a descendant, which implies it."""
        return bool(self.find_spellings(photo, keyword) or self.find_descendants(photo, keyword))

    def follow_renames(self, revision: int) -> Callable[[str], str]:
        """Return a function from a keyword's name at step `revision` to its current one."""
        log, get_key = self.store.log, self.snapshot.get_keyword_key
        renames = [
            (get_key(old_name), new_name)
            for step, old_name, new_name in log.list_renames(revision)
            if any(self.has_file(entry.file) for entry in log.get_step(step))
        ]

        def get_current_name(keyword: str) -> str:
            for old_key, new_name in renames:
                keyword = new_name if get_key(keyword) == old_key else keyword
            return keyword

        return get_current_name

    def create_learned_filter(self, revision: int) -> Callable[[str], bool]:
        """Return a predicate: a keyword of step `revision` is neither replaced nor excluded."""
        get_current_name = self.follow_renames(revision)
        return lambda name: get_current_name(name) == name and not self.is_excluded(name)

    def get_selection_mask(self, precision: float) -> BoolArray:
        """Return a mask of the snapshot's entries that are undecided and meet `precision`."""
        open_mask: BoolArray = self.undecided_mask & self._included_mask
        return self.snapshot.candidates.get_selection_mask(precision) & open_mask

    def find_unconfirmed_rows(self, keyword: str) -> list[int]:
        """Return the rows whose files have `keyword` as unconfirmed, with no verdict on it."""
        snapshot = self.snapshot
        rows = snapshot.unconfirmed_rows.get(snapshot.get_keyword_key(keyword), ())
        return [row for row in rows if not self.get_verdict(snapshot.photos.ids[row], keyword)]

    def update_photos(self, photos: Iterable[str]) -> None:
        """Apply the latest decisions on `photos`. The cost is independent of the library size."""
        snapshot = self.snapshot
        for photo in photos:
            row, resolution = snapshot.row_by_id[photo], self.resolve(photo)
            decisions = resolution.decisions
            self.decided_photos.add(photo)
            self.changed_photos[photo] = resolution
            self.tagged_mask[row] = bool(resolution.photo.confirmed)
            self.complete_mask[row] |= resolution.is_finished
            if snapshot.has_unwritten_decision(row, decisions):
                self.unwritten_photos.add(photo)
            else:
                self.unwritten_photos.discard(photo)
            entry_slice = snapshot.get_entry_slice(row)
            self.undecided_mask[entry_slice] = [
                not self._is_decided(snapshot.keyword_keys[column], decisions)
                for column in snapshot.entries.keywords[entry_slice]
            ]

    def _list_file_keywords(self, photo: str) -> list[str]:
        resolution = self.resolve(photo)
        renames = [
            d for d in resolution.decisions if d.is_pending and d.keyword in resolution.renamed
        ]
        keys = {fold_keyword(rename.keyword) for rename in renames}
        kept = [name for name in resolution.source_photo.keywords if fold_keyword(name) not in keys]
        return kept + [rename.keyword for rename in renames if rename.accepted]

    def _is_decided(self, key: str, decisions: Iterable[Decision]) -> bool:
        """An acceptance also covers the keyword's ancestors, and a rejection its descendants."""
        for decision in decisions:
            decided_key = self.snapshot.get_keyword_key(decision.keyword)
            ancestor, descendant = (key, decided_key) if decision.accepted else (decided_key, key)
            if ancestor == descendant or ancestor in get_ancestors(descendant):
                return True
        return False
