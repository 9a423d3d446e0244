"""Keywords that were introduced late or went out of use, which other tagged photos lack.

Outside its period such a keyword is unknown, not absent, so it is learned from its examples and
unlabeled photos alone.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.annotate.context.capture import SECONDS_PER_DAY, round_to_days
from tagkin.annotate.context.kernels import average_by_group
from tagkin.annotate.unlabeled.posterior import (
    PositiveUnlabeledModel,
    compute_moments,
    shift_logits,
)
from tagkin.annotate.unlabeled.scoring import fit_scorer
from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray

_MIN_ACCEPTANCES = 3
_MIN_ACCEPTED_FRACTION = 0.75
_MIN_OLDER_EXAMPLES = 20
_MIN_PERIOD_SHOOTS = 3
_PERIOD_SIGNIFICANCE = 0.01
_LABELING_RATES = np.geomspace(0.005, 0.97, 24)
# The logit offsets by number of examples that calibrate development draws, interpolated.
_MARGIN_LOG_COUNTS, _MARGIN_OFFSETS = np.log([3, 12]), (-1.3, -0.6)
_MAX_VALIDATION_KEYWORDS = 64
_MIN_VALIDATION_EXAMPLES = 16
_KEPT_EXAMPLE_COUNT = 12
_MIN_VALIDATION_PROBABILITY = 0.3
_OFFSET_GRID = np.linspace(-3, 0, 13)
_OFFSET_L2_PENALTY = 5.0

REJECTION_TARGET = -0.5
"""The regression target of a rejected keyword, where an unlabeled photo has 0."""


def find_reviewed_keywords(
    Y: sparse.csr_array, accepted: sparse.csr_array, example_rows: IndexArray
) -> BoolArray:
    """Return a mask of the keywords introduced in review, after `example_rows` were tagged."""
    counts = Y.multiply(accepted).sum(axis=0)
    n_older = np.count_nonzero(np.diff(accepted.indptr)[example_rows] == 0)
    is_new: BoolArray = counts >= np.maximum(
        _MIN_ACCEPTED_FRACTION * Y.sum(axis=0), _MIN_ACCEPTANCES
    )
    return is_new & (n_older >= _MIN_OLDER_EXAMPLES)


def find_periods(
    Y: sparse.csr_array, shoots: IndexArray, times: NDArray[np.float64]
) -> tuple[BoolArray, NDArray[np.float64]]:
    """Return a mask of the keywords whose shoots are closer in time than chance explains, and the
    day after each keyword's last use, or NaN if it is still in use."""
    n_keywords = Y.shape[1]
    rows = np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]
    if not len(rows):
        return np.zeros(n_keywords, dtype=bool), np.full(n_keywords, np.nan)
    _, starts, codes = np.unique(shoots[rows], return_index=True, return_inverse=True)
    ranks = np.argsort(np.argsort(starts))[codes]
    used_ranks, keywords = average_by_group(ranks, np.ones(len(rows), np.float32), Y[rows])[
        0
    ].nonzero()
    counts, n_shoots = np.bincount(keywords, minlength=n_keywords), len(starts)
    first, last = np.full(n_keywords, n_shoots), np.zeros(n_keywords, dtype=np.intp)
    np.minimum.at(first, keywords, used_ranks)
    np.maximum.at(last, keywords, used_ranks)
    # The probability that `counts` uniformly drawn shoots all come this late, or this early.
    is_late = (1 - first / n_shoots) ** counts < _PERIOD_SIGNIFICANCE
    has_ended = ((last + 1) / n_shoots) ** counts < _PERIOD_SIGNIFICANCE
    photos, keywords = Y[rows].nonzero()
    last_times = np.full(n_keywords, times[rows[0]])
    np.maximum.at(last_times, keywords, times[rows[photos]])
    end_times = round_to_days(last_times) + SECONDS_PER_DAY
    has_period = (is_late | has_ended) & (counts >= _MIN_PERIOD_SHOOTS)
    return has_period, np.where(has_period & has_ended, end_times, np.nan)


@dataclass(frozen=True)
class PeriodModel:
    """The model of the keywords with a period. None is suggested after its entry in `end_times`."""

    model: PositiveUnlabeledModel
    end_times: NDArray[np.float64]

    def apply(self, probabilities: FloatArray, X: FloatArray, times: NDArray[np.float64]) -> None:
        """Raise `probabilities` in place to this model's estimates."""
        keywords = self.model.keywords
        estimates = self.model.predict_proba(X)
        estimates[times[:, None] > self.end_times] = 0
        probabilities[:, keywords] = np.maximum(probabilities[:, keywords], estimates)


def fit_period_keywords(
    X: FloatArray,
    targets: FloatArray,
    bursts: IndexArray,
    name_vectors: FloatArray,
    keywords: IndexArray,
) -> tuple[PositiveUnlabeledModel, FloatArray]:
    """Fit `keywords`, each with a labeling rate of its own. Also return the held-out scores.

    `targets`, `(n_photos, len(keywords))`, are 1 for an example, `REJECTION_TARGET` for a rejection
    and otherwise 0.
    """
    scorer, scores = fit_scorer(X, targets, bursts, name_vectors, keywords)
    labels, weights = (targets > 0).astype(np.float32), np.ones(len(X), np.float32)
    moments = compute_moments(scores, labels, weights, _LABELING_RATES, share_rate=False)[0]
    offsets = np.interp(np.log(labels.sum(axis=0)), _MARGIN_LOG_COUNTS, _MARGIN_OFFSETS)
    return PositiveUnlabeledModel(keywords, scorer, moments, offsets.astype(np.float32)), scores


def estimate_logit_offset(
    X: FloatArray, Y: sparse.csr_array, bursts: IndexArray, name_vectors: FloatArray
) -> float:
    """Return the correction, at most 0, that calibrates `fit_period_keywords` for this owner.

    Positive examples do not show how consistently a keyword is given. The keywords of the fully
    labeled `Y` do: each is fitted to a few of its examples, and checked on the remaining photos.
    """
    counts = Y.sum(axis=0)
    keywords = np.argsort(-counts, kind="stable")[:_MAX_VALIDATION_KEYWORDS]
    keywords = keywords[counts[keywords] >= _MIN_VALIDATION_EXAMPLES]
    if not len(keywords):
        return 0.0
    labels = Y[:, keywords].toarray()
    targets, rng = np.zeros_like(labels), np.random.default_rng(0)
    for column, values in enumerate(labels.T):
        targets[rng.choice(np.flatnonzero(values), _KEPT_EXAMPLE_COUNT, replace=False), column] = 1
    model, scores = fit_period_keywords(X, targets, bursts, name_vectors, keywords)
    estimates = model.evaluate_scores(scores)
    is_tested = (targets == 0) & (estimates >= _MIN_VALIDATION_PROBABILITY)
    # The gradient of an L2-regularized logistic regression on the intercept, at each offset.
    gradients = [
        (shift_logits(estimates[is_tested], offset) - labels[is_tested]).sum()
        + _OFFSET_L2_PENALTY * offset
        for offset in _OFFSET_GRID
    ]
    return float(np.interp(0, gradients, _OFFSET_GRID))
