"""Test images with known pixel values."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

RED, GREEN, BLUE, YELLOW = (220, 30, 30), (30, 200, 30), (30, 30, 220), (230, 220, 30)
QUADRANT_COLORS = [RED, GREEN, BLUE, YELLOW]


def create_quadrant_image(width=96, height=64):
    image = Image.new("RGB", (2, 2))
    image.putdata(QUADRANT_COLORS)
    return image.resize((width, height), Image.Resampling.NEAREST)


def sample_quadrants(image):
    width, height = image.size
    return [image.getpixel((x * width // 4, y * height // 4)) for y in (1, 3) for x in (1, 3)]


def assert_upright(image, tolerance=12):
    assert image.mode == "RGB"
    assert image.width > image.height
    np.testing.assert_allclose(sample_quadrants(image), QUADRANT_COLORS, atol=tolerance)


def build_png_chunk(chunk_type, data):
    checksum = zlib.crc32(chunk_type + data)
    return struct.pack(">I", len(data)) + chunk_type + data + struct.pack(">I", checksum)


def undo_orientation(image, orientation):
    """Return the pixels as stored for an Exif orientation, from the standard's row/column table."""
    pixels = np.asarray(image)
    row_0, column_0 = ["TL", "TR", "BR", "BL", "LT", "RT", "RB", "LB"][orientation - 1]
    if "B" in (row_0, column_0):
        pixels = pixels[::-1]
    if "R" in (row_0, column_0):
        pixels = pixels[:, ::-1]
    return Image.fromarray(pixels.transpose(1, 0, 2) if row_0 in "LR" else pixels)


def build_exif(**tags):
    result = Image.Exif()
    for name, value in tags.items():
        result[{"orientation": 0x112, "artist": 0x13B}[name]] = value
    return result


def encode_jpeg(image, **options):
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", **options)
    return buffer.getvalue()


def build_dng(sensor, preview, orientation=1):
    """Build a linear DNG with a thumbnail in the first IFD and the sensor data in a SubIFD."""

    def build_ifd(tags, ifd_offset):
        entries, overflow = b"", b""
        for tag, (code, *values) in sorted(tags.items()):
            data = struct.pack(f"<{len(values)}{code}", *values)
            if len(data) > 4:
                value_offset = ifd_offset + 6 + 12 * len(tags) + len(overflow)
                data, overflow = struct.pack("<I", value_offset), overflow + data
            field_type = {"B": 1, "H": 3, "I": 4}[code]
            entries += struct.pack("<HHI", tag, field_type, len(values)) + data.ljust(4, b"\0")
        return (struct.pack("<H", len(tags)) + entries + bytes(4) + overflow).ljust(504, b"\0")

    def build_image_tags(image, bits, offset, data):
        return {
            256: ("I", image.width),
            257: ("I", image.height),
            258: ("H", bits, bits, bits),
            259: ("H", 1),
            273: ("I", offset),
            277: ("H", 3),
            278: ("I", image.height),
            279: ("I", len(data)),
        }

    linear = ((np.asarray(sensor) / 255) ** 2.2 * 65535).astype("<u2").tobytes()
    preview_data = preview.tobytes()
    first_ifd = build_image_tags(preview, 8, 1016 + len(linear), preview_data)
    first_ifd |= {254: ("I", 1), 262: ("H", 2), 274: ("H", orientation), 330: ("I", 512)}
    first_ifd |= {50706: ("B", 1, 4, 0, 0)}
    sub_ifd = build_image_tags(sensor, 16, 1016, linear) | {254: ("I", 0), 262: ("H", 34892)}
    return (
        b"II*\0\x08\0\0\0"
        + build_ifd(first_ifd, 8)
        + build_ifd(sub_ifd, 512)
        + linear
        + preview_data
    )
