"""The semantic distance function (eqs. 6 and 7) and its training from comparisons."""

from collections.abc import Sequence

import numpy as np

from tagkin.annotate.sdf.constraints import Float64Array, compute_margins
from tagkin.annotate.sdf.kernel import compute_squared_distances
from tagkin.annotate.sdf.solver import solve_weights
from tagkin.arrays.validation import FloatArray, IndexArray


def compute_mean_distances(A: FloatArray, B: FloatArray, weights: FloatArray) -> FloatArray:
    """Return the mean of m distance functions between the rows of `A` and `B`, `(n_a, n_b)`.

    A row is a photo's A^T x: its kernel values (eq. 7), or its feature vector in the linear form
    (eq. 6). `weights` is `(m, n_weights)`, the diagonal of each function's W.
    """
    total = np.zeros((len(A), len(B)), np.float32)
    center = B.mean(axis=0)  # Centering reduces floating-point cancellation.
    for diagonal in weights:
        nonzero = np.flatnonzero(diagonal)
        a, b = (
            (rows[:, nonzero] - center[nonzero]) * np.sqrt(diagonal[nonzero]) for rows in (A, B)
        )
        total += np.sqrt(compute_squared_distances(a, b))
    total /= len(weights)
    return total


def fit_weights(
    features: FloatArray,
    L: Float64Array,
    subsets: Sequence[IndexArray],
    candidates: Sequence[float],
    rng: np.random.Generator,
) -> tuple[FloatArray, float]:
    """Fit one row of weights per subset of comparisons (section 3.2.2); also return C.

    All-zero solutions are dropped. If every solution is zero, uniform weights are returned.
    """
    C, initial_weights = select_penalty(features, L, subsets[0], candidates, rng)
    weights = np.array(
        [
            solve_weights(features, L, subset, C, initial_weights=initial_weights).weights
            for subset in subsets
        ]
    )
    weights = weights[weights.any(axis=1)] if weights.any() else np.ones((1, len(L)))
    return weights.astype(np.float32), C


def select_penalty(
    features: FloatArray,
    L: Float64Array,
    comparisons: IndexArray,
    candidates: Sequence[float],
    rng: np.random.Generator,
) -> tuple[float, Float64Array | None]:
    """Select C by holdout validation on an 80/20 split of `comparisons` (section 4.3).

    The C that satisfies the most held-out comparisons is returned, the smallest on a tie, with its
    weights as a warm start for the solver.
    """
    held_out, training = np.split(rng.permutation(comparisons), [len(comparisons) // 5])
    if len(candidates) == 1 or len(held_out) == 0:
        return min(candidates), None
    weights, trials = None, []
    for C in sorted(candidates):
        weights = solve_weights(features, L, training, C, initial_weights=weights).weights
        trials.append(
            (np.count_nonzero(compute_margins(features, held_out, weights) > 0), C, weights)
        )
    return max(trials, key=lambda trial: trial[0])[1:]
