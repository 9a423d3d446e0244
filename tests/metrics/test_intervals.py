from itertools import product

import numpy as np
import pytest
from scipy import stats

from tagkin.metrics import RelevanceComparison
from tagkin.metrics.comparisons import HeldOutComparisons
from tagkin.metrics.intervals import Statistic, compute_jackknife

UNBOUNDED = (-np.inf, np.inf)


def estimate_mean(rows, bounds=UNBOUNDED):
    """Return the statistic of the mean of `rows`, which has a row of items per seed."""
    parts = [
        compute_jackknife(lambda mask, row=row: {"mean": row[mask].mean()}, len(row), bounds)
        for row in rows
    ]
    return Statistic.concatenate([part["mean"] for part in parts])


def test_one_source_of_variance_gives_the_t_interval():
    values = np.random.default_rng(0).normal(size=12)
    expected = tuple(stats.ttest_1samp(values, 0).confidence_interval())
    for rows in (values[None], np.tile(values[:, None], 5)):
        estimate = estimate_mean(rows).compute_estimate()
        assert (estimate.low, estimate.high) == pytest.approx(expected)


def test_interval_covers_the_mean_over_seeds_and_items():
    rng = np.random.default_rng(0)
    estimates = [
        estimate_mean(rng.normal(size=60) + rng.normal(0, 0.2, (3, 1))).compute_estimate()
        for _ in range(300)
    ]
    assert 0.92 < np.mean([estimate.low < 0 < estimate.high for estimate in estimates]) < 0.99


def test_difference_is_paired_and_interval_is_clipped():
    rows = np.array([[0.0, 0.0, 0.5]])
    first, second = estimate_mean(rows + 0.25, (0, 1)), estimate_mean(rows, (0, 1))
    assert second.compute_estimate().low == 0
    difference = (second - first).compute_estimate()
    assert (difference.low, difference.high) == pytest.approx((-0.25, -0.25))


def test_rcc_interval_matches_a_published_wilson_interval():
    # Newcombe (1998), 81 of 263.
    interval = RelevanceComparison(81 / 263, 0, 182 / 263, 263).compute_interval()
    assert interval == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_satisfied_comparisons_match_an_enumeration():
    rng = np.random.default_rng(0)
    semantic, distances = rng.integers(3, size=(2, 9, 7)).astype(float)
    comparisons, mask = HeldOutComparisons.sample(semantic, rng), np.arange(9) > 1
    outcomes = [
        0.5
        if distances[b, a] == distances[c, a]
        else (distances[b, a] < distances[c, a]) == (semantic[b, a] < semantic[c, a])
        for (b, c), a in product(comparisons.pairs, range(7))
        if mask[b] and mask[c] and semantic[b, a] != semantic[c, a]
    ]
    share = comparisons.compute_share(comparisons.count_satisfied(distances), mask)
    assert share == pytest.approx(np.mean(outcomes))
    assert comparisons.compute_share(comparisons.count_satisfied(semantic), mask) == 1
