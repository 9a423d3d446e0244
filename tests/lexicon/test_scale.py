import numpy as np
import pytest
from scipy.spatial.distance import squareform

from tagkin.lexicon import on_jcn_scale


def test_rescaling_is_monotonic_with_median_near_one():
    pairs = np.random.default_rng(0).normal(0.5, 0.05, 435)
    rescaled = squareform(on_jcn_scale(squareform(pairs)))
    assert (np.diff(rescaled[np.argsort(pairs)]) >= 0).all()
    assert rescaled.min() < 0.1 < 0.98 < np.median(rescaled) <= rescaled.max() == 1


@pytest.mark.parametrize("known", [0.5, np.nan])
def test_rescaling_preserves_nan(known):
    table = np.full((3, 3), np.nan)
    table[0, 1] = table[1, 0] = known
    np.testing.assert_array_equal(np.isnan(on_jcn_scale(table)), np.isnan(table) & (np.eye(3) == 0))
