import numpy as np

from tagkin.annotate.selection import Selection
from tagkin.annotate.selection_limit import limit_selection


def test_limit_keeps_the_best_of_each_photo_and_restores_the_precision():
    probabilities = np.array([0.99, 0.98, 0.97, 0.7, 0.55], np.float32)
    selection = Selection(
        (3, 3), np.array([0, 0, 0, 1, 2]), np.array([2, 0, 1, 0, 0]), probabilities
    )
    assert limit_selection(selection, 3, 0.8).photos.tolist() == [0, 0, 0, 1, 2]
    limited = limit_selection(selection, 1, 0.8)
    assert (limited.photos.tolist(), limited.keywords.tolist()) == ([0, 1], [2, 0])
