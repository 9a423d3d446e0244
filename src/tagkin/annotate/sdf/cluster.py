"""One semantic cluster: its distance function, association model and annotations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from tagkin.annotate.sdf.association import Association, fit_association
from tagkin.annotate.sdf.basis import KernelBasis, LinearBasis
from tagkin.annotate.sdf.comparisons import draw_triples, order_triples
from tagkin.annotate.sdf.constraints import Float64Array
from tagkin.annotate.sdf.distance import compute_mean_distances, fit_weights
from tagkin.annotate.sdf.kernel import compute_squared_distances
from tagkin.annotate.sdf.propagation import propagate_annotations
from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray

MAX_NONMEMBERS = 5000


@dataclass(frozen=True, eq=False)
class Cluster:
    """The fitted model of one cluster."""

    members: IndexArray
    """Row indices of its photos in the training set, basis photos first."""
    basis: KernelBasis | LinearBasis
    weights: FloatArray
    """`(n_functions, n_weights)`: the diagonal of each W."""
    C: float
    features: FloatArray
    """Each member's A^T x."""
    association: Association
    keywords: IndexArray
    """Column indices of the keywords that occur among the members."""
    annotations: sparse.csr_array
    """0/1 matrix, `(n_members, len(keywords))`."""

    def compute_distances(self, X: FloatArray) -> FloatArray:
        """Return the learned distances from scaled `X` to the members, `(n_photos, n_members)`."""
        return compute_mean_distances(self.basis(X), self.features, self.weights)

    def annotate(self, X: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return p(k) of section 3.3.1 and w(k) of eq. 15 over `keywords`, for scaled `X`."""
        distances = self.compute_distances(X)
        probabilities = self.association(distances[:, : len(self.association.coefficients)])
        return probabilities, propagate_annotations(distances, self.annotations)


@dataclass(frozen=True)
class ClusterParameters:
    """The validated parameters of `SDFAnnotator` that apply to each cluster."""

    kernel: str
    gamma: float
    C: Sequence[float]
    n_functions: int
    n_comparisons: int
    max_basis: int
    discount_self: bool
    n_neighbors: int | None
    shrinkage: float


class ClusterTrainer:
    """Fits the clusters of one training set sequentially, with one random generator.

    `points` are the embedded annotations of the rows `tagged`.
    """

    def __init__(
        self,
        X: FloatArray,
        Y: sparse.csr_array,
        tagged: IndexArray,
        points: FloatArray,
        word_distances: Float64Array,
        settings: ClusterParameters,
        rng: np.random.Generator,
    ) -> None:
        self.X, self.Y, self.word_distances = X, Y, word_distances
        self.settings, self.rng = settings, rng
        self.tagged, self.points, self.n_tagged = tagged, points, len(tagged)
        self.landmarks = rng.permutation(tagged)[:MAX_NONMEMBERS]
        self.landmark_vectors = X[self.landmarks]
        self.landmark_points = points[np.searchsorted(tagged, self.landmarks)]

    def fit_cluster(self, members: IndexArray, user_comparisons: IndexArray) -> Cluster:
        """Fit one cluster (sections 3.2.2 and 3.3.1). `user_comparisons` is `(n, 3)`."""
        settings, members = self.settings, self.rng.permutation(members)
        n_members, n_basis = len(members), min(len(members), settings.max_basis)
        is_nonmember = ~np.isin(self.landmarks, members)
        pool = np.concatenate([members, self.landmarks[is_nonmember]])
        basis, features = self._build_basis(members, n_basis, is_nonmember)

        # A single weight only rescales the distance, which does not affect the result.
        if features.shape[1] == 1:
            weights, C = np.ones((1, 1), np.float32), settings.C[0]
        else:
            compared_rows, inverse = np.unique(user_comparisons, return_inverse=True)
            user_indices = len(pool) + inverse.reshape(user_comparisons.shape)
            subsets = [
                np.vstack([part, user_indices])
                for part in self._sample_comparisons(pool, members, is_nonmember)
            ]
            all_features = np.vstack([features, basis(self.X[compared_rows])])
            weights, C = fit_weights(
                all_features, basis.compute_regularizer(), subsets, settings.C, self.rng
            )
            weights += settings.shrinkage * (weights.mean(axis=1, keepdims=True) - weights)

        distances = compute_mean_distances(features, features[:n_basis], weights)
        if settings.discount_self and settings.kernel == "linear":
            np.fill_diagonal(
                distances, -_find_second_largest(-distances) * (1 - _compute_self_weight(len(pool)))
            )
        association = fit_association(distances, n_members, self.n_tagged - n_members)
        annotations = self.Y[members]
        keywords = np.unique(annotations.indices)
        member_features = features[:n_members].copy()
        return Cluster(
            members,
            basis,
            weights,
            C,
            member_features,
            association,
            keywords,
            annotations[:, keywords],
        )

    def _build_basis(
        self, members: IndexArray, n_basis: int, is_nonmember: BoolArray
    ) -> tuple[KernelBasis | LinearBasis, FloatArray]:
        """Return the cluster's A, and A^T x for its members followed by the sampled non-members."""
        member_features = self.X[members]
        if self.settings.kernel == "linear":
            return LinearBasis(member_features.shape[1]), np.vstack(
                [member_features, self.landmark_vectors[is_nonmember]]
            )
        basis = KernelBasis(member_features[:n_basis].copy(), self.settings.gamma)
        kernel = np.vstack([basis(member_features), basis(self.landmark_vectors)[is_nonmember]])
        if self.settings.discount_self:
            basis = replace(
                basis,
                clip_thresholds=_find_second_largest(kernel),
                slope=_compute_self_weight(len(kernel)),
            )
        return basis, basis.soft_clip(kernel)

    def _sample_comparisons(
        self, pool: IndexArray, members: IndexArray, is_nonmember: BoolArray
    ) -> list[IndexArray]:
        """Draw the m random subsets of comparisons of eq. 13, as indices into `pool`."""
        count = self.settings.n_functions * self.settings.n_comparisons
        neighbors = None
        if self.settings.n_neighbors is not None:
            centroid = self.points[np.searchsorted(self.tagged, members)].mean(axis=0)
            distances = compute_squared_distances(centroid[None], self.landmark_points)[0]
            nearest = np.argsort(distances[is_nonmember])[: self.settings.n_neighbors]
            neighbors = np.concatenate([np.arange(len(members)), len(members) + nearest])
        triples = draw_triples(len(members), len(pool), count, self.rng, neighbors)
        ordered = order_triples(triples, pool, self.X, self.Y, self.word_distances)
        return np.array_split(ordered, self.settings.n_functions)


def _compute_self_weight(n_photos: int) -> float:
    """Return the fraction of self-similarity retained above the nearest neighbor's similarity.

    It is negligible unless `n_photos` is very small.
    """
    return 2 / n_photos**2


def _find_second_largest(similarities: FloatArray) -> FloatArray:
    """Return each column's second largest value; the largest is the self-similarity."""
    rank = -min(2, len(similarities))
    values: FloatArray = np.partition(similarities, rank, axis=0)[rank].copy()
    return values
