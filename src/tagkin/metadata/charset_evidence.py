"""Resolve the character set of legacy IPTC text from its file and the files beside it."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from tagkin.errors import InputError, UnreadablePhotoError
from tagkin.filesystem.traversal import list_directory
from tagkin.metadata import xmp
from tagkin.metadata.charsets import Charset, detect_charset, find_words

# These bound the cost of a directory, which is read only if one of its files is ambiguous.
_MAX_FILE_COUNT = 500
_MAX_POOLED_VALUE_COUNT = 500


class TextEvidence(NamedTuple):
    """The text of one file or of one directory."""

    legacy_values: tuple[bytes, ...]
    """The values that are not UTF-8 and have no declared character set."""
    known_words: frozenset[str]
    """The `find_words` of the text whose encoding is known, such as the XMP copy of the IPTC."""


def resolve_charset(
    values: Sequence[bytes],
    evidence: TextEvidence,
    path: str,
    read_evidence: Callable[[str], TextEvidence],
) -> Charset:
    """Return the character set of `values`, which are a part of the `evidence` of the file `path`.

    The first certain result counts: from all of the file's values, from `values` alone, with the
    words that the directory's files have in Unicode, or from the directory's pooled values.
    """
    guess = detect_charset(evidence.legacy_values, evidence.known_words)
    if guess.is_certain:
        return guess
    if (charset := detect_charset(values, evidence.known_words)).is_certain:
        return charset
    directory = os.path.dirname(path) or os.curdir
    try:
        pool = _pool_directory(directory, os.stat(directory).st_mtime_ns, read_evidence)
    except OSError:
        return guess
    if (charset := detect_charset(values, pool.known_words)).is_certain:
        return charset
    # A letter that no other value has may come from another computer's character set.
    other_bytes = set(b"".join(set(pool.legacy_values).difference(evidence.legacy_values)))
    if pool.charset and other_bytes.issuperset(byte for byte in b"".join(values) if byte > 0x7F):
        with suppress(UnicodeDecodeError):
            b" ".join(values).decode(pool.charset)
            return Charset(pool.charset)
    return guess


class _DirectoryEvidence(NamedTuple):
    legacy_values: tuple[bytes, ...]
    known_words: frozenset[str]
    charset: str | None
    """The character set of the pooled values, if it is certain and no file contradicts it."""


@lru_cache(maxsize=8)
def _pool_directory(
    directory: str, _mtime_ns: int, read_evidence: Callable[[str], TextEvidence]
) -> _DirectoryEvidence:
    listing = list_directory(directory)
    known_words: set[str] = set()
    files: dict[TextEvidence, None] = {}
    for name in _sample_evenly(listing.photos):
        with suppress(OSError, UnreadablePhotoError):
            files[evidence := read_evidence(listing.prefix + name)] = None
            known_words |= evidence.known_words
    for name in _sample_evenly(sorted(listing.sidecars.values())):
        with suppress(OSError, InputError):
            known_words |= find_utf8_words(xmp.read_xmp_bytes(listing.prefix + name))
    values = tuple(dict.fromkeys(value for file in files for value in file.legacy_values))
    values = values[:_MAX_POOLED_VALUE_COUNT]
    charset = detect_charset(values, known_words)
    is_uniform = charset.is_certain and not any(_contradicts(file, charset.name) for file in files)
    return _DirectoryEvidence(values, frozenset(known_words), charset.name if is_uniform else None)


def find_utf8_words(data: bytes) -> set[str]:
    """Return the `find_words` of `data`, or none if it is not UTF-8."""
    try:
        return set() if data.isascii() else find_words(data.decode().replace("\ufeff", " "))
    except UnicodeDecodeError:
        return set()


def _contradicts(evidence: TextEvidence, charset: str) -> bool:
    name, is_certain = detect_charset(evidence.legacy_values, evidence.known_words)
    sample = b" ".join(evidence.legacy_values)
    return is_certain and sample.decode(name) != sample.decode(charset, "replace")


def _sample_evenly(names: list[str]) -> list[str]:
    return names[:: 1 + len(names) // _MAX_FILE_COUNT]
