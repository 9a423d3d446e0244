import numpy as np
import pytest
from scipy.spatial.distance import squareform
from scipy.stats import pearsonr, rankdata, spearmanr

from tagkin.errors import InputError
from tagkin.metrics.agreement import (
    ccj,
    compute_bootstrap_interval,
    compute_ccj_interval,
    compute_pair_ranks,
    compute_rating_agreement,
)

RNG = np.random.default_rng(0)
DISTANCES = RNG.random(45).round(1)
REFERENCE = DISTANCES + RNG.random(45)


def test_ccj_matches_pearsonr_on_non_nan_pairs():
    reference = np.where(np.arange(45) % 7, REFERENCE, np.nan)
    known = ~np.isnan(reference)
    expected = pearsonr(DISTANCES[known], reference[known]).statistic
    assert ccj(squareform(DISTANCES), squareform(reference)) == pytest.approx(expected)


def test_ccj_interval_matches_jackknife_over_keywords():
    distances, reference = squareform(DISTANCES), squareform(REFERENCE)
    subsets = [np.ix_(*[np.delete(np.arange(10), i)] * 2) for i in range(10)]
    error = np.sqrt(9 * np.var([ccj(distances[k], reference[k]) for k in subsets]))
    estimate = ccj(distances, reference)
    assert compute_ccj_interval(distances, reference) == pytest.approx(
        (estimate - 1.96 * error, estimate + 1.96 * error)
    )


def test_rating_agreement_matches_negated_spearmanr():
    assert compute_rating_agreement(DISTANCES, REFERENCE) == pytest.approx(
        -spearmanr(DISTANCES, REFERENCE).statistic
    )


def test_pair_ranks_average_ties():
    first, second = np.triu_indices(10, 1)
    assert (
        compute_pair_ranks(squareform(DISTANCES), second, first).tolist()
        == rankdata(DISTANCES).tolist()
    )


def test_bootstrap_interval_of_mean_matches_normal_interval():
    values = np.random.default_rng(1).normal(size=400)
    expected = values.mean() + np.array([-1.96, 1.96]) * values.std() / 20
    assert compute_bootstrap_interval(lambda i: values[i].mean(), 400) == pytest.approx(
        expected, abs=0.015
    )


@pytest.mark.filterwarnings("error")
def test_bootstrap_interval_ignores_nan_resamples():
    distances = np.arange(4.0)
    interval = compute_bootstrap_interval(
        lambda i: compute_rating_agreement(distances[i], -distances[i]), 4
    )
    assert interval == pytest.approx((1, 1))
    assert np.isnan(compute_bootstrap_interval(lambda _: np.nan, 4)).all()


def test_undefined_correlation_is_nan_and_shape_mismatch_raises():
    assert np.isnan(compute_rating_agreement([1, 2], [2, 1]))
    assert np.isnan(ccj(squareform(DISTANCES), np.ones((10, 10))))
    with pytest.raises(InputError):
        ccj(squareform(DISTANCES), np.ones((9, 9)))
    with pytest.raises(InputError):
        compute_rating_agreement([1, 2, 3], [1, 2])
