import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from tagkin.annotate.sdf.xmeans import fit_xmeans


@pytest.mark.parametrize("k", [2, 3, 6, 20])
@pytest.mark.parametrize("noise", [0.0, 0.03])
def test_xmeans_finds_the_number_of_groups(rng, k, noise):
    true_labels = np.arange(8 * k) % k
    points = np.float32(np.eye(k)[true_labels] + rng.normal(0, noise, (len(true_labels), k)))
    assert adjusted_rand_score(true_labels, fit_xmeans(points, 1, 100, rng)) == 1
    assert fit_xmeans(points, 2, 2, rng).max() == 1


def test_xmeans_does_not_split_a_single_gaussian(rng):
    assert not fit_xmeans(rng.standard_normal((300, 5), dtype=np.float32), 1, 100, rng).any()
