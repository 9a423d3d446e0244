from itertools import product

import numpy as np
import pytest

from tagkin.lexicon import (
    compute_jcn_similarities,
    find_missing_words,
    map_similarity_to_distance,
    word_distances,
)
from tagkin.lexicon.nouns import load_nouns
from tagkin.lexicon.senses import find_keyword_senses


@pytest.mark.parametrize(
    ("pair", "expected"),
    [("apple bath", 0.061), ("earth lighthouse", 0.066), ("elephant lion", 0.096)],
)
def test_similarities_match_nltk_with_add_one_counts(pair, expected):
    assert compute_jcn_similarities(pair.split())[0, 1] == pytest.approx(expected, abs=5e-4)


def test_similarities_match_brute_force_over_senses():
    nouns = load_nouns()
    information = nouns.information
    words = ["sky", "giraffe", "zebra", "water", "Paris", "people", "bridge", "person"]

    def compute_denominator(a, b):
        shared = list(nouns.get_subsumers(a) & nouns.get_subsumers(b))
        return information[a] + information[b] - 2 * information[shared].max()

    senses = [find_keyword_senses(word) for word in words]
    expected = [
        [min(compute_denominator(*pair) for pair in product(a, b)) for b in senses] for a in senses
    ]
    np.testing.assert_allclose(1 / compute_jcn_similarities(words), expected, atol=1e-12)


def test_mapping_decreases_continuously_from_one_to_zero():
    curve = map_similarity_to_distance(np.linspace(0, 3, 300_001))
    assert (np.diff(curve) <= 0).all()
    assert np.abs(np.diff(curve)).max() < 3e-4
    assert map_similarity_to_distance([0, 0.06, 0.1, np.inf]) == pytest.approx([1, 1, 0.6, 0])


@pytest.mark.parametrize(
    ("keyword", "lemma"),
    [
        ("Horses", "horse"),
        ("geese", "goose"),
        ("churches", "church"),
        ("polar bears", "polar_bear"),
        ("snow geese", "snow goose"),
        ("light house", "lighthouse"),
        ("ice-cream", "ice cream"),
        ("old polar bears on ice", "polar bear"),
        ("Animals|Pets|Dog", "dog"),
        ("automobile", "car"),
    ],
)
def test_forms_of_one_word_are_at_distance_zero(keyword, lemma):
    assert word_distances([keyword, lemma])[0, 1] == 0


def test_ancestor_levels_disambiguate_the_sense():
    distances = word_distances(["Birds|crane", "Devices|crane", "heron", "derrick"])
    assert distances[0, 2] < distances[1, 2]
    assert distances[1, 3] < distances[0, 3]


def test_missing_words_are_reported_and_have_distance_one():
    words = ["dog", "Pets|Schnuffi", "犬", "room 12", "", "pets|schnuffi"]
    assert find_missing_words(words) == words[1:]
    expected = 1 - np.eye(6)
    expected[1, 5] = expected[5, 1] = 0
    np.testing.assert_array_equal(word_distances(words), expected)
    assert word_distances([]).shape == (0, 0)
