"""Parse IPTC-IIM blocks, and the Photoshop image resources that contain them."""

import codecs
import re
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from tagkin.keywords.lists import XML_ILLEGAL_CHARACTERS
from tagkin.metadata.charsets import to_utf8

IPTC_RESOURCE = 0x0404
APPLICATION_RECORD, KEYWORDS = 2, 25

_CODED_CHARACTER_SET = (1, 90)
# The ISO 2022 escape sequences that designate a part of ISO 8859.
_DESIGNATION_PATTERN = re.compile(rb"\x1b[-./]([A-Mb])")
_ISO_8859_PARTS = {b"B": 2, b"C": 3, b"D": 4, b"L": 5, b"G": 6, b"F": 7, b"H": 8, b"M": 9, b"b": 15}
# The standard's shortest length limit for text. Apps cut a value there, even inside a character.
_MIN_CUT_BYTES = 32
_BINARY_DATASETS = (0, 125, 200, 201, 202)
_RESOURCE_SIGNATURES = (b"8BIM", b"AgHg", b"DCSR", b"MeSa", b"PHUT")

type Block = tuple[int, bytes]
"""A file offset, and the bytes at that offset."""


class Dataset(NamedTuple):
    """One IPTC value, such as 2:25 for a keyword."""

    record: int
    number: int
    value: bytes


def iter_photoshop_resources(base: int, data: bytes) -> Iterator[tuple[int, Block]]:
    """Yield the ID and the block of each image resource. `base` is the offset of `data`."""
    position = 0
    while data.startswith(_RESOURCE_SIGNATURES, position):
        resource_id, name_length = struct.unpack_from(">HB", data, position + 4)
        position += 8 + name_length - name_length % 2
        (length,) = struct.unpack_from(">I", data, position)
        yield resource_id, (base + position + 4, data[position + 4 : position + 4 + length])
        position += 4 + length
        # The padding to an even length is omitted by some apps.
        position += length % 2 and not data.startswith(_RESOURCE_SIGNATURES, position)


def parse_datasets(block: bytes) -> Iterator[Dataset]:
    """Yield the complete datasets of `block`, skipping bytes between them."""
    position = 0
    while 0 <= (position := block.find(b"\x1c", position)) <= len(block) - 5:
        record, number, length = struct.unpack_from(">BBH", block, position + 1)
        position += 5
        if length > 0x7FFF:  # An extended dataset: this is the size of its length field.
            start, position = position, position + length - 0x8000
            length = int.from_bytes(block[start:position])
        if position + length > len(block):
            return
        yield Dataset(record, number, block[position : position + length])
        position += length


def get_declared_charset(datasets: Sequence[Dataset]) -> str | None:
    """Return the part of ISO 8859 that `datasets` declare. UTF-8 is recognized without that."""
    for record, number, value in datasets:
        match = (record, number) == _CODED_CHARACTER_SET and _DESIGNATION_PATTERN.search(value)
        if match and match[1] in _ISO_8859_PARTS:
            return f"iso8859-{_ISO_8859_PARTS[match[1]]}"
    return None


def iter_text_values(datasets: Sequence[Dataset]) -> Iterator[tuple[int, bytes]]:
    """Yield the number and value of each text dataset, without a partial last UTF-8 character."""
    for record, number, value in datasets:
        if record == APPLICATION_RECORD and number not in _BINARY_DATASETS:
            if len(value) >= _MIN_CUT_BYTES and len(value) % _MIN_CUT_BYTES == 0:
                with suppress(UnicodeDecodeError):
                    value = value[: codecs.utf_8_decode(value)[1]]
            yield number, value


def decode_value(value: bytes, charset: str) -> str:
    """Decode `value` as UTF-8 if it is valid, else as `charset`. Control codes become spaces."""
    if b"\x1b$B" in value:
        value = value.decode("iso2022_jp", "replace").encode()
    return XML_ILLEGAL_CHARACTERS.sub(" ", to_utf8(value, charset).decode("utf-8-sig"))


def split_joined_keyword(text: str) -> list[str]:
    """Split a file's only keyword if it is a list, as some apps export all keywords in one value.

    Two capitalized parts with a comma and a space are one name (`Smith, John`), and a comma
    between digits is part of a number.
    """
    if ";" in text:
        return text.split(";")
    parts = re.split(r",(?!\d)|(?<!\d),", text)
    is_name = (
        len(parts) == 2 and parts[1][:1] == " " and all(p.strip()[:1].isupper() for p in parts)
    )
    return [text] if is_name else parts
