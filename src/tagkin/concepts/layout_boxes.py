"""Greedy placement of non-overlapping label boxes near their points."""

import numpy as np
from numpy.typing import NDArray

_CELL_PIXELS = 4
_AREA_RATIO = 3.0  # Canvas area divided by the total box area.
_ASPECT_RATIO = 1.4
_MIN_AREA = 300_000
_RANK_WEIGHT = 0.4


def compute_box_positions(
    points: NDArray[np.float64], sizes: NDArray[np.float64]
) -> NDArray[np.float64]:
    """Return the top left corners, in pixels, of disjoint boxes of `sizes` (width, height).

    Boxes are placed in input order, each at the free position nearest to its point.
    """
    area = max(_AREA_RATIO * sizes.prod(axis=1).sum(), _MIN_AREA)
    canvas = np.sqrt([area * _ASPECT_RATIO, area / _ASPECT_RATIO]) / _CELL_PIXELS
    cells = np.ceil(sizes / _CELL_PIXELS).astype(int)
    margin = cells.max(axis=0)
    targets = (_normalize_points(points) * canvas - cells / 2 + margin).astype(int)
    occupied = np.zeros((canvas + 2 * margin).astype(int), bool)
    corners = np.zeros_like(targets)
    for box, (target, size) in enumerate(zip(targets, cells, strict=True)):
        radius = 8
        while (corner := _find_free_corner(occupied, target, size, radius)) is None:
            radius *= 2
            if radius > sum(occupied.shape):
                occupied = np.pad(occupied, [(0, size[0]), (0, size[1])])
        corners[box] = x, y = corner
        occupied[x : x + size[0], y : y + size[1]] = True
    return np.asarray((corners - corners.min(axis=0)) * _CELL_PIXELS, np.float64)


def _normalize_points(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Scale points to the unit square, blended with their ranks to limit the effect of outliers."""
    linear = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-12)
    ranks = points.argsort(axis=0, kind="stable").argsort(axis=0) / max(len(points) - 1, 1)
    return np.asarray(linear + _RANK_WEIGHT * (ranks - linear))


def _find_free_corner(
    occupied: NDArray[np.bool_], target: NDArray[np.int_], size: NDArray[np.int_], radius: int
) -> NDArray[np.int_] | None:
    """Return the free corner nearest to `target` within `radius` cells, or None."""
    low, high = np.maximum(target - radius, 0), target + size + radius
    integral_image = np.pad(
        occupied[low[0] : high[0], low[1] : high[1]].cumsum(0).cumsum(1), (1, 0)
    )
    w, h = size
    free = (
        np.argwhere(
            integral_image[w:, h:]
            - integral_image[:-w, h:]
            - integral_image[w:, :-h]
            + integral_image[:-w, :-h]
            == 0
        )
        + low
    )
    squared_offsets = ((free - target) ** 2).sum(axis=1)
    return (
        free[squared_offsets.argmin()] if len(free) and squared_offsets.min() <= radius**2 else None
    )
