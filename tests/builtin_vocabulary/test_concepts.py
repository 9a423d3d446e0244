"""The data files of the built-in vocabulary, and name matching."""

from collections import Counter

import numpy as np
import pytest

from tagkin.builtin_vocabulary.concepts import LANGUAGES, build_paths, load_concepts
from tagkin.builtin_vocabulary.matching import detect_language, find_builtin_language, find_concept
from tagkin.builtin_vocabulary.text_vectors import load_text_vectors
from tagkin.features import DEFAULT_TEXT_FEATURE, create_extractor
from tagkin.keywords import fold_keyword, normalize_keyword


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_name_is_one_clean_level_of_one_concept(language):
    names = [name for concept in load_concepts() for name in concept.names[language]]
    assert all(name and name == normalize_keyword(name) for name in names)
    assert not [name for name in names if set(name) & set("|;,")]
    assert [name for name, count in Counter(map(fold_keyword, names)).items() if count > 1] == []
    assert [find_concept(path, language) for path in build_paths(language)] == list(
        range(len(load_concepts()))
    )


def test_roots_are_categories_and_no_category_is_below_a_keyword():
    concepts = load_concepts()
    assert sum(not concept.is_category for concept in concepts) > 1900
    for concept in concepts:
        if concept.parent is None:
            assert concept.is_category
        elif concept.is_category:
            assert concepts[concept.parent].is_category


def test_packaged_vectors_match_the_encoder_and_the_prompts(monkeypatch):
    monkeypatch.delenv("TAGKIN_MODELS", raising=False)
    vectors = load_text_vectors(create_extractor(DEFAULT_TEXT_FEATURE).get_text_encoder().version)
    assert vectors is not None, "Run scripts/build_builtin_vectors.py."
    assert vectors.shape == (len(load_concepts()), 768)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-3)
    assert load_text_vectors("another encoder") is None


@pytest.mark.parametrize(
    ("keyword", "language", "expected"),
    [
        ("My animals|Dogs", "en", "dog"),
        ("butterflies", "en", "butterfly"),
        ("cloud", "en", "clouds"),
        ("ocean", "en", "sea"),
        ("glass", "en", "glass"),
        ("glasses", "en", "glasses"),
        ("Hunde", "de", "dog"),
        ("Vögel", "de", "bird"),
        ("oiseaux", "fr", "bird"),
        ("leones", "es", "lion"),
        ("Hund", "en", None),
        ("dog|Rex", "en", None),
    ],
)
def test_find_concept(keyword, language, expected):
    index = find_concept(keyword, language)
    assert (None if index is None else load_concepts()[index].names["en"][0]) == expected


def test_language_detection():
    assert detect_language([]) == "en"
    assert detect_language(["Hund", "Strand", "Oslo", "dog"]) == "de"
    assert find_builtin_language("Animaux|Mammifères|chien") == "fr"
    assert find_builtin_language("Animals|dog") is None


def test_an_override_moves_the_descendants():
    paths = build_paths("en", {find_concept("dog", "en"): "Pets|Dogs"})
    assert {"Pets|Dogs|beagle", "Animals|Mammals|cat"} <= set(paths)
    assert not [path for path in paths if path.startswith("Animals|Mammals|dog")]
