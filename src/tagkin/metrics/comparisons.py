"""The share of held-out relative comparisons (Mei et al., eq. 14a) that a distance satisfies."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tagkin.lexicon.sets import TIE_TOLERANCE

_PAIRS_PER_PHOTO = 4


@dataclass(frozen=True, eq=False)
class HeldOutComparisons:
    """Triples (a, b, c) of every anchor a with a sample of `pairs` (b, c) of held-out photos.

    `signs`, `(n_pairs, n_anchors)`, is 1 where b is semantically closer to a than c is, -1 for the
    reverse, and 0 for a tie, which is not counted.
    """

    pairs: NDArray[np.intp]
    signs: NDArray[np.int8]

    @classmethod
    def sample(cls, semantic_distances: NDArray[np.floating], rng: np.random.Generator) -> Self:
        """Sample pairs of rows of `semantic_distances`, `(n_held_out, n_anchors)`."""
        photo_count = len(semantic_distances)
        first = np.tile(np.arange(photo_count), _PAIRS_PER_PHOTO)
        second = (first + rng.integers(1, photo_count, len(first))) % photo_count
        signs = np.empty((len(first), semantic_distances.shape[1]), np.int8)
        for row, b, c in zip(signs, first, second, strict=True):
            margins = semantic_distances[c] - semantic_distances[b]
            row[:] = np.sign(margins) * (np.abs(margins) > TIE_TOLERANCE)
        return cls(np.column_stack([first, second]), signs)

    def count_satisfied(self, distances: NDArray[np.floating]) -> NDArray[np.float64]:
        """Return the satisfied and the total count per pair, `(n_pairs, 2)`.

        `distances` is shaped like the semantic distances. A tie in it counts as half satisfied.
        """
        totals = np.count_nonzero(self.signs, axis=1)
        balances = [
            np.sign(distances[c] - distances[b]) @ signs
            for (b, c), signs in zip(self.pairs, self.signs, strict=True)
        ]
        return np.column_stack([(totals + balances) / 2, totals])

    def compute_share(self, counts: NDArray[np.float64], photo_mask: NDArray[np.bool_]) -> float:
        """Return the satisfied share among the pairs within `photo_mask`; NaN if there are none."""
        satisfied, total = counts[photo_mask[self.pairs].all(axis=1)].sum(axis=0)
        return float(satisfied / total) if total else np.nan
