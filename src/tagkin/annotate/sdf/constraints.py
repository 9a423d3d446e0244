"""Matrix-free products with the constraint matrix Z of eq. 11.

Comparison (a, b, c) has the row g(a, c) - g(a, b) of eq. 12. With u = A^T x, a photo's row of
`features`, this equals (u_b - u_c) * (2 u_a - u_b - u_c). Memory therefore grows with the number of
photos, not with the size of Z.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from tagkin.arrays.validation import FloatArray, IndexArray

type Float64Array = NDArray[np.float64]


@njit(cache=True, nogil=True, fastmath=True)
def compute_margins(
    features: FloatArray, comparisons: IndexArray, weights: Float64Array
) -> Float64Array:
    """Return `Z @ weights`, which is f^2(a, c) - f^2(a, b) for each comparison."""
    result = np.empty(len(comparisons))
    for row in range(len(comparisons)):
        a = features[comparisons[row, 0]]
        b = features[comparisons[row, 1]]
        c = features[comparisons[row, 2]]
        total = 0.0
        for j in range(len(weights)):
            total += weights[j] * ((b[j] - c[j]) * (a[j] + a[j] - b[j] - c[j]))
        result[row] = total
    return result


@njit(cache=True, nogil=True, fastmath=True)
def sum_weighted_rows(
    features: FloatArray, comparisons: IndexArray, multipliers: Float64Array
) -> Float64Array:
    """Return `multipliers @ Z`, skipping rows whose multiplier is zero."""
    result = np.zeros(features.shape[1])
    for row in range(len(comparisons)):
        multiplier = multipliers[row]
        if multiplier != 0:
            a = features[comparisons[row, 0]]
            b = features[comparisons[row, 1]]
            c = features[comparisons[row, 2]]
            for j in range(len(result)):
                result[j] += multiplier * ((b[j] - c[j]) * (a[j] + a[j] - b[j] - c[j]))
    return result


@njit(cache=True, nogil=True, fastmath=True)
def build_submatrix(
    features: FloatArray, comparisons: IndexArray, columns: IndexArray
) -> Float64Array:
    """Return the dense submatrix of Z for `comparisons` and `columns`."""
    result = np.empty((len(comparisons), len(columns)))
    for row in range(len(comparisons)):
        a = features[comparisons[row, 0]]
        b = features[comparisons[row, 1]]
        c = features[comparisons[row, 2]]
        for index in range(len(columns)):
            j = columns[index]
            result[row, index] = (b[j] - c[j]) * (a[j] + a[j] - b[j] - c[j])
    return result
