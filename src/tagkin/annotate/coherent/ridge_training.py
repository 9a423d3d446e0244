"""Fits the kernel ridge regression and the keyword statistics."""

import numpy as np
from scipy import sparse

from tagkin.annotate.coherent.cross_validation import LeaveOneGroupOutPredictor
from tagkin.annotate.coherent.examples import GroupedExamples
from tagkin.annotate.coherent.ridge import ExactKernelRidge, NystromRidge
from tagkin.annotate.coherent.ridge_model import RidgeModel
from tagkin.annotate.coherent.shoot_profiles import FREQUENCY_PSEUDOCOUNT, ShootProfiles
from tagkin.annotate.name_similarity import NameSimilarity
from tagkin.annotate.projection import SphereProjection
from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import iter_blocks, sample_evenly

_NAME_SAMPLE_SIZE = 5000


def fit_ridge(
    X: FloatArray,
    examples: GroupedExamples,
    projection: SphereProjection,
    name_vectors: FloatArray,
    *,
    n_landmarks: int | None,
    rng: np.random.Generator,
) -> LeaveOneGroupOutPredictor:
    """Fit kernel ridge regression: exact if `n_landmarks` is None, else with Nyström landmarks."""

    def load_unit_vectors(indices: IndexArray) -> FloatArray:
        return projection.transform(X[examples.rows[indices]])

    solver: ExactKernelRidge | NystromRidge
    if n_landmarks is None:
        indices = np.arange(len(examples))
        landmarks = load_unit_vectors(indices)
        solver = ExactKernelRidge(landmarks, examples.targets, examples.weights)
    else:
        indices = _sample_landmarks(examples, n_landmarks, rng)
        landmarks = load_unit_vectors(indices)
        solver = NystromRidge(indices, examples.targets, examples.weights, load_unit_vectors)
    keyword_coefficients, shoot_coefficients = np.hsplit(solver.coefficients, [examples.Y.shape[1]])
    sizes = examples.shoot_sizes[examples.profiled_shoots, None] + np.float32(FREQUENCY_PSEUDOCOUNT)
    keyword_frequencies = (
        examples.keyword_counts_by_shoot[examples.profiled_shoots].toarray() / sizes
    )
    ridge_model = RidgeModel(
        projection=projection,
        name_similarity=NameSimilarity.fit(
            name_vectors,
            projection,
            load_unit_vectors(sample_evenly(len(examples), _NAME_SAMPLE_SIZE)),
        ),
        landmarks=landmarks,
        n_labeled_landmarks=len(landmarks),
        coefficients=np.ascontiguousarray(keyword_coefficients),
        keyword_counts=examples.weighted_Y.sum(axis=0, dtype=np.float64).astype(np.float32),
        shoot_counts=(examples.keyword_counts_by_shoot > 0).sum(axis=0).astype(np.float32),
        keyword_vector_sums=sum_keyword_vectors(X, examples.rows, examples.weighted_Y, projection),
        profiles=ShootProfiles(np.ascontiguousarray(shoot_coefficients), keyword_frequencies),
    )
    return LeaveOneGroupOutPredictor(examples, ridge_model, solver, indices)


def _sample_landmarks(
    examples: GroupedExamples, count: int, rng: np.random.Generator
) -> IndexArray:
    """Sample `count` examples from distinct bursts, without replacement.

    Each is weighted by the inverse count of its rarest keyword, which balances the keywords.
    """
    Y = examples.Y
    inverse_counts = 1 / np.maximum(Y.sum(axis=0), 1)
    sampling_weights = np.maximum.reduceat(inverse_counts[Y.indices], Y.indptr[:-1])
    burst_starts = np.unique(examples.bursts, return_index=True)[1]
    sort_keys = rng.exponential(size=len(burst_starts)) / sampling_weights[burst_starts]
    return np.sort(burst_starts[np.argsort(sort_keys)[:count]])


def sum_keyword_vectors(
    X: FloatArray, rows: IndexArray, Y: sparse.csr_array, projection: SphereProjection
) -> FloatArray:
    """Return each keyword's sum of the unit vectors of `X[rows]`, weighted by `Y`."""
    sums = np.zeros((Y.shape[1], X.shape[1] + 1), dtype=np.float32)
    for block in iter_blocks(len(rows), 8192):
        sums += Y[block].T @ projection.transform(X[rows[block]])
    return sums
