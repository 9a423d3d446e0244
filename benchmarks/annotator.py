"""Compares the default annotator with logistic regression in accuracy, coherence and speed."""

from functools import partial

import numpy as np
from annotator_scoring import HEADER, TARGET_PRECISIONS, Scores, fit_annotator, score_annotator
from common import SPLITS, Table, create_parser, load_split, measure_min_wall_time

from tagkin import LogisticAnnotator
from tagkin.lexicon import word_distances
from tagkin.metrics import (
    compare_relevance,
    compute_recall_at_precision,
    score_annotations,
    top_keywords,
)


def score_baseline(annotator: LogisticAnnotator, test: Table) -> Scores:
    """Score the uncalibrated baseline at the threshold that is best on the test photos."""
    probabilities = annotator.predict_proba(test.X)
    ranking = score_annotations(test.Y, probabilities)
    precision_recall = [
        (p, compute_recall_at_precision(test.Y, probabilities, p)) for p in TARGET_PRECISIONS
    ]
    return Scores(
        ranking.f1, ranking.micro_f1, ranking.map, precision_recall, top_keywords(probabilities)
    )


def count_unseen_pairs(selected: np.ndarray, train: Table) -> int:
    """Count the selected keyword pairs that never co-occur in `train`."""
    known = train.Y.astype(np.float32)
    return int(((selected @ (known.T @ known == 0).astype(np.float32)) * selected).sum() / 2)


def main() -> None:
    options = create_parser(__doc__)
    options.add_argument("--splits", nargs="+", choices=SPLITS, default=list(SPLITS))
    arguments = options.parse_args()
    for split in arguments.splits:
        train, test = load_split(arguments.data, split)
        seconds, annotator = measure_min_wall_time(partial(fit_annotator, train))
        baseline_seconds, baseline = measure_min_wall_time(
            partial(LogisticAnnotator().fit, train.X, train.Y)
        )
        scores, baseline_scores = score_annotator(annotator, test), score_baseline(baseline, test)
        relevance = compare_relevance(
            test.Y, scores.selected, baseline_scores.selected, word_distances(train.keywords)
        )
        withheld = np.array(train.keywords)[annotator.withheld_]
        print(f"\n{split:12}{HEADER}\n{'coherent':12}{scores}\n{'logistic':12}{baseline_scores}")
        print(f"RCC comparisons won, less ties: {relevance.rcc / (1 - relevance.ties):.1%}")
        n_unseen = [count_unseen_pairs(each.selected, train) for each in (scores, baseline_scores)]
        print(f"Unseen pairs: {n_unseen[0]} to {n_unseen[1]}")
        speedup = baseline_seconds / seconds
        print(f"Fit: {seconds:.1f} s to {baseline_seconds:.1f} s, {speedup:.1f} times")
        print(f"Withheld: {', '.join(withheld)}", flush=True)


if __name__ == "__main__":
    main()
