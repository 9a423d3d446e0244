"""Accuracy and the confusion matrix, for single-label data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tagkin.operations.evaluate.splits import SplitResult
from tagkin.workspace.class_labels import NO_CLASS, find_class_labels


@dataclass(frozen=True)
class ConfusionMatrix:
    """`counts[i][j]` test photos have the label `classes[i]` and the prediction `classes[j]`."""

    classes: tuple[str, ...]
    counts: tuple[tuple[int, ...], ...]

    @property
    def accuracy(self) -> float:
        """The fraction of photos whose highest-scoring class is their label."""
        return float(np.trace(self.counts) / np.sum(self.counts))


def compute_confusion_matrix(results: Sequence[SplitResult]) -> ConfusionMatrix | None:
    """Return the matrix over all `results`, or None if the test photos are not single-label.

    A test class that the model does not know has a row, so its photos count as errors.
    """
    learned = results[0].keyword_index
    truth = [keywords for result in results for keywords in result.truth]
    index = learned.with_keywords(keyword for keywords in truth for keyword in keywords)
    labels = find_class_labels(index.to_matrix(truth))
    if labels is None:
        return None
    # A parent that is nobody's label scores at least as high as its children, but is no class.
    ancestors = learned.build_ancestor_matrix(learned.keywords).sum(axis=0) > 1
    columns = np.flatnonzero(~ancestors | np.isin(np.arange(len(learned)), labels))
    predictions = np.concatenate(
        [columns[result.scores[:, columns].argmax(axis=1)] for result in results]
    )
    pairs = np.stack([labels, predictions])[:, labels != NO_CLASS]
    classes, indices = np.unique(pairs, return_inverse=True)
    counts = np.zeros((len(classes), len(classes)), np.int64)
    np.add.at(counts, tuple(indices), 1)
    return ConfusionMatrix(
        tuple(index.keywords[column] for column in classes), tuple(map(tuple, counts.tolist()))
    )
