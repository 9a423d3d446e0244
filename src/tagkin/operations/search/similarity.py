"""Scores for the queries that need feature vectors: free text and an example photo."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tagkin.concepts.search.scoring import (
    TermScores,
    compute_keyword_similarity,
    score_text_similarity,
    to_term_scores,
)
from tagkin.errors import InputError
from tagkin.features import DEFAULT_TEXT_FEATURE
from tagkin.filesystem.urls import is_url
from tagkin.operations.search.indexing import LibraryIndex, split_rows
from tagkin.workspace.workspace import Workspace

_CENTERING_SAMPLE_SIZE = 5000
_KEYWORD_WEIGHT = 0.5
# Their mean similarity to a photo is what a text without meaning achieves.
_NONSENSE_WORDS = ("vrkt", "pflmz", "uoqja", "hhjkw")


def score_texts(
    workspace: Workspace, library_index: LibraryIndex, texts: Sequence[str]
) -> list[TermScores]:
    """Score every photo against each of `texts` with the text encoder."""
    # `encode_keywords` treats `|` as a level separator and would encode only the last level.
    names = [text.replace("|", " ") for text in texts]
    text_vectors = workspace.extractors.encode_keywords([*names, *_NONSENSE_WORDS])
    photos = library_index.photos or workspace.get_photo_set()
    batches = split_rows(np.arange(len(photos)))
    similarities = np.vstack(
        [photos.load_feature(DEFAULT_TEXT_FEATURE, rows) @ text_vectors.T for rows in batches]
    )
    baseline = similarities[:, len(texts) :].mean(axis=1)
    return [
        score_text_similarity(
            similarities[:, column], baseline, has_known_word=has_known_word(name)
        )
        for column, name in enumerate(names)
    ]


def has_known_word(text: str) -> bool:
    """Return whether `text` has a noun of WordNet or of the built-in vocabulary's languages.

    Those cover few languages, so any text with a character outside ASCII counts too.
    """
    from tagkin.builtin_vocabulary.concepts import LANGUAGES
    from tagkin.builtin_vocabulary.matching import find_concept
    from tagkin.lexicon.senses import find_keyword_senses

    return not text.isascii() or any(
        find_keyword_senses(word)
        or any(find_concept(word, language) is not None for language in LANGUAGES)
        for word in text.split()
    )


def score_example_photo(
    workspace: Workspace, library_index: LibraryIndex, example: Path
) -> TermScores:
    """Score every photo by visual and keyword similarity to `example`, which itself scores 0."""
    from tagkin.annotate.selection import predicted_blocks
    from tagkin.arrays.vectors import normalize_rows
    from tagkin.learning.fitted_model import get_model

    photos = library_index.photos or workspace.get_photo_set()
    if not is_url(example):
        example_set, example_row = workspace.with_source(example).get_photo_set(), 0
    elif str(example) in photos.paths:
        example_set, example_row = photos, photos.paths.index(str(example))
    else:
        raise InputError(
            f"{example} is not a photo of {workspace.source}.", remedy="Check the photo's address."
        )
    example_photo = example_set.photos[example_row]
    vector = example_set.load_vectors(np.array([example_row]))
    sample = np.arange(0, len(photos), len(photos) // _CENTERING_SAMPLE_SIZE + 1)
    # Shrink the mean toward zero: with few photos, centering would cancel most of each vector.
    center: Any = photos.load_vectors(sample).sum(axis=0) / (len(sample) + 2)
    query_vector = normalize_rows(vector - center)[0]
    batches = split_rows(np.arange(len(photos)))
    cosines = np.concatenate(
        [normalize_rows(photos.load_vectors(rows) - center) @ query_vector for rows in batches]
    )
    scores = (1 + cosines.astype(np.float64)) / 2

    if photos.is_tagged.any():
        model = library_index.model or get_model(workspace)
        [(_, [probabilities])] = predicted_blocks(model.keyword_model, vector, together=False)
        probabilities[
            model.keyword_index.to_matrix_with_ancestors([example_photo.keywords]).indices
        ] = 1
        keyword_similarities = compute_keyword_similarity(
            library_index.index, probabilities, len(photos)
        )
        scores += _KEYWORD_WEIGHT * (keyword_similarities - scores)
    scores[[row for row, path in enumerate(photos.paths) if path == example_photo.path]] = 0
    return to_term_scores(scores.clip(0, 1))
