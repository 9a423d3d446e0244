"""The photos of Mei et al.'s experiments as arrays, and their train/test splits."""

import os
from dataclasses import dataclass

import numpy as np

from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray
from tagkin.errors import InputError
from tagkin.keywords.index import KeywordIndex
from tagkin.metrics.intervals import MAX_GROUP_COUNT
from tagkin.workspace.photo_set import PhotoSet
from tagkin.workspace.workspace import Workspace

PAPER_FEATURES = ("color-moments",)
KEYWORDS_PER_PHOTO = 5
MIN_KEYWORD_COUNTS = {"I": 1, "II": 4}
"""The number of keywords that a photo needs in each experiment."""
MIN_TRAINING_PHOTOS, MIN_TEST_PHOTOS = 45, 5
MAX_TRAINING_PHOTOS = 8000
"""The limit of `SVMAnnotator`. It applies to every method, so that all learn from the same data."""
MAX_TEST_PHOTOS = 2000
MAX_KEYWORDS = 1000


@dataclass(frozen=True, eq=False)
class Split:
    """The row indices of the training and the test photos."""

    train: IndexArray
    test: IndexArray


@dataclass(frozen=True, eq=False)
class Dataset:
    """Tagged photos. `is_test` marks those of a separate test source, and is None without one."""

    X: FloatArray
    Y: BoolArray
    keywords: list[str]
    paths: list[str]
    features: tuple[str, ...]
    is_test: BoolArray | None
    notes: list[str]

    def create_split(self, experiment: str, seed: int) -> Split:
        """Return the test source's split, or else a random one of 9:1 as in the paper.

        Raises `InputError` if the photos are unsuitable for `experiment`.
        """
        rng = np.random.default_rng(seed)
        rows = np.flatnonzero(self.Y.sum(axis=1) >= MIN_KEYWORD_COUNTS[experiment])
        if self.is_test is None:
            test, train = np.split(rng.permutation(rows), [len(rows) // 10])
        else:
            test, train = rows[self.is_test[rows]], rng.permutation(rows[~self.is_test[rows]])
            # Every seed needs the same test photos in the same jackknife groups.
            test = np.random.default_rng(0).permutation(test)
        split = Split(np.sort(train[:MAX_TRAINING_PHOTOS]), test[:MAX_TEST_PHOTOS])
        self._check_split(split, experiment)
        return split

    def _check_split(self, split: Split, experiment: str) -> None:
        if len(split.train) < MIN_TRAINING_PHOTOS or len(split.test) < MIN_TEST_PHOTOS:
            raise _create_photo_count_error(
                experiment, f"{len(split.train):,} and {len(split.test):,}"
            )
        is_learned = self.Y[split.train].any(axis=0)
        if is_learned.sum() <= KEYWORDS_PER_PHOTO:
            raise InputError(
                f"Experiment {experiment} gives each photo {KEYWORDS_PER_PHOTO} keywords, but the "
                f"training photos have only {is_learned.sum()}, so all methods would agree.",
                remedy=f"Use a collection with more than {KEYWORDS_PER_PHOTO} different keywords.",
            )
        scorable = np.flatnonzero(self.Y[split.test][:, is_learned].any(axis=1))
        if len(np.unique(scorable % MAX_GROUP_COUNT)) < MIN_TEST_PHOTOS:
            raise InputError(
                f"In Experiment {experiment}, only {len(scorable)} test photos have a keyword that "
                "a training photo has.",
                remedy="Use a collection whose photos share their keywords.",
            )


def load_dataset(workspace: Workspace, test: str | os.PathLike[str] | None) -> Dataset:
    """Load the fully tagged photos, with the requested features or else color moments."""
    sources = [workspace] if test is None else [workspace, workspace.with_source(test)]
    tagged_count = sum(bool(photo.confirmed) for photo in workspace.get_decided_collection().photos)
    if tagged_count < MIN_TRAINING_PHOTOS:  # Fail before the scan.
        raise _create_photo_count_error("I", f"{tagged_count} in all")
    features = workspace.requested_features or PAPER_FEATURES
    photo_sets = [source.get_photo_set(features) for source in sources]
    selections, notes = _select_distinct_photos(photo_sets)
    parts = list(zip(photo_sets, selections, strict=True))

    index = KeywordIndex(photo_sets[0].keywords).with_keywords(photo_sets[-1].keywords)
    Y = index.to_matrix(
        [photos.keywords[column] for column in columns]
        for photos, rows in parts
        for columns in photos.Y[rows].tolil().rows
    )
    counts = np.bincount(Y.indices, minlength=len(index))
    columns = np.sort(np.argsort(-counts, kind="stable")[:MAX_KEYWORDS])
    if len(index) > MAX_KEYWORDS:
        notes.append(
            f"Only the {MAX_KEYWORDS:,} most frequent of {len(index):,} keywords are used."
        )
    return Dataset(
        np.vstack([photos.load_vectors(rows) for photos, rows in parts]),
        Y[:, columns].astype(bool).toarray(),
        [index.keywords[column] for column in columns],
        [photos.paths[row] for photos, rows in parts for row in rows],
        features,
        None if test is None else np.repeat([False, True], list(map(len, selections))),
        notes,
    )


def _select_distinct_photos(photo_sets: list[PhotoSet]) -> tuple[list[IndexArray], list[str]]:
    """Return each set's fully tagged rows without copies, which would leak into the test set."""
    identities: set[str] = set()
    selections, copy_count = [], 0
    for photos in photo_sets:
        rows = []
        for row in np.flatnonzero(photos.is_tagged & ~photos.is_partially_tagged):
            if photos.identities[row] in identities:
                copy_count += 1
            else:
                identities.add(photos.identities[row])
                rows.append(row)
        selections.append(np.array(rows, np.intp))
    note = f"Copies of another training or test photo are left out: {copy_count:,}."
    return selections, [note] if copy_count else []


def _create_photo_count_error(experiment: str, found: str) -> InputError:
    return InputError(
        f"Experiment {experiment} needs {MIN_TRAINING_PHOTOS} training and {MIN_TEST_PHOTOS} test "
        f"photos, all distinct and with {MIN_KEYWORD_COUNTS[experiment]} or more keywords each, "
        f"but has {found}.",
        remedy="Use a collection with more tagged photos.",
    )
