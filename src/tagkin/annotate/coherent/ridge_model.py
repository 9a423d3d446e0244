"""The fitted kernel ridge regression, and the calibration features of unseen photos."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagkin.annotate.coherent.calibration_features import CalibrationFeatures, KeywordStatistics
from tagkin.annotate.coherent.kernel import compute_rbf_kernel
from tagkin.annotate.coherent.shoot_profiles import ShootProfiles, compute_shoot_weights
from tagkin.annotate.name_similarity import NameSimilarity
from tagkin.annotate.projection import SphereProjection
from tagkin.arrays.validation import FloatArray


@dataclass(frozen=True)
class RidgeModel:
    """The landmarks and dual coefficients of the regression, and per-keyword statistics.

    The first `n_labeled_landmarks` landmarks are fully labeled photos. The rest are partially
    labeled, and are excluded from the nearest-neighbor features.
    """

    projection: SphereProjection
    name_similarity: NameSimilarity
    landmarks: FloatArray
    n_labeled_landmarks: int
    coefficients: FloatArray
    keyword_counts: FloatArray
    shoot_counts: FloatArray
    keyword_vector_sums: FloatArray
    profiles: ShootProfiles

    @cached_property
    def name_score_sums(self) -> FloatArray:
        """For each keyword, the sum of its examples' z-scores for its name."""
        name_similarity = self.name_similarity
        sums = self.keyword_vector_sums[:, : len(name_similarity.mean_vector)]
        # `np.einsum` reads uninitialized memory when the name vectors have zero columns.
        centered_sums: FloatArray = (sums * name_similarity.unit_vectors).sum(
            axis=1
        ) - self.keyword_counts * name_similarity.means
        return centered_sums / name_similarity.stds

    @cached_property
    def keyword_sum_norms(self) -> FloatArray:
        """The Euclidean norm of each row of `keyword_vector_sums`."""
        norms: FloatArray = np.linalg.norm(self.keyword_vector_sums, axis=1)
        return norms

    def compute_features(self, X: FloatArray) -> CalibrationFeatures:
        """Return the calibration features of photos that are not in the training set."""
        unit_vectors = self.projection.transform(X)
        cosines = unit_vectors @ self.landmarks.T
        centroid_cosines = unit_vectors @ self.keyword_vector_sums.T
        centroid_cosines /= np.maximum(self.keyword_sum_norms, 1e-3)
        kernels = compute_rbf_kernel(cosines)
        shoot_scores = kernels[:, : self.n_labeled_landmarks] @ self.profiles.coefficients
        statistics = KeywordStatistics(
            keyword_counts=self.keyword_counts,
            shoot_counts=self.shoot_counts,
            name_score_sums=self.name_score_sums,
            centroid_cosines=centroid_cosines,
            similar_shoot_frequencies=compute_shoot_weights(shoot_scores)
            @ self.profiles.keyword_frequencies,
            max_shoot_scores=shoot_scores.max(axis=1),
        )
        return self.assemble_features(
            unit_vectors,
            cosines,
            kernels @ self.coefficients,
            self.name_similarity.compute_z_scores(unit_vectors),
            statistics,
        )

    def assemble_features(
        self,
        unit_vectors: FloatArray,
        cosines: FloatArray,
        scores: FloatArray,
        name_scores: FloatArray,
        statistics: KeywordStatistics,
    ) -> CalibrationFeatures:
        """Build calibration features from regular or held-out scores and statistics."""
        return CalibrationFeatures(
            unit_vectors=unit_vectors,
            norms=self.projection.compute_norms(unit_vectors),
            scores=scores,
            name_similarity=self.name_similarity,
            name_scores=name_scores,
            statistics=statistics,
            cosines=cosines[:, : self.n_labeled_landmarks],
            landmarks=self.landmarks,
            landmark_norms=self.projection.compute_norms(self.landmarks),
        )
