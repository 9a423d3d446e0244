"""Maps calibration features to calibrated probabilities."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from tagkin.annotate.coherent.calibration_features import (
    FEATURE_NAMES,
    CalibrationFeatures,
    select_shortlist,
)
from tagkin.annotate.coherent.mlp import MlpEnsemble
from tagkin.annotate.context.features import KERNELS, ContextFeatures
from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray
from tagkin.arrays.vectors import sigmoid

# Keywords outside a photo's shortlist keep their ranking, below this probability.
_MAX_UNLISTED_PROBABILITY = 1e-4
# A logistic regression on new shoots of Corel5k and Flickr8k, less a margin of 0.85.
_GENERIC_COEFFICIENTS = {"score": 7.4, "name_z_score": 0.1, "whitened_name_score": 0.55}
_GENERIC_INTERCEPT = -5.2
# It delivers no more than this in a library of a few shoots.
_MAX_GENERIC_PROBABILITY = 0.87
# Logistic curve over the name's z-score for keywords without examples. It is not calibrated.
_ZERO_SHOT_SLOPE, _ZERO_SHOT_MIDPOINT = 1.3, 4.2


@dataclass(frozen=True)
class Calibrator:
    """An MLP ensemble with corrections fitted to its out-of-fold predictions.

    `has_kernel` marks the `KERNELS` that it takes. The first axis of each other array is the
    regime, counted from the calibrator's first one.
    `platt_coefficients`, `(n_regimes, 3)`, multiply `build_platt_features`. `source_weights`,
    `(n_regimes, n_keywords, n_sources)`, multiply `build_source_features`. `keyword_offsets`,
    `(n_regimes, n_keywords)`, are added to the logits and include the lower confidence bound.
    `max_probabilities`, `(n_regimes,)`, scale the result to what the sample size supports, and
    `keyword_caps`, `(n_regimes, n_keywords)`, limit it. For the keywords in `is_visual`, a cap is
    at least `compute_min_caps`.
    """

    has_kernel: BoolArray
    ensemble: MlpEnsemble
    platt_coefficients: FloatArray
    source_weights: FloatArray
    keyword_offsets: FloatArray
    max_probabilities: FloatArray
    keyword_caps: FloatArray
    is_visual: BoolArray

    def predict_proba(
        self,
        features: CalibrationFeatures,
        context: ContextFeatures,
        regime_weights: FloatArray,
    ) -> FloatArray:
        """Return probabilities of shape `(n_photos, n_keywords)`, mixed over the regimes.

        `regime_weights`, `(n_photos, n_regimes)`, are each photo's probabilities of the regimes. A
        photo whose weights are all zero gets zeros.
        """
        ranking_scores = features.ranking_scores + context.compute_ranking_scores()
        totals = regime_weights.sum(axis=1)
        probabilities = np.exp(10 * np.clip(ranking_scores - 1, -5, 0))
        probabilities *= totals[:, None] * _MAX_UNLISTED_PROBABILITY
        shortlist = select_shortlist(ranking_scores[totals > 0])
        photos = np.repeat(np.flatnonzero(totals), shortlist.shape[1])
        keywords = shortlist.ravel()
        inputs, source_rates = build_calibrator_inputs(
            features, context, self.has_kernel, photos, keywords
        )
        logits = self.ensemble.predict_logits(inputs)
        min_caps = compute_min_caps(inputs) * self.is_visual[keywords]
        probabilities[photos, keywords] = 0
        for regime in np.flatnonzero(regime_weights.any(axis=0)).tolist():
            pairs = np.flatnonzero(regime_weights[photos, regime])
            calibrated = self._calibrate_logits(
                logits[pairs, regime], source_rates[pairs], regime, keywords[pairs]
            )
            caps = np.maximum(self.keyword_caps[regime, keywords[pairs]], min_caps[pairs])
            # A soft cap: the factor 0.99 preserves the ranking.
            calibrated -= 0.99 * np.maximum(calibrated - caps, 0)
            calibrated *= regime_weights[photos[pairs], regime]
            probabilities[photos[pairs], keywords[pairs]] += calibrated
        return probabilities

    def _calibrate_logits(
        self, logits: FloatArray, source_rates: FloatArray, regime: int, keywords: IndexArray
    ) -> FloatArray:
        logits = logits + build_platt_features(logits) @ self.platt_coefficients[regime]
        source_features = build_source_features(source_rates, logits)
        logits += np.vecdot(source_features, self.source_weights[regime, keywords])
        logits += self.keyword_offsets[regime, keywords]
        probabilities: FloatArray = sigmoid(logits) * self.max_probabilities[regime]
        return probabilities


def build_calibrator_inputs(
    features: CalibrationFeatures,
    context: ContextFeatures,
    has_kernel: BoolArray,
    photos: IndexArray,
    keywords: IndexArray,
) -> tuple[FloatArray, FloatArray]:
    """Return the MLP features of the pairs, and their estimates under each of `SOURCES`."""
    kernels = list(compress(KERNELS, has_kernel))
    context_features, context_rates = context.build_pair_features(photos, keywords, kernels)
    return (
        np.hstack([features.build_pair_features(photos, keywords), context_features]),
        np.column_stack([np.clip(features.scores[photos, keywords], 0, 1), context_rates]),
    )


def compute_min_caps(inputs: FloatArray) -> FloatArray:
    """Return each pair's probability on a new shoot, as measured in other libraries.

    A few held-out shoots cannot confirm a high precision, least of all for a keyword that only one
    shoot has. Where the examples and the name agree, this estimate replaces their low cap.
    """
    columns = list(map(FEATURE_NAMES.index, _GENERIC_COEFFICIENTS))
    logits = inputs[:, columns] @ np.fromiter(_GENERIC_COEFFICIENTS.values(), np.float32)
    return np.minimum(sigmoid(logits + _GENERIC_INTERCEPT), _MAX_GENERIC_PROBABILITY)


def build_source_features(source_rates: FloatArray, logits: FloatArray) -> FloatArray:
    """Return how far each source's estimate lies from the pooled one, or 0 without an estimate."""
    differences = source_rates - sigmoid(logits)[:, None]
    return np.where(np.isnan(differences), np.float32(0), differences)


def build_platt_features(logits: FloatArray) -> FloatArray:
    """Return Platt scaling's intercept and slope columns, and a softplus column.

    The softplus column gives positive logits a slope of their own.
    """
    return np.column_stack([np.ones_like(logits), logits, np.log1p(np.exp(np.minimum(logits, 30)))])


def score_zero_shot(name_scores: FloatArray) -> FloatArray:
    """Map name z-scores to uncalibrated scores in (0, 1), for keywords without examples."""
    return sigmoid(_ZERO_SHOT_SLOPE * (name_scores - _ZERO_SHOT_MIDPOINT))
