"""Fits the probability calibrators to held-out predictions."""

from collections.abc import Sequence

import numpy as np

from tagkin.annotate.coherent.calibration import (
    Calibrator,
    build_platt_features,
    build_source_features,
)
from tagkin.annotate.coherent.calibration_set import CalibrationSet
from tagkin.annotate.coherent.examples import GroupedExamples
from tagkin.annotate.coherent.logistic_regression import fit_logistic_regression
from tagkin.annotate.coherent.mlp import N_FOLDS, fit_mlp_ensemble
from tagkin.annotate.coherent.novelty import NoveltyModel
from tagkin.annotate.context.features import SOURCES
from tagkin.annotate.context.regimes import NEW_SHOOT_REGIMES, Regime
from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray
from tagkin.arrays.vectors import sigmoid

_PLATT_L2_PENALTY = 20.0
_KEYWORD_OFFSET_L2_PENALTY = 6.0
_SOURCE_WEIGHT_L2_PENALTY = 2.0
_MIN_LIKELY_PROBABILITY = 0.3
# Errors within a new shoot are correlated, which reduces the effective sample size.
_NEW_SHOOT_VARIANCE_INFLATION = 1.5
# Standard errors subtracted from each logit (a lower confidence bound), so that a small calibration
# set yields few suggestions. Keyed by whether the shoot is new. See also `_NEW_SHOOT_MARGIN`.
_LOWER_BOUND_Z = {False: 2.0, True: 1.25}
# A standard error this small changes precision by 0.3 points, and is not subtracted.
_STANDARD_ERROR_TOLERANCE = 0.03
# Pseudocount of false positives that is added to the held-out results.
_PRIOR_ERROR_COUNT = 2.5
# Logit shortfall on new shoots that remained in cross-validation by directory, keyed by
# `has_real_shoots`. It is larger when k-means clusters substitute for shoots.
_NEW_SHOOT_MARGIN = {True: 0.2, False: 0.45}
# A further margin for later shoots: past changes of habit understate the next one.
_DRIFT_MARGIN = 0.3
_OUTLIER_QUANTILE = 0.98
_OUTLIER_MARGIN = 1.05


def fit_calibrator(
    pairs: CalibrationSet,
    regimes: Sequence[Regime],
    examples: GroupedExamples,
    is_visual: BoolArray,
    rng: np.random.Generator,
) -> Calibrator:
    """Fit the MLP ensemble, then correct it using its out-of-fold logits.

    For each of `regimes` the corrections are Platt scaling, a regularized intercept and source
    weights per keyword (one Newton step), and a lower confidence bound.
    """
    n_regimes, n_keywords = len(regimes), examples.Y.shape[1]
    outputs = pairs.regimes - regimes[0]
    folds = _assign_folds(examples, rng)[pairs.examples]
    ensemble = fit_mlp_ensemble(
        pairs.features, pairs.labels, pairs.weights, outputs, n_regimes, folds, rng
    )
    all_logits = ensemble.predict_out_of_fold(pairs.features, folds)[np.arange(len(folds)), outputs]
    platt_coefficients = np.zeros((n_regimes, 3), dtype=np.float32)
    source_weights = np.zeros((n_regimes, n_keywords, len(SOURCES)), dtype=np.float32)
    offsets = np.zeros((n_regimes, n_keywords), dtype=np.float32)
    max_probabilities = np.zeros(n_regimes, dtype=np.float32)
    caps = np.ones((n_regimes, n_keywords), dtype=np.float32)
    for output, regime in enumerate(regimes):
        mask, is_new = outputs == output, regime in NEW_SHOOT_REGIMES
        labels, weights, keywords = pairs.labels[mask], pairs.weights[mask], pairs.keywords[mask]
        logits, shoots = all_logits[mask], examples.shoots[pairs.examples[mask]]

        # Platt scaling.
        platt_features = build_platt_features(logits)
        platt_coefficients[output] = fit_logistic_regression(
            platt_features, labels, weights, offset=logits, l2_penalty=_PLATT_L2_PENALTY
        )
        logits += platt_features @ platt_coefficients[output]
        probabilities = sigmoid(logits)
        n_suggested = weights[probabilities >= 0.5].sum() + 1
        max_probabilities[output] = n_suggested / (n_suggested + _PRIOR_ERROR_COUNT)

        # An intercept and source weights per keyword.
        is_likely = probabilities >= _MIN_LIKELY_PROBABILITY
        residuals = (labels - probabilities) * weights * is_likely
        variances = probabilities * (1 - probabilities) * weights * is_likely
        inflation = _NEW_SHOOT_VARIANCE_INFLATION if is_new else 1
        offsets[output], source_weights[output] = _fit_keyword_corrections(
            build_source_features(pairs.source_rates[mask], logits)[is_likely],
            residuals[is_likely],
            variances[is_likely] * inflation,
            keywords[is_likely],
            n_keywords,
        )

        # The lower confidence bound.
        clusters = shoots if is_new else None
        if regime == Regime.UNTAGGED_SESSION:
            clusters = examples.sessions[pairs.examples[mask]]
        offsets[output] -= _LOWER_BOUND_Z[is_new] * _estimate_excess_error(
            residuals, variances, clusters
        )
        if is_new:
            offsets[output] -= _NEW_SHOOT_MARGIN[examples.has_real_shoots]
            offsets[output] -= _DRIFT_MARGIN * (regime == Regime.LATER_SHOOT)
            group_ids = shoots * n_keywords + keywords
            caps[output] = _estimate_max_precision(
                logits, labels, weights, group_ids, weight_by_size=regime != Regime.LATER_SHOOT
            )
    return Calibrator(
        pairs.has_kernel,
        ensemble,
        platt_coefficients,
        source_weights,
        offsets,
        max_probabilities,
        caps,
        is_visual,
    )


