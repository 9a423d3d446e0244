"""The kernel of the ridge regression."""

import numpy as np

from tagkin.arrays.validation import FloatArray

_COSINE_SCALE = 1.5


def compute_rbf_kernel(cosines: FloatArray) -> FloatArray:
    """Return the RBF kernel of unit vectors from their cosines (`gamma = _COSINE_SCALE / 2`)."""
    values = cosines - 1
    values *= _COSINE_SCALE
    return np.exp(values, out=values)
