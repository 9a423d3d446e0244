"""Keyword co-occurrence profiles."""

import numpy as np
from scipy import sparse

from tagkin.arrays.validation import FloatArray

_HALF_RELIABILITY_COUNT = 5  # The co-occurrence count at which reliability is 0.5.


def compute_cooccurrence_profiles(cooccurrences: sparse.csr_array) -> tuple[FloatArray, FloatArray]:
    """Return each keyword's co-occurrence profile and its reliability in [0, 1).

    `cooccurrences` counts the photos that two keywords share. Profiles are similar for keywords
    that co-occur, and also for keywords that co-occur with the same other keywords, as synonyms do.
    """
    counts = cooccurrences.diagonal()
    profiles = cooccurrences.toarray()
    np.fill_diagonal(profiles, 0)
    totals = profiles.sum(axis=1)
    # The square root of Ochiai's coefficient, which keeps frequent keywords from dominating.
    profiles /= np.sqrt(counts)
    profiles /= np.sqrt(counts)[:, None]
    np.sqrt(profiles, out=profiles)
    np.fill_diagonal(profiles, profiles.max(axis=1))
    return profiles, totals / (totals + _HALF_RELIABILITY_COUNT)
