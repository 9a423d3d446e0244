"""Compare the solver of eq. 11 with Clarabel and OSQP, and time it by number of comparisons.

python benchmarks/sdf_solver.py [--data ../shared/data]
"""

from functools import partial

import clarabel
import numpy as np
import osqp
from common import create_parser, load_table, measure_cpu_time
from scipy import sparse
from threadpoolctl import threadpool_limits

from tagkin.annotate.sdf.basis import KernelBasis
from tagkin.annotate.sdf.comparisons import draw_triples, order_triples
from tagkin.annotate.sdf.kernel import FeatureScaler
from tagkin.annotate.sdf.solver import solve_weights
from tagkin.lexicon import word_distances

N_BASIS, N_COMPARISONS = 500, 5000
TOLERANCE = 0.01
COMPARISON_COUNTS = (10_000, 100_000, 1_000_000)


def make_problem(table, count):
    """Return kernel features, L and comparisons for a cluster of 500 photos tagged "water"."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.flatnonzero(table.Y.any(axis=1)))
    rows = rows[np.argsort(table.Y[rows, table.keywords.index("water")] == 0, kind="stable")]
    X = FeatureScaler.from_data(table.X, rows)(table.X)
    basis = KernelBasis(X[rows[:N_BASIS]], gamma=1.0)
    triples = draw_triples(N_BASIS, len(rows), int(1.05 * count), rng)
    Y, distances = sparse.csr_array(table.Y), word_distances(table.keywords)
    comparisons = order_triples(triples, rows, X, Y, distances)[:count]
    return basis(X[rows]), basis.compute_regularizer(), comparisons


def build_standard_form(L, Z, C):
    """Express eq. 11 as: minimize x P x / 2 + q x subject to A x >= b; x is (weights, slacks)."""
    m, n = Z.shape
    P = sparse.block_diag([np.triu(L), sparse.csc_matrix((m, m))])
    A = sparse.vstack([sparse.hstack([sparse.csc_matrix(Z), sparse.eye(m)]), sparse.eye(n + m)])
    q, b = np.repeat([0.0, C], [n, m]), np.repeat([1.0, 0.0], [m, n + m])
    return sparse.csc_matrix(P), q, sparse.csc_matrix(A), b


def solve_with_clarabel(P, q, A, b):
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    settings.tol_gap_rel = settings.tol_feas = TOLERANCE  # The same tolerance as tagkin's.
    cones = [clarabel.NonnegativeConeT(len(b))]
    return np.array(clarabel.DefaultSolver(P, q, -A, -b, cones, settings).solve().x)


def solve_with_osqp(P, q, A, b):
    solver = osqp.OSQP()
    solver.setup(P, q, A, b, np.full(len(b), np.inf), verbose=False, time_limit=60)
    return solver.solve(raise_error=False).x


def compare_solvers(features, L, comparisons, C):
    a, b, c = (features[rows].astype(np.float64) for rows in comparisons.T)
    Z = (a - c) ** 2 - (a - b) ** 2
    form = build_standard_form(L, Z, C)
    runs = {
        "tagkin": lambda: solve_weights(features, L, comparisons, C, tolerance=TOLERANCE).weights,
        "Clarabel": partial(solve_with_clarabel, *form),
        "OSQP": partial(solve_with_osqp, *form),
    }
    times = {}
    for name, run in runs.items():
        times[name], x = measure_cpu_time(run)
        w = np.maximum(x[: len(L)], 0)
        objective = w @ L @ w / 2 + C * np.maximum(1 - Z @ w, 0).sum()
        print(f"| {C} | {name} | {objective:.2f} | {times[name]:.3f} | ", end="")
        print(f"{times[name] / times['tagkin']:.0f} |", flush=True)


def main():
    options = create_parser(__doc__)
    options.add_argument("--features", default="color-moments")
    options.add_argument("--C", type=float, nargs="*", default=[1.0, 100.0])
    arguments = options.parse_args()
    table = load_table(arguments.data / "corel5k/train.csv", arguments.features)
    features, L, comparisons = make_problem(table, max(COMPARISON_COUNTS))
    solve_weights(features, L, comparisons[:100], 1.0)  # Trigger JIT compilation.

    print("| C | Solver | Objective | CPU seconds | Times ours |\n|---|---|---|---|---|")
    for C in arguments.C:
        compare_solvers(features, L, comparisons[:N_COMPARISONS], C)

    print(
        "\n| Comparisons | Steps | CPU seconds | Microseconds each | Gap |\n|---|---|---|---|---|"
    )
    for count in COMPARISON_COUNTS:
        seconds, solution = measure_cpu_time(
            partial(solve_weights, features, L, comparisons[:count], 1.0)
        )
        print(
            f"| {count:,} | {solution.n_steps} | {seconds:.2f} | {1e6 * seconds / count:.1f} "
            f"| {solution.objective / solution.lower_bound - 1:.2%} |"
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
