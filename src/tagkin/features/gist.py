"""The GIST descriptor (Oliva and Torralba): Gabor energy by position, scale and orientation."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from tagkin.features.handcrafted import HandcraftedExtractor, resize_to_square

IMAGE_SIZE, PADDING, GRID_SIZE = 96, 16, 4
N_SCALES, N_ORIENTATIONS = 4, 8
PADDED_SIZE = IMAGE_SIZE + 2 * PADDING
# The responses of low-frequency filters are smooth, so they are subsampled by these strides.
STRIDES = (1, 2, 4, 4)


class Gist(HandcraftedExtractor):
    """Mean response of 4 x 8 Gabor filters in each cell of a 4 x 4 grid, scaled to unit length."""

    version = "gist-1"

    def extract_features(self, images: Sequence[Image]) -> NDArray[np.float32]:
        return np.array(
            [
                _compute_descriptor(resize_to_square(image.convert("L"), IMAGE_SIZE))
                for image in images
            ]
        )


@cache
def build_gabor_bank() -> NDArray[np.float32]:
    """Return transfer functions in FFT order, indexed by scale, orientation and 2D frequency."""
    frequencies = np.fft.fftfreq(PADDED_SIZE)
    radius = np.hypot(frequencies[:, None], frequencies)
    angle = np.arctan2(frequencies[:, None], frequencies)
    center_frequencies = 0.3 / 1.85 ** np.arange(N_SCALES)
    directions = np.pi * np.arange(N_ORIENTATIONS) / N_ORIENTATIONS
    angle_difference = (angle - directions[:, None, None] + np.pi) % (2 * np.pi) - np.pi
    bank = np.exp(
        -3.5 * (radius / center_frequencies[:, None, None, None] - 1) ** 2
        - 2 * np.pi * angle_difference**2
    )
    bank[..., 0, 0] = 0  # remove the DC component
    bank[bank < 1e-12] = 0  # subnormal floats are slow
    return np.asarray(bank, dtype=np.float32)


def _compute_descriptor(gray: NDArray[np.uint8]) -> NDArray[np.float32]:
    from scipy import fft

    log_intensity = np.log1p(np.pad(gray, PADDING, mode="symmetric"), dtype=np.float32)
    spectrum = fft.fft2(log_intensity - log_intensity.mean())
    cells = []
    for filters, stride in zip(build_gabor_bank(), STRIDES, strict=True):
        side_length, unpadded, cell_size = (
            PADDED_SIZE // stride,
            slice(PADDING // stride, -PADDING // stride),
            IMAGE_SIZE // GRID_SIZE,
        )
        filtered = filters * spectrum
        if stride > 1:
            # Aliasing the spectrum subsamples the response exactly, with a smaller inverse FFT.
            filtered = filtered.reshape(-1, stride, side_length, PADDED_SIZE).sum(axis=1)
            filtered = filtered.reshape(-1, side_length, stride, side_length).sum(
                axis=2
            ) / np.float32(stride**2)
        rows = fft.ifft(filtered, axis=2, overwrite_x=True)[:, :, unpadded]
        response = np.abs(fft.ifft(rows, axis=1, overwrite_x=True)[:, unpadded])
        bands = response.reshape(-1, GRID_SIZE, cell_size // stride, IMAGE_SIZE // stride).mean(
            axis=2
        )
        cells.append(bands.reshape(-1, GRID_SIZE, GRID_SIZE, cell_size // stride).mean(axis=3))
    vector = np.ravel(cells)
    # The lower bound on the norm avoids amplifying the rounding noise of a uniform image.
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-3), dtype=np.float32)
