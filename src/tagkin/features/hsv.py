"""A color histogram in hue, saturation and value."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from tagkin.features.handcrafted import HandcraftedExtractor, resize_to_square

N_HUES, N_SATURATIONS, N_VALUES = 12, 4, 4


class HsvHistogram(HandcraftedExtractor):
    """The square root of the normalized histogram over 12 x 4 x 4 uniform bins.

    With the square root, the Euclidean distance that k-means and the annotators use is the
    Hellinger distance.
    """

    version = "hsv-1"

    def extract_features(self, images: Sequence[Image]) -> NDArray[np.float32]:
        return np.array(
            [_compute_histogram(resize_to_square(image, self.input_size)) for image in images],
            np.float32,
        )


def _compute_histogram(pixels: NDArray[np.uint8]) -> NDArray[np.float64]:
    # Integer arithmetic makes each pixel's bin independent of floating-point rounding.
    red, green, blue = np.ascontiguousarray(pixels.reshape(-1, 3).T, dtype=np.int32)
    value = np.maximum(np.maximum(red, green), blue)
    chroma = value - np.minimum(np.minimum(red, green), blue)
    hue_numerator = np.where(
        value == red,
        green - blue,
        np.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma),
    )
    hue = (N_HUES * hue_numerator // np.maximum(6 * chroma, 1)) % N_HUES
    saturation = np.minimum(N_SATURATIONS * chroma // np.maximum(value, 1), N_SATURATIONS - 1)
    bins = (hue * N_SATURATIONS + saturation) * N_VALUES + value * N_VALUES // 256
    return np.sqrt(np.bincount(bins, minlength=N_HUES * N_SATURATIONS * N_VALUES) / len(bins))
