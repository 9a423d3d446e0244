"""The training data of an annotator: a library's tagged photos and rejections, as arrays."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tagkin.arrays.context import PhotoContext
from tagkin.arrays.vectors import sample_evenly
from tagkin.catalog.results import hash_arrays, hash_values
from tagkin.errors import InputError
from tagkin.keywords import fold_keyword, get_ancestors
from tagkin.keywords.index import KeywordIndex
from tagkin.keywords.vocabulary import build_vocabulary
from tagkin.learning.context import (
    PhotoRows,
    build_context,
    encode_directories,
    hash_directory,
    list_directories,
)
from tagkin.workspace.photo_set import PhotoSet, RowIndices
from tagkin.workspace.workspace import Workspace

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_N_FOLDS = 5
_FORWARD_QUANTILES = (0.9, 0.8, 0.7, 0.6, 0.5)
_MAX_UNLABELED_PHOTOS = 30_000
_MIN_ROUNDED_UNLABELED_COUNT = 10_000
_UNLABELED_GROWTH_FACTOR = 1.1
# With fewer untagged photos per tagged one, a library says little about what deserves no keyword.
_MIN_UNLABELED_RATIO = 0.1
_MAX_SINGLETON_KEYWORDS = 500
# A parent keyword on more than this fraction of photos, such as `Subjects`, is uninformative.
_MAX_PARENT_FREQUENCY = 0.9


@dataclass(frozen=True)
class TrainingSet:
    """The `rows` of `photos` that have a keyword or a rejection.

    The columns of `Y` and `rejections` are the photos' keywords, then their informative parents,
    then names from a word list. In `Y`, each keyword also sets its ancestors. `other_photos` is a
    second source whose photos serve as `unlabeled` ones. `is_coarse` requests a model without exact
    times and coordinates. `seed` determines the folds and the estimator's random choices.
    """

    workspace: Workspace
    photos: PhotoSet
    rows: RowIndices
    keyword_index: KeywordIndex
    Y: csr_array
    rejections: csr_array
    other_photos: PhotoSet | None = None
    is_coarse: bool = False
    seed: int = 0

    @classmethod
    def from_workspace(cls, workspace: Workspace, names: Sequence[str] = ()) -> TrainingSet:
        """Build the training set. Without `names`, at least one tagged photo is required."""
        if not names and not (workspace.has_photo_set and workspace.get_photo_set().keywords):
            require_keywords(workspace)
        photos = workspace.get_photo_set()
        if not names and not photos.is_tagged.any():
            raise InputError(
                f"None of the photos of {workspace.source} that have keywords can be read.",
                remedy="Check the skipped files that are named above.",
            )
        rows = np.flatnonzero(photos.is_tagged | (np.diff(photos.rejected.indptr) > 0))
        keyword_index = KeywordIndex(
            [*photos.keywords, *_find_informative_parents(photos)]
        ).with_keywords(names)
        Y = (
            photos.Y[rows].astype(bool) @ keyword_index.build_ancestor_matrix(photos.keywords)
        ).sorted_indices()
        rejected = keyword_index.to_matrix(
            [decision.keyword for decision in photos.decisions[row] if not decision.accepted]
            for row in rows.tolist()
        )
        return cls(workspace, photos, rows, keyword_index, Y.astype(np.int8), rejected > Y)

    @property
    def tagged(self) -> NDArray[np.bool_]:
        """Mask of the `rows` that have a keyword, as opposed to only rejections."""
        return np.asarray(np.diff(self.Y.indptr) > 0)

    @cached_property
    def X(self) -> NDArray[np.float32]:
        """The vectors of `rows`."""
        return self.photos.load_vectors(self.rows)

    @property
    def partial(self) -> NDArray[np.bool_]:
        """Mask of the `rows` whose missing keywords are unknown rather than negative."""
        return self.photos.is_partially_tagged[self.rows]

    @cached_property
    def acceptances(self) -> csr_array:
        """The entries of `Y` that a person accepted one by one."""
        decisions = (self.photos.decisions[row] for row in self.rows.tolist())
        return self.keyword_index.to_matrix(
            [decision.keyword for decision in made if decision.accepted] for made in decisions
        )

    @cached_property
    def unlabeled(self) -> list[PhotoRows]:
        """A sample of the untagged photos, if many of them may deserve none of the keywords."""
        from tagkin.annotate.hierarchy import build_ancestry_matrix
        from tagkin.annotate.unlabeled.coverage import is_narrow_vocabulary

        ancestry = build_ancestry_matrix(self.keyword_index.keywords, len(self.keyword_index))
        if not self.tagged.any() or not is_narrow_vocabulary(self.Y[self.tagged], ancestry):
            return []
        is_unlabeled = ~self.photos.is_tagged
        is_unlabeled[self.rows] = False
        parts = [(self.photos, _drop_newest_rows(self.photos, np.flatnonzero(is_unlabeled)))]
        others = self.other_photos
        if others is not None and is_unlabeled.sum() < _MIN_UNLABELED_RATIO * len(self.rows):
            own_paths = set(self.photos.paths)
            parts.append((others, np.flatnonzero([path not in own_paths for path in others.paths])))
        return [
            (photos, rows[sample_evenly(len(rows), _MAX_UNLABELED_PHOTOS)])
            for photos, rows in parts
            if len(rows)
        ]

    @property
    def features(self) -> tuple[str, ...]:
        """The names of the features in `X`."""
        return self.photos.features

    @cached_property
    def directories(self) -> list[str]:
        """The directories of `rows` and `unlabeled`, in order of appearance."""
        return list(dict.fromkeys(list_directories([(self.photos, self.rows), *self.unlabeled])))

    @cached_property
    def directory_hashes(self) -> list[str]:
        """A short hash of each of `directories`."""
        return list(map(hash_directory, self.directories))

    @cached_property
    def context(self) -> PhotoContext:
        """The capture metadata of `rows`, then of `unlabeled`."""
        return build_context([(self.photos, self.rows), *self.unlabeled], self.directory_hashes)

    @property
    def directory_codes(self) -> RowIndices:
        """Each row's index into `directory_hashes`."""
        directories = list_directories([(self.photos, self.rows)])
        return encode_directories(directories, self.directory_hashes)

    @cached_property
    def key(self) -> str:
        """A hash of all inputs of a fit. Untagged photos affect it only through `unlabeled`."""
        parts = [(self.photos, self.rows), *self.unlabeled]
        labels = self.Y, self.rejections, self.acceptances, self.partial
        return hash_values(
            self.workspace.get_extractor_versions(),
            self.keyword_index.keywords,
            self.is_coarse,
            self.seed,
            [photos.appearances[row] for photos, rows in parts for row in rows.tolist()],
            hash_arrays(*labels, *self.context.list_arrays()),
        )

    def specialize(self, photos: PhotoSet | None, *, is_coarse: bool) -> TrainingSet:
        """Return a training set with `photos` as `other_photos`, and with `is_coarse`."""
        other_photos = None if photos is self.photos else photos
        if other_photos is None and not is_coarse:
            return self
        return replace(self, other_photos=other_photos, is_coarse=is_coarse)

    def drop_singleton_keywords(self) -> TrainingSet:
        """Return a copy without the keywords of a single photo, if there are very many.

        Each would cost as much time and memory as a common keyword. Accepted keywords remain.
        """
        counts = self.Y.sum(axis=0, dtype=np.intp)
        is_singleton = (counts == 1) & (self.acceptances.sum(axis=0) == 0)
        if is_singleton.sum() <= _MAX_SINGLETON_KEYWORDS:
            return self
        if not counts[~is_singleton].any():
            is_singleton[np.flatnonzero(is_singleton)[:_MAX_SINGLETON_KEYWORDS]] = False
        columns = np.flatnonzero(~is_singleton)
        return replace(
            self,
            keyword_index=KeywordIndex([self.keyword_index.keywords[i] for i in columns.tolist()]),
            Y=self.Y[:, columns],
            rejections=self.rejections[:, columns],
        )

    def split_folds(self, *, by_shoot: bool = True) -> Iterator[tuple[TrainingSet, TrainingSet]]:
        """Yield (train, test) folds grouped by shoot, or else by burst."""
        from tagkin.annotate.shoots import find_shoots

        context = self.context[: len(self.rows)]
        groups = find_shoots(
            self.X, self.Y, groups=context.directory_codes, times=context.times, merge=by_shoot
        )
        folds = np.random.default_rng(self.seed).permutation(groups.max() + 1)[groups] % _N_FOLDS
        return self._apply_splits((folds != fold, folds == fold) for fold in range(_N_FOLDS))

    def split_forward(self) -> Iterator[tuple[TrainingSet, TrainingSet]]:
        """Yield (train, test) pairs that test a tenth of the photos on all before, latest first."""
        times = self.context.times[: len(self.rows)]
        if np.isnan(times).all():
            return iter(())
        cuts = [np.inf, *np.nanquantile(times, _FORWARD_QUANTILES)]
        return self._apply_splits(
            (~(times >= start), (times >= start) & (times < stop)) for stop, start in pairwise(cuts)
        )

    def _apply_splits(
        self, masks: Iterable[tuple[NDArray[np.bool_], NDArray[np.bool_]]]
    ) -> Iterator[tuple[TrainingSet, TrainingSet]]:
        """Yield the non-empty splits. Test photos are fully labeled, if any photos are."""
        fully_labeled = self.tagged & ~self.partial
        testable = fully_labeled if fully_labeled.any() else self.tagged
        for train, test in masks:
            if (test & testable).any() and self.tagged[train].any():
                yield self._select_rows(train), self._select_rows(test & testable)

    def _select_rows(self, mask: NDArray[np.bool_]) -> TrainingSet:
        return replace(self, rows=self.rows[mask], Y=self.Y[mask], rejections=self.rejections[mask])


