"""Prints the accuracy and confusion matrix of single-label data."""

from heapq import nlargest
from typing import TYPE_CHECKING

from tagkin.cli.output import print_table

if TYPE_CHECKING:
    from tagkin.operations.evaluate.classification import ConfusionMatrix

_MAX_PRINTED_CLASSES = 20
_LISTED_CONFUSION_COUNT = 20


def print_confusion_matrix(confusion: ConfusionMatrix) -> None:
    """Print the whole matrix, or only its largest errors if it has many classes."""
    classes, counts = confusion.classes, confusion.counts
    print(f"\nAccuracy: {confusion.accuracy:.3f}\n")
    if len(classes) <= _MAX_PRINTED_CLASSES:
        print("Confusion matrix: a row for each label, and a column for each prediction.")
        print_table(
            ["Label", *(str(index + 1) for index in range(len(classes)))],
            ([f"{index + 1} {name}", *counts[index]] for index, name in enumerate(classes)),
        )
        return
    print("The most frequent confusions. --format json has the whole confusion matrix.")
    errors = (
        (label, prediction, count)
        for label, row in zip(classes, counts, strict=True)
        for prediction, count in zip(classes, row, strict=True)
        if count and label != prediction
    )
    print_table(
        ["Label", "Prediction", "Photos"],
        nlargest(_LISTED_CONFUSION_COUNT, errors, key=lambda error: error[2]),
    )
