import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from tagkin.annotate.sdf.kernel import FeatureScaler, compute_rbf_kernel


def test_kernel_is_invariant_to_feature_scale_and_offset(rng):
    X, rows = rng.standard_normal((20, 3), dtype=np.float32), np.arange(20)
    scaled, transformed = (
        FeatureScaler.from_data(vectors, rows)(vectors) for vectors in (X, 1000 * X + 50)
    )
    np.testing.assert_allclose(
        compute_rbf_kernel(transformed, transformed, 3.0), rbf_kernel(scaled, gamma=1.5), atol=1e-5
    )
