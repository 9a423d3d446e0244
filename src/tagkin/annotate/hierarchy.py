"""Ancestor relations between hierarchical keywords such as `Animals|dog`."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from tagkin.arrays.validation import BoolArray, FloatArray
from tagkin.keywords import fold_keyword, get_ancestors

_MIN_ALONE_FRACTION = 0.02


def build_ancestry_matrix(keywords: Sequence[str] | None, n_keywords: int) -> sparse.csr_array:
    """Return an indicator matrix in which row `i` marks all ancestors of keyword `i`."""
    column_indices = {fold_keyword(keyword): index for index, keyword in enumerate(keywords or ())}
    pairs = [
        (index, column_indices[ancestor])
        for keyword, index in column_indices.items()
        for ancestor in get_ancestors(keyword)
        if ancestor in column_indices
    ]
    descendants, ancestors = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    ones = np.ones(len(pairs), dtype=np.float32)
    return sparse.csr_array((ones, (descendants, ancestors)), shape=(n_keywords, n_keywords))


def compute_descendant_max(probabilities: FloatArray, ancestry: sparse.csr_array) -> FloatArray:
    """Return the maximum probability among each keyword's descendants, or 0 for a leaf."""
    maxima = np.zeros_like(probabilities)
    descendants = ancestry.tocsc()
    parents = np.flatnonzero(np.diff(descendants.indptr))
    if len(parents):
        descendant_probabilities = probabilities[:, descendants.indices]
        maxima[:, parents] = np.maximum.reduceat(
            descendant_probabilities, descendants.indptr[parents], axis=1
        )
    return maxima


def remove_ancestors(Y: sparse.csr_array, ancestry: sparse.csr_array) -> sparse.csr_array:
    """Return the boolean `Y` without the entries that a descendant on the same photo implies."""
    return (Y > 0) > (Y @ ancestry > 0)


def find_ancestor_only_keywords(Y: sparse.csr_array, ancestry: sparse.csr_array) -> BoolArray:
    """Return a mask of the hierarchy levels that practically never occur without a descendant."""
    counts_alone = remove_ancestors(Y, ancestry).sum(axis=0)
    is_ancestor_only: BoolArray = counts_alone < _MIN_ALONE_FRACTION * Y.sum(axis=0)
    return is_ancestor_only
