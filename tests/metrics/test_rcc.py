import numpy as np
import pytest

from tagkin.errors import InputError
from tagkin.lexicon import word_distances
from tagkin.metrics import RelevanceComparison, compare_relevance

WORDS = ["tiger", "cat", "garden"]
TIGER, CAT, GARDEN, EMPTY = np.eye(4, 3, dtype=int)


def test_rcc_prefers_related_keywords_and_counts_ties_separately():
    y_true = [TIGER, TIGER, TIGER, TIGER, EMPTY]
    first = [CAT, TIGER, GARDEN, CAT, CAT]
    second = [GARDEN, CAT, TIGER, CAT, TIGER]
    distances = word_distances(WORDS)
    assert compare_relevance(y_true, first, second, distances) == RelevanceComparison(
        rcc=0.5, ties=0.25, losses=0.25, n_photos=4
    )
    assert compare_relevance(y_true, second, first, distances).rcc == 0.25


def test_ground_truth_without_keywords_raises():
    with pytest.raises(InputError, match="has keywords"):
        compare_relevance([EMPTY], [CAT], [CAT], word_distances(WORDS))
