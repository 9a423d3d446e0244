"""Remove keywords from a photo's IPTC block, from which apps would import them again.

The block is padded with zeros to its original length, so no offset in the file changes.
"""

import hashlib
from collections.abc import Iterator, Set
from typing import BinaryIO

from tagkin.filesystem.splices import Splice, read_at
from tagkin.keywords import fold_keyword
from tagkin.metadata.charsets import LEGACY_CHARSETS
from tagkin.metadata.containers import TiffDirectory, iter_jpeg_segments
from tagkin.metadata.iptc import (
    IPTC_RESOURCE,
    Block,
    decode_value,
    get_declared_charset,
    iter_photoshop_resources,
    parse_datasets,
)

_APP13 = 0xED
_PHOTOSHOP = b"Photoshop 3.0\0"
_DIGEST_RESOURCE = 0x0425
_IPTC_TAG, _PHOTOSHOP_TAG = 33723, 34377
_TIFF_LONG = 4
_KEYWORD = b"\x1c\x02\x19"


def remove_from_jpeg(
    file: BinaryIO, removed_keys: Set[str], removed: list[str]
) -> Iterator[Splice]:
    """Yield the splices that remove the keywords whose folded form is in `removed_keys`.

    The text of each removed keyword is appended to `removed`.
    """
    for marker, offset, length in iter_jpeg_segments(file) if removed_keys else ():
        if marker == _APP13 and read_at(file, offset + 4, len(_PHOTOSHOP)) == _PHOTOSHOP:
            start = offset + 4 + len(_PHOTOSHOP)
            yield from _remove_from_blocks(
                [], (start, read_at(file, start, offset + length - start)), removed_keys, removed
            )


def remove_from_tiff(
    file: BinaryIO, removed_keys: Set[str], removed: list[str]
) -> Iterator[Splice]:
    """Like `remove_from_jpeg`. A TIFF has an IPTC tag, and often a copy in its Photoshop tag."""
    directory = TiffDirectory(file, 0)
    blocks: dict[int, Block] = {}
    for tag, field_type, count, offset in directory.entries if removed_keys else ():
        length = count * 4 if field_type == _TIFF_LONG else count
        if tag in (_IPTC_TAG, _PHOTOSHOP_TAG) and length > 4:
            blocks[tag] = offset, read_at(file, offset, length)
    resources = blocks.pop(_PHOTOSHOP_TAG, (0, b""))
    yield from _remove_from_blocks(list(blocks.values()), resources, removed_keys, removed)


def _remove_from_blocks(
    blocks: list[Block], resources: Block, removed_keys: Set[str], removed: list[str]
) -> Iterator[Splice]:
    blocks_by_id = dict(iter_photoshop_resources(*resources))
    if IPTC_RESOURCE in blocks_by_id:
        blocks = [*blocks, blocks_by_id[IPTC_RESOURCE]]
    digest_offset, digest = blocks_by_id.get(_DIGEST_RESOURCE, (0, b""))
    for offset, old in dict(blocks).items():
        if (new := _filter_records(old, removed_keys, removed)) != old:
            yield Splice(offset, len(old), new)
            # If the digest does not match, Adobe's apps give IPTC precedence over XMP.
            if digest == _compute_digest(old):
                yield Splice(digest_offset, len(digest), _compute_digest(new))
                digest = b""


def _filter_records(block: bytes, removed_keys: Set[str], removed: list[str]) -> bytes:
    kept, position = [], 0
    charsets = (get_declared_charset(list(parse_datasets(block))) or "cp1252", *LEGACY_CHARSETS)
    # A length with its high bit set starts an extended dataset. These come after the keywords.
    while (
        len(header := block[position : position + 5]) == 5
        and header[0] == 0x1C
        and header[3] < 0x80
    ):
        record = block[position : position + 5 + int.from_bytes(header[3:])]
        position += len(record)
        # An app may have imported the keyword in any character set.
        spellings = (decode_value(record[5:], name).strip() for name in charsets)
        matches = (text for text in spellings if fold_keyword(text) in removed_keys)
        if record.startswith(_KEYWORD) and (match := next(matches, None)):
            removed.append(match)
        else:
            kept.append(record)
    return b"".join([*kept, block[position:]]).ljust(len(block), b"\0")


def _compute_digest(block: bytes) -> bytes:
    return hashlib.md5(block, usedforsecurity=False).digest()
