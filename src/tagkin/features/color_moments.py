"""The 225 block-wise color moments that Mei et al. use as features."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from tagkin.features.handcrafted import HandcraftedExtractor, resize_to_square

GRID_SIZE, BLOCK_SIZE = 5, 25

_SRGB_VALUES = np.arange(256) / 255
_SRGB_TO_LINEAR = np.where(
    _SRGB_VALUES > 0.04045, ((_SRGB_VALUES + 0.055) / 1.055) ** 2.4, _SRGB_VALUES / 12.92
)
_RGB_TO_XYZ = np.array(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
)
_RGB_TO_NORMALIZED_XYZ = _RGB_TO_XYZ / _RGB_TO_XYZ.sum(axis=1, keepdims=True)


class ColorMoments(HandcraftedExtractor):
    """Mean, standard deviation and cube root of the third central moment, in CIELAB / 100.

    The order is block (5 x 5, row by row), then moment, then channel.
    """

    version = "color-moments-1"

    def extract_features(self, images: Sequence[Image]) -> NDArray[np.float32]:
        moments = [
            _compute_moments(resize_to_square(image, GRID_SIZE * BLOCK_SIZE)) for image in images
        ]
        return np.array(moments, np.float32).reshape(len(images), GRID_SIZE * GRID_SIZE * 9)


def _compute_moments(pixels: NDArray[np.uint8]) -> NDArray[np.float64]:
    blocks = pixels.reshape(GRID_SIZE, BLOCK_SIZE, GRID_SIZE, BLOCK_SIZE, 3).transpose(
        4, 0, 2, 1, 3
    )
    lab = _convert_to_lab(blocks.reshape(3, -1)).reshape(3, GRID_SIZE * GRID_SIZE, -1)
    mean = lab.mean(axis=2)
    deviations = lab - mean[..., None]
    squares = deviations * deviations
    std, skew = np.sqrt(squares.mean(axis=2)), np.cbrt((squares * deviations).mean(axis=2))
    return np.stack([mean, std, skew]).transpose(2, 0, 1)


def _convert_to_lab(rgb: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Convert sRGB values of shape `(3, n_pixels)` to CIELAB / 100, with white point D65."""
    xyz = _RGB_TO_NORMALIZED_XYZ @ _SRGB_TO_LINEAR[rgb]
    x, y, z = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz * (841 / 108) + 4 / 29)
    return np.stack([1.16 * y - 0.16, 5 * (x - y), 2 * (y - z)])
