"""Hierarchical clustering and two-dimensional embedding of keywords from their distances."""

import numpy as np
from numpy.typing import NDArray

type LinkageMatrix = NDArray[np.float64]
"""SciPy's linkage matrix, `(n_keywords - 1, 4)`."""

MAX_CLUSTERS = 20
_MAX_ORDERED_LEAVES = 600  # Optimal leaf ordering takes cubic time.
_MIN_TSNE_POINTS = 15
_PERPLEXITY = 15


def build_cluster_tree(distances: NDArray[np.float32]) -> LinkageMatrix:
    """Return the Ward linkage, whose cluster sizes are more balanced than average linkage's."""
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    if len(distances) < 2:
        return np.zeros((0, 4))
    pairs = squareform(distances, checks=False)
    return np.asarray(
        linkage(pairs, "ward", optimal_ordering=len(distances) <= _MAX_ORDERED_LEAVES)
    )


def list_leaves(tree: LinkageMatrix, node: int | None = None) -> list[int]:
    """Return the keyword indices under `node` (default: the root), in leaf order."""
    n = len(tree) + 1
    leaf_indices, stack = [], [2 * n - 2 if node is None else node]
    while stack:
        node = stack.pop()
        if node < n:
            leaf_indices.append(node)
        else:
            stack += [int(tree[node - n, 1]), int(tree[node - n, 0])]
    return leaf_indices


def cut_subtree(tree: LinkageMatrix, count: int, node: int | None = None) -> list[int]:
    """Cut the subtree at `node` (default: the root) into `count` nodes, in leaf order."""
    n = len(tree) + 1
    nodes = [2 * n - 2 if node is None else node]
    while len(nodes) < count and (highest := max(nodes)) >= n:
        index = nodes.index(highest)
        nodes[index : index + 1] = map(int, tree[highest - n, :2])
    return nodes


def find_top_level_clusters(tree: LinkageMatrix) -> list[int]:
    """Return the root nodes of the top-level clusters, which figures distinguish by color."""
    return cut_subtree(tree, min(round((len(tree) + 1) ** 0.5), MAX_CLUSTERS))


def embed_in_plane(distances: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return a point per keyword, `(n_keywords, 2)`: t-SNE initialized by classical MDS."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE
    from sklearn.preprocessing import KernelCenterer

    n = len(distances)
    if n < 3 or not distances.any():
        return np.column_stack([np.arange(n, dtype=np.float64), np.zeros(n)])
    gram = KernelCenterer().fit_transform(distances**2 / -2)
    pca = PCA(2, copy=False, random_state=0)
    points = pca.fit_transform(gram) / np.sqrt(pca.singular_values_ + 1e-9)
    if n >= _MIN_TSNE_POINTS:
        points = TSNE(
            perplexity=min(_PERPLEXITY, n / 4),
            metric="precomputed",
            init=1e-4 * points / points.std(),
            max_iter=750,
            random_state=0,
        ).fit_transform(distances)
    return np.asarray(points, np.float64)
