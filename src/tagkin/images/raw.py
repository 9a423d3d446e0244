"""Reads the embedded preview and the orientation of camera RAW files."""

from contextlib import suppress
from typing import TYPE_CHECKING

from PIL import Image

from tagkin.images.jpeg import open_jpeg

if TYPE_CHECKING:
    from rawpy import RawPy

_ORIENTATION_OF_FLIP = {0: 1, 1: 2, 2: 4, 3: 3, 4: 5, 5: 8, 6: 6, 7: 7}


def extract_raw_preview(raw: RawPy, size: int) -> bytes | Image.Image | None:
    """Return the preview as JPEG bytes or an image, or None if it is smaller than `size`."""
    import rawpy

    # rawpy raises NotImplementedError for H.265 and JPEG XL previews.
    with suppress(rawpy.LibRawError, NotImplementedError, OSError, SyntaxError):
        data = raw.extract_thumb().data
        image = open_jpeg(data) if isinstance(data, bytes) else Image.fromarray(data.squeeze())
        if min(image.size) >= size:
            return data if isinstance(data, bytes) else image
    return None


def get_raw_orientation(raw: RawPy) -> int:
    """Return the Exif orientation of the sensor data, which also applies to previews."""
    return _ORIENTATION_OF_FLIP.get(raw.sizes.flip, 1)
