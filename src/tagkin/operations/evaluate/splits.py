"""Train/test splits, and the predictions of one or two methods on each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tagkin.annotate.keyword_model import ContextModel
from tagkin.annotate.selection import Selection, selector_for
from tagkin.errors import InputError
from tagkin.keywords.index import KeywordIndex
from tagkin.learning.fitted_model import FittedModel, get_model
from tagkin.learning.training_set import TrainingSet
from tagkin.operations.evaluate.models import SplitModel
from tagkin.workspace.photo_set import PhotoSet, RowIndices
from tagkin.workspace.workspace import Workspace

if TYPE_CHECKING:
    from scipy.sparse import csr_array

REPORTED_PRECISIONS = (0.8, 0.9)
_TARGET_TEST_SIZE = 1000
_MAX_SCORES = 50_000_000


@dataclass(frozen=True)
class Split:
    """One or two fitted models, and the test `rows` of `photos`."""

    models: Sequence[SplitModel]
    photos: PhotoSet
    rows: RowIndices


@dataclass(frozen=True)
class SplitResult:
    """The first model's scores on a split, and each model's selection, without ancestors.

    `truth` holds each test photo's keywords, including those that no model knows.
    `against_scores` are the second model's scores.
    """

    methods: list[str]
    keyword_index: KeywordIndex
    truth: list[list[str]]
    training_counts: NDArray[np.int64] | None
    scores: NDArray[np.float32]
    selected: list[csr_array]
    selected_by_precision: dict[float, csr_array]
    withheld: NDArray[np.bool_]
    source_skills: NDArray[np.float32] | None = None
    against_scores: NDArray[np.float32] | None = None


def create_splits(
    pairs: Iterable[tuple[TrainingSet, TrainingSet]], methods: Sequence[str], name: str
) -> Iterator[Split]:
    """Yield a split per (train, test) pair, until `_TARGET_TEST_SIZE` photos have been held out.

    `name` identifies the sequence of pairs in the cache.
    """
    n_held_out = 0
    for index, (train, test) in enumerate(pairs):
        models = [
            SplitModel(FittedModel(train, method, use_cache=False), f"{name}-{index}")
            for method in methods
        ]
        yield Split(models, test.photos, test.rows)
        n_held_out += len(test.rows)
        if n_held_out >= _TARGET_TEST_SIZE:
            return


def list_precisions(precision: float | None) -> list[float]:
    """Return the precisions to report, given the requested one."""
    return sorted({*REPORTED_PRECISIONS, precision or REPORTED_PRECISIONS[0]})


def sample_test_rows(split: Split) -> RowIndices:
    """Return the test rows, subsampled to at most `_MAX_SCORES` (photo, keyword) pairs."""
    return split.rows[
        :: len(split.rows) * len(split.models[0].fitted.keyword_index) // _MAX_SCORES + 1
    ]


def create_test_split(
    workspace: Workspace, test: Workspace, methods: Sequence[str], seed: int
) -> Split:
    """Return the split that trains on `workspace` and tests on the tagged photos of `test`."""
    if not any(photo.keywords for photo in test.collection.photos):
        raise InputError(
            f"{test.source} has no keywords to check against.", remedy="Name a tagged source."
        )
    models = [_get_test_model(workspace, method, seed) for method in methods]
    photos = test.get_photo_set(models[0].fitted.features)
    rows = np.flatnonzero([bool(photo.confirmed) for photo in photos.photos])
    if training := models[0].fitted.training:
        training_ids = {training.photos.identities[row] for row in training.rows.tolist()}
        if n_seen := sum(photos.identities[row] in training_ids for row in rows):
            workspace.reporter.note(
                f"{n_seen:,} of the {len(rows):,} test photos are also training photos, which "
                "inflates the scores."
            )
    return Split(models, photos, rows)


def _get_test_model(workspace: Workspace, method: str, seed: int) -> SplitModel:
    """Return the model of the whole workspace: the one that `suggest` caches, if it is the same."""
    fitted = get_model(workspace, method)
    if fitted.training is None or (fitted.spec.model_class and seed == fitted.training.seed):
        return SplitModel(fitted, None)
    training = replace(fitted.training, seed=seed)
    return SplitModel(FittedModel(training, method, use_cache=False), "test")


def evaluate_split(split: Split, *, top: int | None, precision: float | None) -> SplitResult:
    """Select each photo's `top` keywords, or those at `precision`, with each model."""
    first = split.models[0].fitted
    keyword_index, training, photos = first.keyword_index, first.training, split.photos
    rows = sample_test_rows(split)
    X = photos.load_vectors(rows)
    context = first.build_context(photos, rows)
    shape = (len(rows), len(keyword_index))

    def select_keywords(
        model: SplitModel,
    ) -> tuple[NDArray[np.float32], Selection, dict[float, Selection]]:
        annotator = model.keyword_model if precision is None else model.calibrated_model
        blocks = list(annotator.predict_blocks(X, context, use_batch_prior=False))
        selector = selector_for(annotator, shape, keywords=keyword_index.keywords)
        scores = np.vstack([block for _, block in blocks])
        if top and not model.fitted.spec.is_calibrated:
            return scores, selector.select_top(blocks, top), {}
        candidates = selector.candidates(annotator.predict_blocks(X, context))
        selected = selector.select_top(blocks, top) if top else candidates.at(precision or 1)
        precisions = list_precisions(precision)
        return scores, selected, {level: candidates.at(level) for level in precisions}

    scores, selected, by_precision = select_keywords(split.models[0])
    against = select_keywords(split.models[1]) if len(split.models) > 1 else None
    # A baseline's `keyword_model` is lazy, so this fits nothing.
    model = split.models[0].keyword_model
    withheld = model.withheld_keywords
    left_out = photos.vocabulary.left_out
    return SplitResult(
        methods=[model.fitted.method for model in split.models],
        keyword_index=keyword_index,
        truth=[
            [
                keyword
                for keyword in photos.photos[row].confirmed
                if keyword not in left_out or keyword_index.get_index(keyword) is not None
            ]
            for row in rows
        ],
        training_counts=None if training is None else training.Y.sum(axis=0, dtype=np.int64),
        scores=scores,
        selected=[selected.to_matrix(), *([against[1].to_matrix()] if against else [])],
        selected_by_precision={
            level: selection.to_matrix() for level, selection in by_precision.items()
        },
        withheld=np.zeros(len(keyword_index), bool) if withheld is None else withheld,
        source_skills=model.source_skills if isinstance(model, ContextModel) else None,
        against_scores=against[0] if against else None,
    )
