import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import haversine_distances

from tagkin.annotate.coherent.splits import iter_forward_splits
from tagkin.annotate.context.capture import UNKNOWN, Captures
from tagkin.annotate.context.index import ContextIndex
from tagkin.annotate.context.regimes import Regime
from tagkin.arrays.context import PhotoContext
from tagkin.errors import InputError

HOUR, DAY = 3600, 86_400


def build_captures(n_photos, **arrays):
    return Captures.from_context(PhotoContext.from_arrays(n_photos, **arrays))


def build_index(Y, **arrays):
    rows, Y = np.arange(len(Y)), sparse.csr_array(Y, dtype=np.float32)
    weights = np.ones(len(rows), np.float32)
    return ContextIndex(build_captures(len(rows), **arrays), Y, weights, rows, rows, False)


def test_kernel_sums_match_the_sums_over_all_pairs():
    rng = np.random.default_rng(0)
    Y, times = rng.random((12, 3)) < 0.5, rng.uniform(0, 5 * HOUR, 17)
    coordinates = rng.normal((60, 10), 0.01, (17, 2))
    index = build_index(Y, times=times[:12], coordinates=coordinates[:12])
    queries = build_captures(5, times=times[12:], coordinates=coordinates[12:])
    sums = index.compute_features(queries).sums
    kilometers = 6371 * haversine_distances(*np.split(np.radians(coordinates), [12])[::-1])
    hours = np.abs(times[12:, None] - times[:12]) / HOUR
    for name, kernel in ("hours", np.exp(-hours / 2)), ("area", np.exp(-kilometers / 1.5)):
        np.testing.assert_allclose(sums[name].counts.toarray(), kernel @ Y, rtol=1e-3)
        np.testing.assert_allclose(sums[name].masses, kernel.sum(axis=1), rtol=1e-3)


@pytest.mark.parametrize(
    ("directory", "time", "expected"),
    [
        ("a", HOUR, Regime.TAGGED_SESSION),
        ("export", HOUR, Regime.TAGGED_SESSION),
        ("a", DAY, Regime.UNTAGGED_SESSION),
        ("export", DAY, Regime.UNTAGGED_SESSION),
        ("new", 50 * DAY, Regime.OLDER_SHOOT),
        ("new", 101 * DAY, Regime.LATER_SHOOT),
        ("b", 200 * DAY, Regime.LATER_SHOOT),
        ("b", HOUR, UNKNOWN),
        ("a", np.nan, UNKNOWN),
    ],
)
def test_regime_follows_from_time_and_directory(directory, time, expected):
    index = build_index(np.ones((3, 1)), groups=["a", "a", "b"], times=[0, 2 * DAY, 100 * DAY])
    assert index.assign_regimes(build_captures(1, groups=[directory], times=[time]))[0] == expected


def test_one_clock_in_the_far_future_does_not_hide_later_shoots():
    index = build_index(np.ones((101, 1)), times=[*range(0, 100 * DAY, DAY), 30_000 * DAY])
    assert index.assign_regimes(build_captures(1, times=[150 * DAY]))[0] == Regime.LATER_SHOOT


def test_timestamp_shared_by_many_directories_is_dropped():
    times = np.concatenate([np.zeros(12), np.ones(12), np.arange(2, 20)])
    groups = np.concatenate([np.arange(12), np.zeros(30)])
    actual = build_captures(42, times=times, groups=groups).drop_default_times().times
    np.testing.assert_equal(actual, np.where(times == 0, np.nan, times))


def test_invalid_coordinates_are_unknown():
    context = PhotoContext.from_arrays(4, coordinates=[[0, 0], [91, 5], [5, np.nan], [0, 5]])
    assert np.isnan(context.coordinates).all(axis=1).tolist() == [True, True, True, False]
    with pytest.raises(InputError, match=r"shape \(4, 2\)"):
        PhotoContext.from_arrays(4, coordinates=[1, 2])


def test_forward_splits_train_only_on_earlier_photos():
    times = np.random.default_rng(0).integers(30, size=100).astype(float)
    splits = list(iter_forward_splits(times, np.arange(100), np.ones(100, bool)))
    assert len(splits) == 8 and sum(split.is_tested for split in splits).max() == 1
    for split in splits:
        assert times[split.is_training].max() < times[split.is_tested].min()
        assert sorted(split.groups[0]) == np.flatnonzero(~split.is_training).tolist()
