"""Ranking metrics: average precision, and recall at a given precision."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tagkin.errors import InputError
from tagkin.metrics.validation import check_annotations, check_scores


def compute_average_precisions(Y: Any, scores: Any) -> NDArray[np.float64]:
    """Return each keyword's average precision as in scikit-learn; NaN if it has no positive.

    `Y` (0/1) and `scores` are `(n_photos, n_keywords)`. Tied scores share one threshold.
    """
    y_true = check_annotations(Y, "Y")
    values = check_scores(scores, y_true.shape)
    result = np.full(y_true.shape[1], np.nan)
    for keyword in np.flatnonzero(y_true.any(axis=0)):
        _, precisions = _compute_precision_recall(y_true[:, keyword], values[:, keyword])
        result[keyword] = precisions.mean()
    return result


def compute_mean_average_precision(Y: Any, scores: Any) -> float:
    """Return the mean average precision over keywords with a positive, or 0 if there is none."""
    precisions = compute_average_precisions(Y, scores)
    return 0.0 if np.isnan(precisions).all() else float(np.nanmean(precisions))


def compute_recall_at_precision(Y: Any, scores: Any, precision: float) -> float:
    """Return the maximum micro-averaged recall over all thresholds that reach `precision`.

    The threshold is selected on the same data, so this measures ranking, not calibration.
    """
    if not 0 < precision <= 1:
        raise InputError(f"precision must be above 0 and at most 1, not {precision}.")
    y_true = check_annotations(Y, "Y")
    recalls, precisions = _compute_precision_recall(
        y_true.ravel(), check_scores(scores, y_true.shape).ravel()
    )
    return float(recalls[precisions >= precision].max(initial=0.0))


def _compute_precision_recall(
    y_true: NDArray[np.bool_], values: NDArray[np.floating]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return recall and precision with the threshold at each positive's score."""
    thresholds = np.sort(values[y_true])
    true_positives = len(thresholds) - np.searchsorted(thresholds, thresholds)
    predicted_positives = len(values) - np.searchsorted(np.sort(values), thresholds)
    return true_positives / max(len(thresholds), 1), true_positives / predicted_positives
