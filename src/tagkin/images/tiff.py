"""Decodes the TIFF files that Pillow declines or misreads, through tifffile and imagecodecs.

These have floating-point samples, extra channels, 16-bit Lab, or a newer compression.
"""

from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, TiffImagePlugin

from tagkin.images.cicp import Pixels, encode_srgb, quantize_pixels, tone_map

MAX_DECODED_BYTES = 4 * 2**30

_Tag = ExifTags.Base
# Pillow's mode for each value of PhotometricInterpretation.
_MODES = {0: "L", 1: "L", 2: "RGB", 3: "P", 5: "CMYK", 6: "YCbCr", 8: "LAB", 9: "LAB"}
_WHITE_IS_ZERO, _PALETTE, _CIE_LAB = 0, 3, 8
_UNSPECIFIED_SAMPLE, _PREMULTIPLIED_ALPHA = 0, 1
_JPEG_COMPRESSIONS = (6, 7)
_WEBP_COMPRESSION = 50001
_SEPARATE_PLANES = 2
_MAX_PAGES = 64
# Resampling overshoots slightly, so only brighter floating-point images count as HDR.
_HDR_THRESHOLD = 1.1
_MIDDLE_GRAY = 0.18


class TiffPage(NamedTuple):
    """The header of a TIFF's primary image. `page` is a `tifffile.TiffPage`."""

    page: Any
    width: int
    height: int
    orientation: int
    profile: bytes | None

    @property
    def display_properties(self) -> object:
        """The properties that affect display, for the fingerprint."""
        page = self.page
        colormap = None if page.colormap is None else page.colormap.tobytes()
        sample_layout = [int(page.photometric), *map(int, page.extrasamples), str(page.dtype)]
        return *self[1:], sample_layout, colormap


def is_misread_by_pillow(image: TiffImagePlugin.TiffImageFile) -> bool:
    """Return whether Pillow, which parsed the header, would fail or give wrong pixels."""
    tags = image.tag_v2
    return (
        tags.get(_Tag.Compression) == _WEBP_COMPRESSION
        or (image.mode == "LAB" and tags.get(_Tag.PlanarConfiguration) == _SEPARATE_PLANES)
        or (image.mode == "F" and "icc_profile" in image.info)
    )


def open_tiff_pages(file: BinaryIO) -> Any:
    """Return the `tifffile.TiffPages`, which need no closing. Raises `ValueError` if empty."""
    import tifffile

    file.seek(0)
    if not (pages := tifffile.TiffFile(file, name="photo.tif").pages):
        raise ValueError("it has no image file directory")
    return pages


def find_tiff_page(file: BinaryIO) -> TiffPage | None:
    """Return the first full-resolution image, or None if there is none or it is sensor data."""
    with suppress(ValueError):
        pages = open_tiff_pages(file)
        page = pages.first
        if page.is_reduced:
            candidates = [*(page.pages or [])[:_MAX_PAGES], *pages[:_MAX_PAGES]]
            page = next((other for other in candidates if not other.is_reduced), None)
        if page is not None and page.photometric in _MODES:
            orientation = int(page.tags.valueof(_Tag.Orientation, 1))
            return TiffPage(page, page.imagewidth, page.imagelength, orientation, page.iccprofile)
    return None


def decode_tiff_page(source: TiffPage, size: int) -> Image.Image:
    """Return an 8-bit image whose shorter edge is at least `size`, unless the page is smaller."""
    page, mode, profile = source.page, _MODES[source.page.photometric], source.profile
    if page.nbytes > MAX_DECODED_BYTES:
        raise MemoryError
    # The axes are planes, depth, rows, columns and interleaved samples.
    samples = page.asarray(squeeze=False, maxworkers=1)[:, 0].transpose(1, 2, 0, 3)
    samples = samples.reshape(source.height, source.width, -1)
    if mode == "P":
        samples, mode = page.colormap.T[samples[..., 0]], "RGB"
    elif mode == "YCbCr" and page.compression in _JPEG_COMPRESSIONS:
        mode = "RGB"
    color_count = Image.getmodebands(mode)
    extra_types = dict(enumerate(page.extrasamples, color_count))
    alpha_indices = [index for index, type_ in extra_types.items() if type_ != _UNSPECIFIED_SAMPLE]
    channels = [*range(color_count), *alpha_indices[:1]]
    factor = max(1, min(source.width, source.height) // (2 * size))
    values = np.dstack([_reduce_channel(page, samples, index, factor) for index in channels])
    color, alpha = values[..., :color_count], values[..., color_count:].clip(0, 1)
    if alpha_indices and extra_types[alpha_indices[0]] == _PREMULTIPLIED_ALPHA:
        color = color / alpha.clip(1e-6)
    if samples.dtype.kind == "f" and mode in ("L", "RGB"):
        color /= _infer_white_level(samples)
        color, profile = _convert_float_pixels(color, profile), None
    if page.photometric == _WHITE_IS_ZERO:
        color = 1 - color
    bands = [Image.fromarray(band) for band in quantize_pixels(color).transpose(2, 0, 1)]
    image = Image.merge(mode, bands)
    if alpha_indices:
        if mode not in ("L", "RGB"):
            image = image.convert("RGB")
        image.putalpha(Image.fromarray(quantize_pixels(alpha[..., 0])))
    image.info["icc_profile"] = profile
    return image


def _reduce_channel(page: Any, samples: NDArray[Any], index: int, factor: int) -> Pixels:
    """Return one channel, box-averaged by `factor`. Integers are scaled to the range 0 to 1."""
    channel = samples[..., index]
    if page.photometric == _CIE_LAB and index in (1, 2) and channel.dtype.kind == "u":
        channel = channel ^ channel.dtype.type(
            2 ** (page.bitspersample - 1)
        )  # a* and b* are signed.
    values = np.nan_to_num(channel.astype(np.float32), copy=False, posinf=1e6, neginf=0)
    if channel.dtype.kind != "f":
        bit_count = 16 if page.photometric == _PALETTE else np.max(page.bitspersample)
        values /= 2.0 ** (bit_count - (channel.dtype.kind == "i")) - 1
    return np.asarray(Image.fromarray(values).reduce(factor)).clip(0)


def _infer_white_level(samples: NDArray[Any]) -> int:
    """Return 1, unless the floating-point `samples` are integers of 8 or 16 bits."""
    subset = samples[::7, ::7]
    if not np.array_equal(subset, subset.round()):
        return 1
    return next((level for level in (1, 255, 65535) if subset.max() <= level), 1)


def _convert_float_pixels(color: Pixels, profile: bytes | None) -> Pixels:
    """Return sRGB values. Without a profile, values above 1 are taken to be linear light."""
    is_hdr = np.percentile(color, 99.9) > _HDR_THRESHOLD
    if is_hdr:
        # The median anchors the exposure of images in absolute units, such as cd/m².
        median = float(np.median(color))
        color = tone_map(color * (_MIDDLE_GRAY / median if median > 1 else 1))
    if profile:
        import imagecodecs

        with suppress(imagecodecs.CmsError, ValueError):
            is_gray = color.shape[-1] == 1
            converted = imagecodecs.cms_transform(
                np.ascontiguousarray(color[..., 0] if is_gray else color),
                profile,
                imagecodecs.cms_profile("srgb"),
                colorspace="gray" if is_gray else "rgb",
                outcolorspace="rgb",
            )
            return np.asarray(converted[..., : color.shape[-1]], np.float32)
    return encode_srgb(color) if is_hdr else color
