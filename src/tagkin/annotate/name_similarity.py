"""Zero-shot similarity between photo vectors and the text embeddings of keyword names."""

from dataclasses import dataclass

import numpy as np

from tagkin.annotate.projection import SphereProjection
from tagkin.arrays.validation import BoolArray, FloatArray
from tagkin.arrays.vectors import normalize_rows

# Each name's variance is shrunk toward the pooled variance with this weight, in photos.
_VARIANCE_PSEUDOCOUNT = 20
# Diagonal loading of the photo covariance, in units of the mean variance. The second term is
# multiplied by `n_features / n_photos`. With less, whitening would suppress the axes that a small
# sample spans, and training photos would score lower than unseen ones.
_SHRINKAGE, _SHRINKAGE_PER_DIMENSION_RATIO = 2, 40


@dataclass(frozen=True)
class NameSimilarity:
    """Centered name embeddings, with statistics that standardize their cosines with photos.

    `unit_vectors` are the normalized offsets of the names from `mean_vector`. `means` and `stds`
    describe their cosines with the examples. `offset_norms`, `intercepts` and `mean_vector`
    reconstruct the uncentered similarity, scaled to mean 0 and variance 1. Without name embeddings,
    the vectors have zero columns and all scores are 0.
    """

    unit_vectors: FloatArray
    means: FloatArray
    stds: FloatArray
    offset_norms: FloatArray
    intercepts: FloatArray
    mean_vector: FloatArray
    whitened_vectors: FloatArray
    whitened_means: FloatArray

    @classmethod
    def fit(
        cls, vectors: FloatArray, projection: SphereProjection, sample: FloatArray
    ) -> NameSimilarity:
        """Fit to the name embeddings `vectors` and a `sample` of the examples' unit vectors."""
        vectors, n_features = normalize_rows(vectors), vectors.shape[1]
        has_name = np.count_nonzero(vectors, axis=1) > 0
        mean_vector = vectors.sum(axis=0) / np.float32(has_name.sum() + 1)
        offsets = (vectors - mean_vector) * has_name[:, None]
        unit_vectors = normalize_rows(offsets)
        sample = sample[:, :n_features]
        means, stds, pooled_variance = _compute_moments(sample, unit_vectors, has_name)
        whitened_vectors = _whiten_names(unit_vectors, sample)
        whitened_means, whitened_stds, _ = _compute_moments(sample, whitened_vectors, has_name)
        intercepts = vectors @ projection.center[:n_features] / projection.scale
        intercepts = (intercepts - intercepts.sum() / max(has_name.sum(), 1)) * has_name
        scale = np.sqrt(pooled_variance + intercepts.var())
        parts = (
            unit_vectors,
            means,
            stds,
            np.linalg.norm(offsets, axis=1) / scale,
            intercepts / scale,
            mean_vector / scale,
            whitened_vectors / whitened_stds[:, None],
            whitened_means / whitened_stds,
        )
        return cls(*(np.asarray(part, dtype=np.float32) for part in parts))

    @property
    def has_name(self) -> BoolArray:
        """Mask of the keywords that have a name embedding."""
        return self.offset_norms > 0

    def compute_z_scores(self, unit_vectors: FloatArray) -> FloatArray:
        """Return the z-score of each photo's cosine with each name, `(n_photos, n_keywords)`."""
        scores = unit_vectors[:, : len(self.mean_vector)] @ self.unit_vectors.T
        scores -= self.means
        scores /= self.stds
        return scores

    def compute_whitened_scores(self, unit_vectors: FloatArray) -> FloatArray:
        """Return z-scores for the names whitened against the other names and the photos."""
        scores: FloatArray = (
            unit_vectors[:, : len(self.mean_vector)] @ self.whitened_vectors.T - self.whitened_means
        )
        return scores

    def compute_similarities(
        self, unit_vectors: FloatArray, norms: FloatArray, z_scores: FloatArray
    ) -> FloatArray:
        """Return the uncentered photo-name similarities, which are comparable between names."""
        similarities = z_scores * (self.stds * self.offset_norms)
        similarities += self.means * self.offset_norms
        similarities += (unit_vectors[:, : len(self.mean_vector)] @ self.mean_vector)[:, None]
        similarities *= norms[:, None]
        similarities += self.intercepts
        similarities *= self.has_name
        return similarities


def _compute_moments(
    sample: FloatArray, unit_vectors: FloatArray, has_name: BoolArray
) -> tuple[FloatArray, FloatArray, float]:
    """Return the per-name mean and standard deviation of the cosines, and the pooled variance."""
    cosines = sample @ unit_vectors.T
    variances = cosines.var(axis=0)
    pooled_variance = variances.sum() / max(has_name.sum(), 1) + 0.1 / max(sample.shape[1], 1)
    variances = (len(sample) * variances + _VARIANCE_PSEUDOCOUNT * pooled_variance) / (
        len(sample) + _VARIANCE_PSEUDOCOUNT
    )
    return cosines.mean(axis=0), np.sqrt(variances), float(pooled_variance)


def _whiten_names(unit_vectors: FloatArray, sample: FloatArray) -> FloatArray:
    """Multiply by the regularized inverse covariance of the names, then by that of the photos."""
    n_photos, n_features = sample.shape
    identity = np.eye(n_features, dtype=np.float32)
    covariance = sample.T @ sample * np.float32(n_features / n_photos)
    shrinkage = _SHRINKAGE + _SHRINKAGE_PER_DIMENSION_RATIO * n_features / n_photos
    decorrelated = np.linalg.solve(unit_vectors.T @ unit_vectors + identity, unit_vectors.T)
    return normalize_rows(np.linalg.solve(covariance + shrinkage * identity, decorrelated).T.copy())
