"""The method of Mei et al. as a scikit-learn estimator."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Self

import numpy as np

from tagkin.annotate.base import Annotator
from tagkin.annotate.sdf.cluster import ClusterParameters, ClusterTrainer
from tagkin.annotate.sdf.comparisons import check_comparisons, find_anchor_clusters
from tagkin.annotate.sdf.embedding import embed_annotations
from tagkin.annotate.sdf.kernel import FeatureScaler
from tagkin.annotate.sdf.parameters import check_candidates, check_count
from tagkin.annotate.sdf.word_distances import merge_word_distances
from tagkin.annotate.sdf.xmeans import fit_xmeans
from tagkin.arrays.validation import (
    FloatArray,
    check_indicator,
    check_keywords,
    check_vectors,
    find_tagged_rows,
)
from tagkin.arrays.vectors import group_indices, iter_blocks
from tagkin.errors import InputError

_PCA_PARAMETERS: dict[str, Any] = {
    "kernel": "linear",
    "C": 1.0,
    "n_functions": 1,
    "n_components": 128,
    "n_neighbors": 50,
    "shrinkage": 0.5,
}


class SDFAnnotator(Annotator):
    """Coherent annotation by learned semantic distance functions (Mei et al., 2008).

    Parameters
    ----------
    word_distances, fallback_distances : (n_keywords, n_keywords) or None
        Symmetric, with NaN where unknown. A pair of keywords takes its distance from
        `word_distances`, else from WordNet (if `fit` receives `keywords`), else from
        `fallback_distances` (rescaled to mapped JCN), else it is 1.
    kernel : "rbf" (eq. 7) or "linear" (eq. 6)
    gamma : float
        The kernel is exp(gamma * (cosine - 1)) on standardized features.
    C : float or sequence of float
        The slack penalty of eq. 11. Each cluster selects one on an 80/20 split of its comparisons.
    n_functions, n_comparisons : int
        A cluster's distance is the mean of `n_functions` functions, each fitted to
        `n_comparisons` sampled triples.
    min_clusters, max_clusters : int
        The range of the number of X-means clusters. The default minimum is half the number of
        distinct annotations, clipped to between 16 and 1,500.
    max_basis : int
        The maximum number of basis photos per cluster, and of features in its regression.
    discount_self : bool
        Clip each training photo's similarity to itself. False gives eq. 7 as published.
    n_components : int or None
        Project the features onto this many principal components, partly whitened.
    n_neighbors : int or None
        In each triple, draw one photo from the cluster or its `n_neighbors` semantically nearest
        other photos. None draws each photo from the cluster half of the time.
    shrinkage : float
        The fraction, from 0 to 1, by which the learned weights move toward their mean. Eq. 10
        shrinks them toward 0 instead, which discards most of them.
    random_state : int or None

    Attributes
    ----------
    labels_ : (n_photos,)
        Each training photo's cluster; -1 if it has no keyword.
    clusters_ : list of `Cluster`
    word_distances_ : (n_keywords, n_keywords)
    missing_words_ : list of str
        The keywords that were looked up in WordNet and not found.
    """

    def __init__(
        self,
        word_distances: Any = None,
        *,
        fallback_distances: Any = None,
        kernel: str = "rbf",
        gamma: float = 1.0,
        C: float | Sequence[float] = (0.01, 0.1, 1.0),
        n_functions: int = 3,
        n_comparisons: int = 500,
        min_clusters: int | None = None,
        max_clusters: int = 2000,
        max_basis: int = 128,
        discount_self: bool = True,
        n_components: int | None = None,
        n_neighbors: int | None = None,
        shrinkage: float = 0.0,
        random_state: int | None = 0,
    ) -> None:
        self.word_distances = word_distances
        self.fallback_distances = fallback_distances
        self.kernel = kernel
        self.gamma = gamma
        self.C = C
        self.n_functions = n_functions
        self.n_comparisons = n_comparisons
        self.min_clusters = min_clusters
        self.max_clusters = max_clusters
        self.max_basis = max_basis
        self.discount_self = discount_self
        self.n_components = n_components
        self.n_neighbors = n_neighbors
        self.shrinkage = shrinkage
        self.random_state = random_state

    @classmethod
    def create_pca(cls, **parameters: Any) -> Self:
        """Return the linear form (eq. 6) on principal components, with `parameters` overriding.

        The default basis of a small cluster has only two or three weights to learn. Here every
        cluster has `n_components`.
        """
        return cls(**_PCA_PARAMETERS | parameters)

    def fit(
        self,
        X: Any,
        Y: Any,
        *,
        keywords: Sequence[str] | None = None,
        comparisons: Any = None,
        groups: Any = None,
        times: Any = None,
        rejections: Any = None,
        name_vectors: Any = None,
    ) -> Self:
        """Fit to vectors `X` `(n_photos, n_features)` and 0/1 `Y` `(n_photos, n_keywords)`.

        `keywords` are the column names, for WordNet. `comparisons`, `(n, 3)`, holds row indices a,
        b, c of `X`, tagged or not, where b is closer to a than c is. They are added to every
        sampled subset of a's cluster. The other arguments are ignored.
        """
        settings = self._check_parameters()
        X = check_vectors(X)
        Y = check_indicator(Y, len(X))
        tagged, user_comparisons = find_tagged_rows(Y), check_comparisons(comparisons, len(X))
        self.word_distances_, self.missing_words_ = merge_word_distances(
            Y.shape[1],
            check_keywords(keywords, Y.shape[1]),
            self.word_distances,
            self.fallback_distances,
        )
        rng = np.random.default_rng(self.random_state)

        points = embed_annotations(Y[tagged], self.word_distances_, rng)
        self.labels_ = np.full(len(X), -1)
        self.labels_[tagged] = fit_xmeans(points, self.min_clusters, self.max_clusters, rng)

        self.scaling_ = FeatureScaler.from_data(X, tagged)
        if self.n_components is not None:
            self.scaling_ = self.scaling_.with_principal_axes(X, tagged, self.n_components)
        scaled = self.scaling_(X)
        trainer = ClusterTrainer(scaled, Y, tagged, points, self.word_distances_, settings, rng)
        anchor_labels = find_anchor_clusters(user_comparisons, self.labels_, scaled)
        self.clusters_ = [
            trainer.fit_cluster(tagged[rows], user_comparisons[anchor_labels == label])
            for label, rows in enumerate(group_indices(self.labels_[tagged]))
        ]
        self.n_features_in_ = X.shape[1]
        return self

    def decision_function(self, X: Any) -> FloatArray:
        """Return the soft annotation w of eq. 16, `(n_photos, n_keywords)`."""
        return self._fuse_clusters(X)[0]

    def predict_proba(self, X: Any) -> FloatArray:
        """Return eq. 16 with each row rescaled, which preserves the ranking of its keywords.

        w is normalized over a photo's keywords, so four certain keywords score 0.25 each. Here a
        row sums to the expected number of keywords, unless an entry would then exceed 1.
        """
        annotations, expected = self._fuse_clusters(X)
        lengths = annotations.sum(axis=1, dtype=np.float64)
        divisors = np.maximum(lengths**2 / expected, annotations.max(axis=1))
        probabilities: FloatArray = annotations / divisors.astype(np.float32)[:, None]
        return probabilities

    def distances(self, X: Any, cluster: int) -> FloatArray:
        """Return the learned distance from each row of `X` to `clusters_[cluster].members`."""
        X = self._check_predict_input(X)
        return self.clusters_[cluster].compute_distances(self.scaling_(X))

    def compute_training_distances(self, X: Any) -> FloatArray:
        """Return `distances` to all training photos, each by its own cluster; NaN if untagged."""
        scaled = self.scaling_(self._check_predict_input(X))
        distances = np.full((len(scaled), len(self.labels_)), np.nan, np.float32)
        for cluster in self.clusters_:
            distances[:, cluster.members] = cluster.compute_distances(scaled)
        return distances

    def _fuse_clusters(self, X: Any) -> tuple[FloatArray, FloatArray]:
        """Return eq. 16, and the same weighted sum of the clusters' mean keyword counts."""
        X = self._check_predict_input(X)
        annotations = np.zeros((len(X), len(self.word_distances_)), np.float32)
        lengths = np.zeros(len(X), np.float32)
        for block in iter_blocks(len(X)):
            scaled = self.scaling_(X[block])
            for cluster in self.clusters_:
                probabilities, annotation = cluster.annotate(scaled)
                annotations[block, cluster.keywords] += probabilities[:, None] * annotation
                lengths[block] += probabilities * (cluster.annotations.nnz / len(cluster.members))
        return annotations, lengths

    def _check_parameters(self) -> ClusterParameters:
        if self.kernel not in ("rbf", "linear"):
            raise InputError(f"kernel must be 'rbf' or 'linear', not {self.kernel!r}.")
        check_count(self.max_clusters, "max_clusters")
        for name in ("min_clusters", "n_components", "n_neighbors"):
            if getattr(self, name) is not None:
                check_count(getattr(self, name), name)
        if not (isinstance(self.shrinkage, Real) and 0 <= self.shrinkage <= 1):
            raise InputError(f"shrinkage must be from 0 to 1, not {self.shrinkage!r}.")
        if np.ndim(self.gamma):
            raise InputError("gamma must be one number.", remedy="Use GridSearchCV to try several.")
        return ClusterParameters(
            kernel=self.kernel,
            gamma=check_candidates(self.gamma, "gamma")[0],
            C=check_candidates(self.C, "C"),
            n_functions=check_count(self.n_functions, "n_functions"),
            n_comparisons=check_count(self.n_comparisons, "n_comparisons", minimum=0),
            max_basis=check_count(self.max_basis, "max_basis"),
            discount_self=self.discount_self,
            n_neighbors=self.n_neighbors,
            shrinkage=float(self.shrinkage),
        )
