"""Registration and comparison of thumbnails that may be crops of one image.

A crop is `(scale_y, shift_y, scale_x, shift_x)`. It maps the coordinate `u` in [-0.5, 0.5] of the
cropped image to `scale * u + shift` in the whole image, so a negative scale mirrors.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tagkin.arrays.validation import BoolArray, FloatArray

LUMA_SIZE = 48
CHROMA_SIZE = 6

# Gauss-Newton runs coarse to fine, at these numbers of samples along each axis.
_COARSE_SIZES, _FINE_SIZES = (12, 12), (24, 24, 48)
# Chance matches grow with the square of the collection, and nearly all fail this coarse check.
_SCREENING_SIZE, _MIN_SCREENING_SCORE = 16, 0.55
_DAMPING = 1e-3
_MIN_OVERLAP = 0.5
_MAX_CHROMA_DISTANCE = 20.0
_MAX_GRAY_CHROMA = 2.0
# The variance of a luma gradient that compression noise alone produces.
_NOISE_VARIANCE = 0.1


class Thumbnails(NamedTuple):
    """`luma` has shape `(n, LUMA_SIZE, LUMA_SIZE)`, and zero-centered `chroma` `(n, cells, 2)`."""

    luma: FloatArray
    chroma: FloatArray


def build_sampling_matrices(scales: FloatArray, shifts: FloatArray, size: int) -> FloatArray:
    """Return Gaussian filters, `(n, size, LUMA_SIZE)`, that resample one axis of each crop."""
    positions = scales[:, None] * _get_pixel_centers(size) + shifts[:, None]
    offsets = positions.clip(-0.5, 0.5)[:, :, None] - _get_pixel_centers(LUMA_SIZE)
    widths = np.abs(scales).clip(0.5, 2)[:, None, None] * np.float32(0.7 / size)
    # The bound on the exponent avoids subnormal numbers, which are slow.
    weights: FloatArray = np.exp(-0.5 * np.minimum((offsets / widths) ** 2, 40))
    weights /= weights.sum(axis=2, keepdims=True)
    return weights


def compare_thumbnails(whole: Thumbnails, cropped: Thumbnails, crops: FloatArray) -> FloatArray:
    """Return each pair's correlation of luma gradients, after refining the initial `crops`.

    Registration is Lucas-Kanade over scale and shift, invariant to brightness and contrast. A pair
    scores 0 if it fails the screening, if its overlap is too small, or if both are in color and the
    colors differ.
    """
    scores = np.zeros(len(crops), np.float32)
    screening_scores, _, crops = _register_pairs(
        whole.luma, cropped.luma, crops, _COARSE_SIZES, _SCREENING_SIZE
    )
    rows = np.flatnonzero(
        (screening_scores >= _MIN_SCREENING_SCORE)
        & _have_compatible_colors(whole.chroma, cropped.chroma)
    )
    if len(rows):
        fine_scores, overlap, _ = _register_pairs(
            whole.luma[rows], cropped.luma[rows], crops[rows], _FINE_SIZES, LUMA_SIZE
        )
        scores[rows] = fine_scores * (overlap >= _MIN_OVERLAP)
    return scores


def _register_pairs(
    whole: FloatArray, cropped: FloatArray, crops: FloatArray, sizes: Sequence[int], score_size: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Take a step at each of `sizes`. Return the scores at `score_size`, overlaps and crops."""
    for size in sizes:
        crops = crops + _compute_update(whole, cropped, crops, size)
    warped, target, mask = _sample_pair(whole, cropped, crops, score_size)
    first, second = (_compute_detail(images, mask) for images in (warped, target))
    noise = _NOISE_VARIANCE * first.shape[1]
    scores = np.vecdot(first, second) / np.sqrt(
        (np.vecdot(first, first) + noise) * (np.vecdot(second, second) + noise)
    )
    overlap = mask.mean(axis=(1, 2)) * np.minimum(np.abs(crops[:, 0] * crops[:, 2]), 1)
    return scores, overlap.astype(np.float32), crops


def _get_pixel_centers(size: int) -> FloatArray:
    return ((np.arange(size) + 0.5) / size - 0.5).astype(np.float32)


def _sample_pair(
    whole: FloatArray, cropped: FloatArray, crops: FloatArray, size: int
) -> tuple[FloatArray, FloatArray, BoolArray]:
    """Return both images on the cropped one's grid, and the mask of samples inside both."""
    rows, columns = (build_sampling_matrices(crops[:, i], crops[:, i + 1], size) for i in (0, 2))
    (identity,) = build_sampling_matrices(np.ones(1, np.float32), np.zeros(1, np.float32), size)
    inside_y, inside_x = (
        np.abs(crops[:, i, None] * _get_pixel_centers(size) + crops[:, i + 1, None]) < 0.5
        for i in (0, 2)
    )
    mask = inside_y[:, :, None] & inside_x[:, None, :]
    return rows @ whole @ columns.mT, identity @ cropped @ identity.T, mask


def _compute_update(
    whole: FloatArray, cropped: FloatArray, crops: FloatArray, size: int
) -> FloatArray:
    """Return one Gauss-Newton step, by regressing the target on the warped image's Jacobian."""
    warped, target, mask = _sample_pair(whole, cropped, crops, size)
    warped -= warped.mean(axis=(1, 2), keepdims=True)
    centers = _get_pixel_centers(size)
    dy, dx = np.gradient(warped, np.float32(1 / size), axis=(1, 2))
    regressors = np.stack([dy * centers[:, None], dy, dx * centers, dx, warped, mask], axis=1)
    regressors = (regressors * mask[:, None]).reshape(len(crops), 6, -1)
    gram = (regressors @ regressors.mT).astype(np.float64)
    gram += np.eye(6) * (_DAMPING * gram + 1)
    target -= target.mean(axis=(1, 2), keepdims=True)
    solution = np.linalg.solve(gram, regressors @ target.reshape(len(crops), -1, 1))[..., 0]
    gains = solution[:, 4:5].clip(0.2)
    steps = (solution[:, :4] / gains).clip(-0.1, 0.1) * crops[:, [0, 0, 2, 2]]
    return np.asarray(steps, np.float32)


def _compute_detail(images: FloatArray, mask: BoolArray) -> FloatArray:
    """Return the centered gradients, compressed so that one strong edge cannot dominate."""
    parts = []
    for axis in (1, 2):
        gradients = np.diff(images, axis=axis)[:, 1:-1, 1:-1]
        gradients -= gradients.mean(axis=3 - axis, keepdims=True)
        gradients /= np.sqrt(np.sqrt(gradients**2 + 4))
        parts.append(gradients * np.delete(mask, 0, axis)[:, 1:-1, 1:-1])
    return np.hstack([part.reshape(len(images), -1) for part in parts])


def _have_compatible_colors(first: FloatArray, second: FloatArray) -> BoolArray:
    """Compare the quantiles of chroma, which a crop or a mirror changes little."""
    differences = np.sort(first, axis=1) - np.sort(second, axis=1)
    distances = np.sqrt((differences**2).sum(axis=2).mean(axis=1))
    saturation = np.minimum(np.abs(first).max(axis=(1, 2)), np.abs(second).max(axis=(1, 2)))
    return np.asarray((distances <= _MAX_CHROMA_DISTANCE) | (saturation <= _MAX_GRAY_CHROMA))
