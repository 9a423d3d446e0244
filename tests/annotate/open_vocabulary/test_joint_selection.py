import numpy as np
import pytest
from scipy import sparse

from tagkin.annotate.open_vocabulary.joint_selection import (
    SpecificCoherence,
    compute_suppression,
    find_conflicts,
)
from tagkin.annotate.selection import Selector


@pytest.mark.parametrize(
    ("cosine", "exclusive", "lookalike", "is_compatible", "expected"),
    [
        (0.8, ["", ""], ["", ""], False, True),
        (0.8, ["", ""], ["", ""], True, False),
        (0.6, ["", ""], ["", ""], False, False),
        (0.6, ["", ""], ["animal", "animal"], False, True),
        (0.6, ["", ""], ["animal", "vehicle"], False, False),
        (0.2, ["", ""], ["animal", "animal"], False, False),
        (0.0, ["season", "season"], ["", ""], False, True),
    ],
)
def test_find_conflicts(cosine, exclusive, lookalike, is_compatible, expected):
    vectors = np.array([[1, 0], [cosine, np.sqrt(1 - cosine**2)]], np.float32)
    compatible = sparse.csr_array([[False, is_compatible], [False, False]])
    conflicts = find_conflicts(vectors, exclusive, lookalike, compatible)
    assert conflicts.toarray().tolist() == [[0, expected], [expected, 0]]


def test_suppression_keeps_one_of_two_conflicting_keywords_even_in_a_tie():
    conflicts = sparse.csr_array([[0, 1, 0], [1, 0, 0], [0, 0, 0]], dtype=np.float32)
    priorities = np.array([[0.5, 0.9, 0.1], [0.7, 0.7, 0.9]], np.float32)
    is_kept = compute_suppression(priorities, conflicts) == 1
    assert is_kept.tolist() == [[False, True, True], [True, False, True]]


@pytest.mark.parametrize(
    ("beagle", "expected"), [(0.48, {"dog|beagle", "sea"}), (0.3, {"dog", "sea"})]
)
def test_a_descendant_replaces_its_ancestor_only_if_it_is_nearly_as_probable(beagle, expected):
    keywords = ["dog", "dog|beagle", "sea"]
    selector = Selector((1, 3), keywords=keywords, coherence=SpecificCoherence.create_neutral(3))
    block = np.array([0]), np.array([[0.9, beagle, 0.2]], np.float32)
    assert {keywords[column] for column in selector.select_top([block], 2).keywords} == expected
