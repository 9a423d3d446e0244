import numpy as np
import pytest
from scipy import sparse

from tagkin.errors import InputError
from tagkin.lexicon import compute_paired_set_distances, compute_set_distances


def compute_equation_1(a, b, distances):
    if not (a.any() and b.any()):
        return float(a.any() or b.any())
    block = distances[np.ix_(a, b)]
    return block.min(axis=1).mean() / 2 + block.min(axis=0).mean() / 2


@pytest.mark.parametrize("seed", range(3))
def test_set_distances_follow_equation_1(seed):
    rng = np.random.default_rng(seed)
    distances = rng.random((9, 9))
    A, B = rng.random((2, 20, 9)) < 0.25
    A[:2] = B[1:3] = False
    expected = np.array([[compute_equation_1(a, b, distances) for b in B] for a in A])
    np.testing.assert_allclose(compute_set_distances(A, sparse.csr_matrix(B), distances), expected)
    np.testing.assert_allclose(compute_paired_set_distances(A, B, distances), expected.diagonal())


def test_explicit_sparse_zeros_are_ignored():
    Y = sparse.csr_array(([1, 0], [0, 1], [0, 2]), shape=(1, 2))
    assert compute_set_distances(Y, [[1, 0]], 1 - np.eye(2)) == 0


@pytest.mark.parametrize("distances", [np.zeros((3, 3)), np.full((2, 2), np.nan)])
def test_invalid_word_distances_raise(distances):
    with pytest.raises(InputError, match="ord distances"):
        compute_set_distances([[1, 0]], [[0, 1]], distances)
