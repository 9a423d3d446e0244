"""The concepts of Nakamura and Babaguchi's experiments, and the references to score against."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.arrays.validation import FloatArray
from tagkin.concepts.methods import MIN_PHOTOS
from tagkin.errors import InputError
from tagkin.features import CLASSIC_FEATURES
from tagkin.lexicon import find_missing_words, word_distances
from tagkin.metrics import ccj
from tagkin.operations.distances.agreement import RatedPairs, Rating, match_rated_pairs
from tagkin.operations.distances.cache import get_method_features
from tagkin.operations.reproduce.report import describe_missing_words
from tagkin.workspace.workspace import Workspace

MAX_KEYWORDS = 400
"""As in the paper, the most frequent keywords are used."""
MIN_KEYWORDS = 6
MIN_SIMILAR_PAIRS = 3


@dataclass(frozen=True, eq=False)
class Dataset:
    """`X` holds the vectors by feature name. `jcn` is NaN for the keywords that WordNet lacks.

    `jcn` or `rated_pairs` is None if it covers too few of the keywords.
    """

    X: dict[str, FloatArray]
    Y: sparse.csr_array
    keywords: list[str]
    jcn: NDArray[np.float64] | None
    rated_pairs: RatedPairs | None
    notes: list[str]


def load_dataset(workspace: Workspace, ratings: Sequence[Rating]) -> Dataset:
    """Load the features and the references, or raise `InputError` if they are unsuitable."""
    features = get_method_features(workspace, "adaptive")
    if len(features) < 2:
        raise InputError(
            f"The paper fuses several features, but only {features[0]} is selected.",
            remedy=f"Name two or more features, as in --features {','.join(CLASSIC_FEATURES)}.",
        )
    _select_references(workspace, (), ratings)  # Fail before the scan.
    columns, keywords, jcn, rated_pairs, notes = _select_references(workspace, features, ratings)
    photos = workspace.get_photo_set(features)
    X = {name: photos.load_feature(name) for name in features}
    return Dataset(X, photos.Y[:, columns], keywords, jcn, rated_pairs, notes)


def _select_references(
    workspace: Workspace, features: tuple[str, ...], ratings: Sequence[Rating]
) -> tuple[NDArray[np.intp], list[str], NDArray[np.float64] | None, RatedPairs | None, list[str]]:
    """Return the columns and names of the keywords to use, their references, and notes."""
    photos = workspace.get_photo_set(features)
    counts = np.bincount(photos.Y.indices, minlength=len(photos.keywords))
    frequent_count = np.count_nonzero(counts >= MIN_PHOTOS)
    if frequent_count < MIN_KEYWORDS:
        raise InputError(
            f"The experiments need {MIN_KEYWORDS} keywords with {MIN_PHOTOS} photos each, but "
            f"{workspace.source} has {frequent_count}.",
            remedy="Use a collection with more tagged photos.",
        )
    columns = np.sort(np.argsort(-counts, kind="stable")[: min(frequent_count, MAX_KEYWORDS)])
    keywords = [photos.keywords[column] for column in columns]
    missing = find_missing_words(keywords)
    notes = describe_missing_words(missing, "They are left out of CCJ.")
    if frequent_count > MAX_KEYWORDS:
        notes.append(f"The {MAX_KEYWORDS} most frequent of {frequent_count:,} keywords are used.")

    jcn, rated_pairs = _compute_jcn(keywords, missing), match_rated_pairs(keywords, ratings)
    jcn_problem = (
        f"CCJ needs {MIN_KEYWORDS} keywords in WordNet, not all unrelated. WordNet has only "
        f"English nouns, and {len(keywords) - len(missing)} of these keywords."
    )
    similar_count = rated_pairs.is_similar.sum()
    has_ratings = similar_count >= MIN_SIMILAR_PAIRS
    ratings_problem = (
        f"Table 1 needs {MIN_SIMILAR_PAIRS} pairs of keywords that are rated similar, but "
        + (f"the ratings have {similar_count}." if ratings else "no --ratings were given.")
    )
    if jcn is None and not has_ratings:
        raise InputError(
            f"{jcn_problem} {ratings_problem}",
            remedy="Rate pairs of this collection's keywords, and name that file with --ratings.",
        )
    if jcn is None:
        notes.append(f"Figures 2 and 3 are skipped. {jcn_problem}")
    if not has_ratings:
        notes.append(f"{ratings_problem} It is skipped.")
    return columns, keywords, jcn, rated_pairs if has_ratings else None, notes


def _compute_jcn(keywords: list[str], missing: list[str]) -> NDArray[np.float64] | None:
    jcn, is_missing = word_distances(keywords), np.isin(keywords, missing)
    jcn[is_missing] = jcn[:, is_missing] = np.nan
    is_constant = np.isnan(ccj(jcn, jcn))
    return None if len(keywords) - len(missing) < MIN_KEYWORDS or is_constant else jcn
