"""Keyword co-occurrence statistics, used to select coherent keyword sets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray
from tagkin.arrays.vectors import argsort_top_k

# Utilities are scaled by `count ** -_FREQUENCY_EXPONENT`, which favors rarer keywords.
_FREQUENCY_EXPONENT = 0.15
# Multiplies a keyword's utility for each selected keyword that it never co-occurs with.
_NO_COOCCURRENCE_FACTOR = 0.5
_N_EXTRA_CANDIDATES = 24
_LIFT_WEIGHT = 0.3
_COMPLETENESS_EXPONENT = 1.5


@dataclass(frozen=True)
class Coherence:
    """`cooccurrences[i, j]` counts the photos, out of `n_photos`, with keywords `i` and `j`.

    `is_ancestor_only` marks the hierarchy levels that the owner never gives without a descendant.
    """

    cooccurrences: sparse.csr_array
    n_photos: int
    is_ancestor_only: BoolArray

    @classmethod
    def fit(cls, Y: sparse.csr_array, is_ancestor_only: BoolArray | None = None) -> Coherence:
        """Count the co-occurrences in the indicator matrix `Y`."""
        if is_ancestor_only is None:
            is_ancestor_only = np.zeros(Y.shape[1], dtype=bool)
        return cls(sparse.csr_array(Y.T @ Y).sorted_indices(), Y.shape[0], is_ancestor_only)

    @classmethod
    def create_neutral(cls, n_keywords: int) -> Coherence:
        """Return an instance without counts, which selects by probability alone."""
        return cls.fit(sparse.csr_array((0, n_keywords), dtype=np.float32))

    def select_keywords(
        self, probabilities: FloatArray, count: int, ancestry: sparse.csr_array
    ) -> IndexArray:
        """Greedily select `count` keyword indices per photo by utility, padded with -1.

        Negative `probabilities` are excluded. A keyword with probability 0.5 or more replaces its
        ancestors. A keyword and its ancestor are both selected only if nothing else is left.
        """
        keyword_counts = self._keyword_counts
        utilities = np.where(
            probabilities >= 0, probabilities * (keyword_counts + 3) ** -_FREQUENCY_EXPONENT, -1
        )
        columns = argsort_top_k(utilities, 2 * count + _N_EXTRA_CANDIDATES)
        utilities = np.take_along_axis(utilities, columns, axis=1).astype(np.float64)
        photos = np.arange(len(columns))
        relatives = _SparsityPattern(ancestry + ancestry.T)
        if ancestry.nnz:
            has_likely_descendant = (
                sparse.csr_array(probabilities >= 0.5, dtype=np.float32) @ ancestry
            )
            utilities[
                _SparsityPattern(has_likely_descendant).contains(photos[:, None], columns)
                & (utilities > 0)
            ] *= 1e-12
        selected = np.empty((len(columns), min(count, columns.shape[1])), dtype=np.intp)
        for rank in range(selected.shape[1]):
            best = utilities.argmax(axis=1)
            keyword = columns[photos, best]
            selected[:, rank] = np.where(utilities[photos, best] >= 0, keyword, -1)
            utilities[photos, best] = -np.inf
            never_cooccurs = ~self._cooccurrence_pattern.contains(keyword[:, None], columns)
            never_cooccurs &= (keyword_counts[keyword, None] > 0) & (keyword_counts[columns] > 0)
            factors = np.where(never_cooccurs, _NO_COOCCURRENCE_FACTOR, 1)
            factors[relatives.contains(keyword[:, None], columns)] = 1e-12
            utilities[utilities > 0] *= factors[utilities > 0]
        return selected

    def condition_on_known(self, probabilities: FloatArray, known: sparse.csr_array) -> FloatArray:
        """Return `probabilities` conditioned on the `known` keywords of each photo.

        A known keyword shifts the log odds of the others by their log lift, weighted by its own
        residual. The odds are then scaled by the expected fraction of the photo's keywords that is
        missing, since omissions from a nearly complete annotation are probably deliberate.
        """
        if not known.nnz:
            return probabilities
        keyword_counts = self._keyword_counts
        present = np.unique(known.indices)
        expected = np.outer(keyword_counts[present], keyword_counts) / max(self.n_photos, 1)
        log_lift = np.log((self.cooccurrences[present].toarray() + 1) / (expected + 1))
        residuals = sparse.csr_array(known.multiply(1 - probabilities))[:, present]
        n_known = np.diff(known.indptr)
        n_missing = probabilities.sum(axis=1) - (n_known - residuals.sum(axis=1))
        missing_fraction = (np.maximum(n_missing, 0) + 0.01) / (
            np.maximum(n_missing, 0) + 0.01 + n_known
        )
        factors = (
            np.exp(np.clip(_LIFT_WEIGHT * (residuals @ log_lift), -3, 3))
            * missing_fraction[:, None] ** _COMPLETENESS_EXPONENT
        )
        odds = probabilities * factors
        completed: FloatArray = (odds / (odds + (1 - probabilities))).astype(np.float32)
        completed[known.nonzero()] = 1
        return completed

    @cached_property
    def _keyword_counts(self) -> FloatArray:
        return np.asarray(self.cooccurrences.diagonal(), dtype=np.float32)

    @cached_property
    def _cooccurrence_pattern(self) -> _SparsityPattern:
        return _SparsityPattern(self.cooccurrences)


class _SparsityPattern:
    """Binary search for nonzero entries. SciPy's indexing scans a whole row for each entry."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        rows, columns = matrix.nonzero()
        self._n_columns = matrix.shape[1]
        flat_indices = np.sort(rows.astype(np.int64) * self._n_columns + columns)
        self._flat_indices = np.append(flat_indices, matrix.shape[0] * self._n_columns)

    def contains(self, rows: IndexArray, columns: IndexArray) -> BoolArray:
        flat_indices = rows * self._n_columns + columns
        is_nonzero: BoolArray = (
            self._flat_indices[np.searchsorted(self._flat_indices, flat_indices)] == flat_indices
        )
        return is_nonzero