def _assign_folds(examples: GroupedExamples, rng: np.random.Generator) -> IndexArray:
    """Return a fold per example, grouped by shoot, or by a smaller group if shoots are few."""
    for codes in examples.shoots, examples.sessions, examples.bursts:
        if codes.max() + 1 >= N_FOLDS * (2 if examples.has_real_shoots else 1):
            break
    folds: IndexArray = rng.permutation(codes.max() + 1)[codes] % N_FOLDS
    return folds


def _fit_keyword_corrections(
    source_features: FloatArray,
    residuals: FloatArray,
    variances: FloatArray,
    keywords: IndexArray,
    n_keywords: int,
) -> tuple[FloatArray, FloatArray]:
    """Return each keyword's intercept and source weights, from one Newton step of a logistic
    regression that is regularized toward the model that all keywords share."""
    design = np.column_stack([np.ones(len(keywords)), source_features])
    penalties = [_KEYWORD_OFFSET_L2_PENALTY, *[_SOURCE_WEIGHT_L2_PENALTY] * len(SOURCES)]
    hessians = np.tile(np.diag(penalties), (n_keywords, 1, 1))
    gradients = np.empty((n_keywords, len(penalties), 1))
    for row, column in enumerate(design.T):
        gradients[:, row, 0] = np.bincount(keywords, residuals * column, n_keywords)
        for other_row, other in enumerate(design.T):
            hessians[:, row, other_row] += np.bincount(
                keywords, variances * column * other, n_keywords
            )
    steps = np.linalg.solve(hessians, gradients)[..., 0].astype(np.float32)
    return steps[:, 0], steps[:, 1:]


def _estimate_max_precision(
    logits: FloatArray,
    labels: FloatArray,
    weights: FloatArray,
    group_ids: IndexArray,
    *,
    weight_by_size: bool,
) -> float:
    """Return the maximum over thresholds of the precision minus one standard error.

    A keyword tends to be correct or incorrect for a whole shoot, so pairs with the same `group_ids`
    value (shoot and keyword) form one cluster. The result is low when keywording conventions differ
    between shoots. With `weight_by_size` it estimates the precision of the pairs. Without, the
    clusters count equally, so that a few long-lasting habits do not outweigh the changed ones.
    """
    order = np.argsort(-logits, kind="stable")
    max_precision = 0.0
    for count in np.unique(np.geomspace(1, len(order) + 1, 60).astype(int)):
        top = order[:count]
        group_codes = np.unique(group_ids[top], return_inverse=True)[1]
        sizes = np.bincount(group_codes, weights[top])
        group_precisions = np.bincount(group_codes, labels[top]) / sizes
        group_weights = sizes * len(sizes) / sizes.sum() if weight_by_size else np.ones(len(sizes))
        n_groups = len(sizes) + _PRIOR_ERROR_COUNT
        precision = group_weights @ group_precisions / n_groups
        standard_error = np.linalg.norm(group_weights * (group_precisions - precision)) / n_groups
        max_precision = max(max_precision, float(precision - standard_error))
    return max_precision


def _estimate_excess_error(
    residuals: FloatArray, variances: FloatArray, clusters: IndexArray | None
) -> float:
    """Return the standard error of the logits' intercept, clustered, less the tolerance."""
    information = variance = float(variances.sum()) + 1
    if clusters is not None:
        variance = max(variance, float(np.square(np.bincount(clusters, residuals)).sum()))
    return max(float(np.sqrt(variance)) / information - _STANDARD_ERROR_TOLERANCE, 0)


def fit_novelty_model(calibration_set: CalibrationSet) -> NoveltyModel:
    """Fit the seen-versus-new shoot classifier and the outlier threshold."""
    features, is_seen = (
        calibration_set.novelty_features,
        calibration_set.photo_regimes != Regime.NEW_SHOOT,
    )
    means, stds = features.mean(axis=0), features.std(axis=0) + np.float32(0.01)
    ones = np.ones(len(features), dtype=np.float32)
    inputs = np.column_stack([(features - means) / stds, ones])
    weights = fit_logistic_regression(
        inputs, is_seen.astype(np.float32), ones, offset=0, l2_penalty=1
    )
    distances = calibration_set.nearest_distances[~is_seen | is_seen.all()]
    outlier_distance = _OUTLIER_MARGIN * float(np.quantile(distances, _OUTLIER_QUANTILE))
    return NoveltyModel(means, stds, weights, max(outlier_distance, 1e-3))
