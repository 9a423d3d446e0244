"""Standard image annotation metrics, at a fixed number of keywords per photo."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagkin.errors import InputError
from tagkin.metrics.ranking import compute_average_precisions
from tagkin.metrics.validation import check_annotations, check_scores


@dataclass(frozen=True, eq=False)
class KeywordScores:
    """One entry for each column of `Y`. The rates are NaN for keywords that are not scored."""

    support: NDArray[np.int64]
    """The number of photos that have the keyword in `Y`."""
    predicted: NDArray[np.int64]
    correct: NDArray[np.int64]
    precision: NDArray[np.float64]
    recall: NDArray[np.float64]
    f1: NDArray[np.float64]
    average_precision: NDArray[np.float64]


@dataclass(frozen=True)
class AnnotationScores:
    """Rates in [0, 1]. `precision`, `recall` and `map` are macro averages over `n_keywords`."""

    precision: float
    recall: float
    f1: float
    """The harmonic mean of `precision` and `recall`."""
    n_plus: int
    """The number of keywords with at least one true positive."""
    micro_f1: float
    map: float
    n_keywords: int
    per_keyword: KeywordScores = field(repr=False, compare=False)

    def average_best_keywords(self, n: int = 50) -> tuple[float, float]:
        """Return the mean precision and recall of the `n` keywords of highest F1.

        This is the measure of Mei et al., Table 2.
        """
        if n < 1:
            raise InputError(f"n must be at least 1, not {n}.")
        per_keyword = self.per_keyword
        selected = np.argsort(-per_keyword.f1, kind="stable")[
            : min(n, self.n_keywords)
        ]  # NaN sorts last
        return float(per_keyword.precision[selected].mean()), float(
            per_keyword.recall[selected].mean()
        )


def top_keywords(scores: Any, top: int = 5) -> NDArray[np.bool_]:
    """Return a mask of each row's `top` highest scores. Ties go to the lower column index."""
    if top < 1:
        raise InputError(f"top must be at least 1, not {top}.")
    values = check_scores(scores)
    if top >= values.shape[1]:
        return np.ones(values.shape, dtype=bool)
    cutoff = np.partition(values, -top, axis=1)[:, [-top]]
    selected: NDArray[np.bool_] = values >= cutoff
    for photo in np.flatnonzero(selected.sum(axis=1) > top):
        tied = np.flatnonzero(values[photo] == cutoff[photo])
        selected[photo, tied[top - selected[photo].sum() :]] = False
    return selected


def score_annotations(
    Y: Any, scores: Any, *, top: int = 5, predicted: Any = None, learned: Any = None
) -> AnnotationScores:
    """Score an annotator by the Corel5k protocol.

    `Y` (0/1, dense or sparse) and `scores` are `(n_photos, n_keywords)`. The predictions are
    `predicted` (0/1), by default each row's `top` highest scores. `learned`, `(n_keywords,)`,
    masks the keywords that occur in the training set, by default all; the others are ignored.

    Means are over the learned keywords that occur in `Y`, and one that is never predicted has
    precision 0. Micro F1 counts the (photo, keyword) pairs of all learned keywords.
    """
    y_true = check_annotations(Y, "Y")
    values = check_scores(scores, y_true.shape)
    is_learned = (
        np.ones(y_true.shape[1], bool) if learned is None else np.asarray(learned, dtype=bool)
    )
    if is_learned.shape != y_true.shape[1:]:
        raise InputError(f"learned must have one entry for each of {y_true.shape[1]} keywords.")
    y_true = y_true & is_learned
    support = y_true.sum(axis=0)
    scored = support > 0
    if not scored.any():
        raise InputError(
            "No test photo has a keyword that was learned, so there is nothing to score.",
            remedy="Test on photos that share keywords with the training photos.",
        )
    if predicted is None:
        selected = np.zeros_like(y_true)
        selected[:, is_learned] = top_keywords(values[:, is_learned], top)
    else:
        selected = check_annotations(predicted, "predicted")
        if selected.shape != y_true.shape:
            raise InputError(f"predicted has shape {selected.shape}, but Y has {y_true.shape}.")
        selected = selected & is_learned

    n_predicted, n_correct = selected.sum(axis=0), (selected & y_true).sum(axis=0)

    def compute_rate(
        numerator: NDArray[np.int64], denominator: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        return np.where(scored, numerator / np.maximum(denominator, 1), np.nan)

    per_keyword = KeywordScores(
        support=support,
        predicted=n_predicted,
        correct=n_correct,
        precision=compute_rate(n_correct, n_predicted),
        recall=compute_rate(n_correct, support),
        f1=compute_rate(2 * n_correct, n_predicted + support),
        average_precision=compute_average_precisions(y_true, values),
    )
    precision, recall = (
        float(np.nanmean(per_keyword.precision)),
        float(np.nanmean(per_keyword.recall)),
    )
    return AnnotationScores(
        precision=precision,
        recall=recall,
        f1=2 * precision * recall / (precision + recall) if recall else 0.0,
        n_plus=int(np.count_nonzero(n_correct)),
        micro_f1=float(2 * n_correct.sum() / (n_predicted.sum() + support.sum())),
        map=float(np.nanmean(per_keyword.average_precision)),
        n_keywords=int(scored.sum()),
        per_keyword=per_keyword,
    )
