"""Converts any bit depth, color space and transparency to 8-bit sRGB."""

import io
from functools import lru_cache

import numpy as np
from PIL import ExifTags, Image, ImageCms

from tagkin.images.cicp import Cicp, convert_from_cicp

_DIRECT_8BIT_MODES = ("L", "LA", "RGB", "RGBA", "CMYK")


def convert_to_8bit(image: Image.Image) -> Image.Image:
    """Convert to 8 bits per channel without a palette, keeping the color space."""
    if image.mode.startswith("I") or image.mode == "F":
        return _rescale_grayscale(image)
    if image.has_transparency_data and image.mode not in ("LA", "RGBA"):
        return image.convert("LA" if image.mode in ("1", "L") else "RGBA")
    if image.mode in _DIRECT_8BIT_MODES:
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def convert_to_srgb(image: Image.Image, profile: bytes | Cicp | None) -> Image.Image:
    """Convert an 8-bit image to sRGB over white. A missing or invalid `profile` means sRGB."""
    alpha = image.getchannel("A") if image.mode.endswith("A") else None
    if alpha:
        image = image.convert(image.mode[:-1])
    transform = _build_srgb_transform(profile, image.mode) if isinstance(profile, bytes) else None
    if transform:
        image = transform.apply(image)
    elif image.mode != "RGB":
        image = image.convert("RGB")
    if isinstance(profile, Cicp):
        image = convert_from_cicp(image, profile)
    return Image.composite(image, Image.new("RGB", image.size, "white"), alpha) if alpha else image


def _rescale_grayscale(image: Image.Image) -> Image.Image:
    """Rescale to 8 bits. Pillow's conversion clips at 255, which turns 16-bit gray white."""
    values = np.nan_to_num(np.asarray(image, np.float32))
    tags = getattr(image, "tag_v2", {})
    if image.mode.startswith("I;16"):
        white_level = 2.0 ** tags.get(ExifTags.Base.BitsPerSample, (16,))[0] - 1
    else:
        white_level = max(1.0, float(values.max()))
    gray = (values * (255 / white_level) + 0.5).clip(0, 255).astype(np.uint8)
    # Pillow inverts white-is-zero TIFFs only up to 8 bits.
    return Image.fromarray(
        ~gray if tags.get(ExifTags.Base.PhotometricInterpretation) == 0 else gray
    )


@lru_cache(maxsize=32)
def _build_srgb_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        return ImageCms.buildTransform(
            ImageCms.ImageCmsProfile(io.BytesIO(profile)),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # Threads share the transform.
        )
    except OSError, ImageCms.PyCMSError:
        return None
