"""A vectorized GELU, with an absolute error below 0.0001: 1% of the smallest quantization step."""

import math

import numpy as np
from numba import njit
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import NDArray

_CUTOFF = np.float32(4.25)
_DEGREE = 9


def _fit_correction() -> NDArray[np.float32]:
    """Fit `relu(x) - gelu(x)` as a polynomial of `abs(x)`; return the highest power first."""
    correction = np.vectorize(lambda x: x * math.erfc(x / math.sqrt(2)) / 2)
    series = Chebyshev.interpolate(correction, _DEGREE, domain=[0, float(_CUTOFF)])
    return np.array(series.convert(kind=Polynomial).coef[::-1], np.float32)


_COEFFICIENTS = _fit_correction()


@njit(cache=True, nogil=True, fastmath=True)
def apply_gelu(values: NDArray[np.float32], output: NDArray[np.float32]) -> None:
    """Write the GELU of the finite `values` to `output`."""
    for index in range(len(values)):
        magnitude = min(abs(values[index]), _CUTOFF)
        correction = np.float32(0)
        for power in range(_DEGREE + 1):
            correction = correction * magnitude + _COEFFICIENTS[power]
        output[index] = max(values[index], np.float32(0)) - correction
