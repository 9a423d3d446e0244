"""Bayesian positive-unlabeled logistic regression on one score, by integration over a grid.

A photo with z-score `s` deserves a keyword with probability `sigmoid(slope * (s - midpoint))`, and
a deserving photo has the keyword with probability `rate` (Elkan and Noto, 2008). A keyword that is
hard to see resembles one that is seldom given, so the data often leave `rate` open. Predictions
therefore use a lower credible bound.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagkin.annotate.unlabeled.scoring import LinearScorer
from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import iter_blocks, sigmoid

SCORE_GRID = np.linspace(-3, 12, 61)
_SCORE_STEP = SCORE_GRID[1] - SCORE_GRID[0]
_MIXTURE_PRIOR = np.array([0.1, 0.3, 0.4, 0.2])
# The prior of the slope is log-normal, as in fits to complete labels. The last two slopes, for a
# keyword with a sharp boundary, have little weight, because a seldom given one imitates them.
_SLOPES = np.array([0.62, 0.85, 1.12, 1.5, 2.05, 2.8, 4.5, 7.2])
_SLOPE_PRIOR = (0.05, 0.18, 0.57, 1, 0.57, 0.18, 0.005, 0.005)
_MIDPOINTS = np.linspace(-0.25, 9, 38)
_MIDPOINT_MEAN, _MIDPOINT_STD = 3.2, 2.2
# The curve's value at low scores. Without a floor, a few wrong labels would flatten the curve.
_FLOORS, _FLOOR_PRIOR = (0, 0.03), (0.87, 0.13)
_MAX_PROBABILITY = 0.98
# The alternative that a keyword does not depend on the score, and its prior probability.
_CONSTANT_LEVELS = np.geomspace(0.002, 0.7, 40)
_CONSTANT_PRIOR = 0.2
# The cluster assumption: a sharp boundary is likely where few photos lie near it and many above it.
# Each such photo adds its weight to the log prior of a steep curve.
_GAP_HALF_WIDTH = 0.4
_ABOVE_GAP_WEIGHT, _IN_GAP_WEIGHT = 0.2, -1.3
_MAX_GAP_BONUS = 10.0
# The curves only approximate real keywords, so more examples than this add no certainty.
_MAX_EFFECTIVE_EXAMPLES = 60
_LOWER_BOUND_STDS = 0.6
_KEYWORD_BLOCK_SIZE = 64


@dataclass(frozen=True)
class PositiveUnlabeledModel:
    """The posterior for the columns `keywords`.

    `moments`, `(2, n_scores, n_mixtures, n_keywords)`, hold each mixture's contribution to the mean
    and the mean square of the probability, at each score of `SCORE_GRID`. `logit_offsets`,
    `(n_keywords,)`, calibrate the predictions.
    """

    keywords: IndexArray
    scorer: LinearScorer
    moments: FloatArray
    logit_offsets: FloatArray

    def predict_proba(self, X: FloatArray) -> FloatArray:
        """Return a lower bound of the probability that each photo deserves each of `keywords`."""
        return self.evaluate_scores(self.scorer.compute_scores(X))

    def evaluate_scores(self, scores: FloatArray, n_stds: float = _LOWER_BOUND_STDS) -> FloatArray:
        """Return the posterior mean minus `n_stds` standard deviations, at the scorer's output."""
        positions = np.clip((scores - SCORE_GRID[0]) / _SCORE_STEP, 0, len(SCORE_GRID) - 1.001)
        lower = positions.astype(np.intp)[None]
        below, above = (np.take_along_axis(self.moments, lower + step, axis=1) for step in (0, 1))
        means, squares = (below + (positions - lower) * (above - below)).sum(axis=2)
        stds = np.sqrt(np.maximum(squares - means**2, 0))
        # The floor preserves the ranking of improbable photos.
        bounds = np.maximum(means - n_stds * stds, means / 10).astype(np.float32)
        return shift_logits(bounds, self.logit_offsets)


def shift_logits(probabilities: FloatArray, offsets: FloatArray | float) -> FloatArray:
    """Return `probabilities` with `offsets` added to their logits."""
    scaled = probabilities * np.exp(offsets, dtype=np.float32)
    shifted: FloatArray = scaled / (scaled + 1 - probabilities)
    return shifted


