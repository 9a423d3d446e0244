"""Reads a PNG's chunks without decoding it. Metadata may precede or follow the image data."""

import zlib
from collections.abc import Iterator
from typing import BinaryIO

PNG_SIGNATURE = b"\x89PNG"
MAX_CHUNK_BYTES = 64 * 2**20

EXIF_KEY = "exif"
XMP_KEY = "xml:com.adobe.xmp"
_RAW_PROFILE_PREFIX = "raw profile type "
_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
_METADATA_KEYS = (XMP_KEY, "keywords")
_PROFILE_TYPES = (EXIF_KEY, "xmp", "iptc", "8bim", "app1")
_MAX_KEY_BYTES = 80


def iter_png_chunks(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """Yield each chunk's type, and the offset and length of its data, where `file` then stands."""
    position = file.seek(8)
    while len(header := file.read(8)) == 8 and header[4:] != b"IEND":
        length = int.from_bytes(header[:4])
        yield header[4:], position + 8, length
        position = file.seek(position + length + 12)


def iter_png_metadata(file: BinaryIO) -> Iterator[tuple[str, bytes | None]]:
    """Yield the lower-case key and the data of each metadata chunk; None if it is corrupt.

    ImageMagick and GIMP store blocks in hexadecimal as "raw profiles", whose key is their type.
    """
    remaining_bytes = MAX_CHUNK_BYTES
    for chunk_type, offset, length in iter_png_chunks(file):
        if chunk_type.lower() == b"exif":
            yield EXIF_KEY, file.read(min(length, remaining_bytes))
            remaining_bytes = max(1, remaining_bytes - length)
        elif chunk_type in _TEXT_CHUNKS:
            name = file.read(min(length, _MAX_KEY_BYTES)).partition(b"\0")[0]
            key = name.decode("latin-1").lower().removeprefix(_RAW_PROFILE_PREFIX)
            is_profile = len(key) < len(name)
            if key not in (_PROFILE_TYPES if is_profile else _METADATA_KEYS):
                continue
            file.seek(offset)
            body = file.read(min(length, remaining_bytes))[len(name) + 1 :]
            try:
                text = _decompress_text(chunk_type, body, remaining_bytes)
                remaining_bytes = max(1, remaining_bytes - max(length, len(text)))
                yield key, _decode_raw_profile(text) if is_profile else text
            except ValueError, zlib.error:
                yield key, None


def _decompress_text(chunk_type: bytes, body: bytes, max_bytes: int) -> bytes:
    if chunk_type == b"tEXt":
        return body
    if chunk_type == b"iTXt":
        _language, _translated_key, data = body[2:].split(b"\0", 2)
        if not body[0]:
            return data
    else:
        data = body[1:]
    decompressor = zlib.decompressobj()
    text = decompressor.decompress(data, max_bytes)
    if not decompressor.eof:
        raise ValueError("the text is truncated or longer than max_bytes")
    return text


def _decode_raw_profile(text: bytes) -> bytes:
    _name, _length, digits = text.lstrip(b"\n").split(b"\n", 2)
    return bytes.fromhex(b"".join(digits.split()).rstrip(b"\0").decode("ascii"))
