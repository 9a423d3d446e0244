"""Applies a fitted model to photos, and caches the selected keywords."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tagkin.annotate.keyword_model import Block, KeywordModel, explain_pairs
from tagkin.arrays.context import PhotoContext
from tagkin.arrays.vectors import group_indices, iter_blocks
from tagkin.catalog.results import Arrays, hash_arrays, hash_values
from tagkin.learning.context import hash_directory
from tagkin.learning.explanations import Explanation, describe_evidence
from tagkin.learning.fitted_model import FittedModel
from tagkin.learning.selection_cache import CachedSelection, PhotoGroup, get_or_compute_selection
from tagkin.workspace.photo_set import PhotoSet, RowIndices
from tagkin.workspace.workspace import Workspace

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from tagkin.annotate.selection import Candidates, Selection, Selector

_PHOTOS_PER_READ = 20_000


@dataclass(frozen=True)
class Prediction:
    """The predictions of `model` for `rows` of `photos`. Photo `i` of a selection is `rows[i]`.

    Selections exclude the keywords that a photo has and those that were rejected for it.
    """

    workspace: Workspace
    model: FittedModel
    photos: PhotoSet
    rows: RowIndices

    def select_top(self, count: int) -> Selection:
        """Return the `count` best keywords of each photo."""

        def compute(part: Prediction) -> CachedSelection:
            keyword_model = self.model.keyword_model
            blocks = part.predict_blocks(keyword_model, use_batch_prior=False)
            selection = part._create_selector(keyword_model).select_top(blocks, count)
            return CachedSelection(_serialize_selection(selection), np.empty(0, np.intp))

        return self._restore_selection(self._get_or_compute("top", count, compute).entries)

    def get_candidates(self) -> tuple[Candidates, list[str]]:
        """Return the candidates for selection by precision, and the withheld keywords."""
        from tagkin.annotate.selection import Candidates

        def compute(part: Prediction) -> CachedSelection:
            keyword_model = self.model.calibrated_model
            candidates = part._create_selector(keyword_model).candidates(
                part.predict_blocks(keyword_model)
            )
            mask = keyword_model.withheld_keywords
            entries = _serialize_selection(candidates.entries)
            entries["descendant_probabilities"] = candidates.descendant_probabilities
            return CachedSelection(entries, np.flatnonzero(() if mask is None else mask))

        entries, withheld = self._get_or_compute("candidates", None, compute)
        candidates = Candidates(
            self._restore_selection(entries), entries["descendant_probabilities"]
        )
        return candidates, [self.model.keyword_index.keywords[column] for column in withheld]

    def explain(self, photos: RowIndices, keywords: RowIndices, count: int) -> list[Explanation]:
        """Return up to `count` supporting photos and their relation per (photo, keyword) pair."""
        training = self.model.training
        if not count or training is None or not self.model.spec.has_evidence:
            return [Explanation()] * len(photos)
        paths = [training.photos.paths[row] for row in training.rows.tolist()]
        explanations: list[Explanation] = []
        for chunk in iter_blocks(len(photos), _PHOTOS_PER_READ):
            unique_photos, indices = np.unique(photos[chunk], return_inverse=True)
            evidence = explain_pairs(
                self.model.keyword_model,
                self.photos.load_vectors(self.rows[unique_photos]),
                self._context[unique_photos],
                indices,
                keywords[chunk],
                count=count,
            )
            for kind, rows, distance in zip(
                evidence.kinds, evidence.rows.tolist(), evidence.distances.tolist(), strict=True
            ):
                cited = tuple(paths[row] for row in rows if row >= 0)
                reason = describe_evidence(kind, distance)
                explanations.append(Explanation(cited, kind, reason) if cited else Explanation())
        return explanations

    @cached_property
    def _known(self) -> csr_array:
        photos = self.photos.photos
        return self.model.keyword_index.to_matrix_with_ancestors(
            photos[row].confirmed for row in self.rows
        )

    @cached_property
    def _present(self) -> csr_array:
        return self.model.keyword_index.to_matrix_with_ancestors(
            self.photos.photos[row].keywords for row in self.rows
        )

    @cached_property
    def _rejected(self) -> csr_array:
        decisions = (self.photos.decisions[row] for row in self.rows)
        return self.model.keyword_index.to_matrix(
            [decision.keyword for decision in photo_decisions if not decision.accepted]
            for photo_decisions in decisions
        )

    @cached_property
    def _context(self) -> PhotoContext:
        return self.model.build_context(self.photos, self.rows)

    def _create_selector(self, keyword_model: KeywordModel) -> Selector:
        from tagkin.annotate.selection import selector_for

        keywords = self.model.keyword_index.keywords
        return selector_for(
            keyword_model,
            self._known.shape,
            keywords=keywords,
            known=self._present,
            barred=self._rejected,
        )

    def predict_blocks(
        self, keyword_model: KeywordModel, *, use_batch_prior: bool = True
    ) -> Iterator[Block]:
        """Yield indices into `rows` and their probabilities. See `KeywordModel.predict_blocks`."""
        with self.workspace.reporter.progress("Suggesting", len(self.rows)) as advance:
            is_pending = np.ones(len(self.rows), bool)
            for indices, block in self._predict_held_out():
                is_pending[indices] = False
                yield indices, block
                advance(len(indices))
            pending = np.flatnonzero(is_pending)
            for start in range(0, len(pending), _PHOTOS_PER_READ):
                chunk = pending[start : start + _PHOTOS_PER_READ]
                X = self.photos.load_vectors(self.rows[chunk])
                for indices, block in keyword_model.predict_blocks(
                    X,
                    self._context[chunk],
                    known=self._known[chunk],
                    use_batch_prior=use_batch_prior,
                ):
                    yield chunk[indices], block
                    advance(len(indices))

    def _predict_held_out(self) -> Iterator[Block]:
        """Yield cross-validated probabilities for the photos that are in the training set.

        In-sample probabilities would reproduce the training labels, and hide missing keywords.
        """
        training = self.model.training
        if training is None or not self.model.spec.has_held_out_predictions:
            return
        fully_tagged = training.tagged & ~training.partial
        index_by_path = {
            self.photos.paths[row]: index for index, row in enumerate(self.rows.tolist())
        }
        indices = np.array(
            [index_by_path.get(training.photos.paths[row], -1) for row in training.rows]
        )
        indices[~fully_tagged] = -1
        if indices.max() < 0:
            return
        for rows, block in self.model.predict_held_out(complete=True):
            is_requested = indices[rows] >= 0
            yield indices[rows][is_requested], block[is_requested]

    def _get_or_compute(
        self, kind: str, count: int | None, compute: Callable[[Prediction], CachedSelection]
    ) -> CachedSelection:
        variant = (self.model.method, self.model.features)
        return get_or_compute_selection(
            self.workspace.results.get_slot(kind, (self.model.key, count), variant=variant),
            self._group_by_directory(),
            lambda indices: compute(replace(self, rows=self.rows[indices])),
        )

    def _group_by_directory(self) -> list[PhotoGroup]:
        """Return the indices into `rows` for each directory code, with a hash of their inputs."""
        photos, context, groups = self.photos, self._context, []
        assert context.directory_codes is not None
        # Camera codes, and the codes of directories that the model lacks, depend on all `rows`.
        codes = np.minimum(context.directory_codes, len(self.model.directory_hashes))
        cameras = np.array([*context.camera_names, ""])[context.camera_codes]
        for indices in group_indices(context.directory_codes):
            rows = self.rows[indices].tolist()
            inputs = [
                (
                    photos.paths[row],
                    photos.appearances[row],
                    photos.photos[row].keywords,
                    photos.photos[row].unconfirmed,
                    [item.keyword for item in photos.decisions[row] if not item.accepted],
                )
                for row in rows
            ]
            arrays = (array[indices] for array in (context.times, context.coordinates, codes))
            key = hash_values(inputs, hash_arrays(*arrays), cameras[indices].tolist())
            groups.append(PhotoGroup(hash_directory(photos.directories[rows[0]]), key, indices))
        return groups

    def _restore_selection(self, arrays: Arrays) -> Selection:
        from tagkin.annotate.selection import Selection

        shape = (len(self.rows), len(self.model.keyword_index))
        return Selection(shape, arrays["photos"], arrays["keywords"], arrays["probabilities"])


def _serialize_selection(selection: Selection) -> Arrays:
    return {
        "photos": selection.photos,
        "keywords": selection.keywords,
        "probabilities": selection.probabilities,
    }
