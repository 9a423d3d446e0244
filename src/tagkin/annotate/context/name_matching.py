"""Compares keywords with the names of locations and cameras, by the hash of a normalized form."""

import re
import unicodedata
import zlib
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from tagkin.arrays.validation import IndexArray

_TOKEN = re.compile(r"\d+(?:\.\d*[1-9])?|[^\W\d_]+")
_IGNORED = re.compile(r"[\u0300-\u036f]|(?<=\d)\.0+(?!\d)")


def hash_name(name: str) -> int:
    """Return a hash that ignores case, accents, spacing, punctuation and a trailing `.0`."""
    return _hash_tokens(_tokenize(name))


def hash_name_parts(name: str) -> set[int]:
    """Return `hash_name` of each run of words and numbers: `50mm` is in `50.0 mm f/1.4`."""
    tokens = _tokenize(name)
    return {
        _hash_tokens(tokens[start:stop])
        for start in range(len(tokens))
        for stop in range(start + 1, len(tokens) + 1)
    }


def match_names(hash_sets: Iterable[set[int]], name_hashes: IndexArray) -> sparse.csr_array:
    """Return a 0/1 matrix with a row for each of `hash_sets`, marking the `name_hashes` in it."""
    columns_by_hash: dict[int, list[int]] = {}
    for column, name_hash in enumerate(name_hashes.tolist()):
        columns_by_hash.setdefault(name_hash, []).append(column)
    columns: list[int] = []
    starts = [0]
    for hashes in hash_sets:
        columns += [column for value in hashes for column in columns_by_hash.get(value, ())]
        starts.append(len(columns))
    parts = np.ones(len(columns)), np.array(columns, dtype=np.intp), starts
    return sparse.csr_array(parts, shape=(len(starts) - 1, len(name_hashes)))


def _tokenize(name: str) -> list[str]:
    return _TOKEN.findall(_IGNORED.sub("", unicodedata.normalize("NFKD", name.casefold())))


def _hash_tokens(tokens: list[str]) -> int:
    text = "".join(tokens).encode()
    return zlib.crc32(text) << 16 | zlib.adler32(text) & 0xFFFF