def require_keywords(workspace: Workspace) -> None:
    """Raise `InputError` if the source has no usable keywords, without scanning its photos."""
    vocabulary = build_vocabulary(workspace.collection.photos, workspace.options)
    if vocabulary.keywords or (
        workspace.catalog.get_revision()[0] and workspace.get_photo_set(()).keywords
    ):
        return
    exclusions = [f"{word!r} ({reason})" for word, reason in list(vocabulary.left_out.items())[:3]]
    raise InputError(
        f"{workspace.source} has no keywords to learn from. If it should have, `tagkin keywords` "
        "says what to check."
        + (f"\nLeft out: {', '.join(exclusions)}; --include lets one in." if exclusions else ""),
        remedy="Name a keyworded library first, as in `tagkin suggest LIBRARY PHOTOS`, or start "
        "with `tagkin review`.",
    )


def _drop_newest_rows(photos: PhotoSet, rows: RowIndices) -> RowIndices:
    """Round the number of `rows` down to a geometric series, by dropping the latest captures.

    A new shoot then rarely changes the unlabeled sample of a large library, and so needs no fit.
    """
    if len(rows) <= _MIN_ROUNDED_UNLABELED_COUNT:
        return rows
    step = int(math.log(len(rows) / _MIN_ROUNDED_UNLABELED_COUNT, _UNLABELED_GROWTH_FACTOR))
    count = int(_MIN_ROUNDED_UNLABELED_COUNT * _UNLABELED_GROWTH_FACTOR**step)
    times = np.array([photos.captures[row].taken for row in rows.tolist()], np.float64)
    oldest_first = np.argsort(np.nan_to_num(times, nan=-np.inf), kind="stable")
    return rows[np.sort(oldest_first[:count])]


def _find_informative_parents(photos: PhotoSet) -> list[str]:
    known = set(map(fold_keyword, photos.keywords))
    parents = {
        fold_keyword(parent): parent
        for keyword in photos.keywords[::-1]
        for parent in get_ancestors(keyword)
        if not photos.thesaurus or photos.thesaurus.find_term(parent) == parent
    }
    candidates = KeywordIndex([parents[key] for key in sorted(parents.keys() - known)])
    counts = (photos.Y.astype(bool) @ candidates.build_ancestor_matrix(photos.keywords)).sum(axis=0)
    max_count = _MAX_PARENT_FREQUENCY * photos.is_tagged.sum()
    return [
        parent
        for parent, count in zip(candidates.keywords, counts, strict=True)
        if count < max_count
    ]
