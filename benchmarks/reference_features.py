"""Reference implementations of the four classic features, in scikit-image and SciPy.

They are the test oracle for tagkin's extractors and the baseline for their speed.
"""

from functools import cache

import numpy as np
from PIL import Image
from scipy import fft
from scipy.cluster.vq import vq
from skimage.color import rgb2hsv
from skimage.feature import graycomatrix, graycoprops, hog
from skimage.measure import block_reduce


def _resize_to_array(image, mode, size):
    return np.asarray(image.convert(mode).resize((size, size), Image.Resampling.BILINEAR))


def extract_hsv(image):
    # The offset keeps a value exactly on a bin edge from being rounded into the lower bin.
    colors = np.minimum(rgb2hsv(_resize_to_array(image, "RGB", 128)).reshape(-1, 3) + 1e-9, 1)
    counts, _ = np.histogramdd(colors, bins=(12, 4, 4), range=[(0, 1)] * 3)
    return np.sqrt(counts.ravel() / counts.sum())


@cache
def _build_gabor_filter(scale, orientation):
    frequency_x, frequency_y = np.meshgrid(fft.fftfreq(128), fft.fftfreq(128))
    frequency = frequency_x + 1j * frequency_y
    angle_offset = np.angle(frequency * np.exp(-1j * np.pi * orientation / 8))
    gain = np.exp(
        -3.5 * (abs(frequency) / (0.3 / 1.85**scale) - 1) ** 2 - 2 * np.pi * angle_offset**2
    )
    gain[0, 0] = 0
    return gain


def extract_gist(image):
    spectrum = fft.fft2(
        np.log(1.0 + np.pad(_resize_to_array(image, "L", 96), 16, mode="symmetric"))
    )
    cells = []
    for scale, step in enumerate((1, 2, 4, 4)):
        for orientation in range(8):
            response = fft.ifft2(spectrum * _build_gabor_filter(scale, orientation))[
                16:-16:step, 16:-16:step
            ]
            cells.append(block_reduce(abs(response), 24 // step, np.mean))
    return np.ravel(cells) / max(np.linalg.norm(cells), 1e-3)


def extract_glcm(image):
    angles = np.arange(4) * np.pi / 4
    matrices = graycomatrix(
        _resize_to_array(image, "L", 128) // 8, (1, 3, 6), angles, 32, True, True
    )
    statistics = [
        np.sqrt(graycoprops(matrices, "contrast")) / 8,
        graycoprops(matrices, "dissimilarity") / 8,
        graycoprops(matrices, "homogeneity"),
        graycoprops(matrices, "energy"),
        graycoprops(matrices, "correlation"),
        graycoprops(matrices, "entropy") / np.log(32**2),
        graycoprops(matrices, "mean") / 32,
        graycoprops(matrices, "std") / 16,
    ]
    return np.ravel(statistics)


def extract_bovw(image, codebook):
    patches = hog(
        _resize_to_array(image, "L", 128).astype(float), 9, (8, 8), (2, 2), block_norm="L2"
    )
    words, _ = vq(patches.reshape(-1, 36), codebook)
    return np.sqrt(np.bincount(words, minlength=len(codebook)) / len(words))
