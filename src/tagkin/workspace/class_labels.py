"""Recognizes single-label data, and directories that are its classes."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tagkin.photo import ReadingOptions

if TYPE_CHECKING:
    from scipy.sparse import csr_array

NO_CLASS = -1

# The other sources are a photo app's library, where one keyword per photo is a coincidence.
_DATA_SET_KINDS = ("table", "coco")
_MIN_SINGLE_LABEL_FRACTION = 0.95
_MIN_DIRECTORY_AGREEMENT = 0.8


def is_data_set(source_kind: str, options: ReadingOptions) -> bool:
    """Return whether a source may be single-label data."""
    return options.folder_names or source_kind in _DATA_SET_KINDS


def find_class_labels(Y: csr_array) -> NDArray[np.intp] | None:
    """Return each row's only column of `Y` or else `NO_CLASS`, or None for multi-label data."""
    label_counts = np.diff(Y.indptr)
    is_single = label_counts == 1
    labels = np.full(len(label_counts), NO_CLASS, np.intp)
    labels[is_single] = Y.indices[Y.indptr[:-1][is_single]]
    is_single_label = is_single.sum() >= _MIN_SINGLE_LABEL_FRACTION * (label_counts > 0).sum()
    return labels if is_single_label and len(np.unique(labels[is_single])) > 1 else None


def are_class_directories(directories: Sequence[str], labels: NDArray[np.intp]) -> bool:
    """Return whether the directories' names and the `labels` are nearly one to one."""
    pair_counts = Counter(
        (os.path.basename(directory), label)
        for directory, label in zip(directories, labels.tolist(), strict=True)
        if label != NO_CLASS
    )
    matched_names, matched_labels, matched_count = set(), set(), 0
    for (name, label), count in pair_counts.most_common():
        if name not in matched_names and label not in matched_labels:
            matched_names.add(name)
            matched_labels.add(label)
            matched_count += count
    return (
        len(matched_names) > 1 and matched_count >= _MIN_DIRECTORY_AGREEMENT * pair_counts.total()
    )
