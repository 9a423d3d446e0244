"""The result types of `evaluate`, pooled over its splits."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.annotate.context.features import SOURCES
from tagkin.errors import InputError
from tagkin.metrics import (
    AnnotationScores,
    RelevanceComparison,
    compare_relevance,
    score_annotations,
)
from tagkin.operations.evaluate.classification import ConfusionMatrix, compute_confusion_matrix
from tagkin.operations.evaluate.curves import draw_curves
from tagkin.operations.evaluate.regimes import Promise, RegimeScore
from tagkin.operations.evaluate.splits import SplitResult

_MIN_PREDICTOR_SKILL = 0.1
_MIN_RELATIVE_SKILL = 0.6


@dataclass(frozen=True)
class KeywordScore:
    """The scores of one keyword, which `n_photos` test photos have.

    `predictors` names what predicts it within tagged shoots, best first: `pixels`, `time`,
    `location`, `directory` or `camera`.
    """

    keyword: str
    n_photos: int
    precision: float
    recall: float
    average_precision: float
    withheld: bool
    predictors: tuple[str, ...] = ()


@dataclass(frozen=True)
class MethodScores:
    """The overall scores of one method. See `Evaluation`."""

    precision: float
    recall: float
    f1: float
    n_plus: int
    micro_f1: float
    map: float
    best_50_precision: float
    best_50_recall: float

    @classmethod
    def from_metrics(cls, metrics: AnnotationScores) -> Self:
        """Select the reported scores from `metrics`."""
        return cls(
            metrics.precision,
            metrics.recall,
            metrics.f1,
            metrics.n_plus,
            metrics.micro_f1,
            metrics.map,
            *metrics.average_best_keywords(50),
        )


@dataclass(frozen=True)
class Evaluation:
    """Scores as fractions, over the keywords that occur in both the training and the test set.

    `precision`, `recall` and `map` are macro averages, and `n_plus` counts the keywords with a
    recall above 0. `rcc` is the fraction of photos on which the method's keywords are semantically
    nearer to the true ones than those of `against`, and `rcc_ties` the fraction of ties.
    `rcc_interval` is the 95% Wilson interval of `rcc`, which treats the photos as independent.
    `against_scores` are the scores of `against` on the same photos and keywords.
    `regimes` reports `promises` separately for each way in which the model is used.
    """

    method: str
    n_photos: int
    n_keywords: int
    precision: float
    recall: float
    f1: float
    n_plus: int
    micro_f1: float
    map: float
    best_50_precision: float
    best_50_recall: float
    against: str | None
    rcc: float | None
    rcc_ties: float | None
    promises: tuple[Promise, ...]
    keywords: tuple[KeywordScore, ...]
    truth: NDArray[np.bool_] = field(repr=False, compare=False)
    scores: NDArray[np.float32] = field(repr=False, compare=False)
    confusion: ConfusionMatrix | None = None
    """The confusion matrix, if the test photos have one label each."""
    regimes: tuple[RegimeScore, ...] = ()
    rcc_interval: tuple[float, float] | None = None
    against_scores: MethodScores | None = None

    @property
    def accuracy(self) -> float | None:
        """The top-1 accuracy, if the test photos have one label each."""
        return None if self.confusion is None else self.confusion.accuracy

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the precision-recall and calibration curves to a PNG, SVG or PDF file."""
        draw_curves(
            path,
            self.truth.ravel(),
            self.scores.ravel(),
            title=f"{self.method} on {self.n_photos:,} test photos",
            operating_points={
                promise.asked: (promise.recall, promise.delivered)
                for promise in self.promises
                if promise.delivered is not None
            },
        )


