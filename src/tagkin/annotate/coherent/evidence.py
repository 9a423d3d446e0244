"""Nearest-neighbor lookup of the training photos that support a suggestion."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tagkin.annotate.projection import SphereProjection
from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import argsort_top_k, group_indices, iter_blocks

_MIN_EXAMPLES_PER_KEYWORD = 3


@dataclass(frozen=True)
class EvidenceIndex:
    """An index of the ridge landmarks, followed by `extra_vectors` for rare keywords.

    `rows` are the indexed photos' rows in the training matrix. `by_keyword` is their indicator
    matrix, `(n_keywords, n_indexed)`.
    """

    rows: IndexArray
    extra_vectors: FloatArray
    by_keyword: sparse.csr_array

    @classmethod
    def from_training_data(
        cls,
        X: FloatArray,
        Y: sparse.csr_array,
        landmark_rows: IndexArray,
        projection: SphereProjection,
    ) -> EvidenceIndex:
        """Index `landmark_rows`, and further rows for keywords that have too few landmarks."""
        columns = Y.tocsc()
        rare_keywords = np.flatnonzero(Y[landmark_rows].sum(axis=0) < _MIN_EXAMPLES_PER_KEYWORD)
        examples = [
            columns.indices[columns.indptr[keyword] : columns.indptr[keyword + 1]]
            for keyword in rare_keywords
        ]
        required_rows = np.concatenate(
            [landmark_rows, *(rows[:_MIN_EXAMPLES_PER_KEYWORD] for rows in examples)]
        )
        extra_rows = np.setdiff1d(required_rows, landmark_rows)
        rows = np.concatenate([landmark_rows, extra_rows])
        return cls(rows, projection.transform(X[extra_rows]), sparse.csr_array(Y[rows].T))

    def find_nearest(
        self,
        landmarks: FloatArray,
        unit_vectors: FloatArray,
        photos: IndexArray,
        keywords: IndexArray,
        count: int,
    ) -> IndexArray:
        """Return each pair's `count` nearest training rows with its keyword, padded with -1."""
        nearest_rows = np.full((len(photos), count), -1)
        vectors, index = np.vstack([landmarks, self.extra_vectors]), self.by_keyword
        for pairs in group_indices(keywords):
            keyword = keywords[pairs[0]]
            positives = index.indices[index.indptr[keyword] : index.indptr[keyword + 1]]
            for block in iter_blocks(len(pairs) if len(positives) else 0):
                order = argsort_top_k(
                    unit_vectors[photos[pairs[block]]] @ vectors[positives].T, count
                )
                nearest_rows[pairs[block], : order.shape[1]] = self.rows[positives[order]]
        return nearest_rows
