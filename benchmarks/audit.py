"""Inject label errors into a collection, and measure the R-precision of `audit`.

The comparison needs `pip install cleanlab`.
"""

import string
from functools import partial

import numpy as np
from common import Table, measure_cpu_time
from search_and_audit import (
    create_collection_parser,
    drop_random_labels,
    load_collection,
    open_relabeled_library,
)
from sklearn.model_selection import KFold

from tagkin import LogisticAnnotator
from tagkin.operations.audit import PhotoFinding

NOISE_RATE = 0.05
SPLIT_KEYWORD_COUNT = 20


def compute_r_precision(
    table: Table, findings: tuple[PhotoFinding, ...], injected: np.ndarray
) -> float:
    """Return the fraction of `injected` errors that are among `findings`."""
    rows = {path: row for row, path in enumerate(table.photos.paths)}
    hits = [
        injected[rows[finding.photo], table.keywords.index(finding.keyword)] for finding in findings
    ]
    return sum(hits) / injected.sum()


def sample_false_labels(Y: np.ndarray, by_frequency: bool, rng: np.random.Generator) -> np.ndarray:
    """Return a mask of absent labels to add, sampled uniformly or by keyword frequency."""
    weights = (Y == 0) * (Y.sum(axis=0) if by_frequency else 1.0)
    indices = rng.choice(
        Y.size, round(NOISE_RATE * Y.sum()), False, weights.ravel() / weights.sum()
    )
    return np.isin(np.arange(Y.size), indices).reshape(Y.shape)


def predict_out_of_fold(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """Return 5-fold out-of-fold probabilities of class-balanced logistic regressions."""
    probabilities = np.zeros(Y.shape)
    for train, test in KFold(5, shuffle=True, random_state=0).split(X):
        probabilities[test] = LogisticAnnotator().fit(X[train], Y[train]).predict_proba(X[test])
    return probabilities


def score_cleanlab(Y: np.ndarray, balanced: np.ndarray, injected: np.ndarray) -> float:
    """Return cleanlab's best R-precision over balanced or true priors, adjusted or not."""
    from cleanlab.multilabel_classification.rank import get_label_quality_scores_per_class

    rates = Y.mean(axis=0)
    restored = balanced * rates / (balanced * rates + (1 - balanced) * (1 - rates))
    labels = [np.flatnonzero(row).tolist() for row in Y]
    precisions = []
    for probabilities in (balanced, restored):
        for adjust in (False, True):
            quality = get_label_quality_scores_per_class(
                labels, probabilities, adjust_pred_probs=adjust
            )
            precisions.append(injected[Y > 0][np.argsort(quality[Y > 0])[: injected.sum()]].mean())
    return max(precisions)


def benchmark_wrong_labels(table: Table, seed: int, with_cleanlab: bool) -> None:
    for by_frequency in (False, True):
        injected = sample_false_labels(table.Y, by_frequency, np.random.default_rng(seed))
        Y = table.Y + injected
        with open_relabeled_library(table, Y, table.keywords) as library:
            seconds, audit = measure_cpu_time(
                partial(library.audit, limit=int(injected.sum()), duplicates=False)
            )
        line = f"  {injected.sum()} wrong, drawn {'by use' if by_frequency else 'evenly'}: "
        line += f"audit {compute_r_precision(table, audit.wrong, injected):.1%} in {seconds:.0f} s"
        if with_cleanlab:
            seconds, balanced = measure_cpu_time(partial(predict_out_of_fold, table.X, Y))
            line += f", cleanlab {score_cleanlab(Y, balanced, injected):.1%} in {seconds:.0f} s"
        print(line, flush=True)


def benchmark_missing_labels(table: Table, seed: int) -> None:
    Y = drop_random_labels(table.Y, NOISE_RATE, np.random.default_rng(seed))
    injected = table.Y > Y
    with open_relabeled_library(table, Y, table.keywords) as library:
        findings = library.audit(limit=int(injected.sum()), duplicates=False).missing
    print(
        f"  {injected.sum()} removed: audit {compute_r_precision(table, findings, injected):.1%}",
        flush=True,
    )


def split_keywords(
    table: Table, min_photo_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, list[str], set[frozenset[str]]]:
    """Move half the photos of some keywords to random names. Return `Y`, keywords and pairs."""
    columns = rng.choice(
        np.flatnonzero(table.Y.sum(axis=0) >= min_photo_count), SPLIT_KEYWORD_COUNT, False
    )
    Y = np.pad(table.Y, [(0, 0), (0, SPLIT_KEYWORD_COUNT)])
    names = ["".join(rng.choice(list(string.ascii_lowercase), 7)) for _ in columns]
    for new_column, column in enumerate(columns, len(table.keywords)):
        rows = rng.permutation(np.flatnonzero(Y[:, column]))[::2]
        Y[rows, column], Y[rows, new_column] = 0, 1
    pairs = {frozenset((table.keywords[c], name)) for c, name in zip(columns, names, strict=True)}
    return Y, table.keywords + names, pairs


def benchmark_synonyms(table: Table, seed: int) -> None:
    for min_photo_count in (40, 20, 10):
        Y, keywords, pairs = split_keywords(table, min_photo_count, np.random.default_rng(seed))
        with open_relabeled_library(table, Y, keywords) as library:
            findings = library.audit(limit=SPLIT_KEYWORD_COUNT, duplicates=False).synonyms
        hits = len(pairs & {frozenset((pair.keyword, pair.other)) for pair in findings})
        print(
            f"  split among keywords of {min_photo_count} photos or more: {hits} of 20", flush=True
        )


def main() -> None:
    parser = create_collection_parser(__doc__)
    kinds = ["wrong", "missing", "synonyms"]
    parser.add_argument("--kinds", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--no-cleanlab", action="store_true")
    options = parser.parse_args()
    for name in options.on:
        print(name)
        table = load_collection(options.data, name)
        if "wrong" in options.kinds:
            benchmark_wrong_labels(table, options.seed, not options.no_cleanlab)
        if "missing" in options.kinds:
            benchmark_missing_labels(table, options.seed)
        if "synonyms" in options.kinds:
            benchmark_synonyms(table, options.seed)


if __name__ == "__main__":
    main()
