"""Embed an XMP packet in a JPEG, PNG, TIFF or DNG, following part 3 of the XMP specification.

Exiv2 is not used, because it re-encodes Exif and IPTC and changes some of their values. This module
preserves every byte outside the packet, except the lengths and offsets that depend on it.
"""

import os
import struct
import zlib
from collections.abc import Iterator, Set
from itertools import pairwise
from typing import BinaryIO

from tagkin.errors import WriteSkippedError
from tagkin.filesystem.file_types import get_extension
from tagkin.filesystem.splices import Splice, read_at
from tagkin.metadata import iptc_removal
from tagkin.metadata.containers import (
    JPEG_SIGNATURE,
    TIFF_SIGNATURES,
    TiffDirectory,
    TiffEntry,
    iter_jpeg_segments,
)

_EXTENSIONS = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".dng"}
_PACKET_HEADER = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>\n'.encode()
_PACKET_TRAILER = b'<?xpacket end="w"?>'
_PADDING_BYTES = 2048
_CORRUPT_MESSAGE = "its structure is damaged, or it would exceed the size limit of its format"

_JPEG_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_MAX_JPEG_PACKET_BYTES = 65502
_APP0, _APP1, _APP2 = 0xE0, 0xE1, 0xE2
_MP_ENTRIES = 0xB002
_PNG_XMP = b"XML:com.adobe.xmp\0"
_TIFF_XMP = 700
_TIFF_BYTE_TYPES = (1, 2, 7)


def supports_embedding(photo: str) -> bool:
    """Return whether `embed_xmp` supports the format of `photo`, judging by its extension."""
    return get_extension(photo) in _EXTENSIONS


def embed_xmp(
    file: BinaryIO, xml: bytes, removed_keys: Set[str], removed: list[str]
) -> list[Splice]:
    """Return the splices that set the XMP to `xml` and remove `removed_keys` from the IPTC.

    The text of each removed IPTC keyword is appended to `removed`.
    """
    try:
        splices = sorted(_create_splices(file, xml, removed_keys, removed))
    except struct.error as error:
        raise WriteSkippedError(_CORRUPT_MESSAGE) from error
    # Splices overlap or extend past the end only in a corrupt file.
    end = Splice(file.seek(0, os.SEEK_END), 0, b"")
    if any(left.offset + left.length > right.offset for left, right in pairwise([*splices, end])):
        raise WriteSkippedError(_CORRUPT_MESSAGE)
    return splices


def _create_splices(
    file: BinaryIO, xml: bytes, removed_keys: Set[str], removed: list[str]
) -> list[Splice]:
    signature = read_at(file, 0, 4)
    if signature.startswith(JPEG_SIGNATURE):
        return [
            *_embed_in_jpeg(file, xml),
            *iptc_removal.remove_from_jpeg(file, removed_keys, removed),
        ]
    if signature in TIFF_SIGNATURES:
        return [
            *_embed_in_tiff(file, xml),
            *iptc_removal.remove_from_tiff(file, removed_keys, removed),
        ]
    if signature == b"\x89PNG":
        return _embed_in_png(file, xml)
    raise WriteSkippedError("its content is not JPEG, PNG, classic TIFF or DNG, despite its name")


def _wrap_packet(xml: bytes, capacity: int, max_size: int | None = None) -> bytes:
    """Wrap `xml`. It is padded to `capacity` bytes if it fits, so that no offset changes."""
    min_size = len(_PACKET_HEADER) + len(xml) + len(_PACKET_TRAILER)
    if max_size and min_size > max_size:
        raise WriteSkippedError("its XMP would exceed the limit of 64 KiB for a JPEG")
    size = (
        capacity
        if min_size <= capacity
        else min(min_size + _PADDING_BYTES, max_size or min_size + _PADDING_BYTES)
    )
    return _PACKET_HEADER + xml + b" " * (size - min_size) + _PACKET_TRAILER


