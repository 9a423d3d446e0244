"""Latitude and longitude as Cartesian points, so that distances are Euclidean."""

import numpy as np
from numpy.typing import NDArray

EARTH_RADIUS_KM = 6371.0


def to_cartesian(coordinates: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return points in kilometers, `(n, 3)`, for latitudes and longitudes in degrees, `(n, 2)`.

    Their distance is the chord, which is within 0.1% of the great-circle distance up to 1,000 km.
    """
    latitudes, longitudes = np.radians(coordinates).T
    radii = np.cos(latitudes)
    points = [radii * np.cos(longitudes), radii * np.sin(longitudes), np.sin(latitudes)]
    return np.asarray(EARTH_RADIUS_KM * np.column_stack(points))
