"""Leave-one-out features of (photo, keyword) pairs, for the label noise classifier."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray
from tagkin.arrays.vectors import iter_blocks

_BLOCK_PAIRS = 250_000


def compute_pair_features(
    Y: sparse.csr_array,
    photos: IndexArray,
    keywords: IndexArray,
    replaced: IndexArray,
    *,
    probabilities: FloatArray,
    groups: IndexArray,
) -> FloatArray:
    """Return `(n_pairs, 6)` features of the pairs `(photos[i], keywords[i])`.

    Pair `i` is evaluated as if its photo lacked the keyword `replaced[i]` (-1 for none). For a pair
    that is in `Y`, that is its own keyword, so no pair counts as evidence for itself.
    """
    is_observed = replaced == keywords
    clipped = probabilities.clip(1e-9, 1 - 1e-6)
    log_odds = np.log(clipped / (1 - clipped))
    other_use_counts = np.bincount(Y.indices, minlength=Y.shape[1])[keywords] - is_observed
    columns = [
        log_odds,
        _compute_cooccurrence_feature(Y, photos, keywords, replaced),
        np.log1p(np.diff(Y.indptr)[photos] - (replaced >= 0)),
        _compute_directory_feature(Y, photos, keywords, is_observed, groups),
        # The features above are more reliable for frequent and for visual keywords.
        np.log(other_use_counts),
        _compute_keyword_means(log_odds, keywords, is_observed),
    ]
    return np.stack(columns, axis=1, dtype=np.float32)


def _compute_cooccurrence_feature(
    Y: sparse.csr_array, photos: IndexArray, keywords: IndexArray, replaced: IndexArray
) -> FloatArray:
    """Return the log of the mean P(keyword | other keyword) over the photo's other keywords."""
    cooccurrence = sparse.csr_array(Y.T @ Y)
    counts, is_observed = cooccurrence.diagonal(), replaced == keywords
    get_cooccurrence = _create_sparse_lookup(cooccurrence)
    feature = np.empty(len(photos), np.float32)
    for block in iter_blocks(len(photos), _BLOCK_PAIRS):
        pairs, other_keywords = Y[photos[block]].nonzero()
        other = other_keywords != replaced[block][pairs]
        pairs, other_keywords = pairs[other], other_keywords[other]
        shared = (
            get_cooccurrence(other_keywords, keywords[block][pairs]) - is_observed[block][pairs]
        )
        size = block.stop - block.start
        total = np.bincount(pairs, shared / counts[other_keywords], size)
        total += 0.5 * counts[keywords[block]] / Y.shape[0]  # Smooth toward the base rate.
        feature[block] = np.log(total / (np.bincount(pairs, minlength=size) + 0.5))
    return feature


def _compute_directory_feature(
    Y: sparse.csr_array,
    photos: IndexArray,
    keywords: IndexArray,
    is_observed: BoolArray,
    groups: IndexArray,
) -> FloatArray:
    """Return the log of the fraction of the directory's other photos that have the keyword."""
    membership = sparse.csr_array(
        (np.ones(len(groups), np.float32), (groups, np.arange(len(groups))))
    )
    use_counts = (
        _create_sparse_lookup(sparse.csr_array(membership @ Y))(groups[photos], keywords)
        - is_observed
    )
    log_fraction: FloatArray = np.log((use_counts + 0.1) / np.bincount(groups)[groups[photos]])
    return log_fraction


def _compute_keyword_means(
    values: FloatArray, keywords: IndexArray, is_observed: BoolArray
) -> FloatArray:
    """Return, for each pair, the mean of `values` over the observed pairs of its keyword."""
    size = keywords.max() + 1
    totals = np.bincount(keywords[is_observed], values[is_observed], size)
    means = totals / np.maximum(np.bincount(keywords[is_observed], minlength=size), 1)
    return np.asarray(means[keywords], np.float32)


def _create_sparse_lookup(
    table: sparse.csr_array,
) -> Callable[[IndexArray, IndexArray], FloatArray]:
    """Return an element lookup by binary search. SciPy's indexing may scan a row per element."""
    table.sort_indices()
    entries = table.tocoo()
    keys = np.append(entries.row.astype(np.int64) * table.shape[1] + entries.col, 2**62)
    values = np.append(entries.data, np.float32(0))

    def look_up(rows: IndexArray, columns: IndexArray) -> FloatArray:
        query_keys = rows.astype(np.int64) * table.shape[1] + columns
        positions = np.searchsorted(keys, query_keys)
        found: FloatArray = values[positions] * (keys[positions] == query_keys)
        return found

    return look_up
