import numpy as np
import pytest

from tagkin.annotate import neighbors
from tagkin.annotate.shoots import find_shoots

rng = np.random.default_rng(0)
DISTINCT = rng.normal(size=(100, 128))
ORIGINAL = np.tile(np.arange(100), 3)


def generate_copies(noise):
    return DISTINCT[ORIGINAL] + noise * np.random.default_rng(1).normal(size=(300, 128))


def is_same_partition(first, second):
    return np.array_equal(first[:, None] == first, second[:, None] == second)


def test_near_duplicates_share_a_group():
    assert is_same_partition(find_shoots(generate_copies(0.1)), ORIGINAL)


def test_edited_copies_are_detected_by_equal_keywords():
    Y = np.eye(100)[ORIGINAL]
    assert len(set(find_shoots(generate_copies(0.4)))) == 300
    assert is_same_partition(find_shoots(generate_copies(0.4), Y), ORIGINAL)


def test_kmeans_cells_find_duplicates_in_large_collections(monkeypatch):
    monkeypatch.setattr(neighbors, "ALL_PAIRS_LIMIT", 50)
    monkeypatch.setattr(neighbors, "_CELL_SIZE", 40)
    assert len(set(find_shoots(generate_copies(0.1)))) <= 105
    assert len(set(find_shoots(np.ones((300, 4))))) >= 20


def test_directory_of_copies_does_not_merge_other_directories():
    directories = np.concatenate([np.arange(100) // 10, np.full(200, 99)])
    assert is_same_partition(find_shoots(generate_copies(0.1), groups=directories), ORIGINAL // 10)


def test_large_directory_is_split_at_time_gaps():
    day = np.arange(100) // 20
    times = day * 86400.0 + np.arange(100) * 120
    times[0] = np.nan
    expected = np.where(np.isnan(times), -1, day)
    assert is_same_partition(find_shoots(DISTINCT, groups=["all"] * 100, times=times), expected)


@pytest.mark.parametrize("times", [np.zeros(100), np.full(100, np.nan)])
def test_constant_or_missing_times_merge_no_photos(times):
    assert len(set(find_shoots(DISTINCT, times=times))) == 100
