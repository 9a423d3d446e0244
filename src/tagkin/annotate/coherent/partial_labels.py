"""Learning from partially labeled photos, where only single keywords were accepted or rejected."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from tagkin.annotate.coherent.kernel import compute_rbf_kernel
from tagkin.annotate.coherent.ridge import ExactKernelRidge
from tagkin.annotate.coherent.ridge_model import RidgeModel
from tagkin.annotate.coherent.ridge_training import sum_keyword_vectors
from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray, find_tagged_rows
from tagkin.arrays.vectors import sample_evenly

_MAX_ANCHORS = 3000
_MAX_PARTIAL_PHOTOS = 3000
_MIN_FULLY_LABELED = 50
# A rejected keyword's target is this far below zero, to offset a high name similarity.
_REJECTION_MARGIN = 0.05


def select_fully_labeled_rows(Y: sparse.csr_array, partial: BoolArray) -> IndexArray:
    """Return the rows of `Y` whose zeros are treated as negative labels.

    With too few fully labeled photos, the `partial` rows are included too. This biases
    probabilities downward, which is conservative.
    """
    tagged = find_tagged_rows(Y)
    fully_labeled = tagged[~partial[tagged]]
    return (
        fully_labeled if len(fully_labeled) >= min(len(tagged) / 4, _MIN_FULLY_LABELED) else tagged
    )


def fit_partial_labels(
    ridge_model: RidgeModel,
    X: FloatArray,
    rows: IndexArray,
    accepted: sparse.csr_array,
    rejected: sparse.csr_array,
) -> tuple[RidgeModel, IndexArray]:
    """Update `ridge_model` with the `accepted` and `rejected` keywords of `rows`.

    A second kernel ridge regression fits the first one's residuals on those keywords. Its target is
    zero for all other keywords and at the existing landmarks (the anchors), so unknown labels have
    no effect. Returns the updated model and the rows that were added as landmarks.
    """
    if not len(rows):
        return ridge_model, rows
    accepted, projection = accepted[rows], ridge_model.projection
    sample = sample_evenly(len(rows), _MAX_PARTIAL_PHOTOS)
    unit_vectors = projection.transform(X[rows[sample]])
    scores = compute_rbf_kernel(unit_vectors @ ridge_model.landmarks.T) @ ridge_model.coefficients
    positive_residuals = accepted[sample].multiply(np.maximum(1 - scores, 0))
    negative_residuals = (rejected[rows] > accepted)[sample].multiply(
        np.maximum(scores, 0) + _REJECTION_MARGIN
    )
    anchors = sample_evenly(len(ridge_model.landmarks), _MAX_ANCHORS)
    zero_targets = sparse.csr_array((len(anchors), accepted.shape[1]), dtype=np.float32)
    corrections = ExactKernelRidge(
        np.vstack([ridge_model.landmarks[anchors], unit_vectors]),
        sparse.vstack([zero_targets, positive_residuals - negative_residuals], format="csr"),
        np.ones(len(anchors) + len(sample), dtype=np.float32),
    ).coefficients
    coefficients = np.vstack([ridge_model.coefficients, corrections[len(anchors) :]])
    coefficients[anchors] += corrections[: len(anchors)]
    keyword_counts = ridge_model.keyword_counts + accepted.sum(axis=0)
    updated = replace(
        ridge_model,
        landmarks=np.vstack([ridge_model.landmarks, unit_vectors]),
        coefficients=coefficients,
        keyword_counts=keyword_counts,
        shoot_counts=np.maximum(ridge_model.shoot_counts, keyword_counts > 0),
        keyword_vector_sums=ridge_model.keyword_vector_sums
        + sum_keyword_vectors(X, rows, accepted, projection),
    )
    return updated, rows[sample]
