"""Scores photos for the terms of a query, and ranks them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tagkin.concepts.search.index import SearchIndex, TagStatus

Scores = NDArray[np.float64]

# The score from a related keyword at distance 0. It decays to 0 at `_AVERAGE_DISTANCE`.
_MAX_RELATED_SCORE = 0.15
_AVERAGE_DISTANCE = 0.5
_UNCONFIRMED_SCORE = 0.8
_UNINDEXED_SCORE = 1e-6
# Thresholds on the cosine between a text and a photo. In Corel5k's training set, 99% of the
# keywords with five photos or more have a clear match when they are searched for as text.
_CLEAR_MATCH_COSINE = 0.1
_CLEAR_MATCH_MARGIN = 0.03
# Random letters pass both thresholds for some photo of a large library. So a text without a known
# word also needs this sum of cosine and margin, which 5 of 100 such strings reach in Corel5k.
_MIN_UNKNOWN_TEXT_SUM = 0.185
_MIN_TEXT_COSINE = 0.07


@dataclass(frozen=True, eq=False)
class TermScores:
    """The scores of one query term. Each array has shape `(n_photos,)`.

    `scores` is the estimated probability of a match, `statuses` the `TagStatus`, and
    `probabilities` the annotator's output. `related_columns` is the related keyword whose score
    exceeds that output, or -1.
    """

    scores: Scores
    statuses: NDArray[np.int8]
    probabilities: Scores
    related_columns: NDArray[np.int32]


def score_keyword_term(index: SearchIndex, columns: Sequence[int], n_photos: int) -> TermScores:
    """Score a term that matches any of the keywords in `columns`."""
    probabilities, related_scores = np.zeros(n_photos), np.zeros(n_photos)
    statuses, related_columns = np.zeros(n_photos, np.int8), np.full(n_photos, -1, np.int32)
    for column in columns:
        entries = index.get_entry_slice(column)
        rows, column_statuses = index.rows[entries], index.statuses[entries]
        probabilities[rows] = np.maximum(probabilities[rows], index.probabilities[entries])
        statuses[rows] = np.where(
            (column_statuses > statuses[rows]) | (statuses[rows] == 0),
            column_statuses,
            statuses[rows],
        )
        for other, distance in zip(index.related[column], index.distances[column], strict=True):
            if other >= 0 and distance < _AVERAGE_DISTANCE:
                score = _MAX_RELATED_SCORE * (1 - distance / _AVERAGE_DISTANCE) ** 4
                rows = index.get_tagged_rows(other)
                rows = rows[related_scores[rows] < score]
                related_scores[rows], related_columns[rows] = score, other
    related_columns[related_scores <= probabilities] = -1
    scores = np.select(
        [statuses == TagStatus.TAGGED, statuses == TagStatus.UNCONFIRMED, statuses < 0],
        [1.0, np.maximum(probabilities, _UNCONFIRMED_SCORE), 0.0],
        np.maximum(probabilities, related_scores).clip(_UNINDEXED_SCORE),
    )
    return TermScores(scores, statuses, probabilities, related_columns)


def score_text_similarity(
    similarities: NDArray[np.floating], baseline: NDArray[np.floating], *, has_known_word: bool
) -> TermScores:
    """Score a text term by a sigmoid of the photos' standardized `similarities` to it.

    `baseline` is each photo's similarity to meaningless text. All scores are 0 unless some photo
    clearly matches, since standardizing would otherwise rank noise.
    """
    margins = similarities - baseline
    is_clear_match = (similarities >= _CLEAR_MATCH_COSINE) & (margins >= _CLEAR_MATCH_MARGIN)
    if not has_known_word:
        is_clear_match &= similarities + margins >= _MIN_UNKNOWN_TEXT_SUM
    is_plausible = is_clear_match.any() & (similarities >= _MIN_TEXT_COSINE)
    z = (similarities.astype(np.float64) - similarities.mean()) / max(
        float(similarities.std()), 1e-9
    )
    return to_term_scores(is_plausible / (1 + np.exp(np.minimum(3 - 1.5 * z, 50))))


def to_term_scores(scores: Scores) -> TermScores:
    """Wrap the `scores` of a term that is not a keyword."""
    n_photos = len(scores)
    return TermScores(scores, np.zeros(n_photos, np.int8), scores, np.full(n_photos, -1, "i4"))


def compute_keyword_similarity(
    index: SearchIndex, query: NDArray[np.float32], n_photos: int
) -> Scores:
    """Return the IDF-weighted cosine between `query` and each photo's keyword vector.

    `query` holds one probability per keyword. A photo's vector is 1 for its keywords and the
    indexed probability for the others.
    """
    dots, squares, query_square = np.zeros(n_photos), np.zeros(n_photos), 0.0
    for column, query_value in enumerate(query.tolist()):
        entries = index.get_entry_slice(column)
        rows, statuses = index.rows[entries], index.statuses[entries]
        values = np.where(statuses == 0, index.probabilities[entries], statuses > 0)
        weight = np.log((n_photos + 1) / (values.sum() + 1))
        dots[rows] += weight * query_value * values
        squares[rows] += weight * values**2
        query_square += weight * query_value**2
    cosines: Scores = dots / np.sqrt(squares * query_square + 1e-6)
    return cosines


def rank_photos(
    included: Sequence[TermScores], excluded: Sequence[TermScores]
) -> tuple[NDArray[np.intp], Scores, NDArray[np.bool_]]:
    """Return the ranked rows, every photo's score, and the mask of photos tagged with all terms.

    Tagged matches come first. A photo tagged with an `excluded` keyword is omitted, and any other
    photo's score is multiplied by the probability that it lacks the keyword.
    """
    scores = np.prod([term.scores for term in included], axis=0)
    min_status = np.min([term.statuses for term in included], axis=0)
    is_candidate = scores > _UNINDEXED_SCORE ** len(included) * 1.001
    for term in excluded:
        is_candidate &= term.statuses <= 0
        scores *= 1 - np.where(term.statuses < 0, 0, term.probabilities)
    rows = np.flatnonzero(is_candidate & (min_status >= 0))
    typicality = np.sum([term.probabilities[rows] for term in included], axis=0)
    return (
        rows[np.lexsort((-typicality, -scores[rows], np.negative(min_status[rows])))],
        scores,
        min_status > 0,
    )
