"""Resolution of a keyword to its candidate WordNet noun senses."""

import re
from collections.abc import Iterable

from tagkin.keywords import LEVEL_SEPARATOR, fold_keyword
from tagkin.lexicon.nouns import load_nouns

_PLURAL_ENDINGS = (
    ("s", ""),
    ("ses", "s"),
    ("ves", "f"),
    ("xes", "x"),
    ("zes", "z"),
    ("ches", "ch"),
    ("shes", "sh"),
    ("men", "man"),
    ("ies", "y"),
)
_PREPOSITIONS = frozenset({"at", "by", "for", "from", "in", "of", "on", "under", "with"})
_MAX_LEMMA_WORDS = 9


def find_keyword_senses(keyword: str) -> list[int]:
    """Return the senses of a keyword's last level, or an empty list if WordNet has none.

    Ancestor levels disambiguate where possible: `Birds|crane` excludes the machine sense.
    """
    nouns = load_nouns()
    *ancestors, last = fold_keyword(keyword).split(LEVEL_SEPARATOR)
    senses = _find_phrase_senses(last)
    for level in reversed(ancestors):
        ancestor_senses = set(_find_phrase_senses(level))
        senses = [
            sense for sense in senses if ancestor_senses & nouns.get_subsumers(sense)
        ] or senses
    return senses


def find_missing_words(keywords: Iterable[str]) -> list[str]:
    """Return the keywords for which WordNet has no noun, in input order."""
    return [keyword for keyword in keywords if not find_keyword_senses(keyword)]


def _find_phrase_senses(phrase: str) -> list[int]:
    """Return the senses of the phrase, or else of its head noun.

    For example, `old polar bears on ice` resolves to `polar_bear`.
    """
    words = phrase.replace("_", " ").split()
    if senses := _find_compound_senses(words):
        return senses
    end = next((i for i, word in enumerate(words) if i and word in _PREPOSITIONS), len(words))
    for start in range(max(end - _MAX_LEMMA_WORDS, 0), end):
        head = words[start:end]
        # WordNet lists letters and numerals as nouns, but "plan b" and "room 12" are neither.
        if re.search(r"[a-z]{3}", "".join(head)) and (senses := _find_compound_senses(head)):
            return senses
    return []


def _find_compound_senses(words: list[str]) -> list[int]:
    """Return the senses of the open, hyphenated or closed compound, plural or singular."""
    nouns = load_nouns()
    joined = "_".join(words)
    variants = (re.sub("[-_]", separator, joined) for separator in ("_", "-", ""))
    for spelling in dict.fromkeys([joined, *variants]):
        forms = [spelling, *_list_singular_forms(spelling)]
        if senses := sorted({sense for form in forms for sense in nouns.get_senses(form)}):
            return senses
    return []


def _list_singular_forms(lemma: str) -> list[str]:
    """Return candidate singular forms, from WordNet's exception list or else its suffix rules."""
    irregular = load_nouns().irregular_plurals
    if lemma in irregular:
        return irregular[lemma]
    prefix, separator, last = lemma.rpartition("_")
    if last in irregular:
        return [prefix + separator + singular for singular in irregular[last]]
    return [lemma.removesuffix(old) + new for old, new in _PLURAL_ENDINGS if lemma.endswith(old)]
