"""Decision rules that select keywords from probabilities, by rank or by target precision."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.annotate.coherence import Coherence
from tagkin.annotate.hierarchy import build_ancestry_matrix, compute_descendant_max
from tagkin.annotate.keyword_model import Block, to_keyword_model
from tagkin.arrays.context import PhotoContext, resolve_context
from tagkin.arrays.validation import (
    BoolArray,
    FloatArray,
    IndexArray,
    check_keywords,
    check_optional_indicator,
    count_rows,
)
from tagkin.errors import InputError

MIN_CANDIDATE_PROBABILITY = 0.1
"""Keywords below this probability are never selected by precision, for any target."""

# The threshold is at least `min(precision, _MIN_THRESHOLD)`, even if the mean would allow less.
_MIN_THRESHOLD = 0.5


@dataclass(frozen=True)
class Selection:
    """Selected pairs as parallel arrays, sorted by photo and then by descending probability."""

    shape: tuple[int, int]
    photos: IndexArray
    keywords: IndexArray
    probabilities: FloatArray

    def __len__(self) -> int:
        return len(self.photos)

    def get_photo_slice(self, photo: int) -> slice:
        """Return the slice of the arrays that holds the suggestions for `photo`."""
        start, stop = np.searchsorted(self.photos, [photo, photo + 1])
        return slice(int(start), int(stop))

    @property
    def expected_wrong(self) -> float:
        """The expected number of false positives."""
        return float(np.sum(1 - self.probabilities, dtype=np.float64))

    def to_matrix(self) -> sparse.csr_array:
        """Return the selection as an indicator matrix, `(n_photos, n_keywords)`."""
        ones = np.ones(len(self), dtype=np.float32)
        return sparse.csr_array((ones, (self.photos, self.keywords)), shape=self.shape)


@dataclass(frozen=True)
class Candidates:
    """All pairs that some target precision selects, so that changing it needs no prediction.

    `descendant_probabilities` is the maximum over an entry's descendants. At or below that
    threshold, the descendant replaces the entry.
    """

    entries: Selection
    descendant_probabilities: FloatArray

    def at(self, precision: float) -> Selection:
        """Return the largest selection whose mean probability is at least `precision`."""
        entries, passing = self.entries, self.get_selection_mask(precision)
        return Selection(
            entries.shape,
            entries.photos[passing],
            entries.keywords[passing],
            entries.probabilities[passing],
        )

    def get_selection_mask(self, precision: float) -> BoolArray:
        """Return the mask of the `entries` that are selected at `precision`."""
        threshold = self.get_threshold(precision)
        return (self.entries.probabilities >= threshold) & (
            self.descendant_probabilities < threshold
        )

    def get_threshold(self, precision: float) -> float:
        """Return the lowest probability selected at `precision`, or infinity if there is none."""
        if not 0 < precision <= 1:
            raise InputError(f"The precision must be above 0 and at most 1, not {precision}.")
        thresholds, precisions = self._precision_curve
        n_valid = np.count_nonzero(
            (precisions >= precision) & (thresholds >= min(precision, _MIN_THRESHOLD))
        )
        return float(thresholds[n_valid - 1]) if n_valid else np.inf

    @cached_property
    def _precision_curve(self) -> tuple[FloatArray, NDArray[np.float64]]:
        """Descending thresholds, and the running minimum of their expected precision."""
        probabilities = self.entries.probabilities
        is_replaced = self.descendant_probabilities >= MIN_CANDIDATE_PROBABILITY
        events = np.concatenate([probabilities, self.descendant_probabilities[is_replaced]])
        signs = np.concatenate([np.ones(len(probabilities)), -np.ones(is_replaced.sum())])
        signed_probabilities = signs * np.concatenate([probabilities, probabilities[is_replaced]])
        negated_thresholds, threshold_indices = np.unique(-events, return_inverse=True)
        n_selected = np.cumsum(np.bincount(threshold_indices, signs))
        n_correct = np.cumsum(np.bincount(threshold_indices, signed_probabilities))
        return -negated_thresholds, np.minimum.accumulate(n_correct / np.maximum(n_selected, 1))


class Selector:
    """Selects keywords from blocks of probabilities.

    The indicator matrix `barred` excludes pairs, and also their descendants unless the pair is
    `known`. `known` marks the keywords that photos have, and excludes those and their ancestors.
    The `withheld` keywords are never selected by precision.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        *,
        keywords: Sequence[str] | None = None,
        known: Any = None,
        barred: Any = None,
        withheld: BoolArray | None = None,
        coherence: Coherence | None = None,
    ) -> None:
        self._shape = shape
        self._ancestry = build_ancestry_matrix(check_keywords(keywords, shape[1]), shape[1])
        self._known = check_optional_indicator(known, shape, "known")
        self._barred = check_optional_indicator(barred, shape, "barred")
        self._withheld = withheld
        self._coherence = coherence or Coherence.create_neutral(shape[1])

    def select_top(self, probabilities: Iterable[Block], count: int) -> Selection:
        """Select `count` keywords per photo, or all that are not excluded if there are fewer."""
        if count < 1:
            raise InputError(f"The number of keywords must be at least 1, not {count}.")
        parts = []
        for rows, block in probabilities:
            block = self._mask_probabilities(rows, block)
            selected = self._coherence.select_keywords(block, count, self._ancestry)
            photos, indices = np.nonzero(selected >= 0)
            columns = selected[photos, indices]
            parts.append((rows[photos], columns, block[photos, columns]))
        return self._build_selection(parts)[0]

    def candidates(self, probabilities: Iterable[Block]) -> Candidates:
        """Collect the pairs that can be selected by precision."""
        parts, descendant_parts = [], [np.empty(0, dtype=np.float32)]
        for rows, block in probabilities:
            block = self._mask_probabilities(rows, block)
            if self._withheld is not None:
                block[:, self._withheld] = -1
            photos, columns = np.nonzero(block >= MIN_CANDIDATE_PROBABILITY)
            parts.append((rows[photos], columns, block[photos, columns]))
            descendant_parts.append(compute_descendant_max(block, self._ancestry)[photos, columns])
        entries, order = self._build_selection(parts)
        descendant_max = np.minimum(np.concatenate(descendant_parts)[order], entries.probabilities)
        return Candidates(entries, descendant_max)

    def _mask_probabilities(self, rows: IndexArray, block: FloatArray) -> FloatArray:
        """Return a copy with ancestors raised to their descendants' maximum, and -1 if excluded."""
        block = np.array(block, dtype=np.float32)
        known, barred = self._known[rows], self._barred[rows]
        rejected = barred > known
        block[(rejected @ self._ancestry.T).nonzero()] = -1
        if self._ancestry.nnz:
            np.maximum(
                block, compute_descendant_max(block, self._ancestry), out=block, where=block >= 0
            )
        block[(barred + known + known @ self._ancestry).nonzero()] = -1
        block[:, self._coherence.is_ancestor_only] = -1
        return block

    def _build_selection(
        self, parts: list[tuple[IndexArray, IndexArray, FloatArray]]
    ) -> tuple[Selection, IndexArray]:
        empty = np.empty(0, dtype=np.intp)
        parts = [(empty, empty, np.empty(0, dtype=np.float32)), *parts]
        photos, columns, values = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        order = np.lexsort((columns, -values, photos))
        return Selection(self._shape, photos[order], columns[order], values[order]), order


def predicted_blocks(
    annotator: Any,
    X: Any,
    *,
    known: Any = None,
    groups: Any = None,
    together: bool = True,
    context: PhotoContext | None = None,
) -> Iterator[Block]:
    """Yield row indices of `X` and their probabilities, for any fitted annotator or model.

    Selection by precision requires `together`, which estimates the fraction of new shoots in each
    group. Photos in different groups never affect each other. `context` can replace `groups`.
    """
    context = resolve_context(count_rows(X), context, groups=groups)
    model = to_keyword_model(annotator)
    return model.predict_blocks(X, context, known=known, use_batch_prior=together)


def selector_for(
    annotator: Any,
    shape: tuple[int, int],
    *,
    keywords: Sequence[str] | None = None,
    known: Any = None,
    barred: Any = None,
) -> Selector:
    """Return a `Selector` with the annotator's excluded keywords and co-occurrences, if any."""
    model = to_keyword_model(annotator)
    return Selector(
        shape,
        keywords=keywords,
        known=known,
        barred=barred,
        withheld=model.excluded_keywords,
        coherence=model.coherence,
    )
