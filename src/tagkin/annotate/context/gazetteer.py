"""The names of the cities, states and countries at given coordinates, looked up offline.

`scripts/build_gazetteer.py` derives `gazetteer.npz` from GeoNames (cities with at least 15,000
inhabitants) and the Unicode CLDR (translated country names). See `GAZETTEER-LICENSE.txt`.
"""

from collections.abc import Callable
from functools import cache
from importlib import resources

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.annotate.context.geometry import to_cartesian
from tagkin.annotate.context.name_matching import hash_name, match_names
from tagkin.arrays.validation import IndexArray

_DATA_FILE = resources.files("tagkin.annotate.context") / "gazetteer.npz"
# A city is a disk whose area grows with its population: 3 km in radius for 15,000, 10 km for 1e6.
_MIN_CITY_RADIUS_KM, _CITY_RADIUS_KM_PER_SQRT_INHABITANT = 2.0, 0.008
_VICINITY_KM = 40.0
_SEARCH_RADIUS_KM = 90.0
# The data has no borders. A photo is in a country if all the cities that are about as close as the
# nearest one are, and may be in it if any of the nearest cities is.
_N_NEAREST_CITIES = 8
_BORDER_RATIO = 1.5
_MAX_CITY_DISTANCE_KM = 300.0
_CELL_DEGREES = 0.01


def match_locations(
    coordinates: NDArray[np.float64], name_hashes: IndexArray
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return which names each of the known `coordinates` is in, and which it is in or near.

    Both are boolean matrices, `(n_photos, n_names)`.
    """
    gazetteer = _load_gazetteer()
    cells, codes = np.unique(np.round(coordinates / _CELL_DEGREES), axis=0, return_inverse=True)
    points = to_cartesian(cells * _CELL_DEGREES)

    distances, cities = gazetteer.tree.query(points, _N_NEAREST_CITIES)
    regions, region_codes = np.unique(gazetteer.region_codes[cities], return_inverse=True)
    region_matches = match_names(map(gazetteer.get_region_hashes, regions), name_hashes)
    is_close = distances <= _BORDER_RATIO * distances[:, :1]
    votes = _count_codes(region_codes, is_close / is_close.sum(axis=1)[:, None], len(regions))
    votes = sparse.diags_array((distances[:, 0] < _MAX_CITY_DISTANCE_KM) * 1.0) @ votes
    inside = votes @ region_matches > 0.99
    near = _count_codes(region_codes, np.ones(cities.shape), len(regions)) @ region_matches > 0

    coarse_points = np.unique(np.round(points / _VICINITY_KM), axis=0) * _VICINITY_KM
    nearby_lists = gazetteer.tree.query_ball_point(coarse_points, _SEARCH_RADIUS_KM + _VICINITY_KM)
    nearby = np.unique(np.concatenate(nearby_lists)).astype(np.intp)
    city_matches = match_names(map(gazetteer.get_city_hashes, nearby), name_hashes)
    named = np.flatnonzero(np.diff(city_matches.indptr))
    if len(named):
        tree_class = type(gazetteer.tree)
        pairs = tree_class(points).sparse_distance_matrix(
            tree_class(gazetteer.tree.data[nearby[named]]), _SEARCH_RADIUS_KM, output_type="ndarray"
        )
        margins = pairs["v"] - gazetteer.radii[nearby[named]][pairs["j"]]
        indices, shape = (pairs["i"], pairs["j"]), (len(points), len(named))
        inside += sparse.csr_array((margins < 0, indices), shape) @ city_matches[named] > 0
        near += sparse.csr_array((margins < _VICINITY_KM, indices), shape) @ city_matches[named] > 0
    return inside[codes], near[codes]


def _count_codes(codes: IndexArray, weights: NDArray[np.float64], n_codes: int) -> sparse.csr_array:
    """Return the total of `weights` for each row of `codes` and each code."""
    rows = np.repeat(np.arange(len(codes)), codes.shape[1])
    return sparse.csr_array((weights.ravel(), (rows, codes.ravel())), (len(codes), n_codes))


class _Gazetteer:
    """A spatial index of cities. A region is a country's first-level division."""

    def __init__(self) -> None:
        from scipy.spatial import KDTree

        with _DATA_FILE.open("rb") as file, np.load(file) as arrays:
            self.tree = KDTree(to_cartesian(arrays["microdegrees"] / 1e6))
            populations, self.region_codes = arrays["populations"], arrays["region_codes"]
            self.get_city_hashes = _create_hash_lookup(arrays["city_names"].tobytes())
            self.get_region_hashes = _create_hash_lookup(arrays["region_names"].tobytes())
        self.radii = _MIN_CITY_RADIUS_KM + _CITY_RADIUS_KM_PER_SQRT_INHABITANT * populations**0.5


def _create_hash_lookup(text: bytes) -> Callable[[int], set[int]]:
    """Return a cached function from a line index of `text` to its tab-separated names' hashes."""
    lines = text.split(b"\n")
    return cache(lambda index: set(map(hash_name, lines[index].decode().split("\t"))))


@cache
def _load_gazetteer() -> _Gazetteer:
    return _Gazetteer()
