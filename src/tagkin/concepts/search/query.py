"""Parses a search query into terms."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from tagkin.errors import InputError

MAX_TERMS = 50
_TOKEN = re.compile(r'-?"[^"]*"|[,;]|[^\s,;]+')
_NEGATIONS = ("without", "no", "not", "except")
_ARTICLES = ("a", "an", "the", "any")
_MAX_CHARACTERS = 2000
_MAX_KEYWORD_WORDS = 12


class Term(NamedTuple):
    """A keyword or free text that photos must match, or must not match if `included` is false."""

    text: str
    included: bool = True


def parse_query(query: str, is_keyword: Callable[[str], bool]) -> list[Term]:
    """Split a query such as `new york night -people` into terms, by longest keyword match.

    Commas and quotation marks delimit terms. A phrase that contains other words than keywords
    becomes a text term, in addition to the keywords in it. A word such as `without` excludes the
    rest of its phrase, unless it is part of a keyword.
    """
    if len(query) > _MAX_CHARACTERS:
        raise InputError(
            f"The query has over {_MAX_CHARACTERS:,} characters.", remedy="Shorten the query."
        )
    if is_keyword(query):
        return [Term(query.strip())]
    terms: list[Term] = []
    phrase: list[str] = []
    for token in [*_TOKEN.findall(query), ","]:
        if phrase and (token in ",;" or _is_quoted(token) or _is_negated(token, is_keyword)):
            terms += _parse_phrase(phrase, is_keyword)
            phrase = []
        if _is_quoted(token):
            terms.append(Term(token.removeprefix("-")[1:-1].strip(), token[0] != "-"))
        elif token not in ",;":
            phrase.append(token)
    return [term for term in dict.fromkeys(terms) if term.text]


def _is_quoted(token: str) -> bool:
    return re.fullmatch(r'-?"[^"]*"', token) is not None


def _is_negated(token: str, is_keyword: Callable[[str], bool]) -> bool:
    return len(token) > 1 and token[0] == "-" and not is_keyword(token)


def _parse_phrase(words: list[str], is_keyword: Callable[[str], bool]) -> Iterator[Term]:
    if _is_negated(words[0], is_keyword):
        excluded = next(_segment_phrase([words[0][1:], *words[1:]], is_keyword))
        yield Term(excluded, included=False)
        words = words[len(excluded.split()) :]
    segments = list(_segment_phrase(words, is_keyword))
    for index, segment in enumerate(segments[:-1]):
        if segment.lower() in _NEGATIONS and not is_keyword(segment):
            yield from _parse_segments(segments[:index], is_keyword)
            yield from _parse_exclusions(segments[index + 1 :], is_keyword)
            return
    yield from _parse_segments(segments, is_keyword)


def _parse_exclusions(segments: list[str], is_keyword: Callable[[str], bool]) -> Iterator[Term]:
    """Yield a term for each part of `people or a red car`."""
    separators = (*_NEGATIONS, "and", "or")
    for is_separator, part in groupby(segments, lambda text: text.lower() in separators):
        if not is_separator:
            words = (text for text in part if is_keyword(text) or text.lower() not in _ARTICLES)
            yield Term(" ".join(words), included=False)


def _parse_segments(segments: list[str], is_keyword: Callable[[str], bool]) -> Iterator[Term]:
    keywords = list(filter(is_keyword, segments))
    yield from map(Term, keywords)
    if len(keywords) < len(segments):
        yield Term(" ".join(segments))


def _segment_phrase(words: Sequence[str], is_keyword: Callable[[str], bool]) -> Iterator[str]:
    """Yield the longest keywords in `words`, and each other word singly."""
    while words:
        lengths = range(min(len(words), _MAX_KEYWORD_WORDS), 1, -1)
        length = next((n for n in lengths if is_keyword(" ".join(words[:n]))), 1)
        yield " ".join(words[:length])
        words = words[length:]
