"""Finds the byte ranges of a file that contain image data rather than metadata."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from PIL import ExifTags, TiffImagePlugin

from tagkin.filesystem.splices import read_at
from tagkin.images.png_chunks import iter_png_chunks

type Span = tuple[int, int]
"""An offset and a length."""

_PNG_IMAGE_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT")
_WEBP_IMAGE_CHUNKS = (b"VP8 ", b"VP8L", b"ALPH", b"ANMF")
_HEIF_METADATA_TYPES = (b"Exif", b"mime", b"uri ")
_Tag = ExifTags.Base
_MAX_SUB_IFDS = 64


def find_png_spans(file: BinaryIO) -> Iterator[Span]:
    """Yield the header, palette, transparency and data chunks."""
    for chunk_type, offset, length in iter_png_chunks(file):
        if chunk_type in _PNG_IMAGE_CHUNKS:
            yield offset, length


def find_webp_spans(file: BinaryIO) -> Iterator[Span]:
    """Yield the bitstream, alpha and frame chunks."""
    return (span for chunk_type, span in iter_webp_chunks(file) if chunk_type in _WEBP_IMAGE_CHUNKS)


def iter_webp_chunks(file: BinaryIO) -> Iterator[tuple[bytes, Span]]:
    """Yield the type and the data span of each top-level chunk."""
    position = 12
    while len(header := read_at(file, position, 8)) == 8:
        length = int.from_bytes(header[4:], "little")
        yield header[:4], (position + 8, length)
        position += 8 + length + length % 2


def find_tiff_spans(file: BinaryIO) -> list[Span]:
    """Return the strips or tiles of the primary image, which in a DNG is the sensor data."""
    first_ifd = _read_ifd(file)
    sub_ifd_offsets = _get_tag_values(first_ifd, _Tag.SubIFDs)[:_MAX_SUB_IFDS]
    ifds = [first_ifd, *(_read_ifd(file, offset) for offset in sub_ifd_offsets)]
    tags = min(ifds, key=lambda ifd: ifd.get(_Tag.NewSubfileType, 0))
    offsets = _get_tag_values(tags, _Tag.TileOffsets) or _get_tag_values(tags, _Tag.StripOffsets)
    lengths = _get_tag_values(tags, _Tag.TileByteCounts) or _get_tag_values(
        tags, _Tag.StripByteCounts
    )
    return list(zip(offsets, lengths, strict=False))


def is_dng(file: BinaryIO) -> bool:
    """Return whether the file is a TIFF with a DNGVersion tag."""
    return read_at(file, 0, 4) in (b"II*\0", b"MM\0*") and _Tag.DNGVersion in _read_ifd(file)


def find_heif_spans(file: BinaryIO) -> Iterator[Span]:
    """Yield the extents of all non-metadata items of a HEIC or AVIF file (ISO 14496-12, 8.11)."""
    return (span for type_, span in _iter_item_spans(file) if type_ not in _HEIF_METADATA_TYPES)


def read_heif_exif(file: BinaryIO) -> bytes:
    """Return the TIFF structure in the first Exif item, or no bytes."""
    span = next((span for type_, span in _iter_item_spans(file) if type_ == b"Exif"), (0, 0))
    data = read_at(file, *span)
    return data[4 + int.from_bytes(data[:4]) :]


def _iter_item_spans(file: BinaryIO) -> Iterator[tuple[bytes, Span]]:
    """Yield the item type and the span of each extent."""
    boxes = _read_meta_boxes(file)
    if not boxes:
        return
    start, length = boxes[b"iinf"]
    item_types = {}
    for _, entry in _iter_boxes(
        file, start + (8 if read_at(file, start, 1)[0] else 6), start + length
    ):
        id_bytes = 4 if read_at(file, entry[0], 1)[0] > 2 else 2
        item_id = int.from_bytes(read_at(file, entry[0] + 4, id_bytes))
        item_types[item_id] = read_at(file, entry[0] + 6 + id_bytes, 4)
    for item_id, in_meta_box, (offset, length) in _parse_item_extents(
        read_at(file, *boxes[b"iloc"])
    ):
        base = boxes[b"idat"][0] if in_meta_box else 0
        yield item_types.get(item_id, b""), (base + offset, length)


def read_heif_properties(file: BinaryIO) -> bytes:
    """Return the `iprp` box, which stores rotation, mirroring, cropping and color properties."""
    return read_at(file, *_read_meta_boxes(file).get(b"iprp", (0, 0)))


def read_primary_properties(file: BinaryIO) -> list[tuple[bytes, bytes]]:
    """Return the type and data of each property of the primary item (ISO 23008-12, 9.3)."""
    boxes = _read_meta_boxes(file)
    start, length = boxes.get(b"iprp", (0, 0))
    children = dict(_iter_boxes(file, start, start + length))
    if b"pitm" not in boxes or not children.keys() >= {b"ipco", b"ipma"}:
        return []
    primary_id = int.from_bytes(read_at(file, *boxes[b"pitm"])[4:])
    properties = list(_iter_boxes(file, children[b"ipco"][0], sum(children[b"ipco"])))
    return [
        (properties[index - 1][0], read_at(file, *properties[index - 1][1]))
        for index in _parse_property_indices(read_at(file, *children[b"ipma"]), primary_id)
        if 0 < index <= len(properties)
    ]


def _parse_property_indices(ipma: bytes, item_id: int) -> list[int]:
    """Return the 1-based indices of an item's properties, without their `essential` bit."""
    id_bytes, index_bytes = 4 if ipma[0] else 2, 1 + ipma[3] % 2
    position = 8
    while (start := position + id_bytes + 1) <= len(ipma):
        end = start + ipma[start - 1] * index_bytes
        if int.from_bytes(ipma[position : start - 1]) == item_id:
            return [
                int.from_bytes(ipma[offset : offset + index_bytes]) % 2 ** (8 * index_bytes - 1)
                for offset in range(start, end, index_bytes)
            ]
        position = end
    return []


