"""Converts color spaces given by code points (CICP, ITU-T H.273), including HDR, to sRGB."""

import re
import struct
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from tagkin.images import containers
from tagkin.images.png_chunks import iter_png_chunks

type Pixels = NDArray[np.float32]

_BT709, _LINEAR, _PQ, _HLG = 1, 8, 16, 18
# The CIE xy chromaticities of red, green, blue and white: BT.709, BT.2020, DCI-P3, Display P3.
_CHROMATICITIES = {
    _BT709: ((0.64, 0.33), (0.3, 0.6), (0.15, 0.06), (0.3127, 0.329)),
    9: ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046), (0.3127, 0.329)),
    11: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06), (0.3127, 0.329)),
    12: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06), (0.3127, 0.329)),
}
# ITU-R BT.2408 puts diffuse white at 203 cd/m², on a display of 1,000 cd/m² for HLG.
_REFERENCE_WHITE_NITS, _HLG_PEAK_NITS, _PQ_PEAK_NITS = 203, 1000, 10_000
_BT2020_LUMINANCE = np.array([0.2627, 0.678, 0.0593], np.float32)
# Linear values up to this fraction of diffuse white pass through tone mapping unchanged.
_KNEE = 0.6
_ICC_CICP_TAG = re.compile(rb"cicp\0\0\0\0(..)\0[\0\1]", re.DOTALL)


class Cicp(NamedTuple):
    """The code points for color primaries and transfer characteristics."""

    primaries: int
    transfer: int

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (_PQ, _HLG)


def read_cicp(file: BinaryIO, image: Image.Image) -> Cicp | None:
    """Return the image's code points, or None if it is sRGB or its ICC profile describes it."""
    cicp, profile = None, image.info.get("icc_profile")
    if image.format in ("HEIF", "AVIF"):
        cicp = _read_heif_cicp(file, image)
    elif image.format == "PNG":
        cicp = _read_png_cicp(file, image)
    if cicp and cicp.is_hdr:
        return cicp
    if isinstance(profile, bytes) and profile:
        match = _ICC_CICP_TAG.search(profile)
        return cicp if match and (cicp := Cicp(*match[1])).is_hdr else None
    is_wide_gamut = cicp and cicp.primaries != _BT709 and cicp.primaries in _CHROMATICITIES
    return cicp if is_wide_gamut or (cicp and cicp.transfer == _LINEAR) else None


def _read_heif_cicp(file: BinaryIO, image: Image.Image) -> Cicp | None:
    if nclx := image.info.get("nclx_profile"):
        return Cicp(nclx["color_primaries"], nclx["transfer_characteristics"])
    for box_type, data in containers.read_primary_properties(file):
        if box_type == b"colr" and data.startswith(b"nclx") and len(data) >= 8:
            return Cicp(*struct.unpack_from(">HH", data, 4))
    return None


def _read_png_cicp(file: BinaryIO, image: Image.Image) -> Cicp | None:
    for chunk_type, _, length in iter_png_chunks(file):
        if chunk_type == b"cICP" and length == 4:
            return Cicp(*file.read(2))
        if chunk_type == b"IDAT":
            break
    is_linear = image.info.get("gamma") == 1 and "srgb" not in image.info
    return Cicp(_BT709, _LINEAR) if is_linear else None


def convert_from_cicp(image: Image.Image, cicp: Cicp) -> Image.Image:
    """Convert an 8-bit RGB image to sRGB. Unlisted transfer curves are close to sRGB's."""
    linear = _linearize(np.linspace(0, 1, 256, dtype=np.float32), cicp.transfer)[np.asarray(image)]
    if cicp.transfer == _HLG:  # The opto-optical transfer function, with a system gamma of 1.2.
        gain = (linear @ _BT2020_LUMINANCE) ** 0.2 * (_HLG_PEAK_NITS / _REFERENCE_WHITE_NITS)
        linear *= gain[..., None]
    if cicp.primaries in _CHROMATICITIES:
        matrix = np.linalg.solve(_compute_xyz_matrix(_BT709), _compute_xyz_matrix(cicp.primaries))
        linear = (linear @ matrix.T.astype(np.float32)).clip(0)
    return Image.fromarray(
        quantize_pixels(encode_srgb(tone_map(linear) if cicp.is_hdr else linear))
    )


def tone_map(linear: Pixels) -> Pixels:
    """Compress highlights into 0 to 1 with a Reinhard curve above `_KNEE`, preserving hue."""
    peak = linear.max(axis=-1, keepdims=True).clip(_KNEE)
    excess = (peak - _KNEE) / (1 - _KNEE)
    return np.asarray(linear * ((_KNEE + (1 - _KNEE) * excess / (1 + excess)) / peak), np.float32)


def encode_srgb(linear: Pixels) -> Pixels:
    """Apply the sRGB transfer function (IEC 61966-2-1) to non-negative values."""
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def quantize_pixels(values: Pixels) -> NDArray[np.uint8]:
    """Round values from 0 to 1 to 8 bits, clipping the others."""
    return np.asarray(values.clip(0, 1) * 255 + 0.5).astype(np.uint8)


def _linearize(signal: Pixels, transfer: int) -> Pixels:
    """Invert the transfer function. PQ and HLG follow ITU-R BT.2100."""
    if transfer == _LINEAR:
        return signal
    if transfer == _PQ:
        power = signal ** (1 / 78.84375)
        ratio = (power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)
        return np.asarray(ratio ** (1 / 0.1593017578125) * (_PQ_PEAK_NITS / _REFERENCE_WHITE_NITS))
    if transfer == _HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, upper)
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _compute_xyz_matrix(primaries: int) -> NDArray[np.float64]:
    """Return the matrix from linear RGB to CIE XYZ."""
    x, y = np.array(_CHROMATICITIES[primaries]).T
    xyz = np.array([x, y, 1 - x - y]) / y
    return np.asarray(xyz[:, :3] * np.linalg.solve(xyz[:, :3], xyz[:, 3]))