def _embed_in_jpeg(file: BinaryIO, xml: bytes) -> Iterator[Splice]:
    start, length, mpf_offset = 2, 0, None
    for marker, offset, size in iter_jpeg_segments(file):
        header = read_at(file, offset + 4, len(_JPEG_XMP))
        if marker == _APP1 and header == _JPEG_XMP:
            if length:
                raise WriteSkippedError(
                    "it holds two XMP packets, and apps differ in which they read"
                )
            start, length = offset, size
        elif marker in (_APP0, _APP1) and (offset, length) == (start, 0):
            start += size  # JFIF and Exif must stay first.
        elif marker == _APP2 and header.startswith(b"MPF\0"):
            mpf_offset = offset + 8
    body = _JPEG_XMP + _wrap_packet(xml, length - 4 - len(_JPEG_XMP), _MAX_JPEG_PACKET_BYTES)
    segment = struct.pack(">BBH", 0xFF, _APP1, len(body) + 2) + body
    yield Splice(start, length, segment)
    if mpf_offset and (size_change := len(segment) - length):
        yield from _update_mpf_index(file, mpf_offset, size_change, is_shifted=start > mpf_offset)


def _update_mpf_index(
    file: BinaryIO, mpf_offset: int, size_change: int, *, is_shifted: bool
) -> Iterator[Splice]:
    """Update the Multi-Picture Format index (CIPA DC-007) of previews, gain and depth maps."""
    directory = TiffDirectory(file, mpf_offset)
    for tag, _, n_bytes, table in directory.entries:
        first = mpf_offset + table + 4
        for position in range(first, first + n_bytes, 16) if tag == _MP_ENTRIES else ():
            size, offset = directory.unpack("II", read_at(file, position, 8))
            if position == first and size:
                yield Splice(position, 8, directory.pack("II", size + size_change, offset))
            elif offset and is_shifted:
                yield Splice(position, 8, directory.pack("II", size, offset + size_change))


def _embed_in_png(file: BinaryIO, xml: bytes) -> list[Splice]:
    offset, start, length = 8, 0, 0
    while True:
        size, chunk_type = struct.unpack(">I4s", read_at(file, offset, 8))
        if chunk_type == b"IEND":
            break
        if chunk_type == b"iTXt" and file.read(len(_PNG_XMP)) == _PNG_XMP:
            start, length = offset, size + 12
            break
        offset += size + 12
        start = start or offset  # Directly after IHDR, where all readers find it.
    body = b"iTXt" + _PNG_XMP + bytes(4) + _wrap_packet(xml, 0)
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    return [Splice(start, length, chunk)]


def _embed_in_tiff(file: BinaryIO, xml: bytes) -> Iterator[Splice]:
    """A packet that exceeds the old one's size is appended, since a TIFF's offsets are absolute."""
    directory = TiffDirectory(file, 0)
    end = file.seek(0, os.SEEK_END)
    alignment = bytes(end % 2)  # Values start on a word boundary.
    old = next(
        (entry for entry in directory.entries if entry.tag == _TIFF_XMP),
        TiffEntry(_TIFF_XMP, 1, 0, 0),
    )
    capacity = old.value_count
    if capacity and (
        old.field_type not in _TIFF_BYTE_TYPES or capacity <= 4 or old.offset + capacity > end
    ):
        raise struct.error("no packet where the tag points")
    packet = _wrap_packet(xml, capacity)
    if len(packet) == capacity:
        yield Splice(old.offset, capacity, packet)
        return
    packet += b" " * (len(packet) % 2)
    table = directory.serialize_with_entry(
        old._replace(value_count=len(packet), offset=end + len(alignment))
    )
    if capacity:
        yield Splice(
            old.offset, capacity, bytes(capacity)
        )  # Some programs find XMP by scanning for it.
        yield Splice(directory.offset, len(table), table)
        yield Splice(end, 0, alignment + packet)
    else:
        yield Splice(4, 4, directory.pack("I", end + len(alignment) + len(packet)))
        yield Splice(end, 0, alignment + packet + table)
