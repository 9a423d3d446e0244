"""Finds the built-in concept that a user's keyword names."""

from collections.abc import Iterator, Sequence
from functools import cache

from tagkin.builtin_vocabulary.concepts import LANGUAGES, build_paths, load_concepts
from tagkin.keywords import fold_keyword, get_leaf

# Pairs of a singular ending and its plural. The data file lists irregular plurals as synonyms.
_PLURAL_ENDINGS = {
    "en": (("", "s"), ("s", "ses"), ("x", "xes"), ("h", "hes"), ("o", "oes"), ("y", "ies")),
    "de": (("", "e"), ("", "en"), ("", "er"), ("", "s"), ("e", "en"), ("l", "ln"), ("r", "rn")),
    "fr": (("", "s"), ("u", "ux"), ("al", "aux")),
    "es": (("", "s"), ("", "es"), ("z", "ces"), ("ón", "ones")),
}


def find_concept(keyword: str, language: str) -> int | None:
    """Return the index of the concept that the last level of `keyword` names, or None.

    Synonyms and regular plurals match, in any letter case.
    """
    return _build_name_index(language).get(get_leaf(fold_keyword(keyword)))


def find_builtin_language(keyword: str) -> str | None:
    """Return the first language in which `keyword` is a complete built-in path, or None."""
    return _build_path_index().get(fold_keyword(keyword))


def detect_language(keywords: Sequence[str]) -> str:
    """Return the language in which most of `keywords` are built in. English wins a tie."""

    def count_matches(language: str) -> int:
        return sum(
            (find_concept(keyword, language) is not None)
            + (find_builtin_language(keyword) == language)
            for keyword in keywords
        )

    return max(LANGUAGES, key=count_matches)


@cache
def _build_name_index(language: str) -> dict[str, int]:
    names = {
        fold_keyword(name): index
        for index, concept in enumerate(load_concepts())
        for name in concept.names[language]
    }
    inflections = {
        form: index for name, index in names.items() for form in _iter_inflections(name, language)
    }
    return inflections | names


def _iter_inflections(name: str, language: str) -> Iterator[str]:
    for singular, plural in _PLURAL_ENDINGS[language]:
        if name.endswith(singular):
            yield name.removesuffix(singular) + plural
        if name.endswith(plural):
            yield name.removesuffix(plural) + singular


@cache
def _build_path_index() -> dict[str, str]:
    return {
        fold_keyword(path): language
        for language in reversed(LANGUAGES)
        for path, concept in zip(build_paths(language), load_concepts(), strict=True)
        if not concept.is_category
    }
