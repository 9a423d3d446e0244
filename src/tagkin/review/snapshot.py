"""The photos and suggestions of one fit, immutable and indexed for lookup."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tagkin.annotate.selection import Candidates, Selection
from tagkin.arrays.validation import BoolArray, FloatArray
from tagkin.decisions.resolver import Decision
from tagkin.errors import InputError
from tagkin.keywords import fold_keyword, get_leaf
from tagkin.keywords.index import KeywordIndex
from tagkin.learning.fitted_model import FittedModel
from tagkin.learning.prediction import Prediction
from tagkin.review.errors import UnknownIdError
from tagkin.review.results import PhotoName, SourceChange
from tagkin.review.shoot_index import ShootIndex
from tagkin.workspace.photo_set import RowIndices
from tagkin.workspace.workspace import Workspace


class KeywordRanking(NamedTuple):
    """One keyword's suggestions by descending probability. Each array has one item for each."""

    entry_indices: RowIndices
    rows: RowIndices
    probabilities: FloatArray
    descendant_probabilities: FloatArray


class Snapshot:
    """The result of one refit. With `model=None` it has photos but no suggestions.

    A row indexes `photos`, and a column indexes `keyword_index`. `target_rows` are the photos that
    get suggestions: photo `i` of `entries` is row `target_rows[i]`. `review_mask` marks the rows
    of `Workspace.target`. `keywords` has each column's
    usual spelling in the library.
    """

    def __init__(self, workspace: Workspace, model: FittedModel | None) -> None:
        self.model = model
        self.source = workspace.source
        self.photo_source = workspace.photo_source
        self.source_view = workspace.source_view
        # `get_photo_set` could return a newer set than the one that the model was fitted on.
        training = model.training if model else None
        photos = self.photos = training.photos if training else workspace.get_photo_set()
        scan = workspace.scan(photos.features)
        self.file_records = scan.records
        all_keys = {photo.path for photo in workspace.collection.photos}
        self.n_unscanned = len(all_keys) - len(scan.records) - len(scan.skipped)
        self.can_write = _has_sink(workspace)
        self.shoot_index = ShootIndex(photos)
        self.n_tagged = int(photos.is_tagged.sum())

        self.row_by_id = {photo: row for row, photo in enumerate(photos.ids)}
        self.row_by_path = {path: row for row, path in enumerate(photos.paths)}
        keys = workspace.target_keys
        self.review_mask = np.array([keys is None or path in keys for path in photos.paths], bool)
        self.target_rows: RowIndices = np.flatnonzero(
            self.review_mask & (~photos.is_tagged | photos.is_partially_tagged)
        )

        self.keyword_index = model.keyword_index if model else KeywordIndex(photos.keywords)
        self.keyword_keys = [fold_keyword(keyword) for keyword in self.keyword_index.keywords]
        self.spelling_counts = Counter(name for photo in photos.photos for name in photo.confirmed)
        self.keywords = list(map(self.get_usual_spelling, self.keyword_index.keywords))
        unused_keyword_count = len(self.keyword_index) - len(photos.keywords)
        self.photo_counts = photos.vocabulary.counts + [0] * unused_keyword_count
        self.candidates, self.withheld_keywords = self._predict_candidates(workspace)
        self.entries = self.candidates.entries
        self.rankings = self._rank_entries()
        # A threshold takes a pass over all entries, so the slider's values are precomputed.
        precisions = (percent / 100 for percent in range(50, 100))
        self._thresholds = {value: self.candidates.get_threshold(value) for value in precisions}

        self.unconfirmed_rows: defaultdict[str, list[int]] = defaultdict(list)
        for row, source_photo in enumerate(photos.source_photos):
            for keyword in source_photo.unconfirmed if self.review_mask[row] else ():
                self.unconfirmed_rows[self.get_keyword_key(keyword)].append(row)
        decisions_by_row = {
            self.row_by_path[path]: resolution.decisions
            for path, resolution in photos.resolutions.items()
            if resolution.decisions and path in self.row_by_path
        }
        self.decided_photos = frozenset(photos.ids[row] for row in decisions_by_row)
        self.unwritten_photos = frozenset(
            photos.ids[row]
            for row, decisions in decisions_by_row.items()
            if self.has_unwritten_decision(row, decisions)
        )

    def get_row(self, photo: str) -> int:
        """Return the row of the photo id `photo`, or raise `UnknownIdError`."""
        if photo not in self.row_by_id:
            raise UnknownIdError(
                "That photo is not in the library. It may have been deleted.",
                remedy="Reload the page.",
            )
        return self.row_by_id[photo]

    def get_photo_name(self, row: int) -> PhotoName:
        """Return the id and file name of `row`."""
        return PhotoName(self.photos.ids[row], os.path.basename(self.photos.paths[row]))

    def get_canonical_spelling(self, keyword: str) -> str:
        """Return the library's spelling of `keyword`, or `keyword` itself if it is new."""
        column = self.photos.vocabulary.index(keyword)
        return keyword if column is None else self.photos.keywords[column]

    def get_keyword_key(self, keyword: str) -> str:
        """Return a key that is equal for all spellings of `keyword`."""
        return fold_keyword(self.get_canonical_spelling(keyword))

    def find_file_spellings(self, row: int, keyword: str) -> list[str]:
        """Return the spellings of `keyword` that the file of `row` contains."""
        key = self.get_keyword_key(keyword)
        file_keywords = self.photos.source_photos[row].keywords
        return [spelling for spelling in file_keywords if self.get_keyword_key(spelling) == key]

    def has_unwritten_decision(self, row: int, decisions: Iterable[Decision]) -> bool:
        """Return whether writing `decisions` would change the file of `row`."""
        photo = self.photos.source_photos[row]
        return bool(self.review_mask[row]) and any(
            self.get_keyword_key(keyword) not in map(self.get_keyword_key, photo.confirmed)
            if accepted
            else bool(self.find_file_spellings(row, keyword))
            for keyword, accepted, is_pending in decisions
            if is_pending
        )

    def get_entry_slice(self, row: int) -> slice:
        """Return the slice of `entries` with the suggestions for `row`, best first."""
        index = int(np.searchsorted(self.target_rows, row))
        is_target = index < len(self.target_rows) and self.target_rows[index] == row
        return self.entries.get_photo_slice(index) if is_target else slice(0, 0)

    def get_threshold(self, precision: float) -> float:
        """Return the lowest probability that is suggested at `precision`."""
        return self._thresholds.get(precision) or self.candidates.get_threshold(precision)

    def get_shoot_mask(self, shoot: str | None) -> BoolArray:
        """Return a mask of the rows of the shoot id `shoot` (default: all) in `review_mask`."""
        mask = np.zeros(len(self.photos), bool)
        mask[self.shoot_index.get_rows(shoot) if shoot else slice(None)] = True
        mask &= self.review_mask
        return mask

    def compare_source(self, previous: Snapshot, generation: int) -> SourceChange:
        """Count the photos that the source gained, lost or changed since `previous`."""
        before, after = (
            {
                photo.path: (identity, photo.keywords, photo.unconfirmed)
                for photo, identity in zip(photos.source_photos, photos.identities, strict=True)
            }
            for photos in (previous.photos, self.photos)
        )
        changed_count = sum(before[path] != after[path] for path in before.keys() & after.keys())
        return SourceChange(
            generation, len(after.keys() - before), len(before.keys() - after), changed_count
        )

    def get_usual_spelling(self, keyword: str) -> str:
        """Return the last level of a path if more photos have that alone, else `keyword`."""
        leaf, counts = get_leaf(keyword), self.spelling_counts
        is_same = counts[leaf] and self.get_keyword_key(leaf) == fold_keyword(keyword)
        return leaf if is_same and counts[leaf] > counts[keyword] else keyword

    def _rank_entries(self) -> list[KeywordRanking]:
        entries = self.entries
        order = np.lexsort((-entries.probabilities, entries.keywords))
        offsets = np.searchsorted(entries.keywords[order], np.arange(len(self.keyword_index) + 1))
        rows = self.target_rows[entries.photos]
        return [
            KeywordRanking(
                indices,
                rows[indices],
                entries.probabilities[indices],
                self.candidates.descendant_probabilities[indices],
            )
            for indices in (order[start:stop] for start, stop in pairwise(offsets))
        ]

    def _predict_candidates(self, workspace: Workspace) -> tuple[Candidates, frozenset[str]]:
        if self.model:
            self.model.keyword_model  # noqa: B018 - Fit here, not in a request thread.
        if self.model and len(self.target_rows):
            prediction = Prediction(workspace, self.model, self.photos, self.target_rows)
            candidates, withheld_keywords = prediction.get_candidates()
            return candidates, frozenset(withheld_keywords)
        no_indices, no_values = np.empty(0, np.intp), np.empty(0, np.float32)
        shape = len(self.target_rows), len(self.keyword_index)
        empty_selection = Selection(shape, no_indices, no_indices, no_values)
        return Candidates(empty_selection, no_values), frozenset()


def _has_sink(workspace: Workspace) -> bool:
    try:
        workspace.open_sink()
    except InputError:
        return False
    return True
