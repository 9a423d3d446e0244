import numpy as np
import pytest

from tagkin.annotate.teaching import teaching_order

SUBJECT = np.repeat(np.arange(6), [60, 30, 10, 5, 3, 2])
X = np.eye(32)[SUBJECT] + 0.005 * np.random.default_rng(0).normal(size=(len(SUBJECT), 32))


@pytest.mark.parametrize("Y", [None, np.zeros((len(X), 0)), np.zeros((len(X), 2))])
def test_distinct_subjects_each_get_an_example_first(Y):
    assert sorted(SUBJECT[teaching_order(X, Y, 6)]) == list(range(6))


def test_subjects_without_an_example_come_first():
    Y = np.isin(np.arange(len(X)), [0, 60])[:, None]
    assert SUBJECT[teaching_order(X, Y, 4)].tolist() == [2, 3, 4, 5]


def test_tagged_and_skipped_photos_are_excluded():
    order = teaching_order(X, (SUBJECT == 0)[:, None], 1000, skip=SUBJECT == 1)
    assert sorted(order) == list(range(90, 110))
    assert len(teaching_order(X, np.ones((len(X), 1)), 5)) == 0