def _read_meta_boxes(file: BinaryIO) -> dict[bytes, Span]:
    meta = dict(_iter_boxes(file, 0, file.seek(0, 2))).get(b"meta")
    return dict(_iter_boxes(file, meta[0] + 4, sum(meta))) if meta else {}


def _parse_item_extents(iloc: bytes) -> Iterator[tuple[int, bool, Span]]:
    position = 6

    def read_uint(n_bytes: int) -> int:
        nonlocal position
        position += n_bytes
        if position > len(iloc):
            raise ValueError("its item location table is truncated")
        return int.from_bytes(iloc[position - n_bytes : position])

    version = iloc[0]
    offset_bytes, length_bytes = divmod(iloc[4], 16)
    base_bytes, index_bytes = divmod(iloc[5], 16)
    id_bytes = 4 if version == 2 else 2
    for _ in range(read_uint(id_bytes)):
        item_id = read_uint(id_bytes)
        in_meta_box = version > 0 and read_uint(2) % 16 == 1
        read_uint(2)
        base = read_uint(base_bytes)
        for _ in range(read_uint(2) if length_bytes else min(1, read_uint(2))):
            read_uint(index_bytes if version else 0)
            yield item_id, in_meta_box, (base + read_uint(offset_bytes), read_uint(length_bytes))


def _iter_boxes(file: BinaryIO, position: int, end: int) -> Iterator[tuple[bytes, Span]]:
    while position + 8 <= end:
        length, box_type = struct.unpack(">I4s", read_at(file, position, 8))
        header = 16 if length == 1 else 8
        length = int.from_bytes(file.read(8)) if length == 1 else length or end - position
        if length < header:
            return
        yield box_type, (position + header, min(length, end - position) - header)
        position += length


def _read_ifd(file: BinaryIO, offset: int | None = None) -> TiffImagePlugin.ImageFileDirectory_v2:
    header = read_at(file, 0, 16)
    is_big_tiff = b"+" in header[2:4]
    tags = TiffImagePlugin.ImageFileDirectory_v2(header if is_big_tiff else header[:8])
    file.seek(tags.next if offset is None else offset)
    tags.load(file)
    return tags


def _get_tag_values(tags: TiffImagePlugin.ImageFileDirectory_v2, tag: int) -> tuple[int, ...]:
    value = tags.get(tag, ())
    return value if isinstance(value, tuple) else (value,)
