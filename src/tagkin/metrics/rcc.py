"""The semantic relevance comparative score of Mei et al., eq. 17."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tagkin.errors import InputError
from tagkin.lexicon.sets import TIE_TOLERANCE, compute_paired_set_distances
from tagkin.metrics.validation import check_annotations


@dataclass(frozen=True)
class RelevanceComparison:
    """Fractions of the `n_photos` compared photos, which sum to 1."""

    rcc: float
    """The first annotation is semantically closer to the ground truth (eq. 17)."""
    ties: float
    losses: float
    """The second annotation is closer: its RCC against the first."""
    n_photos: int

    def compute_interval(self) -> tuple[float, float]:
        """Return the 95% Wilson interval of `rcc`, which treats the photos as independent."""
        from scipy.stats import binomtest

        win_count = round(self.rcc * self.n_photos)
        low, high = binomtest(win_count, self.n_photos).proportion_ci(method="wilson")
        return float(low), float(high)


def compare_relevance(Y: Any, first: Any, second: Any, word_distances: Any) -> RelevanceComparison:
    """Compute the RCC of the annotations `first` against `second`, with ground truth `Y`.

    All three are 0/1 `(n_photos, n_keywords)`; `top_keywords` derives them from scores. The paper's
    `word_distances` are `tagkin.lexicon.word_distances(keywords)`. Rows of `Y` without a keyword
    are excluded.
    """
    y_true = check_annotations(Y, "Y")
    tagged = y_true.any(axis=1)
    if not tagged.any():
        raise InputError("RCC needs a test photo that has keywords.")
    first_distances = compute_paired_set_distances(
        y_true, check_annotations(first, "first"), word_distances
    )
    second_distances = compute_paired_set_distances(
        y_true, check_annotations(second, "second"), word_distances
    )
    differences = (second_distances - first_distances)[tagged]
    return RelevanceComparison(
        rcc=float(np.mean(differences > TIE_TOLERANCE)),
        ties=float(np.mean(np.abs(differences) <= TIE_TOLERANCE)),
        losses=float(np.mean(differences < -TIE_TOLERANCE)),
        n_photos=len(differences),
    )
