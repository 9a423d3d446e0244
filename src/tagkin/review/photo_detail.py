"""One photo's keywords, suggestions with evidence, and related keywords."""

import os
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tagkin.annotate.keyword_model import explain_pairs
from tagkin.annotate.selection import selector_for
from tagkin.arrays.validation import FloatArray
from tagkin.filesystem.urls import is_url
from tagkin.learning.explanations import describe_evidence
from tagkin.review.errors import UnknownIdError
from tagkin.review.evidence import describe_relation
from tagkin.review.results import AssignedKeyword, PhotoDetail, PhotoName, SuggestedKeyword
from tagkin.review.snapshot import Snapshot
from tagkin.review.state import ReviewState
from tagkin.workspace.photo_set import PhotoSet

if TYPE_CHECKING:
    from tagkin.concepts.neighbors import NeighborTable

_TOP_SUGGESTION_COUNT = 6
_MIN_PROBABILITY = 0.02
_EVIDENCE_COUNT = 3
_MAX_RELATED_COUNT = 6
_NEIGHBORS_PER_KEYWORD = 4


def get_photo_id(state: ReviewState, path: str | os.PathLike[str]) -> str:
    """Return the catalog id of the library's file at `path`."""
    snapshot = state.wait_for_snapshot()
    key = os.fspath(path) if is_url(path) else os.path.abspath(os.path.expanduser(path))
    row = snapshot.row_by_path.get(key)
    if row is None:
        raise UnknownIdError(f"{path} is not a readable photo of {state.workspace.source}.")
    return snapshot.photos.ids[row]


def get_photo_detail(state: ReviewState, photo: str, precision: float) -> PhotoDetail:
    """Describe `photo`. Its suggestions at `precision` are padded to `_TOP_SUGGESTION_COUNT`."""
    with state.lock_overlay() as overlay:
        snapshot = overlay.snapshot
        row, resolution = snapshot.get_row(photo), overlay.resolve(photo)
        revision = overlay.store.log.revision
        is_learned = overlay.create_learned_filter(snapshot.photos.revision)
        entry_slice = snapshot.get_entry_slice(row)
        indices = entry_slice.start + np.flatnonzero(overlay.undecided_mask[entry_slice])
    threshold = snapshot.get_threshold(precision)
    indices = indices[snapshot.candidates.descendant_probabilities[indices] < threshold]
    columns, values = snapshot.entries.keywords[indices], snapshot.entries.probabilities[indices]
    probabilities = dict(zip(columns.tolist(), values.tolist(), strict=True))
    selected_columns = {column for column, value in probabilities.items() if value >= threshold}

    source_photo, current_photo = resolution.source_photo, resolution.photo
    rejected_keywords = tuple(v.keyword for v in resolution.verdicts if not v.accepted)
    capture = snapshot.photos.captures[row]
    suggestions: tuple[SuggestedKeyword, ...] = ()
    if snapshot.model:
        X = snapshot.photos.load_vectors(np.array([row]))
        top_probabilities = _predict_top_keywords(
            snapshot, row, X, current_photo.keywords, rejected_keywords
        )
        ranking = sorted(
            (top_probabilities | probabilities).items(),
            key=lambda item: (item[0] not in selected_columns, -item[1]),
        )
        suggestion_count = max(len(selected_columns), _TOP_SUGGESTION_COUNT)
        suggestions = add_evidence(
            snapshot, (snapshot.photos, row), X, dict(ranking[:suggestion_count]), selected_columns
        )
        suggestions = tuple(s for s in suggestions if is_learned(s.keyword))
    suggested_keywords = [suggestion.keyword for suggestion in suggestions]

    def add_origin(keyword: str) -> AssignedKeyword:
        if keyword in current_photo.unconfirmed:
            return AssignedKeyword(keyword, "unconfirmed")
        is_written = keyword in source_photo.keywords and keyword not in source_photo.unconfirmed
        is_own = is_written or keyword in resolution.renamed
        return AssignedKeyword(keyword, "file" if is_own else "accepted")

    related_keywords = _find_related_keywords(
        snapshot,
        state.neighbor_table,
        keywords=[*current_photo.keywords, *suggested_keywords[: len(selected_columns)]],
        excluded_keywords=[*current_photo.keywords, *rejected_keywords, *suggested_keywords],
    )
    directory, file_name = os.path.split(source_photo.path)
    return PhotoDetail(
        photo,
        name=file_name,
        directory=directory,
        taken=capture.taken,
        keywords=tuple(map(add_origin, current_photo.keywords)),
        rejected=rejected_keywords,
        suggestions=suggestions,
        related=tuple(filter(is_learned, related_keywords)),
        coordinates=capture.coordinates,
        camera=capture.camera,
        lens=capture.lens,
        revision=revision,
    )


