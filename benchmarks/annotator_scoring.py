"""Fits and scores the default annotator for the other `annotator_*` benchmarks."""

from typing import NamedTuple

import numpy as np
from common import Table

from tagkin import CoherentAnnotator
from tagkin.annotate.selection import predicted_blocks, selector_for
from tagkin.metrics import score_annotations

TARGET_PRECISIONS = (0.8, 0.9)


class Scores(NamedTuple):
    """Fractions. `precision_recall` has one pair for each of `TARGET_PRECISIONS`."""

    f1: float
    micro_f1: float
    map: float
    precision_recall: list[tuple[float, float]]
    selected: np.ndarray

    def __str__(self) -> str:
        ranking = (f"{100 * value:8.1f}" for value in self[:3])
        precision_recall = (
            f"{100 * precision:8.1f} /{100 * recall:5.1f}"
            for precision, recall in self.precision_recall
        )
        return "".join([*ranking, *precision_recall])


HEADER = f"{'F1':>8}{'micro F1':>9}{'mAP':>7}" + "".join(
    f"{f'P / R at {p}':>15}" for p in TARGET_PRECISIONS
)


def select_rows(table: Table, indices: np.ndarray) -> Table:
    """Return the photos of `table` at `indices`."""
    return table._replace(X=table.X[indices], Y=table.Y[indices], groups=table.groups[indices])


def fit_annotator(train: Table, **settings: int) -> CoherentAnnotator:
    """Fit the default annotator with directories and name vectors, as the command line does."""
    annotator = CoherentAnnotator(**settings)
    return annotator.fit(train.X, train.Y, groups=train.groups, name_vectors=train.name_vectors)


def compute_precision_recall(truth: np.ndarray, selected: np.ndarray) -> tuple[float, float]:
    """Return the micro-averaged precision and recall."""
    n_correct = (truth * selected).sum()
    return n_correct / selected.sum() if selected.any() else np.nan, n_correct / truth.sum()


def select_at_targets(annotator: CoherentAnnotator, test: Table) -> list[np.ndarray]:
    """Return an indicator matrix shaped like `test.Y` for each of `TARGET_PRECISIONS`."""
    blocks = predicted_blocks(annotator, test.X, groups=test.groups)
    candidates = selector_for(annotator, test.Y.shape).candidates(blocks)
    return [candidates.at(p).to_matrix().toarray() for p in TARGET_PRECISIONS]


def score_annotator(annotator: CoherentAnnotator, test: Table) -> Scores:
    """Score the top five keywords per photo, and the selection at each target precision."""
    probabilities = annotator.predict_proba(test.X, groups=test.groups)
    selector = selector_for(annotator, test.Y.shape)
    selected = (
        selector.select_top([(np.arange(len(test.X)), probabilities)], 5).to_matrix().toarray()
    )
    ranking = score_annotations(test.Y, probabilities, predicted=selected)
    precision_recall = [
        compute_precision_recall(test.Y, selected_matrix)
        for selected_matrix in select_at_targets(annotator, test)
    ]
    return Scores(ranking.f1, ranking.micro_f1, ranking.map, precision_recall, selected)
