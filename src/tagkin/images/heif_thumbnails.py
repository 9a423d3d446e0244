"""Decodes the thumbnails of Sony's HEIF files, which libheif rejects.

They are coded at a multiple of 64 pixels without a crop, so they exceed their declared size.
"""

import io
import re
import struct
from contextlib import suppress
from itertools import count
from typing import BinaryIO

import pillow_heif
from PIL import Image

from tagkin.filesystem.splices import read_at
from tagkin.images import containers

_SONY_BRAND = b"SHIF"
_BRAND_BYTES = 64
_CODING_BLOCK_SIZE = 64
_MAX_ASPECT_RATIO_ERROR = 0.01
_SIZE_PROPERTY = re.compile(rb"(?<=\0\0\0\x14ispe\0\0\0\0).{8}", re.DOTALL)
_ROTATION_PROPERTY = re.compile(rb"(?<=\0\0\0\x09irot).", re.DOTALL)


def decode_padded_thumbnail(file: BinaryIO, size: int) -> Image.Image | None:
    """Return the smallest such thumbnail that reaches `size`, rotated like the primary image."""
    if _SONY_BRAND not in read_at(file, 0, _BRAND_BYTES):
        return None
    primary = dict(containers.read_primary_properties(file))
    if b"ispe" not in primary or b"imir" in primary or b"clap" in primary:
        return None
    width, height = struct.unpack(">II", primary[b"ispe"][4:])
    properties = containers.read_heif_properties(file)
    sizes = [
        (thumbnail_width, thumbnail_height)
        for data in _SIZE_PROPERTY.findall(properties)
        for thumbnail_width, thumbnail_height in [struct.unpack(">II", data)]
        if size <= min(thumbnail_width, thumbnail_height) < min(width, height)
        and abs(thumbnail_width * height / (thumbnail_height * width) - 1) < _MAX_ASPECT_RATIO_ERROR
    ]
    if not sizes:
        return None
    declared_size = min(sizes)
    coded_size = tuple(length + -length % _CODING_BLOCK_SIZE for length in declared_size)
    patched_properties = _ROTATION_PROPERTY.sub(b"\0", properties).replace(
        struct.pack(">II", *declared_size), struct.pack(">II", *coded_size)
    )
    file.seek(0)
    data = file.read().replace(properties, patched_properties, 1)
    with suppress(IndexError, ValueError, RuntimeError, EOFError):
        heif_file = pillow_heif.open_heif(io.BytesIO(data))
        image = heif_file[heif_file.primary_index]
        for index in count():
            thumbnail = image.get_thumbnail(index)  # Raises `IndexError` after the last one.
            if thumbnail.size == coded_size:
                angle = 90 * (primary.get(b"irot", b"\0")[0] % 4)
                return thumbnail.to_pillow().crop((0, 0, *declared_size)).rotate(angle, expand=True)
    return None
