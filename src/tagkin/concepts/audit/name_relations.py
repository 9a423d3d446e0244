"""Lexical relations between keyword names: spelling variants and shared WordNet senses."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import combinations

from tagkin.keywords import fold_keyword, get_ancestors, get_leaf
from tagkin.lexicon.senses import find_keyword_senses

_MIN_TYPO_LENGTH = 4
_MAX_TYPO_LENGTH = 40
# Many keywords within one edit of each other are serial codes, such as `roll-a` and `roll-b`.
_MAX_VARIANT_COUNT = 4
_MAX_GROUP_SIZE = 20


class NameRelation(Enum):
    """The lexical relation between two keyword names."""

    SAME_LEAF = auto()  # The same last level under two parents.
    SAME_LETTERS = auto()  # Equal without accents, spaces and punctuation.
    TYPO = auto()
    SAME_SENSE = auto()
    DIFFERENT_SENSE = auto()  # Two English words with no sense in common.
    ONE_UNKNOWN = auto()  # One is not in WordNet: another language, or a private word.
    BOTH_UNKNOWN = auto()
    NESTED = auto()  # One is an ancestor of the other.


class NameComparator:
    """Compares the names of a vocabulary, which are identified by column index."""

    def __init__(self, keywords: Sequence[str]) -> None:
        self._paths = list(map(fold_keyword, keywords))
        self._letters = [_strip_to_letters(get_leaf(path)) for path in self._paths]
        self._senses = [frozenset(find_keyword_senses(keyword)) for keyword in keywords]
        self._typo_pairs = set(self._find_typo_pairs())

    def find_candidate_pairs(self) -> set[tuple[int, int]]:
        """Return the sorted column pairs that have nearly the same spelling or share a sense."""
        columns_by_key: defaultdict[object, list[int]] = defaultdict(list)
        for column, (letters, senses) in enumerate(zip(self._letters, self._senses, strict=True)):
            for key in (letters, *senses):
                columns_by_key[key].append(column)
        groups = (group for group in columns_by_key.values() if len(group) <= _MAX_GROUP_SIZE)
        return self._typo_pairs.union(*(combinations(group, 2) for group in groups))

    def is_in_wordnet(self, column: int) -> bool:
        """Return whether the name in `column` has a WordNet noun sense."""
        return bool(self._senses[column])

    def classify_pair(self, a: int, b: int) -> NameRelation:
        """Return the relation between the names in columns `a` and `b`."""
        if self._paths[a] in get_ancestors(self._paths[b]) or self._paths[b] in get_ancestors(
            self._paths[a]
        ):
            return NameRelation.NESTED
        if get_leaf(self._paths[a]) == get_leaf(self._paths[b]):
            return NameRelation.SAME_LEAF
        if self._letters[a] == self._letters[b]:
            return NameRelation.SAME_LETTERS
        numbers = _extract_numbers(self._letters[a]), _extract_numbers(self._letters[b])
        if all(numbers) and numbers[0] != numbers[1]:
            return NameRelation.DIFFERENT_SENSE  # `room 12` and `room 13`
        wordnet_count = self.is_in_wordnet(a) + self.is_in_wordnet(b)
        shares_sense = bool(self._senses[a] & self._senses[b])
        if (min(a, b), max(a, b)) in self._typo_pairs and (wordnet_count < 2 or shares_sense):
            return NameRelation.TYPO
        if wordnet_count < 2:
            return NameRelation.ONE_UNKNOWN if wordnet_count else NameRelation.BOTH_UNKNOWN
        # A phrase that WordNet lacks gets its head noun's senses, but `red car` is not `blue car`.
        heads = {get_leaf(self._paths[column]).split()[-1].rstrip("s") for column in (a, b)}
        return (
            NameRelation.SAME_SENSE
            if shares_sense and len(heads) == 2
            else NameRelation.DIFFERENT_SENSE
        )

    def _find_typo_pairs(self) -> Iterator[tuple[int, int]]:
        """Yield pairs that differ by one edit or transposition (symmetric delete algorithm)."""
        variants: defaultdict[str, list[int]] = defaultdict(list)
        for column, word in enumerate(self._letters):
            if len(word) <= _MAX_TYPO_LENGTH:
                for variant in {word, *(word[:i] + word[i + 1 :] for i in range(len(word)))}:
                    variants[variant].append(column)
        for group in variants.values():
            if len(group) <= _MAX_VARIANT_COUNT:
                for a, b in combinations(group, 2):
                    if _is_typo(self._letters[a], self._letters[b]):
                        yield a, b


def _is_typo(a: str, b: str) -> bool:
    if max(len(a), len(b)) < _MIN_TYPO_LENGTH or _extract_numbers(a) != _extract_numbers(b):
        return False
    return (
        len(a) != len(b) or sorted(a) == sorted(b) or sum(map(str.__ne__, a, b, strict=False)) == 1
    )


def _strip_to_letters(name: str) -> str:
    """Return `name` without Latin accents, whitespace and joining punctuation."""
    return re.sub(r"[\u0300-\u036f\s_.'-]", "", unicodedata.normalize("NFKD", name)) or name


def _extract_numbers(text: str) -> list[str]:
    return re.findall(r"\d+", text)
