"""Agreement of concept distances with JCN and with human ratings (Nakamura and Babaguchi)."""

import warnings
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tagkin.arrays.vectors import iter_blocks
from tagkin.errors import InputError

MIN_PAIRS = 3
_BLOCK_PAIRS = 1 << 18


def ccj(distances: ArrayLike, jcn_distances: ArrayLike) -> float:
    """Return Pearson's correlation with mapped JCN, over the pairs that are NaN in neither."""
    values, reference = _get_upper_triangle(distances), _get_upper_triangle(jcn_distances)
    if values.shape != reference.shape:
        raise InputError("distances and jcn_distances must cover the same keywords.")
    known = ~(np.isnan(values) | np.isnan(reference))
    return _compute_pearson(values[known], reference[known])


def compute_rating_agreement(distances: ArrayLike, ratings: ArrayLike) -> float:
    """Return Spearman's correlation between negated distances and similarity ratings.

    It is 1 when a higher rating always corresponds to a smaller distance.
    """
    from scipy.stats import rankdata

    values, reference = np.asarray(distances, np.float64), np.asarray(ratings, np.float64)
    if values.ndim != 1 or values.shape != reference.shape:
        raise InputError("distances and ratings must be 1-D, with one entry for each pair.")
    return _compute_pearson(rankdata(-values), rankdata(reference))


def compute_pair_ranks(
    distances: ArrayLike, first: ArrayLike, second: ArrayLike
) -> NDArray[np.float64]:
    """Return the rank of each pair `(first[i], second[i])` among all pairs (Table 1).

    The nearest pair has rank 1. Ties get their mean rank, and NaN distances are not counted.
    """
    matrix = np.asarray(distances)
    ordered = np.sort(_get_upper_triangle(matrix))
    selected = matrix[np.asarray(first, np.intp), np.asarray(second, np.intp)]
    ranks = (
        np.searchsorted(ordered, selected) + np.searchsorted(ordered, selected, "right") + 1
    ) / 2
    return np.where(np.isnan(selected), np.nan, ranks)


def compute_bootstrap_interval(
    statistic: Callable[[NDArray[np.intp]], float], n_items: int, n_resamples: int = 1000
) -> tuple[float, float]:
    """Return the 95% percentile bootstrap interval of `statistic(indices)`, with a fixed seed.

    Resamples whose statistic is NaN, such as the correlation of a constant sample, are ignored.
    """
    from scipy import stats

    # SciPy's own interval is NaN, with a warning, if any resample is NaN.
    with warnings.catch_warnings(action="ignore", category=stats.DegenerateDataWarning):
        values = stats.bootstrap(
            (np.arange(n_items),),
            statistic,
            n_resamples=n_resamples,
            vectorized=False,
            method="percentile",
            rng=0,
        ).bootstrap_distribution
    if np.isnan(values).all():
        return np.nan, np.nan
    low, high = np.nanquantile(values, [0.025, 0.975])
    return float(low), float(high)


def compute_ccj_interval(distances: ArrayLike, jcn_distances: ArrayLike) -> tuple[float, float]:
    """Return the 95% interval of `ccj`, by a jackknife over keywords, since pairs are dependent."""
    replicates = compute_ccj_replicates(distances, jcn_distances)
    if len(replicates) <= MIN_PAIRS:
        return np.nan, np.nan
    margin = 1.96 * np.sqrt((len(replicates) - 1) * replicates.var())
    low, high = np.clip(ccj(distances, jcn_distances) + np.array([-margin, margin]), -1, 1)
    return float(low), float(high)


def compute_ccj_replicates(distances: ArrayLike, jcn_distances: ArrayLike) -> NDArray[np.float64]:
    """Return `ccj` without each keyword in turn. Keywords without a known pair are skipped."""
    values, reference = np.asarray(distances), np.asarray(jcn_distances)
    # Each keyword's contribution to the six sufficient statistics of the correlation.
    partial_sums = np.zeros((len(values), 6))
    for block in iter_blocks(len(values), 1 + _BLOCK_PAIRS // max(len(values), 1)):
        known = ~(np.isnan(values[block]) | np.isnan(reference[block]))
        np.fill_diagonal(known[:, block], False)
        x, y = (np.where(known, m[block], 0).astype(np.float64) for m in (values, reference))
        sums = [known.sum(axis=1), x.sum(axis=1), y.sum(axis=1)]
        partial_sums[block] = np.transpose(
            [*sums, *map(np.vecdot, (x, y, x), (x, y, y), strict=True)]
        )
    partial_sums = partial_sums[partial_sums[:, 0] > 0]
    n, x, y, xx, yy, xy = (partial_sums.sum(axis=0) / 2 - partial_sums).T
    with np.errstate(divide="ignore", invalid="ignore"):
        replicates = (n * xy - x * y) / np.sqrt((n * xx - x * x) * (n * yy - y * y))
    return np.where(np.isfinite(replicates), replicates, np.nan)


def _get_upper_triangle(distances: ArrayLike) -> NDArray[np.floating]:
    matrix = np.asarray(distances)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"distances must be a square matrix, not of shape {matrix.shape}.")
    return np.asarray(matrix[~np.tri(len(matrix), dtype=bool)])


def _compute_pearson(x: NDArray[np.floating], y: NDArray[np.floating]) -> float:
    """Return Pearson's correlation, or NaN for constant input or fewer than `MIN_PAIRS` values."""
    if len(x) < MIN_PAIRS or np.ptp(x) == 0 or np.ptp(y) == 0:
        return np.nan
    return float(np.corrcoef(x, y)[0, 1])
