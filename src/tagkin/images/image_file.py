"""Opens a photo by content rather than by extension, and translates decoder errors."""

import logging
import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, BinaryIO

import pillow_heif
from PIL import ExifTags, Image, ImageFile, PngImagePlugin, TiffImagePlugin, UnidentifiedImageError

from tagkin.errors import TagkinError, UnreadablePhotoError
from tagkin.filesystem.file_types import RAW_EXTENSIONS, get_extension
from tagkin.images.diagnosis import (
    JPEG_SIGNATURE,
    TIFF_SIGNATURES,
    describe_decoder_error,
    describe_unreadable_file,
)
from tagkin.images.jpeg import is_dct_8bit, open_extended_jpeg_header
from tagkin.images.png_chunks import MAX_CHUNK_BYTES
from tagkin.images.tiff import TiffPage, find_tiff_page, is_misread_by_pillow

if TYPE_CHECKING:
    from rawpy import RawPy

MAX_PIXELS = 500_000_000
MAX_FILE_BYTES = 8 * 2**30

# An allowlist keeps Pillow from passing a file to Ghostscript or to its rarely used decoders.
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF", "GIF", "BMP")
_RAW_TAGS = (ExifTags.Base.SubIFDs, ExifTags.Base.DNGVersion)
_HEADER_BYTES = 512
# Large reads save round trips on a network. Of a RAW file, only the header and preview are needed.
_READ_BYTES = 2**20
_SENSOR_PHOTOMETRICS = (32803, 34892)
_TOO_LARGE_REASON = f"it has over {MAX_PIXELS // 10**6} megapixels; keep a smaller copy"

pillow_heif.register_heif_opener()
Image.init()
# Pillow's process-wide default limit would reject 200-megapixel phone photos.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
# Its default of 1 MiB would reject a PNG with a long editing history or a large profile.
PngImagePlugin.MAX_TEXT_CHUNK = max(PngImagePlugin.MAX_TEXT_CHUNK, MAX_CHUNK_BYTES)
PngImagePlugin.MAX_TEXT_MEMORY = max(PngImagePlugin.MAX_TEXT_MEMORY, 4 * MAX_CHUNK_BYTES)
# Pillow's warnings about malformed metadata and sizes (checked here) do not name the file.
warnings.filterwarnings("ignore", module=r"PIL\.(Image|TiffImagePlugin|JpegImagePlugin)$")
for _logger_name in ("PIL", "tifffile"):
    logging.getLogger(_logger_name).addHandler(logging.NullHandler())

type PhotoHeader = ImageFile.ImageFile | TiffPage | RawPy


@contextmanager
def open_photo(
    path: str | os.PathLike[str],
) -> Iterator[tuple[BinaryIO, PhotoHeader]]:
    """Yield the binary file and its decoder's object, with only the header parsed.

    Any exception in the block becomes an `UnreadablePhotoError`: decoders raise many types of error
    on corrupt files, and none may abort a run.
    """
    try:
        file_stat = os.stat(path)
        if not stat.S_ISREG(file_stat.st_mode):
            raise UnreadablePhotoError(path, "it is not a file")
        if file_stat.st_size == 0:
            raise UnreadablePhotoError(path, "the file is empty")
        if file_stat.st_size > MAX_FILE_BYTES:
            raise UnreadablePhotoError(path, f"it is over {MAX_FILE_BYTES >> 30} GiB")
        is_raw = get_extension(os.fspath(path)) in RAW_EXTENSIONS
        with open(path, "rb", -1 if is_raw else _READ_BYTES) as file, ExitStack() as stack:
            source = _open_header(path, file, stack)
            if isinstance(source, Image.Image | TiffPage):
                n_pixels = source.width * source.height
            else:
                n_pixels = source.sizes.raw_width * source.sizes.raw_height
            if n_pixels > MAX_PIXELS:
                raise UnreadablePhotoError(path, _TOO_LARGE_REASON)
            yield file, source
    except TagkinError:
        raise
    except Image.DecompressionBombError:
        raise UnreadablePhotoError(path, _TOO_LARGE_REASON) from None
    except MemoryError:
        raise UnreadablePhotoError(path, "there is not enough memory to decode it") from None
    except Exception as error:
        raise UnreadablePhotoError(path, describe_decoder_error(error)) from error


def _open_header(path: str | os.PathLike[str], file: BinaryIO, stack: ExitStack) -> PhotoHeader:
    """Select the decoder: Pillow, else LibRaw, else tifffile. `stack` closes the result."""
    image = None
    with suppress(UnidentifiedImageError):
        image = stack.enter_context(Image.open(path, formats=_FORMATS))
        image.decodermaxblock = _READ_BYTES
    if (image is None or _may_be_raw(image, file)) and (raw := _open_raw(path, file)):
        return stack.enter_context(raw)
    if image is not None and not (
        isinstance(image, TiffImagePlugin.TiffImageFile)
        and (_is_first_ifd_unusable(image, file) or is_misread_by_pillow(image))
    ):
        return image
    file.seek(0)
    header = file.read(_HEADER_BYTES)
    is_cr2 = header[8:10] == b"CR"
    if header.startswith(TIFF_SIGNATURES) and not is_cr2 and (page := find_tiff_page(file)):
        return page
    if header.startswith(JPEG_SIGNATURE) and not is_dct_8bit(data := header + file.read()):
        return open_extended_jpeg_header(data)
    raise UnreadablePhotoError(path, describe_unreadable_file(os.fspath(path), header))


def _open_raw(path: str | os.PathLike[str], file: BinaryIO) -> RawPy | None:
    import rawpy

    raw = rawpy.RawPy()
    try:
        # Given a path, LibRaw reads only what it needs, but rawpy always encodes paths as UTF-8.
        if os.fsencode(path) == os.fspath(path).encode(errors="replace"):
            raw.open_file(os.fspath(path))
        else:
            file.seek(0)
            raw.open_buffer(file)
    except rawpy.LibRawError:
        return None
    return raw


def _may_be_raw(image: Image.Image, file: BinaryIO) -> bool:
    """Detect TIFF-based RAW formats, for which Pillow would silently return the thumbnail."""
    return isinstance(image, TiffImagePlugin.TiffImageFile) and (
        any(tag in image.tag_v2 for tag in _RAW_TAGS) or _is_first_ifd_unusable(image, file)
    )


def _is_first_ifd_unusable(image: Image.Image, file: BinaryIO) -> bool:
    """Return whether the first IFD holds a preview or sensor data instead of the photo."""
    assert isinstance(image, TiffImagePlugin.TiffImageFile)
    file.seek(8)
    return (
        file.read(2) == b"CR"
        or bool(image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 1)
        or image.tag_v2.get(ExifTags.Base.PhotometricInterpretation) in _SENSOR_PHOTOMETRICS
    )
