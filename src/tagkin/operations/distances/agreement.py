"""Scores a distance table against JCN distances or against word-pair ratings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from tagkin.errors import InputError
from tagkin.keywords.lookup import KeywordLookup

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from tagkin.concepts.table import DistanceTable

Rating = tuple[str, str, float]
Interval = tuple[float, float]
SIMILAR_RATING_THRESHOLD = 0.7
"""A pair counts as similar if its rating is at least this fraction of the ratings' range."""


class RatedPairs(NamedTuple):
    """The keyword indices and the score of each rated pair, and whether it counts as similar."""

    first: NDArray[np.intp]
    second: NDArray[np.intp]
    scores: NDArray[np.float64]
    is_similar: NDArray[np.bool_]


@dataclass(frozen=True)
class JcnAgreement:
    """Pearson's correlation with the mapped JCN distance over `n_pairs`, and its 95% interval."""

    ccj: float
    interval: Interval | None
    n_pairs: int
    missing_words: tuple[str, ...]


@dataclass(frozen=True)
class RatingAgreement:
    """Spearman's correlation over the `n_pairs` ratings whose words both have distances.

    `mean_rank` is the mean rank, among all `n_ranked` pairs, of the `n_similar` pairs that are
    rated similar.
    """

    spearman: float
    interval: Interval | None
    n_pairs: int
    n_ratings: int
    mean_rank: float | None
    mean_rank_interval: Interval | None
    n_similar: int
    n_ranked: int


def against_jcn(table: DistanceTable) -> JcnAgreement:
    """Return the paper's CCJ, over the keywords that are in WordNet."""
    from tagkin.lexicon import find_missing_words, word_distances
    from tagkin.metrics.agreement import ccj, compute_ccj_interval

    missing = dict.fromkeys(find_missing_words(table.keywords))
    words = [keyword for keyword in table.keywords if keyword not in missing]
    distances, jcn_distances = table.reindex_distances(words), word_distances(words)
    correlation = ccj(distances, jcn_distances)
    if math.isnan(correlation):
        raise InputError(
            f"WordNet has {len(words)} of the keywords with distances, which is too few or too "
            "unrelated for a correlation. It knows English nouns only.",
            remedy="Give a file of ratings.",
        )
    interval = _get_finite_interval(compute_ccj_interval(distances, jcn_distances))
    return JcnAgreement(correlation, interval, math.comb(len(words), 2), tuple(missing))


def against_ratings(table: DistanceTable, ratings: Sequence[Rating]) -> RatingAgreement:
    """Return Spearman's correlation and the paper's Table 1. Higher ratings mean more similar."""
    from tagkin.metrics.agreement import (
        compute_bootstrap_interval,
        compute_pair_ranks,
        compute_rating_agreement,
    )

    first, second, scores, similar = match_rated_pairs(table.keywords, ratings)
    distances = table.distances[first, second]
    spearman = compute_rating_agreement(distances, scores)
    if math.isnan(spearman):
        raise InputError(
            f"{len(scores)} of the {len(ratings):,} rated pairs are keywords with distances, "
            "which is too few or too uniform for a correlation.",
            remedy="Rate more pairs of this collection's keywords.",
        )
    interval = compute_bootstrap_interval(
        lambda i: compute_rating_agreement(distances[i], scores[i]), len(scores)
    )
    ranks = compute_pair_ranks(table.distances, first[similar], second[similar])
    return RatingAgreement(
        spearman=spearman,
        interval=_get_finite_interval(interval),
        n_pairs=len(scores),
        n_ratings=len(ratings),
        mean_rank=float(ranks.mean()) if len(ranks) else None,
        mean_rank_interval=(
            compute_bootstrap_interval(lambda i: ranks[i].mean(), len(ranks))
            if len(ranks) > 1
            else None
        ),
        n_similar=len(ranks),
        n_ranked=math.comb(len(table.keywords), 2),
    )


def match_rated_pairs(keywords: Sequence[str], ratings: Sequence[Rating]) -> RatedPairs:
    """Return the ratings whose words each match exactly one of `keywords`."""
    import numpy as np

    lookup = KeywordLookup(keywords)
    indices = {keyword: index for index, keyword in enumerate(keywords)}

    def find_matches(word: str) -> list[str]:
        # Rating files list singular forms, while keywords are often plural.
        spellings = (word, word + "s", word + "es")
        return next(filter(None, map(lookup.find_matches, spellings)), [])

    rows, scores = [], []
    for a, b, score in ratings:
        first, second = find_matches(a), find_matches(b)
        if len(first) == len(second) == 1 and first != second:
            rows.append((indices[first[0]], indices[second[0]]))
            scores.append(score)
    pairs = np.array(rows, np.intp).reshape(-1, 2)
    all_scores = [score for _, _, score in ratings] or [0.0]
    threshold = min(all_scores) + SIMILAR_RATING_THRESHOLD * np.ptp(all_scores)
    values = np.array(scores, np.float64)
    return RatedPairs(pairs[:, 0], pairs[:, 1], values, values >= threshold)


def _get_finite_interval(interval: Interval) -> Interval | None:
    return interval if all(map(math.isfinite, interval)) else None
