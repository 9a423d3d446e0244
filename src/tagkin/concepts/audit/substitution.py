"""Tests whether two keywords are substitutes: used on similar photos, but rarely together."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import normalize_rows
from tagkin.concepts.exemplars import Exemplars

_MAX_SAMPLE_SIZE = 100
_MAX_OVERLAP_FRACTION = 0.3


def compute_substitution_log_odds(
    exemplars: Exemplars,
    Y: sparse.csr_array,
    pair: tuple[int, int],
    *,
    n_both: int,
    ranks: tuple[int, int],
    name_vectors: FloatArray | None,
) -> float:
    """Return the log-odds that `pair` is one concept whose photos are split between two names.

    `ranks` holds each keyword's rank among the other's visual neighbors, and `n_both` the number of
    photos with both. The coefficients come from a logistic regression on keywords of the training
    tables that were split at random.
    """
    a, b = pair
    if n_both > _MAX_OVERLAP_FRACTION * exemplars.counts[[a, b]].min():
        return -np.inf
    samples = [
        _sample_rows_without(Y, exemplars.get_rows(a), b),
        _sample_rows_without(Y, exemplars.get_rows(b), a),
    ]
    n_a, min_sample_size = len(samples[0]), min(map(len, samples))
    if min_sample_size < 2:
        return -np.inf
    rows = np.concatenate(samples)
    unit_vectors = exemplars.compute_directions(rows)
    similarity = (unit_vectors @ unit_vectors.T).astype(np.float64)
    name_t_statistic = 0.0
    if name_vectors is not None:
        projections = unit_vectors[:, : name_vectors.shape[1]] @ (name_vectors[a] - name_vectors[b])
        standard_error = projections.std(ddof=1) * np.sqrt(1 / n_a + 1 / len(samples[1]))
        name_t_statistic = (projections[:n_a].mean() - projections[n_a:].mean()) / (
            standard_error + 1e-6
        )
    return float(
        -7.4
        - 1.3 * max(compute_mmd_z_score(similarity, n_a), 0)
        - 0.75 * max(name_t_statistic, 0) ** 2
        + 5.3 * similarity[:n_a, n_a:].mean()
        + 4.1 * _compute_cooccurrence_similarity(Y[rows], n_a, pair)
        + 3.6 * np.log(min_sample_size)
        - 6.9 * np.log1p(n_both * min_sample_size / exemplars.counts[[a, b]].min())
        - 0.65 * np.log1p(ranks).sum()
    )


def compute_mmd_z_score(similarity: NDArray[np.float64], n_first: int) -> float:
    """Return a two-sample z-score of the first `n_first` rows against the remaining rows.

    It is the unbiased squared maximum mean discrepancy for the kernel matrix `similarity`, divided
    by its standard deviation under random splits.
    """
    n, n_rest = len(similarity), len(similarity) - n_first
    kernel = similarity - np.diag(similarity.diagonal())
    pairs_first, pairs_rest = n_first * (n_first - 1), n_rest * (n_rest - 1)
    within = kernel[:n_first, :n_first].sum() / pairs_first
    within += kernel[n_first:, n_first:].sum() / pairs_rest
    squared_mmd = within - 2 * kernel[:n_first, n_first:].mean()
    means = kernel.sum(axis=1) / (n - 2)
    centered = kernel - means[:, None] - means + kernel.sum() / ((n - 1) * (n - 2))
    np.fill_diagonal(centered, 0)
    variance = 2 * (centered**2).sum() / (n * (n - 3))
    variance *= 1 / pairs_first + 1 / pairs_rest + 2 / (n_first * n_rest)
    return float(squared_mmd / (np.sqrt(variance) + 1e-4))


def _sample_rows_without(Y: sparse.csr_array, rows: IndexArray, keyword: int) -> IndexArray:
    return rows[np.flatnonzero(Y[rows, np.full(len(rows), keyword)] == 0)[:_MAX_SAMPLE_SIZE]]


def _compute_cooccurrence_similarity(
    Y: sparse.csr_array, n_first: int, pair: tuple[int, int]
) -> float:
    """Return the mean cosine, without `pair`, between the first `n_first` rows and the rest."""
    used = np.setdiff1d(Y.indices, pair)
    unit_rows = normalize_rows(Y[:, used].toarray())
    return float(unit_rows[:n_first].mean(axis=0) @ unit_rows[n_first:].mean(axis=0))
