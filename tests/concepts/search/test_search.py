import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from tagkin.concepts.search import index as search_index
from tagkin.concepts.search.index import SearchIndex
from tagkin.concepts.search.query import parse_query
from tagkin.concepts.search.scoring import rank_photos, score_keyword_term
from tagkin.errors import InputError

KEYWORDS = {"dog", "new", "new york", "york", "night", "-5°c", "smith, john", "f-16"}


def is_keyword(text):
    return text.strip().lower() in KEYWORDS


@pytest.mark.parametrize(
    ("query", "terms"),
    [
        ("New York night", ["New York", "night"]),
        ("new, york", ["new", "york"]),
        ("dog -new york night", ["dog", "not new york", "night"]),
        ('dog -"city lights"', ["dog", "not city lights"]),
        ("Smith, John", ["Smith, John"]),
        ('"Smith, John" f-16', ["Smith, John", "f-16"]),
        ("dog -5°C", ["dog", "-5°C"]),
        ("a wet dog", ["dog", "a wet dog"]),
        ('"hot dog"', ["hot dog"]),
        ("dog dog; ,", ["dog"]),
    ],
)
def test_a_query_is_split_into_the_longest_keywords(query, terms):
    assert [
        ("" if t.included else "not ") + t.text for t in parse_query(query, is_keyword)
    ] == terms


@given(st.text('dog new-",; \t', max_size=30))
def test_any_text_gives_terms_that_are_not_blank(query):
    assert all(term.text.strip() for term in parse_query(query, is_keyword))


def test_oversized_query_is_rejected():
    with pytest.raises(InputError, match="Shorten"):
        parse_query("dog " * 10_000, is_keyword)


def build_index(statuses, probabilities, related=None, block_size=1000):
    statuses = sparse.csr_array(np.array(statuses, np.int8))
    probabilities = np.array(probabilities, np.float32)
    rows = np.arange(len(probabilities))
    blocks = [(part, probabilities[part]) for part in np.split(rows, rows[block_size::block_size])]
    related = np.array(related or [[-1]] * statuses.shape[1], np.int32)
    return SearchIndex.build(statuses, blocks, related, np.full(related.shape, 0.1, np.float32))


def test_index_keeps_the_top_entries_of_the_dense_matrix(monkeypatch):
    monkeypatch.setattr(search_index, "TAIL_LENGTH", 6)
    probabilities = (np.random.default_rng(0).random((300, 4)) ** 40).astype(np.float32)
    index = build_index(np.zeros((300, 4)), probabilities, block_size=7)
    for column, values in enumerate(probabilities.T):
        expected = np.argsort(-values)[: (values >= search_index.MIN_PROBABILITY).sum() + 6]
        entries = index.get_entry_slice(column)
        assert index.rows[entries].tolist() == sorted(expected)
        assert np.array_equal(index.probabilities[entries], values[index.rows[entries]])


def test_tagged_photos_rank_first_and_rejected_are_omitted():
    statuses = [[0, 0], [2, 0], [-1, 2], [1, 0], [0, 2], [2, 0], [0, 0]]
    probabilities = [[0.99], [0.1], [0.9], [0.9], [0.001], [0.8], [0.0]]
    scores = score_keyword_term(build_index(statuses, probabilities, [[1], [0]]), [0], 7)
    order, _, tagged = rank_photos([scores], [])
    assert order.tolist() == [5, 1, 3, 0, 4]
    assert np.flatnonzero(tagged).tolist() == [1, 3, 5]
    assert scores.related_columns[[0, 4]].tolist() == [-1, 1]


def test_excluded_keyword_omits_tagged_and_demotes_likely_photos():
    index = build_index([[2, 2], [2, 0], [2, 0]], [[0.9, 0.2], [0.9, 0.9], [0.5, 0.01]])
    order, _, _ = rank_photos(
        [score_keyword_term(index, [0], 3)], [score_keyword_term(index, [1], 3)]
    )
    assert order.tolist() == [2, 1]
