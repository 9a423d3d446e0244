"""Leave-one-group-out calibration features, computed in closed form without refitting."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tagkin.annotate.coherent.calibration_features import CalibrationFeatures, KeywordStatistics
from tagkin.annotate.coherent.examples import GroupedExamples, encode_one_hot
from tagkin.annotate.coherent.ridge import ExactKernelRidge, NystromRidge
from tagkin.annotate.coherent.ridge_model import RidgeModel
from tagkin.annotate.coherent.shoot_profiles import FREQUENCY_PSEUDOCOUNT, compute_shoot_weights
from tagkin.annotate.coherent.splits import Split
from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray
from tagkin.arrays.vectors import group_indices

_BLOCK_SIZE = 400
_MAX_RARE_SHOOT_COUNT = 3
# Smaller than any sample weight, and larger than the rounding error of their sums.
ZERO_COUNT_TOLERANCE = 0.01


@dataclass(frozen=True)
class LeaveOneGroupOutPredictor:
    """Computes each example's features as if its group were not in the training set.

    `landmark_indices` are the indices of `ridge_model`'s landmarks in `examples`.
    """

    examples: GroupedExamples
    ridge_model: RidgeModel
    solver: ExactKernelRidge | NystromRidge
    landmark_indices: IndexArray

    def iter_feature_blocks(
        self, X: FloatArray, split: Split
    ) -> Iterator[tuple[IndexArray, CalibrationFeatures]]:
        """Yield the tested examples of `split` and their held-out features, in blocks."""
        pending_groups: list[IndexArray] = []
        n_photos = 0
        for group_number, group in enumerate(split.groups, start=1):
            pending_groups.append(group)
            n_photos += len(group)
            if n_photos >= _BLOCK_SIZE or group_number == len(split.groups):
                indices, features = self._compute_features(X, pending_groups, split.is_tested)
                if split.level in ("session", "shoot"):
                    self._restore_common_statistics(features.statistics)
                yield indices, features
                pending_groups, n_photos = [], 0

    def _restore_common_statistics(self, statistics: KeywordStatistics) -> None:
        """Reset the statistics of keywords that occur in many shoots to their full values.

        This prevents target leakage: slightly reduced values would reveal to the MLP that the
        held-out shoot has the keyword.
        """
        ridge_model = self.ridge_model
        is_common = ridge_model.shoot_counts > _MAX_RARE_SHOOT_COUNT
        statistics.keyword_counts[:, is_common] = ridge_model.keyword_counts[is_common]
        statistics.shoot_counts[:, is_common] = ridge_model.shoot_counts[is_common]
        statistics.name_score_sums[:, is_common] = ridge_model.name_score_sums[is_common]

    def _compute_features(
        self, X: FloatArray, groups: list[IndexArray], is_tested: BoolArray
    ) -> tuple[IndexArray, CalibrationFeatures]:
        ridge_model, examples = self.ridge_model, self.examples
        indices = np.concatenate(groups)
        group_codes = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        unit_vectors = ridge_model.projection.transform(X[examples.rows[indices]])
        cosines = self.solver.compute_cosines(indices, unit_vectors)
        targets = examples.targets[indices].toarray()
        predictions = targets - self.solver.compute_held_out_residuals(
            indices, group_indices(group_codes), cosines, targets
        )
        name_scores = ridge_model.name_similarity.compute_z_scores(unit_vectors)
        tested = np.flatnonzero(is_tested[indices])
        scores, shoot_scores = np.hsplit(predictions[tested], [len(ridge_model.keyword_counts)])
        statistics = self._compute_statistics(
            indices, group_codes, tested, unit_vectors, name_scores, shoot_scores
        )
        example_groups = np.full(len(examples), -1)
        example_groups[indices] = group_codes
        cosines = cosines[tested]
        cosines[group_codes[tested, None] == example_groups[self.landmark_indices]] = -1
        return indices[tested], ridge_model.assemble_features(
            unit_vectors[tested], cosines, scores, name_scores[tested], statistics
        )

    def _compute_statistics(
        self,
        indices: IndexArray,
        group_codes: IndexArray,
        tested: IndexArray,
        unit_vectors: FloatArray,
        name_scores: FloatArray,
        shoot_scores: FloatArray,
    ) -> KeywordStatistics:
        """Return the statistics of the `tested` photos, without the terms of their groups."""
        ridge_model, examples = self.ridge_model, self.examples
        weighted_Y, membership = examples.weighted_Y[indices], encode_one_hot(group_codes).T

        def sum_within_group(values: FloatArray | float) -> FloatArray:
            sums: FloatArray = (membership @ weighted_Y.multiply(values)).toarray()
            return sums[group_codes[tested]]

        keyword_counts = np.maximum(ridge_model.keyword_counts - sum_within_group(1.0), 0)
        dots = unit_vectors @ ridge_model.keyword_vector_sums.T
        is_same_group = group_codes[:, None] == group_codes
        group_dots = ((unit_vectors @ unit_vectors.T) * is_same_group) @ weighted_Y
        squared_norms = ridge_model.keyword_sum_norms**2 - sum_within_group(2 * dots - group_dots)
        cosines = (dots - group_dots)[tested] / np.sqrt(np.maximum(squared_norms, 1e-3))

        # A part is the intersection of a group and a shoot.
        _, first_photos, part_codes = np.unique(
            group_codes * len(examples) + examples.shoots[indices],
            return_index=True,
            return_inverse=True,
        )
        part_shoots = examples.shoots[indices[first_photos]]
        is_own_part = group_codes[tested, None] == group_codes[first_photos]
        shoot_counts = examples.keyword_counts_by_shoot[part_shoots].toarray()
        remaining_counts = shoot_counts - encode_one_hot(part_codes).T @ weighted_Y
        sizes = examples.shoot_sizes[part_shoots, None] + np.float32(FREQUENCY_PSEUDOCOUNT)
        part_sizes = np.bincount(part_codes, examples.weights[indices]).astype(np.float32)
        frequency_changes = shoot_counts / sizes - remaining_counts / (sizes - part_sizes[:, None])
        is_emptied = (shoot_counts > 0) & (remaining_counts < ZERO_COUNT_TOLERANCE)
        shoot_weights = compute_shoot_weights(shoot_scores)
        part_weights = shoot_weights @ (examples.profiled_shoots[:, None] == part_shoots)
        frequencies = shoot_weights @ ridge_model.profiles.keyword_frequencies
        frequencies -= (part_weights * is_own_part) @ frequency_changes
        return KeywordStatistics(
            keyword_counts=keyword_counts,
            shoot_counts=ridge_model.shoot_counts - is_own_part @ is_emptied.astype(np.float32),
            name_score_sums=ridge_model.name_score_sums - sum_within_group(name_scores),
            centroid_cosines=np.where(
                keyword_counts > ZERO_COUNT_TOLERANCE, np.clip(cosines, -1, 1), 0
            ),
            similar_shoot_frequencies=np.maximum(frequencies, 0),
            max_shoot_scores=shoot_scores.max(axis=1),
        )
