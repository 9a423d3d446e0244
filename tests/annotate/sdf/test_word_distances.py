import numpy as np
import pytest

from tagkin.annotate.sdf.word_distances import merge_word_distances
from tagkin.errors import InputError
from tagkin.lexicon import word_distances


def test_word_distance_precedence_is_user_wordnet_fallback():
    words = ["dog", "cat", "sky", "car", "tree", "boat", "Schnuffi", "Xqz"]
    wordnet = word_distances(words)
    user_distances = np.full((8, 8), np.nan)
    user_distances[0, 1] = user_distances[1, 0] = 0.123
    fallback = wordnet / 4
    fallback[6] = fallback[:, 6] = fallback[0]  # "Schnuffi" has the fallback distances of "dog".
    fallback[7] = fallback[:, 7] = np.nan
    distances, missing = merge_word_distances(8, words, user_distances, fallback)
    assert missing == ["Schnuffi", "Xqz"]
    assert distances[0, 1] == 0.123
    np.testing.assert_array_equal(distances[2:6, :6], wordnet[2:6, :6])
    assert distances[6, 0] < 0.5 < 0.9 < distances[6, 2]
    np.testing.assert_array_equal(distances[7], [1] * 7 + [0])
    np.testing.assert_array_equal(distances, distances.T)


def test_word_distances_default_to_one():
    np.testing.assert_array_equal(merge_word_distances(3, None, None, None)[0], 1 - np.eye(3))


@pytest.mark.parametrize("table", [np.eye(3), -np.eye(2), [[0, 1], [0.5, 0]], "jcn"])
def test_invalid_word_distances_raise(table):
    with pytest.raises(InputError, match="word_distances must"):
        merge_word_distances(2, None, table, None)
