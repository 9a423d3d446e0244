"""Decode text whose character set is not declared, as in most IPTC blocks.

chardet ranks the decodings, and the best is certain only with a lead that shrinks with the amount
of text. Of 8,396 single words from software translations in 32 languages and 19 character sets, 46%
were certain and right, and 0.1% certain and wrong. None of 2,016 samples of five or more was wrong.
"""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from tagkin.errors import InputError

CHARSET_VARIABLE = "TAGKIN_CHARSET"
# The prior weight of each system character set of Windows, classic Mac OS and Unix.
LEGACY_CHARSETS = {
    **dict.fromkeys(("cp1252", "mac-roman", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255"), 1.0),
    **dict.fromkeys(("cp1256", "cp1257", "cp874", "cp932", "gb18030", "cp949", "big5hkscs"), 1.0),
    **dict.fromkeys(("iso8859-2", "koi8-r", "euc-jp", "mac-cyrillic", "mac-latin2"), 0.2),
}
CHARSET_REMEDY = (
    f"save its metadata again in your photo app, or set {CHARSET_VARIABLE} (such as cp1252)"
)
_DEFAULT_CHARSET = "cp1252"
# A text is certain if its score is `1 + margin / n` times the next text's, for `n` distinct
# non-ASCII bigrams. The margin is lower for the character sets that photo apps default to.
_MARGIN = 60
_LOWER_MARGINS = {_DEFAULT_CHARSET: 20, "mac-roman": 40}
_MIN_SCORE = 2e-4
_MALFORMED_WEIGHT = 0.05
# This byte is the copyright sign in Windows and Mac OS alike, so it is no evidence.
_COPYRIGHT_SIGN = re.compile(rb"(?<![^ (])\xa9(?![^ )\d])")
_WORD_PATTERN = re.compile(r"[^\s!-@\[-`{-~]+")
_PUNCTUATION = "©®™°€£«»“”„\u2018\u2019\u2013\u2014…¿¡·\u00b4\u00d7、。・「」\uff0c\uff08\uff09"
# The Baltic character set has these, but no language that it serves still writes them.
_OBSOLETE_LETTERS = frozenset("ōŗ")
_ALPHABETS = ("CYRILLIC", "GREEK", "HEBREW", "ARABIC", "THAI", "HALFWIDTH", "MODIFIER")


class Charset(NamedTuple):
    """A codec name. `is_certain` is False if another character set is about as probable."""

    name: str
    is_certain: bool = True


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def to_utf8(value: bytes, charset: str) -> bytes:
    """Transcode `value` from `charset`, unless it is valid UTF-8."""
    return value if is_utf8(value) else value.decode(charset, "replace").encode()


def find_words(text: str) -> set[str]:
    """Return the case-folded words of `text` that are not ASCII."""
    words = _WORD_PATTERN.findall(unicodedata.normalize("NFC", text).casefold())
    return {word for word in words if not word.isascii()}


def detect_charset(values: Sequence[bytes], known_words: Set[str] = frozenset()) -> Charset:
    """Return the character set of those `values` that are not valid UTF-8.

    Only the character sets that yield the most of `known_words`, a result of `find_words`, are
    considered. `TAGKIN_CHARSET` overrides the detection.
    """
    legacy_values = dict.fromkeys(value for value in values if not is_utf8(value))
    if not (sample := b" ".join(legacy_values)):
        return Charset("utf-8")
    if name := os.environ.get(CHARSET_VARIABLE):
        try:
            return Charset(name, bool(dict(_iter_decodings(sample, [name]))))
        except LookupError:
            raise InputError(f"{CHARSET_VARIABLE}={name} is not a known character set") from None
    texts = dict(_iter_decodings(sample, list(LEGACY_CHARSETS)))
    match_counts = {
        name: len(find_words(text) & known_words) if known_words else 0
        for name, text in texts.items()
    }
    max_count = max(match_counts.values())
    names = tuple(name for name, count in match_counts.items() if count == max_count)
    if len({texts[name] for name in names}) == 1:
        return Charset(names[0])
    return _rank_charsets(_COPYRIGHT_SIGN.sub(b"", sample), names)


def _iter_decodings(sample: bytes, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    for name in names:
        with suppress(UnicodeDecodeError):
            yield name, sample.decode(name)


@lru_cache(maxsize=1024)
def _rank_charsets(sample: bytes, names: tuple[str, ...]) -> Charset:
    """Return the best of `names` by chardet's language models, and whether its lead is safe."""
    if sample.isascii():
        return Charset(names[0])
    import chardet

    texts = dict(_iter_decodings(sample, names))
    scores: dict[str, float] = {}
    for result in chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=names, no_match_encoding=names[0]
    ):
        text = sample.decode(result["encoding"] or "ascii", "replace")
        scores[text] = max(scores.get(text, 0), result["confidence"])
    best = max(texts, key=lambda name: scores.get(texts[name], 0))
    # The weights lower only the other texts' scores, so they cannot promote a wrong text.
    next_score = max(
        (
            scores.get(text, 0) * LEGACY_CHARSETS[name] * _weigh_spelling(text, texts[best])
            for name, text in texts.items()
            if text != texts[best]
        ),
        default=0,
    )
    bigrams = {sample[index : index + 2] for index in range(len(sample) - 1)}
    margin = _LOWER_MARGINS.get(best, _MARGIN)
    min_ratio = 1 + margin / max(2, sum(not bigram.isascii() for bigram in bigrams))
    if scores.get(texts[best], 0) > min_ratio * (next_score + _MIN_SCORE):
        return Charset(best)
    # An uncertain text is only displayed, so it should match what most photo apps display.
    is_plausible = _DEFAULT_CHARSET in texts and not _count_malformed_words(texts[_DEFAULT_CHARSET])
    return Charset(_DEFAULT_CHARSET if is_plausible else best, is_certain=False)


def _weigh_spelling(text: str, best_text: str) -> float:
    is_worse = _count_malformed_words(text) > _count_malformed_words(best_text)
    return _MALFORMED_WEIGHT if is_worse else 1


def _count_malformed_words(text: str) -> int:
    return sum(not _is_well_formed(word) for word in _WORD_PATTERN.findall(text))


def _is_well_formed(word: str) -> bool:
    """Return whether `word` has letters of one script, in a usual pattern of upper case."""
    if word.isascii():
        return True
    parts = re.split("[\u2019\u2013\u2014\u00b4\u00d7·、。・\uff0c]", word.strip(_PUNCTUATION))
    return all(map(_is_well_formed_part, filter(None, parts)))


def _is_well_formed_part(word: str) -> bool:
    if not all(unicodedata.category(character)[0] in "LM" for character in word):
        return False
    if not _OBSOLETE_LETTERS.isdisjoint(word.lower()):
        return False
    scripts = {unicodedata.name(character, "").partition(" ")[0] for character in word}
    if len(scripts) > 1 and not scripts.isdisjoint(_ALPHABETS):
        return False
    if scripts == {"LATIN"} and len(word) > 2 and not any(map(str.isascii, word)):
        return False
    tail = word[1:].replace("ß", "")
    return word.isascii() or tail == tail.lower() or word[0] + tail == (word[0] + tail).upper()
