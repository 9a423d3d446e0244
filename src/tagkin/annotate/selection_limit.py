"""Combines selection by precision with a maximum number of keywords per photo."""

import numpy as np

from tagkin.annotate.selection import Selection


def limit_selection(selection: Selection, count: int, precision: float) -> Selection:
    """Keep each photo's `count` best pairs of a `selection` that was made at `precision`.

    The limit can remove pairs above the mean probability. The least probable pairs are then
    removed too, until the mean is at least `precision` again.
    """
    photos, probabilities = selection.photos, selection.probabilities
    ranks = np.arange(len(photos)) - np.searchsorted(photos, photos)
    kept = np.flatnonzero(ranks < count)
    kept = kept[np.argsort(-probabilities[kept], kind="stable")]
    means = np.cumsum(probabilities[kept], dtype=np.float64) / np.arange(1, len(kept) + 1)
    kept = np.sort(kept[means >= precision])
    return Selection(selection.shape, photos[kept], selection.keywords[kept], probabilities[kept])
