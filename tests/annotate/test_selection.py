import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from tagkin.annotate.coherence import Coherence
from tagkin.annotate.selection import Selector
from tagkin.errors import InputError

KEYWORDS = ["animal", "animal|dog", "animal|cat", "sky", "sea"]


def to_blocks(probabilities):
    probabilities = np.array(probabilities, dtype=np.float32)
    return [(np.arange(len(probabilities)), probabilities)]


def get_keywords(selection, photo=0):
    return [KEYWORDS[column] for column in selection.keywords[selection.get_photo_slice(photo)]]


def create_selector(**options):
    return Selector((1, len(KEYWORDS)), keywords=KEYWORDS, **options)


@given(st.integers(0, 1000), st.integers(1, 30), st.floats(0.5, 0.99))
def test_selection_is_the_longest_prefix_that_reaches_the_precision(seed, n_photos, precision):
    probabilities = np.random.default_rng(seed).random((n_photos, 6), np.float32)
    selection = Selector(probabilities.shape).candidates(to_blocks(probabilities)).at(precision)
    ranked = sorted(map(float, probabilities[probabilities >= 0.5]), reverse=True)
    while ranked and np.mean(ranked) < precision:
        ranked.pop()
    assert sorted(selection.probabilities.tolist(), reverse=True) == ranked
    assert selection.expected_wrong == pytest.approx(len(ranked) - sum(ranked), abs=1e-5)


@given(st.integers(0, 1000), st.floats(0.5, 0.95))
def test_hierarchy_keeps_the_precision_and_never_selects_parent_with_child(seed, precision):
    probabilities = np.random.default_rng(seed).random((20, len(KEYWORDS)))
    selector = Selector(probabilities.shape, keywords=KEYWORDS)
    selection = selector.candidates(to_blocks(probabilities)).at(precision)
    assert selection.probabilities.sum() >= precision * len(selection) - 1e-4
    for indicator in (
        selection.to_matrix().toarray(),
        selector.select_top(to_blocks(probabilities), 3).to_matrix().toarray(),
    ):
        assert not (indicator[:, 0] * indicator[:, 1:3].sum(axis=1)).any()


def test_probabilities_below_one_half_are_not_selected():
    probabilities = [[0.99] * 50 + [0.4]]
    assert len(Selector((1, 51)).candidates(to_blocks(probabilities)).at(0.8)) == 50


def test_parent_replaces_a_child_below_the_threshold():
    candidates = create_selector().candidates(to_blocks([[0.97, 0.6, 0.3, 0, 0]]))
    assert get_keywords(candidates.at(0.9)) == ["animal"]
    assert get_keywords(candidates.at(0.55)) == ["animal|dog"]
    assert get_keywords(
        create_selector().select_top(to_blocks([[0.97, 0.45, 0.45, 0.1, 0]]), 2)
    ) == [
        "animal",
        "sky",
    ]
    assert get_keywords(
        create_selector().select_top(to_blocks([[0.97, 0.9, 0.01, 0.1, 0]]), 2)
    ) == [
        "animal|dog",
        "sky",
    ]


def test_known_keywords_exclude_ancestors_and_rejected_ones_descendants():
    likely = to_blocks([[0.9] * 5])
    assert "animal" not in get_keywords(
        create_selector(known=[[0, 1, 0, 0, 0]]).select_top(likely, 5)
    )
    assert get_keywords(create_selector(barred=[[1, 0, 0, 0, 0]]).select_top(likely, 5)) == [
        "sky",
        "sea",
    ]
    assert len(create_selector(known=[[1, 0, 0, 0, 0]]).select_top(likely, 5)) == 4


def test_top_includes_withheld_and_zero_probability_keywords():
    selector = create_selector(withheld=np.array([0, 0, 0, 1, 0], bool))
    probabilities = to_blocks([[0, 0, 0, 0.99, 0]])
    assert get_keywords(selector.select_top(probabilities, 1)) == ["sky"]
    assert [len(selector.select_top(probabilities, n)) for n in (3, 5, 99)] == [3, 5, 5]
    assert len(selector.candidates(probabilities).at(0.5)) == 0


def test_blocks_may_come_in_any_order():
    probabilities = np.random.default_rng(0).random((9, 4), np.float32)
    parts = [
        (rows, probabilities[rows]) for rows in (np.array([8, 2, 5]), np.array([0, 1, 3, 4, 6, 7]))
    ]
    selector = Selector((9, 4))
    assert (
        selector.select_top(parts, 2).to_matrix()
        != selector.select_top(to_blocks(probabilities), 2).to_matrix()
    ).nnz == 0
    assert len(selector.candidates([]).at(0.8)) == 0


def create_coherence():
    return Coherence.fit(
        sparse.csr_array(np.repeat([[1, 1, 0], [0, 0, 1]], 20, axis=0).astype("f"))
    )


def test_top_prefers_cooccurring_keywords():
    selector = Selector((1, 3), coherence=create_coherence())
    assert selector.select_top(to_blocks([[0.9, 0.3, 0.4]]), 2).keywords.tolist() == [0, 1]


def test_known_keyword_raises_cooccurring_keywords():
    before = np.full((2, 3), 0.3, np.float32)
    after = create_coherence().condition_on_known(
        before, sparse.csr_array([[1.0, 0, 0], [0, 0, 0]])
    )
    assert after[0, 0] == 1 and after[0, 1] > 1.5 * after[0, 2]
    np.testing.assert_allclose(after[1], before[1], rtol=1e-6)


@pytest.mark.parametrize("precision", [0, 1.5, float("nan")])
def test_invalid_precision_raises(precision):
    with pytest.raises(InputError, match="precision"):
        create_selector().candidates([]).at(precision)
