"""Texture statistics of gray-level co-occurrence matrices (Haralick; Soh and Tsatsoulis)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from tagkin.features.handcrafted import HandcraftedExtractor, resize_to_square

N_LEVELS = 32
DISTANCES = (1, 3, 6)
ANGLES = (0.0, np.pi / 4, np.pi / 2, 3 * np.pi / 4)
_OFFSETS = [(round(d * np.sin(a)), round(d * np.cos(a))) for d in DISTANCES for a in ANGLES]


class Glcm(HandcraftedExtractor):
    """Eight statistics at three distances and four angles, each scaled to about 0 to 1.

    They are, in order: root contrast, dissimilarity, homogeneity, energy, correlation, entropy,
    mean and standard deviation.
    """

    version = "glcm-1"

    def extract_features(self, images: Sequence[Image]) -> NDArray[np.float32]:
        gray_images = (resize_to_square(image.convert("L"), self.input_size) for image in images)
        return np.array(
            [_compute_statistics(_compute_cooccurrences(gray)) for gray in gray_images], np.float32
        )


def _compute_cooccurrences(gray: NDArray[np.uint8]) -> NDArray[np.float64]:
    """Return symmetric, normalized matrices, flattened to `(n_offsets, N_LEVELS ** 2)`."""
    levels = (gray // (256 // N_LEVELS)).astype(np.int16)
    row_offsets, side_length = levels * N_LEVELS, len(gray)
    counts = np.empty((len(_OFFSETS), N_LEVELS, N_LEVELS))
    for matrix, (dy, dx) in zip(counts, _OFFSETS, strict=True):
        left, right = max(-dx, 0), max(dx, 0)
        pairs = (
            row_offsets[: side_length - dy, left : side_length - right]
            + levels[dy:, right : side_length - left]
        )
        matrix[:] = np.bincount(pairs.ravel(), minlength=N_LEVELS**2).reshape(N_LEVELS, N_LEVELS)
    symmetric = (counts + counts.transpose(0, 2, 1)).reshape(len(_OFFSETS), -1)
    return np.asarray(symmetric / symmetric.sum(axis=1, keepdims=True))


def _compute_statistics(probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    row_level, column_level = np.divmod(np.arange(N_LEVELS**2), N_LEVELS)
    difference = np.abs(row_level - column_level)
    contrast, mean = probabilities @ difference**2, probabilities @ row_level
    variance = np.maximum(probabilities @ row_level**2 - mean**2, 0)
    entropy = -(probabilities * np.log(np.maximum(probabilities, 1e-300))).sum(axis=1)
    scale = N_LEVELS / 4
    return np.concatenate(
        [
            np.sqrt(contrast) / scale,
            probabilities @ difference / scale,
            probabilities @ (1 / (1 + difference**2)),
            np.linalg.norm(probabilities, axis=1),
            1 - contrast / np.maximum(2 * variance, 1e-12),
            entropy / np.log(N_LEVELS**2),
            mean / N_LEVELS,
            np.sqrt(variance) / (2 * scale),
        ]
    )
