"""Decodes a photo at the lowest resolution that satisfies the requested size."""

import io
import math
import os
import threading
from contextlib import AbstractContextManager, nullcontext
from functools import reduce
from typing import TYPE_CHECKING, BinaryIO

from PIL import Image

from tagkin.errors import StorageError, UnreadablePhotoError
from tagkin.images.cicp import Cicp, read_cicp
from tagkin.images.color import convert_to_8bit, convert_to_srgb
from tagkin.images.heif_thumbnails import decode_padded_thumbnail
from tagkin.images.image_file import PhotoHeader, open_photo
from tagkin.images.jpeg import (
    decode_extended_jpeg,
    estimate_missing_fraction,
    find_matching_preview,
    is_dct_8bit,
    open_jpeg,
)
from tagkin.images.orientation import apply_orientation, find_sidecar_correction, get_orientation
from tagkin.images.png import decode_large_png
from tagkin.images.raw import extract_raw_preview, get_raw_orientation
from tagkin.images.tiff import TiffPage, decode_tiff_page, find_tiff_page

if TYPE_CHECKING:
    from rawpy import RawPy

# Larger images are decoded one at a time, so that memory does not grow with the thread count.
_LARGE_IMAGE_PIXELS = 40_000_000
_large_image_lock = threading.Lock()
# Smaller files decode too quickly to amortize importing Numba.
_LARGE_JPEG_BYTES = 1_000_000
_MAX_MISSING_FRACTION = 0.25


def read_image(path: str | os.PathLike[str], size: int) -> Image.Image:
    """Return the photo as an upright 8-bit sRGB image, with transparency composited over white.

    Its shorter edge is at least `size` and less than `4 * size`, unless the photo is smaller.
    Raises `UnreadablePhotoError`.
    """
    with open_photo(path) as (file, source):
        correction = find_sidecar_correction(path, file, source)
        return reduce(apply_orientation, correction, _decode_photo(path, file, source, size))


def _decode_photo(
    path: str | os.PathLike[str], file: BinaryIO, source: PhotoHeader, size: int
) -> Image.Image:
    if isinstance(source, TiffPage):
        return _read_tiff_page(source, size)
    if not isinstance(source, Image.Image):
        return _read_raw(source, size)
    cicp = read_cicp(file, source)
    if source.format == "TIFF":
        try:
            return decode_image(source, size, 1, cicp)  # Pillow applies the orientation.
        except OSError, ValueError:
            if page := find_tiff_page(file):
                return _read_tiff_page(page, size)
            raise
    orientation, image = get_orientation(file, source), None
    if source.format in ("JPEG", "MPO"):
        image = _select_jpeg_image(path, source, file, size)
    elif source.format == "HEIF":
        image = decode_padded_thumbnail(file, size)
    elif source.format == "PNG":
        with _limit_memory(source):
            image = decode_large_png(file, source, _get_reduction_factor(source, size))
    if image:
        image.info["icc_profile"] = source.info.get("icc_profile")
    return decode_image(image or source, size, orientation, cicp)


def _limit_memory(image: Image.Image) -> AbstractContextManager[object]:
    return _large_image_lock if image.width * image.height > _LARGE_IMAGE_PIXELS else nullcontext()


def _get_reduction_factor(image: Image.Image, size: int) -> int:
    """Box averaging aliases, so the final factor of two is left to the extractor's resampling."""
    return max(1, min(image.size) // (2 * size))


def _select_jpeg_image(
    path: str | os.PathLike[str], source: Image.Image, file: BinaryIO, size: int
) -> Image.Image:
    """Return the image from the fastest decoder that supports `file` and reaches `size`."""
    if image := find_matching_preview(source, file, size) or _decode_large_jpeg(source, file, size):
        return image
    file.seek(0)
    if not is_dct_8bit(data := file.read()):
        with _large_image_lock:
            return decode_extended_jpeg(data)
    if (missing := estimate_missing_fraction(data)) > _MAX_MISSING_FRACTION:
        raise UnreadablePhotoError(
            path, f"it is truncated, and {missing:.0%} of the picture is missing; copy it again"
        )
    return open_jpeg(data)


def _decode_large_jpeg(source: Image.Image, file: BinaryIO, size: int) -> Image.Image | None:
    if min(source.size) < 8 * size or file.seek(0, os.SEEK_END) < _LARGE_JPEG_BYTES:
        return None
    try:
        from tagkin.images.jpeg_dc_decoder import decode_jpeg_dc
    except RuntimeError as error:  # An environment error; the photo must not be skipped as damaged.
        raise StorageError(
            f"Numba cannot cache compiled code ({error}).",
            remedy="Set NUMBA_CACHE_DIR to a writable directory.",
        ) from error

    return decode_jpeg_dc(file, source)


def _read_tiff_page(page: TiffPage, size: int) -> Image.Image:
    with _large_image_lock:
        image = decode_tiff_page(page, size)
    return decode_image(image, size, page.orientation)


def _read_raw(raw: RawPy, size: int) -> Image.Image:
    preview = extract_raw_preview(raw, size)
    if isinstance(preview, bytes):
        source = open_jpeg(preview)
        preview = _decode_large_jpeg(source, io.BytesIO(preview), size) or source
        preview.info["icc_profile"] = source.info.get("icc_profile")
    if preview is not None:
        return decode_image(preview, size, get_raw_orientation(raw))
    half_size = min(raw.sizes.width, raw.sizes.height) >= 2 * size
    with _large_image_lock:
        pixels = raw.postprocess(half_size=half_size, use_camera_wb=True)
    # LibRaw has already applied the orientation. A monochrome sensor gives one channel.
    return decode_image(Image.fromarray(pixels.squeeze()), size, 1)


def decode_image(
    image: Image.Image, size: int, orientation: int, cicp: Cicp | None = None
) -> Image.Image:
    """Decode an opened `image` as `read_image` does, with the Exif `orientation` applied."""
    scale = size / min(image.size)
    image.draft(None, (math.ceil(image.width * scale), math.ceil(image.height * scale)))
    profile = cicp or image.info.get("icc_profile")
    with _limit_memory(image):
        image.load()
        image = convert_to_8bit(image)
        image = image.reduce(_get_reduction_factor(image, size))
    image = convert_to_srgb(image, profile)
    image.info = {}
    return apply_orientation(image, orientation)
