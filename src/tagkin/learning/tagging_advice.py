"""Chooses the few photos whose tagging would help most where nothing is sure."""

from typing import TYPE_CHECKING

import numpy as np

from tagkin.arrays.vectors import group_indices, sample_evenly
from tagkin.learning.context import encode_directories
from tagkin.learning.prediction import Prediction

if TYPE_CHECKING:
    from tagkin.annotate.selection import Selection

_ADVISED_PHOTO_COUNT = 5
_MIN_SHOOT_SIZE = 10
_MAX_SUGGESTED_FRACTION = 0.25
_SAMPLE_SIZE = 300


def select_photos_to_tag(prediction: Prediction, selection: Selection) -> tuple[str, ...]:
    """Return representative photos of the directory with the most photos that got no keyword.

    The result is empty unless most of a directory's untagged photos got none.
    """
    photos = prediction.photos
    has_suggestion = np.zeros(len(prediction.rows), bool)
    has_suggestion[selection.photos] = True
    untagged = np.flatnonzero(~photos.is_tagged[prediction.rows])
    directories = [photos.directories[row] for row in prediction.rows[untagged].tolist()]
    groups = (untagged[indices] for indices in group_indices(encode_directories(directories, ())))
    candidates = [
        group[~has_suggestion[group]]
        for group in groups
        if len(group) >= _MIN_SHOOT_SIZE and has_suggestion[group].mean() <= _MAX_SUGGESTED_FRACTION
    ]
    if not candidates:
        return ()
    from tagkin.annotate.teaching import teaching_order

    rows = prediction.rows[max(candidates, key=len)]
    rows = rows[sample_evenly(len(rows), _SAMPLE_SIZE)]
    order = teaching_order(photos.load_vectors(rows), None, _ADVISED_PHOTO_COUNT)
    return tuple(photos.paths[row] for row in rows[order].tolist())
