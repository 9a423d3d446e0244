"""The fully labeled photos, with the burst and shoot groups used for cross-validation."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.annotate.coherent.shoot_profiles import MAX_PROFILES
from tagkin.annotate.context.capture import round_to_days
from tagkin.annotate.neighbors import partition_by_kmeans
from tagkin.annotate.projection import SphereProjection
from tagkin.annotate.shoots import assign_sessions, assign_shoots, find_bursts
from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import normalize_rows

_MAX_CLUSTER_SIZE = 200
# Photos of one shoot share keywords, so clustering uses a random projection of `Y` as well as the
# photo vectors.
_N_KEYWORD_COMPONENTS = 128
_KEYWORD_WEIGHT = 1.2


@dataclass(frozen=True)
class GroupedExamples:
    """A subset `rows` of the training matrix. The other arrays are aligned with it.

    Holding out a burst simulates a photo from a seen shoot, and holding out a shoot simulates one
    from a new shoot. If directories and times define no shoots, k-means clusters substitute for
    them and `has_real_shoots` is false.
    """

    rows: IndexArray
    Y: sparse.csr_array
    bursts: IndexArray
    sessions: IndexArray
    shoots: IndexArray
    has_real_shoots: bool

    @classmethod
    def from_training_data(
        cls,
        X: FloatArray,
        Y: sparse.csr_array,
        rows: IndexArray,
        projection: SphereProjection,
        directories: IndexArray,
        times: NDArray[np.float64],
        *,
        is_coarse: bool = False,
    ) -> GroupedExamples:
        """Group `rows` into bursts and shoots, and cluster the bursts that have no shoot.

        With `is_coarse`, a session is a whole day.
        """

        def load_unit_vectors(indices: IndexArray) -> FloatArray:
            return projection.transform(X[rows[indices]])

        bursts = find_bursts(load_unit_vectors, Y[rows], times[rows])
        if is_coarse:
            times = round_to_days(times)
        shoots = assign_shoots(bursts, directories[rows], times[rows])
        burst_starts = np.unique(bursts, return_index=True)[1]
        burst_shoots = shoots[burst_starts]
        is_untimed = np.isnan(times[rows[burst_starts]])
        singletons = np.flatnonzero((np.bincount(burst_shoots)[burst_shoots] == 1) & is_untimed)
        cluster_size = min(max(len(burst_starts) // 5, 1), _MAX_CLUSTER_SIZE)
        random_projection = np.random.default_rng(0).standard_normal(
            (Y.shape[1], _N_KEYWORD_COMPONENTS), np.float32
        )

        def load_cluster_features(indices: IndexArray) -> FloatArray:
            keywords = (
                normalize_rows(Y[rows[burst_starts[indices]]] @ random_projection) * _KEYWORD_WEIGHT
            )
            return np.hstack([load_unit_vectors(burst_starts[indices]), keywords])

        clusters = partition_by_kmeans(load_cluster_features, singletons, cluster_size)
        for code, cluster in enumerate(clusters, start=len(rows)):
            burst_shoots[cluster] = code
        shoots = np.unique(burst_shoots, return_inverse=True)[1][bursts]
        sessions = assign_sessions(bursts, times[rows])
        has_real_shoots = len(singletons) < len(burst_starts) / 2
        return cls(rows, Y[rows], bursts, sessions, shoots, has_real_shoots)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def weights(self) -> FloatArray:
        """Sample weights that sum to 1 within each burst."""
        weights: FloatArray = (1 / np.bincount(self.bursts)[self.bursts]).astype(np.float32)
        return weights

    @cached_property
    def weighted_Y(self) -> sparse.csr_array:
        """`Y` with each row multiplied by its sample weight."""
        return sparse.csr_array(sparse.diags_array(self.weights) @ self.Y)

    @cached_property
    def keyword_counts_by_shoot(self) -> sparse.csr_array:
        """Weighted keyword counts, `(n_shoots, n_keywords)`."""
        return sparse.csr_array(encode_one_hot(self.shoots).T @ self.weighted_Y)

    @cached_property
    def shoot_sizes(self) -> FloatArray:
        """The number of bursts in each shoot."""
        return np.bincount(self.shoots, self.weights).astype(np.float32)

    @cached_property
    def profiled_shoots(self) -> IndexArray:
        """The codes of the `MAX_PROFILES` largest shoots."""
        return np.argsort(-self.shoot_sizes, kind="stable")[:MAX_PROFILES]

    @cached_property
    def targets(self) -> sparse.csr_array:
        """The regression targets: `Y`, then one-hot membership of `profiled_shoots`."""
        return sparse.hstack(
            [self.Y, encode_one_hot(self.shoots)[:, self.profiled_shoots]], format="csr"
        )


def encode_one_hot(codes: IndexArray) -> sparse.csr_array:
    """Return the sparse one-hot encoding of `codes`, `(n_photos, n_groups)`."""
    ones = np.ones(len(codes), dtype=np.float32)
    return sparse.csr_array((ones, (np.arange(len(codes)), codes)))
