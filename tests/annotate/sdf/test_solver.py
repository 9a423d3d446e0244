import clarabel
import numpy as np
import pytest
from scipy import sparse

from tagkin.annotate.sdf.basis import KernelBasis
from tagkin.annotate.sdf.distance import compute_mean_distances, fit_weights, select_penalty
from tagkin.annotate.sdf.solver import solve_weights
from tagkin.arrays.vectors import normalize_rows


def build_constraint_matrix(features, comparisons):
    a, b, c = (features[rows].astype(float) for rows in comparisons.T)
    return (a - c) ** 2 - (a - b) ** 2


def make_comparisons(features, weights, count, rng, noise=0.0):
    triples = rng.permuted(np.tile(np.arange(len(features)), (count, 1)), axis=1)[:, :3]
    is_reversed = (build_constraint_matrix(features, triples) @ weights < 0) ^ (
        rng.random(count) < noise
    )
    return np.where(is_reversed[:, None], triples[:, [0, 2, 1]], triples)


def solve_with_clarabel(L, Z, C):
    """Return the optimal objective of eq. 11 with explicit slack variables, from Clarabel."""
    m, n = Z.shape
    P = sparse.csc_matrix(np.pad(np.triu(L), (0, m)))
    A = sparse.csc_matrix(-np.vstack([np.hstack([Z, np.eye(m)]), np.eye(n + m)]))
    q, b = np.repeat([0.0, C], [n, m]), np.repeat([-1.0, 0.0], [m, n + m])
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    cones = [clarabel.NonnegativeConeT(len(b))]
    return clarabel.DefaultSolver(P, q, A, b, cones, settings).solve().obj_val


@pytest.mark.parametrize("C", [0.01, 1.0, 1e4])
@pytest.mark.parametrize("noise", [0.0, 0.2])
@pytest.mark.parametrize("form", ["linear", "rbf", "duplicates"])
def test_objective_is_within_one_percent_of_clarabel(form, noise, C):
    rng = np.random.default_rng(0)
    features, L = normalize_rows(rng.standard_normal((40, 6), dtype=np.float32)), np.eye(6)
    if form != "linear":
        basis = KernelBasis(features[np.arange(20) % (7 if form == "duplicates" else 20)], 1.0)
        features, L = basis(features), basis.compute_regularizer()
    comparisons = make_comparisons(features, rng.random(len(L)) ** 4, 150, rng, noise)
    Z = build_constraint_matrix(features, comparisons)

    solution, optimum = solve_weights(features, L, comparisons, C), solve_with_clarabel(L, Z, C)
    w = solution.weights
    assert (w >= 0).all()
    objective = w @ L @ w / 2 + C * np.maximum(1 - Z @ w, 0).sum()
    assert solution.objective == pytest.approx(objective, rel=1e-4)
    assert solution.lower_bound <= optimum * (1 + 1e-5)
    assert objective <= 1.0101 * optimum
    assert solution.objective <= 1.01 * solution.lower_bound


def test_out_of_range_comparison_raises():
    with pytest.raises(IndexError):
        solve_weights(np.ones((3, 1), np.float32), np.eye(1), np.array([[0, 1, 3]]), 1.0)


def test_fit_weights_recovers_true_weights():
    rng = np.random.default_rng(1)
    features = rng.standard_normal((60, 5), dtype=np.float32)
    subsets = np.split(make_comparisons(features, np.array([0, 1, 0, 0, 4.0]), 900, rng), 3)
    weights, _ = fit_weights(features, np.eye(5), subsets, [1.0], rng)
    np.testing.assert_allclose(weights / weights[:, [4]], [[0, 0.25, 0, 0, 1]] * 3, atol=0.05)


def test_penalty_is_selected_on_held_out_comparisons():
    rng = np.random.default_rng(2)
    features = rng.standard_normal((60, 2), dtype=np.float32) * np.float32([5, 1])
    comparisons = make_comparisons(features, np.array([0.01, 1.0]), 500, rng)
    assert select_penalty(features, np.eye(2), comparisons, [1e-7, 10.0], rng)[0] == 10.0


def test_without_comparisons_the_distance_is_unweighted():
    empty = np.empty((0, 3), np.intp)
    rng = np.random.default_rng(0)
    weights, _ = fit_weights(np.eye(3, dtype=np.float32), np.eye(3), [empty], [1.0, 2.0], rng)
    np.testing.assert_array_equal(weights, [[1, 1, 1]])


def test_mean_distance_averages_unsquared_equation_7():
    rng = np.random.default_rng(3)
    A, B, weights = (rng.random((n, 4), dtype=np.float32) for n in (5, 6, 3))
    expected = np.sqrt((A[:, None] - B) ** 2 @ weights.T).mean(axis=2)
    np.testing.assert_allclose(compute_mean_distances(A, B, weights), expected, atol=1e-5)
