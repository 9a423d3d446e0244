"""The word distances that SD is computed from, merged from up to three sources."""

from typing import Any

import numpy as np

from tagkin import lexicon
from tagkin.annotate.sdf.constraints import Float64Array
from tagkin.errors import InputError


def merge_word_distances(
    n_keywords: int, keywords: list[str] | None, word_distances: Any, fallback: Any
) -> tuple[Float64Array, list[str]]:
    """Return a complete distance matrix in [0, 1], and the keywords not found in WordNet.

    Each pair takes its distance from `word_distances`, else WordNet, else `fallback`, else 1. Both
    matrices may be None or contain NaN.
    """
    distances = _check_distance_matrix(word_distances, n_keywords, "word_distances")
    np.fill_diagonal(distances, 0)
    missing: list[str] = []
    if keywords is not None and np.isnan(distances).any():
        is_missing = np.isin(keywords, lexicon.find_missing_words(keywords))
        wordnet = lexicon.word_distances(keywords)
        wordnet[(is_missing | is_missing[:, None]) & (wordnet > 0)] = np.nan
        distances = np.where(np.isnan(distances), wordnet, distances)
        missing = [
            keywords[i] for i in np.flatnonzero(is_missing & np.isnan(distances).any(axis=1))
        ]
    if fallback is not None:
        rescaled = lexicon.on_jcn_scale(
            _check_distance_matrix(fallback, n_keywords, "fallback_distances")
        )
        distances = np.where(np.isnan(distances), rescaled, distances)
    return np.nan_to_num(distances, nan=1.0), missing


def _check_distance_matrix(matrix: Any, n_keywords: int, name: str) -> Float64Array:
    """Validate a distance matrix and return a copy, scaled down if its maximum exceeds 1."""
    if matrix is None:
        return np.full((n_keywords, n_keywords), np.nan)
    try:
        values = np.array(matrix, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a matrix of numbers: {error}") from error
    if values.shape != (n_keywords, n_keywords):
        raise InputError(
            f"{name} must have a row and a column for each of {n_keywords} keywords, "
            f"but has shape {values.shape}."
        )
    if np.isinf(values).any() or (values < -1e-6).any():
        raise InputError(
            f"{name} must be finite and not negative.", remedy="Use NaN where unknown."
        )
    if not np.allclose(values, values.T, atol=1e-5, equal_nan=True):
        raise InputError(f"{name} must be symmetric.")
    scaled: Float64Array = np.maximum(values + values.T, 0) / (2 * np.nanmax(values, initial=1.0))
    return scaled
