"""Visual models of keywords: mean embeddings of their photos, whose distances do not saturate."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from tagkin.arrays.validation import FloatArray, IndexArray
from tagkin.arrays.vectors import iter_blocks
from tagkin.concepts.junk import estimate_inlier_probabilities
from tagkin.concepts.space import PhotoSpace

_MAX_REFERENCES = 128
"""The maximum number of same-keyword photos that a photo is compared with, for linear time."""
_L2_PENALTY = 3.0  # In units of photos.


def compute_keyword_means(
    space: PhotoSpace, members: Sequence[IndexArray], *, junk: bool
) -> FloatArray:
    """Return each keyword's weighted mean direction; `members` holds its shuffled row indices.

    Photos are weighted by inverse density within the keyword, so that a burst of near-duplicates
    does not dominate the mean. This favors outliers, including junk, so with `junk=True` the
    weights are also multiplied by the squared inlier probability.
    """
    used = np.unique(np.concatenate([space.background_rows, *members]))
    density = np.ones(used[-1] + 1, np.float32)
    for block in iter_blocks(len(used)):
        density[used[block]] = _estimate_density(space, used[block])

    inlier_weights = [np.ones(len(rows), np.float32) for rows in members]
    if junk:
        p_values = np.concatenate([_compute_p_values(space, rows, density) for rows in members])
        sizes = [len(rows) for rows in members]
        inlier_probabilities = estimate_inlier_probabilities(
            p_values, np.repeat(np.arange(len(sizes)), sizes)
        )
        # Squared, because inverse-density weighting raises the weight of outliers.
        inlier_weights = np.split(
            (inlier_probabilities**2).astype(np.float32), np.cumsum(sizes)[:-1]
        )

    means = []
    for rows, weights in zip(members, inlier_weights, strict=True):
        photos = space.compute_directions(rows)
        references = slice(_MAX_REFERENCES)
        similarities = _compute_similarities(photos, rows, photos[references], rows[references])
        others = similarities @ weights[references] * max(len(rows) / _MAX_REFERENCES, 1)
        weights = weights / (1 + others) / np.sqrt(density[rows])
        means.append(weights @ photos / weights.sum())
    return np.array(means, np.float32)


def fit_keyword_subjects(
    space: PhotoSpace, Y: sparse.csr_array, cooccurrences: sparse.csr_array
) -> tuple[FloatArray, FloatArray]:
    """Return each keyword's ridge coefficients and the signal fraction of its unweighted mean.

    The ridge regression of photo directions on keywords separates keywords that co-occur, such as
    grass and lion. The signal fraction is the James-Stein shrinkage factor in [0, 1], which is low
    for a keyword with few, dissimilar photos.
    """
    sums = np.zeros((Y.shape[1], len(space.axes)))
    for block in iter_blocks(Y.shape[0], 8192):
        sums += Y[block].T @ space.compute_directions(np.arange(block.start, block.stop))
    counts = cooccurrences.diagonal().astype(np.float64)
    # The sum of independent unit vectors has an expected squared length of `counts`.
    excess = 1 - counts / np.maximum((sums**2).sum(axis=1), 1e-12)
    signal_fraction = np.clip(excess * counts / (counts - 1), 0, 1)

    gram = cooccurrences.astype(np.float64).toarray(order="F")
    np.fill_diagonal(gram, counts + _L2_PENALTY)
    subjects = linalg.cho_solve(linalg.cho_factor(gram, overwrite_a=True), sums)
    return subjects.astype(np.float32), signal_fraction.astype(np.float32)


def _compute_similarities(
    photos: FloatArray, rows: IndexArray, others: FloatArray, other_rows: IndexArray
) -> FloatArray:
    """Return squared positive cosines in [0, 1], with 0 for a photo paired with itself."""
    cosines = np.maximum(photos @ others.T, 0)
    cosines[rows[:, None] == other_rows] = 0
    return np.asarray(cosines * cosines)


def _estimate_density(space: PhotoSpace, rows: IndexArray) -> FloatArray:
    """Estimate the density of the collection at each of `rows`, from the background sample."""
    similarities = _compute_similarities(
        space.compute_directions(rows), rows, space.background, space.background_rows
    )
    return np.asarray((1 + similarities.sum(axis=1)) / len(space.background))


def _compute_p_values(
    space: PhotoSpace, rows: IndexArray, density: FloatArray
) -> NDArray[np.float64]:
    """Return, per row, the fraction of the background that matches the keyword better."""
    photos = space.compute_directions(rows)
    references, reference_rows = photos[:_MAX_REFERENCES], rows[:_MAX_REFERENCES]

    def score_candidates(candidates: FloatArray, candidate_rows: IndexArray) -> FloatArray:
        total = _compute_similarities(candidates, candidate_rows, references, reference_rows).sum(
            axis=1
        )
        n_others = len(references) - np.isin(candidate_rows, reference_rows)
        return np.asarray(total / n_others / density[candidate_rows])

    null_scores = np.sort(score_candidates(space.background, space.background_rows))
    n_higher = len(null_scores) - np.searchsorted(null_scores, score_candidates(photos, rows))
    return (n_higher + 0.5) / (len(null_scores) + 1)
