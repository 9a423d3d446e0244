"""WordNet 3.0's nouns, from the packaged table that `scripts/build_nouns.py` derives."""

from bisect import bisect_left
from collections.abc import Mapping
from functools import cache
from importlib import resources
from typing import Any

import numpy as np


class NounTable:
    """Lemmas, their senses, and the hierarchy of senses. A sense is a row of `data.noun`."""

    def __init__(self, table: Mapping[str, Any]) -> None:
        def decode_lines(name: str) -> list[str]:
            return bytes(table[name]).decode("ascii").splitlines()

        def compute_offsets(name: str) -> Any:
            return np.concatenate([[0], np.cumsum(table[name], dtype=np.int64)])

        self._lemmas = decode_lines("lemmas")
        self._senses, self._sense_offsets = table["senses"], compute_offsets("n_senses")
        self._parents, self._parent_offsets = table["parents"], compute_offsets("n_parents")
        self._subsumers: dict[int, frozenset[int]] = {}
        self.irregular_plurals = {
            plural: singulars
            for plural, *singulars in map(str.split, decode_lines("irregular_plurals"))
        }
        self.counts = table["counts"]
        """Smoothed SemCor occurrences of each sense and of all its hyponyms."""
        self.information = np.log(self.counts.max() / self.counts)
        """Each sense's information content, -log p."""

    def compute_direct_counts(self) -> Any:
        """Return `counts` without the occurrences of each sense's hyponyms, and at least 1."""
        child_counts = np.repeat(self.counts, np.diff(self._parent_offsets))
        hyponym_counts = np.bincount(self._parents, child_counts, len(self.counts))
        return np.maximum(self.counts - hyponym_counts, 1)

    def get_senses(self, lemma: str) -> list[int]:
        """Return the senses of a lemma in WordNet's spelling (`polar_bear`), or an empty list."""
        row = bisect_left(self._lemmas, lemma)
        if self._lemmas[row : row + 1] != [lemma]:
            return []
        senses: list[int] = self._senses[slice(*self._sense_offsets[row : row + 2])].tolist()
        return senses

    def get_subsumers(self, sense: int) -> frozenset[int]:
        """Return `sense` and its transitive hypernyms, including instance hypernyms."""
        if sense not in self._subsumers:
            parents = self._parents[self._parent_offsets[sense] : self._parent_offsets[sense + 1]]
            self._subsumers[sense] = frozenset({sense}).union(
                *map(self.get_subsumers, parents.tolist())
            )
        return self._subsumers[sense]


@cache
def load_nouns() -> NounTable:
    """Load the packaged table; the result is cached."""
    with (resources.files("tagkin.lexicon") / "nouns.npz").open("rb") as file:
        return NounTable(np.load(file))
