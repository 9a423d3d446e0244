"""Time and memory of SDFAnnotator on a collection many times Corel5k's size.

python benchmarks/sdf_scale.py [--data ../shared/data] [--copies 10]

Each copy of the training set gets noise on its vectors and a random further keyword on half of
its photos, so that neither vectors nor annotations merely repeat. It needs Linux or macOS.
"""

import resource
import sys

import numpy as np
from common import create_parser, load_table, measure_cpu_time
from threadpoolctl import threadpool_limits

from tagkin import SDFAnnotator


def replicate_with_noise(table, copies):
    rng = np.random.default_rng(0)
    X, Y = np.tile(table.X, (copies, 1)), np.tile(table.Y, (copies, 1))
    X += rng.standard_normal(X.shape, dtype=np.float32) * (table.X.std(axis=0) / 2)
    rows = np.flatnonzero(rng.random(len(Y)) < 0.5)
    Y[rows, rng.choice(table.Y.nonzero()[1], len(rows))] = 1
    return X, Y


def main():
    options = create_parser(__doc__)
    options.add_argument("--features", default="siglip2")
    options.add_argument("--copies", type=int, default=10)
    arguments = options.parse_args()
    table = load_table(arguments.data / "corel5k/train.csv", arguments.features)
    SDFAnnotator().fit(table.X[:50], table.Y[:50])  # Trigger JIT compilation.

    print("| Photos | Clusters | Fit, CPU s | Annotate 1,000, CPU s | Peak memory, GiB |")
    print("|---|---|---|---|---|")
    for copies in (1, arguments.copies):
        print_measurements(*replicate_with_noise(table, copies), table.keywords)


def print_measurements(X, Y, keywords):
    fit_seconds, annotator = measure_cpu_time(lambda: SDFAnnotator().fit(X, Y, keywords=keywords))
    predict_seconds, _ = measure_cpu_time(lambda: annotator.predict_proba(X[:1000]))
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**30
    print(
        f"| {len(X):,} | {len(annotator.clusters_)} | {fit_seconds:.0f} | {predict_seconds:.1f} "
        f"| {peak:.2f} |",
        flush=True,
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