def add_evidence(
    snapshot: Snapshot,
    photo: tuple[PhotoSet, int],
    X: FloatArray,
    probabilities: dict[int, float],
    selected_columns: Container[int],
) -> tuple[SuggestedKeyword, ...]:
    """Return a suggestion, with its supporting photos, for each column of `probabilities`.

    `photo` is a photo set and a row of it, whose vector `X` has shape (1, n_features).
    `selected_columns` are those that meet the precision.
    """
    model = snapshot.model
    if not (model and model.training and probabilities):
        return ()
    columns = np.array(list(probabilities))
    photos, row = photo
    context = model.build_context(photos, np.array([row]))
    evidence = explain_pairs(
        model.keyword_model, X, context, np.zeros_like(columns), columns, count=_EVIDENCE_COUNT
    )
    reasons = map(describe_evidence, evidence.kinds, evidence.distances.tolist(), strict=True)
    training_rows = model.training.rows

    def describe_photo(other_row: int) -> PhotoName:
        relation = describe_relation(photos.captures[row], snapshot.photos.captures[other_row])
        return replace(snapshot.get_photo_name(other_row), relation=relation)

    return tuple(
        SuggestedKeyword(
            snapshot.keywords[column],
            probability,
            column in selected_columns,
            tuple(map(describe_photo, training_rows[indices[indices >= 0]])),
            reason,
        )
        for (column, probability), indices, reason in zip(
            probabilities.items(), evidence.rows, reasons, strict=True
        )
    )


def _predict_top_keywords(
    snapshot: Snapshot,
    row: int,
    X: FloatArray,
    known_keywords: Sequence[str],
    rejected_keywords: Sequence[str],
) -> dict[int, float]:
    """Return the top probabilities by column. With few labels, no keyword meets a precision."""
    assert snapshot.model
    context = snapshot.model.build_context(snapshot.photos, np.array([row]))
    annotator, keyword_index = snapshot.model.keyword_model, snapshot.keyword_index
    known = keyword_index.to_matrix_with_ancestors([known_keywords])
    rejected = keyword_index.to_matrix([rejected_keywords])
    selector = selector_for(
        annotator, known.shape, keywords=keyword_index.keywords, known=known, barred=rejected
    )
    blocks = annotator.predict_blocks(X, context, known=known, use_batch_prior=False)
    selection = selector.select_top(blocks, _TOP_SUGGESTION_COUNT)
    items = zip(selection.keywords.tolist(), selection.probabilities.tolist(), strict=True)
    return {column: probability for column, probability in items if probability >= _MIN_PROBABILITY}


def _find_related_keywords(
    snapshot: Snapshot,
    table: NeighborTable | None,
    keywords: Sequence[str],
    excluded_keywords: Sequence[str],
) -> tuple[str, ...]:
    """Return the nearest neighbors of `keywords` in `table`, by ascending distance."""
    if table is None:
        return ()
    queries = set(map(snapshot.get_canonical_spelling, keywords))
    excluded = set(map(snapshot.get_canonical_spelling, excluded_keywords))
    query_rows = [row for row, keyword in enumerate(table.keywords) if keyword in queries]
    block = np.s_[query_rows, :_NEIGHBORS_PER_KEYWORD]
    neighbor_rows = table.rows[block].ravel()[np.argsort(table.distances[block], axis=None)]
    neighbors = dict.fromkeys(table.keywords[row] for row in neighbor_rows)
    related = [keyword for keyword in neighbors if keyword not in excluded]
    return tuple(map(snapshot.get_usual_spelling, related[:_MAX_RELATED_COUNT]))
