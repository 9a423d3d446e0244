"""The quadratic program of eq. 11, in time linear in the number of comparisons.

    minimize  w^T L w / 2 + C sum(slack)   subject to  Z w >= 1 - slack,  w >= 0,  slack >= 0

A general solver needs a variable and two constraints per comparison. Here the slack variables are
eliminated to give a hinge loss, which is Huber-smoothed over an interval of decreasing width. A
projected Newton step involves only the free weights and the comparisons inside that interval. The
stopping criterion is the duality gap of the exact program, so smoothing does not limit accuracy.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.optimize import brentq

from tagkin.annotate.sdf.constraints import (
    Float64Array,
    build_submatrix,
    compute_margins,
    sum_weighted_rows,
)
from tagkin.arrays.validation import FloatArray, IndexArray

_MAX_STEPS = 200
_MAX_PIVOTS = 500
_MAX_HESSIAN_ROWS = (
    20_000  # Subsampling to this many comparisons gives nearly the same Newton step.
)
_WIDTH_DECAY = 0.3


@dataclass(frozen=True, eq=False)
class Solution:
    weights: Float64Array
    objective: float
    lower_bound: float
    """A dual bound: no feasible weights have a lower objective."""
    n_steps: int


def solve_weights(
    features: FloatArray,
    L: Float64Array,
    comparisons: IndexArray,
    C: float,
    *,
    initial_weights: Float64Array | None = None,
    tolerance: float = 0.01,
) -> Solution:
    """Solve eq. 11 to within the relative duality gap `tolerance`.

    `features` is `(n_photos, n_weights)`, each photo's A^T x. `L` is the matrix of eq. 12.
    `comparisons` is `(n, 3)`: row indices a, b, c of `features`, where b is closer to a than c is.
    """
    if comparisons.size and not 0 <= comparisons.min() <= comparisons.max() < len(features):
        raise IndexError("comparisons must be row indices of features.")
    weights = np.zeros(len(L)) if initial_weights is None else initial_weights.copy()
    slack = 1 - compute_margins(features, comparisons, weights)
    multipliers, constraint_term = np.zeros(len(slack)), np.zeros(len(L))
    width, lower_bound = 2.0, 0.0
    for step in range(_MAX_STEPS + 1):
        previous, multipliers = multipliers, C * _compute_hinge_derivative(slack, width)
        constraint_term += sum_weighted_rows(features, comparisons, multipliers - previous)
        regularizer_term = L @ weights
        loss = C * np.maximum(slack, 0).sum()
        objective = float(weights @ regularizer_term / 2 + loss)
        gradient = regularizer_term - constraint_term
        lower_bound = max(lower_bound, _compute_dual_bound(L, weights, gradient, multipliers.sum()))
        if objective <= (1 + tolerance) * lower_bound or step == _MAX_STEPS:
            break

        free = np.flatnonzero((weights > 0) | (gradient < 0))
        smoothed_rows = np.flatnonzero(np.abs(slack) < width / 2)
        sample = smoothed_rows[:: 1 + len(smoothed_rows) // _MAX_HESSIAN_ROWS]
        rows = build_submatrix(features, comparisons[sample], free)
        hessian = rows.T @ rows
        hessian *= C / width * len(smoothed_rows) / max(len(sample), 1)
        hessian += L[free][:, free]
        direction = np.zeros(len(L))
        direction[free] = _compute_newton_step(hessian, gradient[free], weights[free])
        margin_change = compute_margins(features, comparisons, direction)
        linear, quadratic = float(direction @ regularizer_term), float(direction @ L @ direction)
        length = _find_step_length(linear, quadratic, slack, margin_change, C, width)

        # Reduce `width` once the smoothing error exceeds the predicted decrease of a step.
        smoothing_error = loss - multipliers @ slack
        if smoothing_error > max(-(direction @ gradient), tolerance * objective / 2):
            width *= _WIDTH_DECAY
        weights = np.maximum(weights + length * direction, 0)
        slack -= length * margin_change
    return Solution(weights, objective, lower_bound, step)


def _compute_hinge_derivative(slack: Float64Array, width: float) -> Float64Array:
    """Return the derivative of the hinge loss, smoothed over an interval of `width`."""
    return (slack / width + 0.5).clip(0, 1)


def _compute_dual_bound(
    L: Float64Array, weights: Float64Array, gradient: Float64Array, total: float
) -> float:
    """Return a lower bound from multipliers m that sum to `total`; `gradient` is L w - m Z.

    Any v with L v >= m Z gives the bound total - v^T L v / 2. L is entrywise non-negative, so
    adding each weight's constraint violation, divided by its diagonal entry, gives such a v without
    inverting L.
    """
    v = weights + np.maximum(-gradient, 0) / L.diagonal()
    squared_norm = v @ L @ v
    # The bound for the optimal rescaling of the multipliers.
    return float(total - squared_norm / 2 if squared_norm <= total else total**2 / squared_norm / 2)


def _compute_newton_step(
    hessian: Float64Array, gradient: Float64Array, weights: Float64Array
) -> Float64Array:
    """Return the step that minimizes the quadratic model subject to non-negative weights.

    Uses block principal pivoting (Judice and Pires, 1994), starting from the non-zero weights.
    """
    hessian.flat[:: len(weights) + 1] *= 1 + 1e-9  # Duplicate photos make L singular.
    target = hessian @ weights - gradient
    tolerance = 1e-10 * np.abs(target).max(initial=0)
    is_free = weights > 0
    min_infeasible, block_pivots_left = len(weights) + 1, 0
    for _ in range(_MAX_PIVOTS):
        candidate = np.zeros(len(weights))
        if is_free.any():
            candidate[is_free] = dposv(hessian[is_free][:, is_free], target[is_free])[1]
        infeasible = np.flatnonzero(
            np.where(is_free, candidate < 0, hessian @ candidate < target - tolerance)
        )
        if len(infeasible) == 0:
            break
        min_infeasible, block_pivots_left = (
            (len(infeasible), 5)
            if len(infeasible) < min_infeasible
            else (min_infeasible, block_pivots_left - 1)
        )
        is_free[infeasible if block_pivots_left > 0 else infeasible[-1]] ^= True
    step: Float64Array = np.maximum(candidate, 0) - weights
    return step


def _find_step_length(
    linear: float,
    quadratic: float,
    slack: Float64Array,
    margin_change: Float64Array,
    C: float,
    width: float,
) -> float:
    """Return the step length in [0, 1] that minimizes the smoothed objective (line search)."""

    def compute_derivative(length: float) -> float:
        return float(
            linear
            + length * quadratic
            - C * (margin_change @ _compute_hinge_derivative(slack - length * margin_change, width))
        )

    if compute_derivative(1) <= 0:
        return 1.0
    return (
        float(brentq(compute_derivative, 0, 1, xtol=1e-12, rtol=1e-2))
        if compute_derivative(0) < 0
        else 0.0
    )
