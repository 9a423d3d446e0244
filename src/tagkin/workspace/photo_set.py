"""A collection's readable photos as arrays, with the user's decisions applied."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tagkin.capture import Capture
from tagkin.catalog.features import FileRecord
from tagkin.catalog.results import hash_values
from tagkin.decisions.resolver import Decision, Resolution
from tagkin.keywords.index import build_keyword_matrix
from tagkin.keywords.thesaurus import get_thesaurus
from tagkin.keywords.vocabulary import build_vocabulary
from tagkin.photo import Photo, ReadingOptions
from tagkin.workspace.class_labels import are_class_directories, find_class_labels

if TYPE_CHECKING:
    from scipy.sparse import csr_array

type RowIndices = NDArray[np.intp]
type VectorLoader = Callable[[str, Sequence[str], Sequence[str]], NDArray[np.float32]]


class PhotoSet:
    """Row `i` of every array is `photos[i]`, and column `j` is `keywords[j]`.

    Copies of a photo have separate rows with the same identity. `revision` is the latest step of
    the decision log that `photos` and `decisions` include.
    """

    def __init__(
        self,
        photos: Sequence[Photo],
        records: Mapping[str, FileRecord],
        resolutions: Mapping[str, Resolution],
        *,
        revision: int = 0,
        options: ReadingOptions,
        features: tuple[str, ...],
        load_vectors: VectorLoader,
        load_captures: Callable[[], Mapping[str, Capture]] = dict,
        is_data_set: bool = False,
    ) -> None:
        self.revision = revision
        self.resolutions = resolutions
        self.photos = [photo for photo in photos if photo.path in records]
        self.paths = [photo.path for photo in self.photos]
        self.identities = [records[path].identity for path in self.paths]
        self.appearances = [records[path].appearance for path in self.paths]
        self.source_photos = list(self.photos)
        self.decisions: list[Sequence[Decision]] = [()] * len(self.paths)
        self._finished_rows: set[int] = set()
        for row, path in enumerate(self.paths if resolutions else ()):
            if resolution := resolutions.get(path):
                self.photos[row], self.source_photos[row] = (
                    resolution.photo,
                    resolution.source_photo,
                )
                self.decisions[row] = resolution.verdicts
                if resolution.is_finished:
                    self._finished_rows.add(row)
        self.vocabulary = build_vocabulary(self.photos, options)
        self.keywords = self.vocabulary.keywords
        self.thesaurus = get_thesaurus(options)
        self.features = features
        self._load_vectors = load_vectors
        self._is_data_set = is_data_set
        self._load_captures = load_captures

    def __len__(self) -> int:
        return len(self.photos)

    @cached_property
    def ids(self) -> list[str]:
        """A unique id for each row: its identity, with a hash of its path if it has copies."""
        counts = Counter(self.identities)
        return [
            identity if counts[identity] == 1 else f"{identity}-{hash_values(path)[:12]}"
            for identity, path in zip(self.identities, self.paths, strict=True)
        ]

    @cached_property
    def Y(self) -> csr_array:
        """The binary label matrix of confirmed, unrejected keywords: `(n_photos, n_keywords)`."""
        confirmed = self.to_matrix(photo.confirmed for photo in self.photos)
        return (confirmed > self.rejected).astype(np.int8)

    @cached_property
    def rejected(self) -> csr_array:
        """The keywords that a person rejected, shaped like `Y`."""
        return self.to_matrix(
            [decision.keyword for decision in decisions if not decision.accepted]
            for decisions in self.decisions
        )

    @cached_property
    def present(self) -> csr_array:
        """The keywords that a photo has, unconfirmed ones included, shaped like `Y`."""
        return self.to_matrix(photo.keywords for photo in self.photos)

    @cached_property
    def is_tagged(self) -> NDArray[np.bool_]:
        """A mask of the photos that have at least one label in `Y`."""
        return np.asarray(np.diff(self.Y.indptr) > 0)

    @cached_property
    def is_partially_tagged(self) -> NDArray[np.bool_]:
        """A mask of the unfinished photos whose labels all come from decisions, written or not.

        Their labels may be incomplete.
        """
        mask = np.zeros(len(self), bool)
        for row, decisions in enumerate(self.decisions):
            if decisions and self.is_tagged[row] and row not in self._finished_rows:
                source_indices = set(map(self.vocabulary.index, self.source_photos[row].confirmed))
                mask[row] = source_indices <= {
                    None,
                    *(self.vocabulary.index(decision.keyword) for decision in decisions),
                }
        return mask

    @cached_property
    def directories(self) -> list[str]:
        """The directory part of each photo's key; empty if directories are classes, not shoots."""
        directories, labels = list(map(os.path.dirname, self.paths)), self.class_labels
        if labels is not None and are_class_directories(directories, labels):
            return [""] * len(self)
        return directories

    @cached_property
    def class_labels(self) -> NDArray[np.intp] | None:
        """Each photo's only column of `Y` or `NO_CLASS`, if the source is single-label data."""
        return find_class_labels(self.Y) if self._is_data_set else None

    @cached_property
    def captures(self) -> list[Capture]:
        """Each photo's time, position, camera and lens. For a table this reads the photo files."""
        from_files = self._load_captures()
        return [from_files.get(photo.path) or photo.capture for photo in self.photos]

    def to_matrix(self, keywords: Iterable[Iterable[str]]) -> csr_array:
        """Return a binary row per keyword list. Keywords outside the vocabulary are ignored."""
        return build_keyword_matrix(keywords, self.vocabulary.index, len(self.keywords))

    def load_feature(self, name: str, rows: RowIndices | None = None) -> NDArray[np.float32]:
        """Load one feature's vectors for `rows` (default: all) from the feature store."""
        row_indices = range(len(self)) if rows is None else rows.tolist()
        return self._load_vectors(
            name,
            [self.paths[row] for row in row_indices],
            [self.appearances[row] for row in row_indices],
        )

    def load_vectors(self, rows: RowIndices | None = None) -> NDArray[np.float32]:
        """Concatenate all features' vectors. If there are several, each is L2-normalized first."""
        features = [self.load_feature(name, rows) for name in self.features]
        if len(features) == 1:
            return features[0]
        for vectors in features:
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        return np.hstack(features)
