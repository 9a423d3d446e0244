"""Synonym detection.

Co-occurrence is not evidence of synonymy: `cars` and `tracks` co-occur. A pair is reported if its
keywords are substitutes for each other, or if their names match and their photos are similar.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit

from tagkin.arrays.validation import FloatArray
from tagkin.arrays.vectors import argsort_top_k, iter_blocks, normalize_rows
from tagkin.concepts.audit.name_relations import NameComparator, NameRelation
from tagkin.concepts.audit.substitution import compute_substitution_log_odds
from tagkin.concepts.exemplars import Exemplars

_VISUAL_NEIGHBOR_COUNT = 12
_NAME_NEIGHBOR_COUNT = 3
_MIN_VISUAL_SIMILARITY = 0.2
# Log-odds offsets by name relation. Two unrelated dictionary words are rarely synonyms.
_SUBSTITUTION_OFFSETS = {NameRelation.DIFFERENT_SENSE: -1.5, NameRelation.NESTED: -np.inf}
_DEFAULT_SUBSTITUTION_OFFSET = 2.5
_MEANING_OFFSETS = {
    NameRelation.SAME_SENSE: 2.5,
    NameRelation.DIFFERENT_SENSE: -2.5,
    NameRelation.ONE_UNKNOWN: 0.0,
    NameRelation.BOTH_UNKNOWN: -0.5,
}
_TRANSLATION_OFFSET = 2.5
# Users often distinguish two words of the same meaning on purpose, so that score is capped.
_MAX_MEANING_SCORE = 0.7


class Synonym(NamedTuple):
    """Two keyword columns, less frequent first. `reason` is `use`, `spelling` or `meaning`."""

    keyword: int
    other: int
    score: float
    reason: str
    n_both: int


def find_synonyms(
    exemplars: Exemplars, Y: Any, keywords: Sequence[str], name_vectors: FloatArray | None = None
) -> list[Synonym]:
    """Return the candidate pairs with a positive score, by descending score."""
    Y = sparse.csr_array(Y, dtype=np.float32)
    cooccurrence = sparse.csr_array(Y.T @ Y)
    cooccurrence.sort_indices()
    names = NameComparator(keywords)
    name_vectors = None if name_vectors is None else normalize_rows(name_vectors)
    visual_neighbors = _find_nearest_neighbors(exemplars.centroids, _VISUAL_NEIGHBOR_COUNT)
    name_neighbors = (
        visual_neighbors[:, :0]
        if name_vectors is None
        else _find_nearest_neighbors(name_vectors, _NAME_NEIGHBOR_COUNT)
    )
    ranks = {
        (a, b): rank
        for a, row in enumerate(visual_neighbors.tolist())
        for rank, b in enumerate(row)
    }
    neighbors = np.hstack([visual_neighbors, name_neighbors]).tolist()
    pairs = names.find_candidate_pairs() | {
        (min(a, b), max(a, b)) for a, row in enumerate(neighbors) for b in row
    }

    synonyms = []
    for pair in sorted(pairs):
        a, b = sorted(
            pair, key=lambda column: (exemplars.counts[column], names.is_in_wordnet(column))
        )
        if exemplars.counts[a] == 0:
            continue
        relation, n_both = names.classify_pair(a, b), int(cooccurrence[a, b])
        similarity = float(exemplars.centroids[a] @ exemplars.centroids[b])
        scores = {"use": 0.0}
        if similarity > _MIN_VISUAL_SIMILARITY:
            default_rank = 2 * _VISUAL_NEIGHBOR_COUNT
            pair_ranks = ranks.get((a, b), default_rank), ranks.get((b, a), default_rank)
            log_odds = compute_substitution_log_odds(
                exemplars, Y, (a, b), n_both=n_both, ranks=pair_ranks, name_vectors=name_vectors
            )
            scores["use"] = expit(
                log_odds + _SUBSTITUTION_OFFSETS.get(relation, _DEFAULT_SUBSTITUTION_OFFSET)
            )
        if relation in (NameRelation.SAME_LEAF, NameRelation.SAME_LETTERS, NameRelation.TYPO):
            is_in_wordnet = names.is_in_wordnet(a) or names.is_in_wordnet(b)
            count_ratio = exemplars.counts[a] / exemplars.counts[b]
            scores["spelling"] = expit(
                _compute_spelling_log_odds(relation, similarity, is_in_wordnet, count_ratio)
            )
        elif relation in _MEANING_OFFSETS:
            log_odds = 5 * (similarity - 0.7) + _MEANING_OFFSETS[relation]
            if name_vectors is None:
                log_odds -= 1 if relation is NameRelation.SAME_SENSE else np.inf
            else:
                log_odds += 60 * (float(name_vectors[a] @ name_vectors[b]) - 0.965)
                foreign, known = (b, a) if names.is_in_wordnet(a) else (a, b)
                if relation is NameRelation.ONE_UNKNOWN and name_neighbors[foreign, 0] == known:
                    log_odds += _TRANSLATION_OFFSET
            scores["meaning"] = _MAX_MEANING_SCORE * expit(log_odds)
        reason = max(scores, key=scores.__getitem__)
        if scores[reason] > 0:
            synonyms.append(Synonym(a, b, float(scores[reason]), reason, n_both))
    return sorted(synonyms, key=lambda synonym: -synonym.score)


def _compute_spelling_log_odds(
    relation: NameRelation, similarity: float, is_in_wordnet: bool, count_ratio: float
) -> float:
    """Return the log-odds that a spelling variant is the same keyword.

    A typo is much less frequent than the correct word (`count_ratio`) and occurs on similar photos,
    unlike `Anna` and `Anne`.
    """
    if relation is NameRelation.SAME_LEAF:
        return 7 * similarity - 4
    if relation is NameRelation.SAME_LETTERS:
        return 7 * similarity - 1.5
    return 7 * similarity - (1.5 + 2 * count_ratio if is_in_wordnet else 2.5 + 6 * count_ratio)


def _find_nearest_neighbors(unit_vectors: FloatArray, count: int) -> NDArray[np.intp]:
    """Return the `count` nearest other rows of each row, by descending cosine."""
    count = min(count, len(unit_vectors) - 1)
    nearest = np.zeros((len(unit_vectors), count), np.intp)
    for block in iter_blocks(len(unit_vectors) if count else 0):
        similarity = unit_vectors[block] @ unit_vectors.T
        np.fill_diagonal(similarity[:, block], -np.inf)
        nearest[block] = argsort_top_k(similarity, count)
    return nearest
