"""Measure the mAP of `search` with half of all labels removed, then time a warm search."""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from common import Table
from processes import TAGKIN, measure_command
from search_and_audit import (
    COLLECTIONS,
    create_collection_parser,
    drop_random_labels,
    load_collection,
    open_relabeled_library,
)

REPEATS = 9


def compute_average_precision(ranking: Sequence[int], relevant: np.ndarray) -> float:
    """Return the average precision. A relevant photo missing from `ranking` contributes 0."""
    ranks = np.flatnonzero(relevant[np.asarray(ranking, int)]) + 1
    return float((np.arange(1, len(ranks) + 1) / ranks).sum() / relevant.sum())


def benchmark_quality(table: Table, seed: int) -> None:
    visible = drop_random_labels(table.Y, 0.5, np.random.default_rng(seed))
    rows = {path: row for row, path in enumerate(table.photos.paths)}
    scores: dict[str, list[float]] = {}
    with open_relabeled_library(table, visible, table.keywords) as library:
        for column, keyword in enumerate(table.keywords):
            exact = np.flatnonzero(visible[:, column])
            by_text = np.argsort(-table.X @ table.name_vectors[column])
            rankings = {
                "exact match": exact,
                "SigLIP 2 text": by_text,
                "exact, then text": list(dict.fromkeys([*exact, *by_text])),
                "search": [rows[hit.photo] for hit in library.search(keyword)],
                "search, no cut": [rows[h.photo] for h in library.search(keyword, limit=len(rows))],
            }
            for name, ranking in rankings.items():
                scores.setdefault(name, []).append(
                    compute_average_precision(ranking, table.Y[:, column])
                )
    for name, values in scores.items():
        ratio = np.mean(values) / np.mean(scores["exact match"])
        print(f"  {name:18} mAP {np.mean(values):.1%}  {ratio:.2f} times exact", flush=True)


def benchmark_speed(source: Path, keyword: str) -> None:
    commands = {
        "imports": (sys.executable, "-c", "import numpy, onnxruntime"),
        "search": (TAGKIN, "search", source, keyword),
    }
    measure_command(*commands["search"])
    runs = [
        [measure_command(*command).cpu_seconds for command in commands.values()]
        for _ in range(REPEATS)
    ]
    imports, search = np.min(runs, axis=0)
    print(
        f"  warm search for {keyword}: {search:.3f} s, {search / imports:.2f} times {imports:.3f} s"
    )


def main() -> None:
    options = create_collection_parser(__doc__).parse_args()
    for name in options.on:
        print(name)
        table = load_collection(options.data, name)
        benchmark_quality(table, options.seed)
        benchmark_speed(
            options.data / COLLECTIONS[name][0], table.keywords[table.Y.sum(axis=0).argmax()]
        )


if __name__ == "__main__":
    main()
