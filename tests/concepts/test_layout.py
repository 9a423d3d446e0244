import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, leaves_list
from scipy.spatial.distance import cdist, pdist

from tagkin.concepts.layout import build_cluster_tree, cut_subtree, embed_in_plane, list_leaves
from tagkin.concepts.layout_boxes import compute_box_positions


def make_clustered_distances(n):
    rng = np.random.default_rng(0)
    points = 8 * np.eye(4)[np.arange(n) % 4] + rng.normal(size=(n, 4))
    return cdist(points, points).astype(np.float32)


def test_leaf_order_and_tree_cut_match_scipy():
    tree = build_cluster_tree(make_clustered_distances(40))
    assert list_leaves(tree) == leaves_list(tree).tolist()
    labels = fcluster(tree, 7, "maxclust")
    expected = sorted(np.flatnonzero(labels == label).tolist() for label in set(labels))
    assert sorted(sorted(list_leaves(tree, node)) for node in cut_subtree(tree, 7)) == expected


def test_embedding_keeps_nearest_neighbor_in_same_cluster():
    points = embed_in_plane(make_clustered_distances(40))
    nearest = np.argsort(cdist(points, points), axis=1)[:, 1]
    assert np.array_equal(nearest % 4, np.arange(40) % 4)


def test_small_planar_input_preserves_distances():
    true_points = np.random.default_rng(0).normal(size=(8, 2)) * [3, 1]
    assert pdist(embed_in_plane(cdist(true_points, true_points))) == pytest.approx(
        pdist(true_points), rel=1e-4
    )


@given(st.integers(1, 40), st.integers(0, 3))
def test_boxes_do_not_overlap_even_for_coincident_points(n, scale):
    rng = np.random.default_rng(n)
    sizes = rng.uniform([20, 12], [400, 30], (n, 2))
    low = compute_box_positions(scale * rng.normal(size=(n, 2)), sizes)
    overlaps = ((low[:, None] < low + sizes) & (low < (low + sizes)[:, None])).all(axis=2)
    assert np.array_equal(overlaps, np.eye(n))
