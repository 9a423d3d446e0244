"""Opens truncated, 12-bit and lossless JPEG files, and the previews that cameras embed."""

import io
from contextlib import suppress
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageChops, ImageStat, JpegImagePlugin, MpoImagePlugin

from tagkin.filesystem.splices import read_at
from tagkin.images.jpeg_segments import END_OF_IMAGE, iter_jpeg_segments

_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_LOSSLESS_FRAME_MARKER = 0xC3
# libjpeg fills the blocks that a file lacks with this gray level.
_FILL_LEVEL = 128
_MP_ENTRY_TAG = 0xB002
_PREFIX_DIVISOR = 8
_COMPARISON_SIZE = (32, 4)
_MAX_MEAN_DIFFERENCE = 4


def open_jpeg(data: bytes) -> Image.Image:
    """Open a JPEG with an EOI marker appended, so that a truncated file decodes partially."""
    return JpegImagePlugin.JpegImageFile(io.BytesIO(data + END_OF_IMAGE))


def is_dct_8bit(data: bytes) -> bool:
    """Return whether the JPEG is of the usual kind: neither lossless nor of a higher precision."""
    offset = _find_frame_header(data)
    return data[offset + 1] != _LOSSLESS_FRAME_MARKER and data[offset + 4] == 8


def open_extended_jpeg_header(data: bytes) -> JpegImagePlugin.JpegImageFile:
    """Parse the size and metadata of a JPEG whose precision Pillow rejects. It cannot be loaded."""
    offset = _find_frame_header(data) + 4
    return JpegImagePlugin.JpegImageFile(io.BytesIO(data[:offset] + b"\x08" + data[offset + 1 :]))


def decode_extended_jpeg(data: bytes) -> Image.Image:
    """Decode a lossless or 12-bit JPEG to 8 bits."""
    import imagecodecs

    precision = data[_find_frame_header(data) + 4]
    pixels = imagecodecs.jpeg8_decode(data)
    pixels = pixels >> (precision - 8) if precision > 8 else pixels << (8 - precision)
    return Image.fromarray(pixels.astype(np.uint8))


def _find_frame_header(data: bytes) -> int:
    for offset, _ in iter_jpeg_segments(data):
        if data[offset + 1] in _FRAME_MARKERS:
            return offset
    raise ValueError("it has no frame header")


def estimate_missing_fraction(data: bytes) -> float:
    """Return the fraction of the rows that a truncated JPEG lacks, or that are zero bytes."""
    if (
        data.endswith(END_OF_IMAGE)
        or data.find(END_OF_IMAGE, max(iter_jpeg_segments(data))[0]) >= 0
    ):
        return 0
    image = open_jpeg(data.rstrip(b"\0"))
    image.draft("L", (1, 1))
    fill_error = np.abs(np.asarray(image, np.int16).reshape(image.height, -1) - _FILL_LEVEL)
    decoded_rows = np.flatnonzero(fill_error.max(axis=1) > 1)
    return 1 - (int(decoded_rows[-1]) + 1 if len(decoded_rows) else 0) / image.height


def find_matching_preview(image: Image.Image, file: BinaryIO, size: int) -> Image.Image | None:
    """Return the embedded large preview (CIPA DC-007) if it reaches `size` and is current.

    An editor may leave a stale preview, so the top strip of the primary image is decoded from a
    prefix of the file and compared with the preview's.
    """
    if not isinstance(image, MpoImagePlugin.MpoImageFile):
        return None
    with suppress(OSError, ValueError, SyntaxError, EOFError):
        entries = image.mpinfo[_MP_ENTRY_TAG] if image.mpinfo else []
        for frame, entry in enumerate(entries):
            if not entry["Attribute"]["MPType"].startswith("Large Thumbnail"):
                continue
            file.seek(0)
            preview = MpoImagePlugin.MpoImageFile(file)
            preview.seek(frame)
            aspect_ratio_error = abs(
                preview.width * image.height / (preview.height * image.width) - 1
            )
            if min(preview.size) >= size and aspect_ratio_error < 0.01:
                preview_data = read_at(file, preview.offset, entry["Size"])
                prefix = read_at(file, 0, entries[0]["Size"] // _PREFIX_DIVISOR)
                if _has_same_top_strip(open_jpeg(prefix), open_jpeg(preview_data)):
                    return open_jpeg(preview_data)
    return None


def _has_same_top_strip(*images: Image.Image) -> bool:
    strips = []
    for image in images:
        image.draft(None, (1, 1))
        # Use half the fraction that was read, since the top rows may compress worse than the rest.
        box = (0, 0, image.width, image.height / (2 * _PREFIX_DIVISOR))
        strips.append(image.convert("RGB").resize(_COMPARISON_SIZE, Image.Resampling.BOX, box))
    return max(ImageStat.Stat(ImageChops.difference(*strips)).mean) <= _MAX_MEAN_DIFFERENCE
