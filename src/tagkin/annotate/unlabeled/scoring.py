"""Linear scores that rank photos for a keyword, fitted to positive and unlabeled photos."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from tagkin.annotate.name_similarity import NameSimilarity
from tagkin.annotate.projection import SphereProjection
from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import group_indices

NAME_WEIGHTS = np.array([0, 0.5, 1, 2], dtype=np.float32)
"""The alternative weights of the name's z-score, relative to that of the regression."""

# Stronger than for complete labels, because many of the zero targets are wrong.
_RIDGE_ALPHA = 8.0
# The lower quantiles of the scores describe the photos that do not deserve a keyword.
_NULL_QUANTILES = (0.1, 0.4)
_NULL_Z_SCORES = tuple(map(NormalDist().inv_cdf, _NULL_QUANTILES))
# A common, distinct keyword inflates the variance of its own scores. If the other photos' standard
# deviation is under this fraction of the total, it determines the scale instead.
_NULL_STD_FRACTION = 0.6
_MIN_SCALE = 0.2


@dataclass(frozen=True)
class LinearScorer:
    """`weights`, `(n_features + 1, n_mixtures, n_keywords)`, and `intercepts` give z-scores.

    There is one mixture of ridge regression and name similarity for each of `NAME_WEIGHTS`.
    """

    projection: SphereProjection
    weights: FloatArray
    intercepts: FloatArray

    def compute_scores(self, X: FloatArray) -> FloatArray:
        """Return z-scores of shape `(n_photos, n_mixtures, n_keywords)`."""
        scores: FloatArray = np.tensordot(self.projection.transform(X), self.weights, 1)
        return scores + self.intercepts


def fit_scorer(
    X: FloatArray,
    targets: FloatArray,
    bursts: IndexArray,
    name_vectors: FloatArray,
    keywords: IndexArray,
) -> tuple[LinearScorer, FloatArray]:
    """Return the scorer for `targets`, and the photos' leave-one-burst-out z-scores.

    The columns of `targets` are `keywords`, which index `name_vectors`.
    """
    projection = SphereProjection.fit(X, np.arange(len(X)))
    vectors = projection.transform(X)
    targets = targets - targets.mean(axis=0)
    gram = vectors.T @ vectors + _RIDGE_ALPHA * np.eye(vectors.shape[1], dtype=np.float32)
    solved = np.linalg.solve(gram, vectors.T).astype(np.float32)
    ridge_weights: FloatArray = solved @ targets
    residuals = targets - vectors @ ridge_weights
    held_out_residuals = residuals / (1 - np.vecdot(vectors, solved.T))[:, None]
    for burst in group_indices(bursts):
        if len(burst) > 1:
            system = np.eye(len(burst)) - vectors[burst] @ solved[:, burst]
            held_out_residuals[burst] = np.linalg.solve(system, residuals[burst])
    ridge_scores: FloatArray = targets - held_out_residuals

    names = NameSimilarity.fit(name_vectors, projection, vectors)
    name_weights = np.zeros_like(ridge_weights)
    name_directions = names.unit_vectors / names.stds[:, None] + names.whitened_vectors
    name_weights[: name_vectors.shape[1]] = name_directions[keywords].T
    name_scores: FloatArray = vectors @ name_weights

    def mix(ridge_values: FloatArray, name_values: FloatArray) -> FloatArray:
        ridge_part = ridge_values / _compute_stds(ridge_scores)
        name_part = name_values / _compute_stds(name_scores)
        return np.asarray(ridge_part[:, None] + NAME_WEIGHTS[:, None] * name_part[:, None])

    scores = mix(ridge_scores, name_scores)
    centers, scales = _estimate_null_distribution(scores)
    scorer = LinearScorer(projection, mix(ridge_weights, name_weights) / scales, -centers / scales)
    return scorer, (scores - centers) / scales


def _estimate_null_distribution(scores: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the center and the scale that standardize `scores` along the first axis."""
    (low, high), stds = np.quantile(scores, _NULL_QUANTILES, axis=0), _compute_stds(scores)
    null_stds = (high - low) / (_NULL_Z_SCORES[1] - _NULL_Z_SCORES[0])
    centers = np.minimum(high - _NULL_Z_SCORES[1] * null_stds, scores.mean(axis=0))
    scales = np.clip(null_stds / _NULL_STD_FRACTION, _MIN_SCALE * stds, stds)
    return centers.astype(np.float32), scales.astype(np.float32)


def _compute_stds(values: FloatArray) -> FloatArray:
    stds: FloatArray = values.std(axis=0) + np.float32(1e-6)
    return stds