def compute_moments(
    scores: FloatArray,
    labels: FloatArray,
    weights: FloatArray,
    rates: NDArray[np.float64],
    *,
    share_rate: bool,
) -> tuple[FloatArray, float]:
    """Return `PositiveUnlabeledModel.moments`, and the posterior mean of the labeling rate.

    `scores` are held-out z-scores, `(n_photos, n_mixtures, n_keywords)`, and `labels` are 0 or 1.
    `weights` are the photos' inverse sampling probabilities. All `rates` are equally probable.
    With `share_rate`, all keywords have the same rate.
    """
    curves, curve_prior, gap_weights = _build_curves()
    log_prior = np.log(np.outer(_MIXTURE_PRIOR, curve_prior))
    label_probabilities = rates[:, None, None] * curves
    log_terms = np.concatenate([np.log1p(-label_probabilities), np.log(label_probabilities)], 2)

    # A histogram of the scores per keyword, mixture and label is a sufficient statistic.
    _, n_mixtures, n_keywords = scores.shape
    n_bins = 2 * len(SCORE_GRID)
    bins = np.clip(np.rint((scores - SCORE_GRID[0]) / _SCORE_STEP), 0, len(SCORE_GRID) - 1)
    bins += labels[:, None] * len(SCORE_GRID)
    offsets = np.arange(n_keywords * n_mixtures).reshape(n_keywords, n_mixtures).T * n_bins
    cells = (bins.astype(np.intp) + offsets).ravel()
    counts = np.bincount(cells, np.repeat(weights, offsets.size), offsets.size * n_bins)
    histograms = counts.reshape(n_keywords, n_mixtures, n_bins)
    histograms /= np.maximum(weights @ labels / _MAX_EFFECTIVE_EXAMPLES, 1)[:, None, None]

    # Axes: k keyword, m mixture, r rate, c curve, s score, p power.
    powers = np.stack([curves, curves**2])
    log_evidence = np.empty((n_keywords, len(rates)))
    moments = np.empty((n_keywords, n_mixtures, len(rates), 2, len(SCORE_GRID)), dtype=np.float32)
    for block in iter_blocks(n_keywords, _KEYWORD_BLOCK_SIZE):
        log_joint = np.tensordot(histograms[block], log_terms, (2, 2)) + log_prior[:, None]
        totals_by_score = histograms[block].reshape(-1, n_mixtures, 2, len(SCORE_GRID)).sum(axis=2)
        log_joint += np.clip(totals_by_score @ gap_weights.T, 0, _MAX_GAP_BONUS)[:, :, None]
        maxima = log_joint.max(axis=(1, 3), keepdims=True)
        joint = np.exp(log_joint - maxima)
        totals = joint.sum(axis=(1, 3), keepdims=True)
        log_evidence[block] = (np.log(totals) + maxima)[:, 0, :, 0]
        moments[block] = np.tensordot(joint / totals, powers, (3, 1))
    if share_rate:
        log_evidence[:] = log_evidence.sum(axis=0)
    posterior = np.exp(log_evidence - log_evidence.max(axis=1, keepdims=True))
    posterior /= posterior.sum(axis=1, keepdims=True)
    mixed = np.einsum("kmrps,kr->psmk", moments, posterior).astype(np.float32)
    return mixed, float(np.mean(posterior @ rates))


def _build_curves() -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
    """Return the candidate curves at `SCORE_GRID`, `(n_curves, n_scores)`, their prior, and a
    photo's effect on each curve's log prior by score, also `(n_curves, n_scores)`."""
    floors, slopes, midpoints = (
        axis.reshape(-1, 1) for axis in np.meshgrid(_FLOORS, _SLOPES, _MIDPOINTS, indexing="ij")
    )
    offsets = SCORE_GRID - midpoints
    logistic = floors + (_MAX_PROBABILITY - floors) * sigmoid(slopes * offsets)
    midpoint_prior = np.exp(-(((_MIDPOINTS - _MIDPOINT_MEAN) / _MIDPOINT_STD) ** 2) / 2)
    prior = np.outer(np.outer(_FLOOR_PRIOR, _SLOPE_PRIOR), midpoint_prior).ravel()
    prior *= (1 - _CONSTANT_PRIOR) / prior.sum()
    is_in_gap = np.abs(offsets) < _GAP_HALF_WIDTH
    gap_weights = np.where(is_in_gap, _IN_GAP_WEIGHT, _ABOVE_GAP_WEIGHT * (offsets > 0))
    constant = np.repeat(_CONSTANT_LEVELS[:, None], len(SCORE_GRID), axis=1)
    return (
        np.vstack([logistic, constant]),
        np.append(prior, np.full(len(constant), _CONSTANT_PRIOR / len(constant))),
        np.vstack([gap_weights * (slopes == _SLOPES[-1]), np.zeros_like(constant)]),
    )
