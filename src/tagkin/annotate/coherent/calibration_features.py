"""The calibrator's input features for each (photo, keyword) pair."""

from dataclasses import dataclass

import numpy as np

from tagkin.annotate.name_similarity import NameSimilarity
from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import argsort_top_k

FEATURE_NAMES = (
    "arcsinh_score",
    "name_z_score",
    "score",
    "count_scaled_score",
    "name_z_score_margin",
    "name_cosine",
    "name_similarity",
    "name_similarity_margin",
    "log_keyword_count",
    "log_shoot_count",
    "mean_example_name_score",
    "centroid_cosine",
    "log_similar_shoot_frequency",
    "neighbor_name_score",
    "whitened_name_score",
    "nearest_cosine",
    "mean_neighbor_cosine",
    "max_score",
    "score_sum",
)
N_FEATURES = len(FEATURE_NAMES)
N_NOVELTY_FEATURES = 6
_NAME_WEIGHT = 0.05
_N_NEIGHBORS = 8

# Above this number of keywords, only each photo's top `_SHORTLIST_SIZE` are calibrated.
_SHORTLIST_THRESHOLD = 512
_SHORTLIST_SIZE = 96


@dataclass(frozen=True)
class KeywordStatistics:
    """Training-set statistics, of shape `(n_keywords,)` or `(n_photos, n_keywords)`.

    `keyword_counts` and `shoot_counts` count the bursts and the shoots that have each keyword.
    `name_score_sums` sums the examples' z-scores for the keyword's name. `centroid_cosines`
    compares each photo with the centroid of the keyword's examples. `similar_shoot_frequencies` is
    the keyword's frequency in the shoots that each photo resembles. `max_shoot_scores`,
    `(n_photos,)`, is each photo's highest shoot membership score.
    """

    keyword_counts: FloatArray
    shoot_counts: FloatArray
    name_score_sums: FloatArray
    centroid_cosines: FloatArray
    similar_shoot_frequencies: FloatArray
    max_shoot_scores: FloatArray


class CalibrationFeatures:
    """The calibration features of a block of photos.

    `scores` are the ridge predictions, `(n_photos, n_keywords)`. `cosines` compares the photos with
    the landmarks, and is -1 for landmarks that are held out with the photo.
    """

    def __init__(
        self,
        *,
        unit_vectors: FloatArray,
        norms: FloatArray,
        scores: FloatArray,
        name_similarity: NameSimilarity,
        name_scores: FloatArray,
        statistics: KeywordStatistics,
        cosines: FloatArray,
        landmarks: FloatArray,
        landmark_norms: FloatArray,
    ) -> None:
        self.statistics = statistics
        self.name_scores = name_scores
        self.scores = scores
        self._name_similarity = name_similarity
        self._similarities = name_similarity.compute_similarities(unit_vectors, norms, name_scores)
        self._whitened_name_scores = name_similarity.compute_whitened_scores(unit_vectors)
        self.ranking_scores: FloatArray = scores + _NAME_WEIGHT * name_scores

        neighbors = argsort_top_k(cosines, _N_NEIGHBORS)
        neighbor_cosines = np.take_along_axis(cosines, neighbors, axis=1)
        nearest_norms = landmark_norms[neighbors[:, 0]]
        squared_distances = (
            norms**2 + nearest_norms**2 - 2 * norms * nearest_norms * neighbor_cosines[:, 0]
        )
        self.nearest_distances: FloatArray = np.sqrt(np.maximum(squared_distances, 0))
        is_valid = neighbor_cosines > -1
        neighbor_weights = is_valid / np.maximum(
            is_valid.sum(axis=1, keepdims=True), 1, dtype=np.float32
        )
        neighbor_means = np.einsum("ij,ijk->ik", neighbor_weights, landmarks[neighbors])
        self._neighbor_name_scores = name_similarity.compute_z_scores(neighbor_means)
        self.novelty_features: FloatArray = np.column_stack(
            [
                neighbor_cosines[:, 0],
                (neighbor_cosines * neighbor_weights).sum(axis=1),
                np.minimum(self.nearest_distances, 3),
                scores.max(axis=1),
                np.maximum(scores - 0.05, 0).sum(axis=1),
                statistics.max_shoot_scores,
            ]
        ).astype(np.float32)

    def _gather_pairs(
        self, values: FloatArray, photos: IndexArray, keywords: IndexArray
    ) -> FloatArray:
        """Broadcast `values` to `(n_photos, n_keywords)` and index it with the given pairs."""
        gathered: FloatArray = np.broadcast_to(values, self.scores.shape)[photos, keywords]
        return gathered

    def build_pair_features(self, photos: IndexArray, keywords: IndexArray) -> FloatArray:
        """Return one row per (photo, keyword) pair, with the columns `FEATURE_NAMES`."""
        statistics = self.statistics
        (
            score,
            name_score,
            similarity,
            keyword_counts,
            shoot_counts,
            name_score_sums,
            centroid_cosines,
        ) = (
            self._gather_pairs(values, photos, keywords)
            for values in (
                self.scores,
                self.name_scores,
                self._similarities,
                statistics.keyword_counts,
                statistics.shoot_counts,
                statistics.name_score_sums,
                statistics.centroid_cosines,
            )
        )
        columns = [
            np.arcsinh(score / 0.03),
            name_score,
            score,
            np.arcsinh(score / np.sqrt(keyword_counts + 0.5) * 100),
            name_score - self.name_scores.max(axis=1)[photos],
            name_score * self._name_similarity.stds[keywords] * 10,
            similarity,
            similarity - self._similarities.max(axis=1)[photos],
            np.log(keyword_counts + 0.5),
            np.log(shoot_counts + 0.5),
            (name_score_sums + 2) / (keyword_counts + 1) * self._name_similarity.has_name[keywords],
            centroid_cosines,
            np.log(
                self._gather_pairs(statistics.similar_shoot_frequencies, photos, keywords) + 0.001
            ),
            self._gather_pairs(self._neighbor_name_scores, photos, keywords),
            self._gather_pairs(self._whitened_name_scores, photos, keywords),
            *self.novelty_features[:, [0, 1, 3, 4]][photos].T,
        ]
        return np.stack(columns, axis=1, dtype=np.float32)


def select_shortlist(ranking_scores: FloatArray) -> IndexArray:
    """Return each photo's keyword indices to calibrate, by descending `ranking_scores`."""
    if ranking_scores.shape[1] <= _SHORTLIST_THRESHOLD:
        return np.argsort(-ranking_scores, axis=1)
    return argsort_top_k(ranking_scores, _SHORTLIST_SIZE)
