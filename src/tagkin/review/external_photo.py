"""Suggestions for a photo outside the library. Nothing about the photo is stored."""

import os
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tagkin.annotate.selection import selector_for
from tagkin.annotate.selection_limit import limit_selection
from tagkin.catalog.features import FileRecord
from tagkin.errors import InputError, UnreadablePhotoError
from tagkin.filesystem.shots import PhotoFile
from tagkin.operations.suggest import DEFAULT_PRECISION, check_selection_options
from tagkin.photo import Photo
from tagkin.review.photo_detail import add_evidence
from tagkin.review.results import SuggestedKeyword
from tagkin.review.state import ReviewState
from tagkin.sources.file_reader import LOCAL_FILES
from tagkin.sources.shot_metadata import read_shots
from tagkin.workspace.photo_set import PhotoSet
from tagkin.workspace.workers import extract_vectors
from tagkin.workspace.workspace import Workspace


def suggest_for_file(
    state: ReviewState, path: str | os.PathLike[str], *, precision: float | None, top: int | None
) -> tuple[SuggestedKeyword, ...]:
    """Apply the review's current model to the photo at `path`."""
    check_selection_options(precision, top)
    snapshot = state.wait_for_snapshot()
    model = snapshot.model
    if model is None:
        raise InputError(
            "tagkin has learned nothing yet.", remedy="Give some photos keywords first."
        )
    with state.acquire_workspace(state.explorer) as workspace:
        photos = _create_photo_set(workspace, os.path.expanduser(path))
        X = photos.load_vectors()
    context = model.build_context(photos, np.array([0]))
    annotator, keywords = model.keyword_model, snapshot.keyword_index.keywords
    selector = selector_for(annotator, (1, len(keywords)), keywords=keywords)
    candidates = selector.candidates(annotator.predict_blocks(X, context))
    selection = candidates.at(precision or DEFAULT_PRECISION)
    selected_columns = set(selection.keywords.tolist())
    if top is not None and precision is not None:
        selection = limit_selection(selection, top, precision)
    elif top is not None:
        selection = selector.select_top(
            annotator.predict_blocks(X, context, use_batch_prior=False), top
        )
    items = zip(selection.keywords.tolist(), selection.probabilities.tolist(), strict=True)
    return add_evidence(snapshot, (photos, 0), X, dict(items), selected_columns)


def _create_photo_set(workspace: Workspace, path: str) -> PhotoSet:
    """Return a set of one photo, whose vectors are computed on demand and not cached."""
    (revision,) = LOCAL_FILES.get_revisions([path])
    if isinstance(revision, UnreadablePhotoError):
        raise revision
    record = FileRecord(revision, "", "")

    def compute_vectors(feature_name: str, *_: Sequence[str]) -> NDArray[np.float32]:
        extractor = workspace.extractors.get_extractor(feature_name)
        extractor.load_model(workspace.reporter)
        (vectors,) = extract_vectors([extractor], [(path, record)])
        if isinstance(vectors, UnreadablePhotoError):
            raise vectors
        return np.array(vectors)

    (photo,) = read_shots([(PhotoFile(path),)], None, workspace.reporter, report_errors=False)
    return PhotoSet(
        [Photo(path, **photo.capture._asdict())],
        {path: record},
        {},
        options=workspace.options,
        features=workspace.features,
        load_vectors=compute_vectors,
    )