def pool_results(results: Sequence[SplitResult]) -> Evaluation:
    """Compute the scores over all `results`, which must share one keyword index."""
    keyword_index = results[0].keyword_index
    true_keywords = [keywords for result in results for keywords in result.truth]
    truth = keyword_index.to_matrix_with_ancestors(true_keywords).toarray() > 0
    scores = np.vstack([result.scores for result in results])
    selected = [
        sparse.vstack(parts) for parts in zip(*(result.selected for result in results), strict=True)
    ]
    scored = truth.any(axis=0)
    if examples := [
        result.training_counts for result in results if result.training_counts is not None
    ]:
        scored &= np.sum(examples, axis=0) > 0
    if not scored.any():
        raise InputError(
            "The test photos share no keyword with the photos learned from, so there is nothing "
            "to score.",
            remedy="Test on photos that use the same keywords.",
        )

    ancestor_matrix = keyword_index.build_ancestor_matrix(keyword_index.keywords)

    def score_method(values: NDArray[np.float32], selection: sparse.csr_array) -> AnnotationScores:
        predicted = (selection @ ancestor_matrix) > 0
        return score_annotations(truth, values, predicted=predicted, learned=scored)

    metrics = score_method(scores, selected[0])
    withheld = np.mean([result.withheld for result in results], axis=0) > 0.5
    source_skills = [r.source_skills for r in results if r.source_skills is not None]
    per_keyword = metrics.per_keyword
    keywords = [
        KeywordScore(
            keyword_index.keywords[column],
            int(per_keyword.support[column]),
            float(per_keyword.precision[column]),
            float(per_keyword.recall[column]),
            float(per_keyword.average_precision[column]),
            bool(withheld[column]),
            _name_predictors([skills[column] for skills in source_skills]),
        )
        for column in np.flatnonzero(scored)
    ]

    promises = []
    for asked in results[0].selected_by_precision:
        suggested = sparse.vstack(
            [result.selected_by_precision[asked] for result in results], "csr"
        )
        is_correct = truth[suggested.nonzero()]
        recall = truth[(suggested @ ancestor_matrix).nonzero()].sum() / truth.sum()
        delivered = float(is_correct.mean()) if len(is_correct) else None
        promises.append(Promise(asked, delivered, float(recall), len(is_correct)))

    method, against = [*results[0].methods, None][:2]
    comparison = against_scores = None
    if parts := [r.against_scores for r in results if r.against_scores is not None]:
        comparison = _compute_rcc(results[0], true_keywords, selected)
        against_scores = MethodScores.from_metrics(score_method(np.vstack(parts), selected[1]))
    return Evaluation(
        str(method),
        len(truth),
        len(keywords),
        **asdict(MethodScores.from_metrics(metrics)),
        against=against,
        rcc=comparison.rcc if comparison else None,
        rcc_ties=comparison.ties if comparison else None,
        rcc_interval=comparison.compute_interval() if comparison else None,
        against_scores=against_scores,
        promises=tuple(promises),
        keywords=tuple(sorted(keywords, key=lambda score: -score.average_precision)),
        truth=truth[:, scored],
        scores=scores[:, scored],
        confusion=compute_confusion_matrix(results),
    )


def _name_predictors(skills_by_split: list[NDArray[np.float32]]) -> tuple[str, ...]:
    """Return the sources whose mean skill is substantial and close to the best."""
    if not skills_by_split:
        return ()
    skills = np.mean(skills_by_split, axis=0)
    threshold = max(_MIN_PREDICTOR_SKILL, _MIN_RELATIVE_SKILL * skills.max())
    return tuple(SOURCES[source] for source in np.argsort(-skills) if skills[source] >= threshold)


def _compute_rcc(
    result: SplitResult, true_keywords: list[list[str]], selected: list[sparse.csr_array]
) -> RelevanceComparison:
    from tagkin.lexicon import word_distances

    # Keywords that occur only in the test set still contribute to the semantic distance.
    keyword_index = result.keyword_index.with_keywords(
        keyword for keywords in true_keywords for keyword in keywords
    )
    padding = sparse.eye_array(len(result.keyword_index), len(keyword_index))
    first, second = (sets @ padding for sets in selected)
    return compare_relevance(
        keyword_index.to_matrix(true_keywords),
        first,
        second,
        word_distances(keyword_index.keywords),
    )
