"""Jiang and Conrath's similarity (JCN) between keywords, and its mapping to a distance."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tagkin.keywords import fold_keyword
from tagkin.lexicon.nouns import load_nouns
from tagkin.lexicon.senses import find_keyword_senses


def word_distances(keywords: Iterable[str]) -> NDArray[np.float64]:
    """Return mapped JCN between all keywords, `(n_keywords, n_keywords)`, in [0, 1].

    Equal words and synonyms have distance 0. A word missing from WordNet has distance 1 to all
    other words.
    """
    return map_similarity_to_distance(compute_jcn_similarities(keywords))


def compute_jcn_similarities(keywords: Iterable[str]) -> NDArray[np.float64]:
    """Return 1 / (IC(a) + IC(b) - 2 IC(subsumer)), maximized over noun senses, for all pairs.

    IC is the information content. The result is infinite for equal words and synonyms, and 0 if
    either word is missing from WordNet.
    """
    folded = [fold_keyword(keyword) for keyword in keywords]
    rows = {word: row for row, word in enumerate(dict.fromkeys(folded))}
    # The denominator is (IC(a) - IC(subsumer)) + (IC(b) - IC(subsumer)), so each subsumer updates
    # all pairs of words below it at once, without enumerating pairs of senses.
    denominators = np.full((len(rows), len(rows)), np.inf)
    for ic_differences in _group_ic_differences(rows):
        if len(ic_differences) > 1:
            word_indices, differences = (
                np.array(list(ic_differences)),
                np.array(list(ic_differences.values())),
            )
            block = word_indices[:, None], word_indices
            denominators[block] = np.minimum(
                denominators[block], differences[:, None] + differences
            )
    np.fill_diagonal(denominators, 0)
    order = np.array([rows[word] for word in folded], dtype=np.intp)
    with np.errstate(divide="ignore"):
        similarities: NDArray[np.float64] = 1 / denominators[np.ix_(order, order)]
    return similarities


def map_similarity_to_distance(similarities: ArrayLike) -> NDArray[np.float64]:
    """Map JCN to a distance by eq. 2 of Mei et al.: 1 up to 0.06, 0.6 at 0.1, 0 at infinity."""
    x = np.asarray(similarities, dtype=np.float64)
    distances: NDArray[np.float64] = np.piecewise(
        x,
        [x <= 0.06, (x > 0.06) & (x <= 0.1)],
        [
            1.0,
            lambda x: 0.6 - 0.4 * np.sin(25 * np.pi / 2 * x + 3 * np.pi / 4),
            lambda x: 0.6 - 0.6 * np.sin(np.pi / 2 * (1 - 1 / (3.471 * x + 0.653))),
        ],
    )
    return distances


def _group_ic_differences(words: Iterable[str]) -> Iterable[dict[int, float]]:
    """For each subsumer, map the index of each word below it to min(IC(sense) - IC(subsumer))."""
    nouns = load_nouns()
    ic_differences: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for row, word in enumerate(words):
        for sense in find_keyword_senses(word):
            ancestors = list(nouns.get_subsumers(sense))
            sense_differences = nouns.information[sense] - nouns.information[ancestors]
            for subsumer, difference in zip(ancestors, sense_differences.tolist(), strict=True):
                if difference < ic_differences[subsumer].get(row, np.inf):
                    ic_differences[subsumer][row] = difference
    return ic_differences.values()
