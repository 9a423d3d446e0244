"""Finds wrong labels in single-label data, by expectation maximization over the true classes.

Kernel ridge regression gives each photo leave-one-out class scores, and a softmax turns them into
`q`. A given label is correct, or with probability `noise_rate` replaced by a uniformly drawn other
class. The softmax's weights and `noise_rate` are maximum a posteriori estimates from the given
labels, and the regression is refitted to the posterior of the true classes.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize, sparse, special

from tagkin.annotate.projection import SphereProjection
from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import argsort_top_k, iter_blocks, sample_evenly

MIN_CLASS_SIZE = 3

_LANDMARK_COUNT = 2048
_KERNEL_SHARPNESS = 1.0
_RIDGE_PENALTY = 0.3
_ITERATION_COUNT = 4
_CANDIDATE_CLASS_COUNT = 32
_MAX_NOISE_RATE = 0.4
_MAX_CALIBRATION_PHOTOS = 5000
# A Gaussian prior on the linear and quadratic weights of a score, and on the log of the noise rate.
_PRIOR_MEANS = np.array([10, 0, np.log(0.04)])
_PRIOR_DEVIATIONS = np.array([5, 4, 1])


class Misclassifications(NamedTuple):
    """For each photo, the probability that its label is wrong, and the likeliest other class."""

    probabilities: FloatArray
    alternatives: IndexArray


def find_misclassifications(X: FloatArray, labels: IndexArray) -> Misclassifications:
    """Score `labels`, one class index per row of `X`, of which there are at least two distinct.

    The photos of a class with fewer than `MIN_CLASS_SIZE` photos get the probability 0.
    """
    classes, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
    regression = _LeaveOneOutRidge(X)
    shape = len(X), len(classes)
    targets = sparse.csr_array((np.ones(len(X), np.float32), (np.arange(len(X)), labels)), shape)
    is_scored = counts[labels] >= MIN_CLASS_SIZE
    for _ in range(_ITERATION_COUNT):
        candidates, scores = regression.score_candidates(targets, labels)
        posterior = np.eye(1, scores.shape[1], dtype=np.float32).repeat(len(X), axis=0)
        if is_scored.any():
            posterior[is_scored] = _compute_posterior(scores[is_scored], len(classes))
        rows = np.arange(len(X)).repeat(scores.shape[1])
        targets = sparse.csr_array((posterior.ravel(), (rows, candidates.ravel())), shape)
    return Misclassifications(1 - posterior[:, 0], classes[candidates[:, 1]])


class _LeaveOneOutRidge:
    """Kernel ridge regression on Nyström features, in blocks of rows."""

    def __init__(self, X: FloatArray) -> None:
        self._X = X
        self._projection = SphereProjection.fit(X, np.arange(len(X)))
        self._landmarks = self._projection.transform(X[sample_evenly(len(X), _LANDMARK_COUNT)])
        self._blocks = list(iter_blocks(len(X), 4096))
        landmark_kernel = self._compute_kernel(self._landmarks).astype(np.float64)
        gram = _RIDGE_PENALTY * (landmark_kernel + 1e-3 * np.eye(len(landmark_kernel)))
        for block in self._blocks:
            kernel = self._compute_kernel(self._projection.transform(X[block])).astype(np.float64)
            gram += kernel.T @ kernel
        factor = linalg.cholesky(gram)
        self._whitening = linalg.solve_triangular(factor, np.eye(len(gram))).astype(np.float32)
        self._leverages = np.zeros(len(X), np.float32)
        for block in self._blocks:
            features = self._compute_block(block) @ self._whitening
            self._leverages[block] = np.vecdot(features, features).clip(max=0.999)

    def score_candidates(
        self, targets: sparse.csr_array, labels: IndexArray
    ) -> tuple[IndexArray, FloatArray]:
        """Return each photo's label followed by its best other classes, and their scores."""
        moments = sum(targets[block].T @ self._compute_block(block) for block in self._blocks)
        weights = self._whitening @ (moments @ self._whitening).T
        other_count = min(targets.shape[1], _CANDIDATE_CLASS_COUNT) - 1
        candidates = np.empty((len(labels), other_count + 1), np.intp)
        candidate_scores = np.empty(candidates.shape, np.float32)
        for block in self._blocks:
            leverages = self._leverages[block, None]
            fitted = self._compute_block(block) @ weights
            scores = (fitted - leverages * targets[block].toarray()) / (1 - leverages)
            other_scores = scores.copy()
            other_scores[np.arange(len(scores)), labels[block]] = -np.inf
            others = argsort_top_k(other_scores, other_count)
            candidates[block] = np.column_stack([labels[block], others])
            candidate_scores[block] = np.take_along_axis(scores, candidates[block], axis=1)
        return candidates, candidate_scores

    def _compute_block(self, block: slice) -> FloatArray:
        return self._compute_kernel(self._projection.transform(self._X[block]))

    def _compute_kernel(self, unit_vectors: FloatArray) -> FloatArray:
        return np.exp(_KERNEL_SHARPNESS * (unit_vectors @ self._landmarks.T - 1))


def _compute_posterior(scores: FloatArray, n_classes: int) -> NDArray[np.float64]:
    """Return P(true class | photo, label) for the columns of `scores`. Column 0 is the label."""
    # The classes that are not candidates share one column, with the score 0.
    remaining_count = n_classes - scores.shape[1]
    scores = np.pad(scores, [(0, 0), (0, 1)])
    offsets = np.append(np.zeros(scores.shape[1] - 1), np.log(max(remaining_count, 1e-30)))

    def compute_joint(parameters: NDArray[np.float64], rows: IndexArray) -> NDArray[np.float64]:
        slope, curvature, noise_rate = *parameters[:2], np.exp(parameters[2])
        logits = slope * scores[rows] + curvature * scores[rows].clip(0) ** 2 + offsets
        joint: NDArray[np.float64] = special.softmax(logits, axis=1)
        joint[:, 0] *= 1 - noise_rate
        joint[:, 1:] *= noise_rate / (n_classes - 1)
        return joint

    def compute_loss(parameters: NDArray[np.float64]) -> float:
        likelihoods = compute_joint(parameters, sample).sum(axis=1)
        deviations = (parameters - _PRIOR_MEANS) / _PRIOR_DEVIATIONS
        return float(deviations @ deviations / 2 - np.log(likelihoods).sum())

    sample = sample_evenly(len(scores), _MAX_CALIBRATION_PHOTOS)
    bounds = [(0, 100), (-20, 20), (-12, np.log(_MAX_NOISE_RATE))]
    parameters = optimize.minimize(compute_loss, _PRIOR_MEANS, bounds=bounds).x
    joint = compute_joint(parameters, np.arange(len(scores)))
    return np.asarray(joint[:, :-1] / joint.sum(axis=1, keepdims=True))
