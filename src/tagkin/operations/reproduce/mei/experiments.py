"""Fits and scores the methods of Mei et al.'s Table 2 on one split."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagkin.annotate.sdf import SDFAnnotator
from tagkin.annotate.sdf.kernel import compute_squared_distances
from tagkin.annotate.svm import SVMAnnotator
from tagkin.arrays.validation import BoolArray, FloatArray
from tagkin.lexicon import compute_set_distances
from tagkin.metrics import compare_relevance, score_annotations, top_keywords
from tagkin.metrics.comparisons import HeldOutComparisons
from tagkin.metrics.intervals import compute_jackknife
from tagkin.operations.evaluate.scores import MethodScores
from tagkin.operations.reproduce.mei.data import KEYWORDS_PER_PHOTO, Dataset, Split
from tagkin.operations.reproduce.report import Statistics

SDF, UNWEIGHTED_SDF = "sdf", "sdf-unweighted"
PCA_SDF, UNWEIGHTED_PCA_SDF = "sdf-pca", "sdf-pca-unweighted"
FEATURE_DISTANCE = "features"
SVM, UNCALIBRATED_SVM, FREQUENCY = "svm", "svm-uncalibrated", "most-frequent"
_MEASURES = ("best_50_precision", "best_50_recall", "precision", "recall", "f1", "micro_f1", "map")

type AnnotatorFactory = Callable[..., Any]
"""Creates an estimator from the keyword argument `random_state`."""


class _FrequencyAnnotator:
    """Scores each keyword by its frequency, whatever the photo."""

    def fit(self, X: FloatArray, Y: BoolArray, *, keywords: list[str]) -> _FrequencyAnnotator:
        self._frequencies: FloatArray = Y.mean(axis=0, dtype=np.float32)
        return self

    def predict_proba(self, X: FloatArray) -> FloatArray:
        return np.tile(self._frequencies, (len(X), 1))


METHODS: dict[str, AnnotatorFactory] = {
    SDF: SDFAnnotator,
    UNWEIGHTED_SDF: partial(SDFAnnotator, n_comparisons=0),
    PCA_SDF: SDFAnnotator.create_pca,
    UNWEIGHTED_PCA_SDF: partial(SDFAnnotator.create_pca, n_comparisons=0),
    SVM: SVMAnnotator,
    UNCALIBRATED_SVM: SVMAnnotator.create_uncalibrated,
    FREQUENCY: lambda random_state: _FrequencyAnnotator(),
}


@dataclass(frozen=True, eq=False)
class SplitOutcome:
    """The results of one seed. Statistics are by (method, measure).

    `annotations` holds each method's keywords, `(n_test_photos, n_keywords)`.
    """

    scores: Statistics
    comparisons: Statistics
    annotations: dict[str, BoolArray]


def run_split(
    dataset: Dataset,
    split: Split,
    word_distances: NDArray[np.float64],
    seed: int,
    methods: Mapping[str, AnnotatorFactory] = METHODS,
    advance: Callable[[int], None] = lambda steps: None,
) -> SplitOutcome:
    """Fit and score `methods`. RCC compares each with the first. `advance` is called per fit."""
    X, Y = dataset.X[split.train], dataset.Y[split.train]
    X_test, y_true = dataset.X[split.test], dataset.Y[split.test]
    is_learned = Y.any(axis=0)
    comparisons = HeldOutComparisons.sample(
        compute_set_distances(y_true, Y, word_distances), np.random.default_rng(seed)
    )
    outcome = SplitOutcome({}, {}, {})

    def add_comparisons(name: str, distances: FloatArray) -> None:
        counts = comparisons.count_satisfied(distances)
        outcome.comparisons[name, "satisfied"] = compute_jackknife(
            lambda mask: {"": comparisons.compute_share(counts, mask)}, len(y_true), (0, 1)
        )[""]

    def add_scores(name: str, scores: FloatArray) -> None:
        predicted = top_keywords(np.where(is_learned, scores, -1), KEYWORDS_PER_PHOTO)
        reference = next(iter(outcome.annotations.values()), None)
        outcome.annotations[name] = predicted

        def compute_measures(mask: BoolArray) -> dict[str, float]:
            measures = _score_photos(y_true[mask], scores[mask], predicted[mask], is_learned)
            if reference is None:
                return measures
            rcc = compare_relevance(y_true[mask], reference[mask], predicted[mask], word_distances)
            return measures | {"rcc_of_sdf": rcc.rcc, "rcc": rcc.losses, "rcc_ties": rcc.ties}

        for measure, statistic in compute_jackknife(compute_measures, len(y_true), (0, 1)).items():
            outcome.scores[name, measure] = statistic

    for name, create_annotator in methods.items():
        annotator = create_annotator(random_state=seed).fit(X, Y, keywords=dataset.keywords)
        add_scores(name, annotator.predict_proba(X_test))
        if isinstance(annotator, SDFAnnotator):
            if not outcome.comparisons:
                scale = annotator.scaling_
                add_comparisons(
                    FEATURE_DISTANCE, compute_squared_distances(scale(X_test), scale(X))
                )
            add_comparisons(name, annotator.compute_training_distances(X_test))
        advance(1)
    return outcome


def _score_photos(
    y_true: BoolArray, scores: FloatArray, predicted: BoolArray, is_learned: BoolArray
) -> dict[str, float]:
    metrics = score_annotations(y_true, scores, predicted=predicted, learned=is_learned)
    method_scores = MethodScores.from_metrics(metrics)
    return {name: getattr(method_scores, name) for name in _MEASURES}
