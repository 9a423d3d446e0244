"""Resolves the `vocabulary` option to the built-in vocabulary, a word list, or neither."""

import os
from collections import Counter
from dataclasses import dataclass

from tagkin.builtin_vocabulary.concepts import LANGUAGES
from tagkin.builtin_vocabulary.matching import detect_language, find_builtin_language
from tagkin.catalog.model_file import is_model_file
from tagkin.errors import InputError
from tagkin.features import has_text_encoder
from tagkin.filesystem.input_files import resolve_input_path
from tagkin.keywords.thesaurus import get_thesaurus
from tagkin.keywords.vocabulary import build_vocabulary
from tagkin.learning.registry import DEFAULT_METHOD
from tagkin.tables.word_lists import read_vocabulary_file
from tagkin.workspace.workspace import Workspace

BUILTIN = "builtin"
NO_VOCABULARY = "none"
GENERIC_PRECISION_NOTE = (
    "The precision of keywords without examples is generic: it was measured on public photos, not "
    "on yours. It adapts as you accept and reject them in review."
)
# Users' own hierarchies share a few paths with the built-in one, such as `Events|wedding`.
_MIN_BUILTIN_KEYWORD_COUNT = 10
_MIN_BUILTIN_FRACTION = 2 / 3


@dataclass(frozen=True)
class VocabularyChoice:
    """`words` is a word list, or None for the built-in vocabulary. `language` None: detect it."""

    words: list[str] | None = None
    language: str | None = None

    def get_language(self, own_keywords: list[str]) -> str:
        """Return `language`, or that of the word list, or else that of `own_keywords`."""
        return self.language or detect_language(self.words or own_keywords)


def choose_vocabulary(
    workspace: Workspace, method: str, option: str | os.PathLike[str] | None = None
) -> VocabularyChoice | None:
    """Return the vocabulary that `option` or else the workspace names, or else the default."""
    option = workspace.options.vocabulary if option is None else option
    if option is not None:
        return _parse_vocabulary(option)
    if method != DEFAULT_METHOD or is_model_file(workspace.source):
        return None
    if thesaurus := get_thesaurus(workspace.options):
        # As long as the source has no term to learn from, the terms are matched by name.
        source_terms = build_vocabulary(workspace.collection.photos, workspace.options).keywords
        is_zero_shot = not source_terms and can_match_names(workspace)
        return VocabularyChoice(thesaurus.terms) if is_zero_shot else None
    return _choose_default_vocabulary(workspace) if can_match_names(workspace) else None


def can_match_names(workspace: Workspace) -> bool:
    """Return whether the workspace's photo vectors are comparable with text vectors."""
    return len(workspace.features) == 1 and has_text_encoder(workspace.features[0])


def _parse_vocabulary(option: str | os.PathLike[str]) -> VocabularyChoice | None:
    """Parse `builtin`, `builtin:LANGUAGE` or `none`. Any other `option` is a word list's path."""
    if isinstance(option, str):
        name, separator, language = option.lower().partition(":")
        if option.lower() == NO_VOCABULARY:
            return None
        if name == BUILTIN:
            if separator and language not in LANGUAGES:
                raise InputError(
                    f"The built-in vocabulary has no language {language!r}.",
                    remedy=f"Choose {', '.join(f'{BUILTIN}:{code}' for code in LANGUAGES)}.",
                )
            return VocabularyChoice(language=language or None)
        if not os.path.lexists(os.path.expanduser(option)):
            value = f"{BUILTIN}:{name}" if name in LANGUAGES else BUILTIN
            raise InputError(
                f"There is no word list {option!r}.",
                remedy=f"Give --vocabulary {value}, {NO_VOCABULARY} or the path of a word list.",
            )
    return VocabularyChoice(read_vocabulary_file(resolve_input_path(option)))


def _choose_default_vocabulary(workspace: Workspace) -> VocabularyChoice | None:
    """Return the built-in vocabulary if the library has no vocabulary of its own.

    Keywords that were accepted in review do not count, so that the first decision does not turn
    the built-in vocabulary off. Neither do keywords that are mostly built-in ones.
    """
    photos = workspace.get_photo_set()
    if not photos.keywords:
        source_keywords = build_vocabulary(workspace.collection.photos, workspace.options).keywords
        if source_keywords and not any(photos.decisions):
            return None  # The tagged photos are unreadable, which fitting reports.
        workspace.reporter.note(
            f"{workspace.source} has no keywords to learn from, so tagkin uses its built-in "
            "vocabulary. For a new shoot, name your library first. If the photos should have "
            "keywords, `tagkin keywords` says what to check."
        )
    accepted_counts = Counter(
        photos.vocabulary.index(decision.keyword)
        for decisions in photos.decisions
        for decision in decisions
        if decision.accepted
    )
    is_builtin = [
        find_builtin_language(keyword) is not None
        for column, keyword in enumerate(photos.keywords)
        if photos.vocabulary.n_photos[keyword] > accepted_counts[column]
    ]
    min_count = max(_MIN_BUILTIN_KEYWORD_COUNT, _MIN_BUILTIN_FRACTION * len(is_builtin))
    return VocabularyChoice() if not is_builtin or sum(is_builtin) >= min_count else None
