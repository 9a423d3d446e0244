"""A bounded random sample of each keyword's photos, for comparison with other photos."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import compute_row_mean, normalize_rows

_SAMPLE_SIZE = 200
_DUPLICATE_COSINE = 0.95


class Exemplars:
    """Holds up to `_SAMPLE_SIZE` row indices of `X` per keyword, in random order."""

    def __init__(self, X: FloatArray, Y: Any) -> None:
        self._X = X
        self._center = compute_row_mean(X, np.arange(len(X)))
        by_keyword = sparse.csc_array(Y)
        self.counts: IndexArray = np.diff(by_keyword.indptr).astype(np.intp)
        rng = np.random.default_rng(0)
        self._rows = [
            rng.permutation(rows)[:_SAMPLE_SIZE].astype(np.intp)
            for rows in np.split(by_keyword.indices, by_keyword.indptr[1:-1])
        ]

    def get_rows(self, keyword: int) -> IndexArray:
        """Return the sampled row indices of one keyword."""
        return self._rows[keyword]

    def compute_directions(self, rows: IndexArray) -> FloatArray:
        """Return `X[rows]`, centered on the collection mean and normalized to unit length."""
        return normalize_rows(self._X[rows] - self._center)

    @cached_property
    def centroids(self) -> FloatArray:
        """The normalized mean direction of each keyword, `(n_keywords, n_dimensions)`."""
        return normalize_rows(
            np.array([self.compute_directions(rows).sum(axis=0) for rows in self._rows])
        )

    def select_representative_rows(self, keyword: int, count: int) -> IndexArray:
        """Return the `count` rows closest to the keyword's centroid, near-duplicates last."""
        rows = self.get_rows(keyword)
        directions = self.compute_directions(rows)
        order = np.argsort(-directions @ directions.sum(axis=0), kind="stable")
        is_duplicate = np.tril(directions[order] @ directions[order].T > _DUPLICATE_COSINE, -1).any(
            axis=1
        )
        return rows[order[np.argsort(is_duplicate, kind="stable")][:count]]

    def find_nearest_rows(self, photo: int, keyword: int, count: int) -> IndexArray:
        """Return the keyword's `count` rows with the highest cosine similarity to row `photo`."""
        rows = self.get_rows(keyword)
        similarities = self.compute_directions(rows) @ self.compute_directions(np.array([photo]))[0]
        return rows[np.argsort(-similarities, kind="stable")[:count]]
