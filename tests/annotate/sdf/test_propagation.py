import numpy as np
import pytest
from scipy import sparse

from tagkin.annotate.sdf.propagation import compute_propagation_weights, propagate_annotations


def test_propagation_follows_equation_15(rng):
    distances, Y = rng.random((1, 9), dtype=np.float32), np.eye(9, 4, dtype=np.float32)
    Y[:, 3] = 1
    first, fifth = np.sort(distances[0])[[0, 4]]
    alpha = 2 * first - fifth
    expected = (first - alpha) / (distances - alpha) @ Y
    np.testing.assert_allclose(
        propagate_annotations(distances, sparse.csr_array(Y)), expected / expected.sum(), rtol=1e-5
    )


@pytest.mark.parametrize(
    ("distances", "expected"),
    [
        ([3], [1]),
        ([3, 1, 2], [0.5, 1, 2 / 3]),
        ([2, 2, 2], [1, 1, 1]),
        ([0, 0, 0, 0, 0, 7], [1, 1, 1, 1, 1, 0]),
    ],
)
def test_propagation_weights_for_small_clusters_and_ties(distances, expected):
    assert compute_propagation_weights(np.float32([distances]))[0] == pytest.approx(expected)
