"""Constraints for keywords that name a location or a camera, or that belong to one region."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.annotate.context.capture import UNKNOWN
from tagkin.annotate.context.gazetteer import match_locations
from tagkin.annotate.context.geometry import to_cartesian
from tagkin.annotate.context.kernels import average_by_group
from tagkin.annotate.context.name_matching import hash_name, hash_name_parts, match_names
from tagkin.arrays.context import UNKNOWN_CAMERA, PhotoContext
from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray
from tagkin.keywords import get_leaf

# A keyword refers to a location or camera if this fraction of its examples match its name.
_MIN_MATCH_FRACTION = 0.8
# The prior probability that the owner gives a location's keyword to a photo taken there.
_PRIOR_LOCATION_RATE = 0.9
_LOCATION_PSEUDOCOUNT = 2.0
_MAX_LOCATION_RATE = 0.97
_MIN_REGION_RADIUS_KM, _MAX_REGION_RADIUS_KM = 50.0, 600.0
_REGION_SIGNIFICANCE = 0.05
_MAX_REGION_SHOOTS = 2000
_VIOLATION_FACTOR = 0.01
_OUTSIDE_REGION_FACTOR = 0.45


@dataclass(frozen=True)
class KeywordRules:
    """Arrays with one entry per keyword.

    `name_hashes` identify the keywords' last levels. `is_location` and `is_camera` mark those whose
    examples confirm that they name a location or a camera. `location_rates` is the probability of
    a keyword on a photo taken in a location of that name. `region_centers` and `region_radii`, in
    kilometers, enclose a keyword that occurs in one region only; other keywords have radius 0.
    """

    name_hashes: IndexArray
    is_location: BoolArray
    is_camera: BoolArray
    location_rates: FloatArray
    region_centers: FloatArray
    region_radii: FloatArray

    @classmethod
    def fit(
        cls,
        keywords: Sequence[str] | None,
        Y: sparse.csr_array,
        context: PhotoContext,
        shoots: IndexArray,
        *,
        region_coordinates: NDArray[np.float64],
    ) -> KeywordRules:
        """Fit to the examples. `region_coordinates` are theirs at the precision to be stored."""
        name_hashes = np.full(Y.shape[1], UNKNOWN)
        if keywords is not None:
            name_hashes[:] = [hash_name(get_leaf(keyword)) for keyword in keywords]
        rows, matches = _match_cameras(context, name_hashes)
        is_camera = _confirm_names(Y[rows], matches)
        rows, inside, near = _match_locations(context, name_hashes)
        is_location = _confirm_names(Y[rows], near)
        rates = _estimate_location_rates(Y[rows], inside, shoots[rows], is_location)
        rows = np.flatnonzero(~np.isnan(region_coordinates[:, 0]))
        centers, radii = _find_regions(Y[rows], region_coordinates[rows], shoots[rows])
        return cls(name_hashes, is_location, is_camera, rates, centers, radii * ~is_location)

    def find_named_locations(self, context: PhotoContext) -> BoolArray:
        """Return a mask of the (photo, keyword) pairs that the gazetteer alone makes probable."""
        mask = np.zeros((len(context), len(self.name_hashes)), dtype=bool)
        rows, inside, _ = _match_locations(context, self.name_hashes)
        mask[rows] = inside.toarray() * self.location_rates > 0.5
        return mask

    def apply(self, probabilities: FloatArray, context: PhotoContext) -> None:
        """Adjust `probabilities` in place. Photos without coordinates or a camera keep theirs."""
        rows, matches = _match_cameras(context, self.name_hashes)
        _penalize(probabilities, rows, matches, self.is_camera)
        rows, inside, near = _match_locations(context, self.name_hashes)
        _penalize(probabilities, rows, near, self.is_location)
        regional = np.flatnonzero(self.region_radii)
        offsets = to_cartesian(context.coordinates)[:, None] - self.region_centers[regional]
        is_outside = np.linalg.norm(offsets, axis=2) > self.region_radii[regional]
        probabilities[:, regional] *= np.where(is_outside, _OUTSIDE_REGION_FACTOR, 1)
        photos, keywords = inside.nonzero()
        pairs = rows[photos], keywords
        probabilities[pairs] = np.maximum(probabilities[pairs], self.location_rates[keywords])


def _match_cameras(
    context: PhotoContext, name_hashes: IndexArray
) -> tuple[IndexArray, sparse.csr_array]:
    """Return the rows with a known camera, and which names are part of its description."""
    rows = np.flatnonzero(context.camera_codes != UNKNOWN_CAMERA)
    cameras, codes = np.unique(context.camera_codes[rows], return_inverse=True)
    hash_sets = (hash_name_parts(context.camera_names[camera]) for camera in cameras)
    return rows, match_names(hash_sets, name_hashes)[codes]


def _match_locations(
    context: PhotoContext, name_hashes: IndexArray
) -> tuple[IndexArray, sparse.csr_array, sparse.csr_array]:
    """Return the rows with coordinates and their `match_locations`, which is loaded only then."""
    rows = np.flatnonzero(~np.isnan(context.coordinates[:, 0]) & np.any(name_hashes != UNKNOWN))
    if not len(rows):
        empty = sparse.csr_array((0, len(name_hashes)))
        return rows, empty, empty
    return rows, *match_locations(context.coordinates[rows], name_hashes)


def _confirm_names(Y: sparse.csr_array, matches: sparse.csr_array) -> BoolArray:
    counts = Y.sum(axis=0)
    confirmed: BoolArray = Y.multiply(matches).sum(axis=0) >= _MIN_MATCH_FRACTION * counts
    confirmed &= counts > 0
    return confirmed


def _penalize(
    probabilities: FloatArray, rows: IndexArray, matches: sparse.csr_array, mask: BoolArray
) -> None:
    keywords = np.flatnonzero(mask)
    factors = np.where(matches[:, keywords].toarray(), 1, _VIOLATION_FACTOR)
    probabilities[np.ix_(rows, keywords)] *= factors


def _estimate_location_rates(
    Y: sparse.csr_array, inside: sparse.csr_array, shoots: IndexArray, is_location: BoolArray
) -> FloatArray:
    """Return each keyword's rate in its location, with one observation per shoot.

    It is shrunk toward the pooled rate of all location keywords, which also applies to a keyword
    without geotagged examples. A keyword whose examples lie elsewhere gets 0.
    """
    membership = sparse.csr_array(
        (np.ones(len(shoots)), (shoots, np.arange(len(shoots)))),
        shape=(shoots.max(initial=0) + 1, len(shoots)),
    )
    totals = sparse.csr_array(membership @ inside)
    totals.eliminate_zeros()
    hits = (membership @ Y.multiply(inside)).multiply(totals.power(-1)).sum(axis=0)
    visits = (totals > 0).sum(axis=0)
    pooled = (hits[is_location].sum() + _PRIOR_LOCATION_RATE) / (visits[is_location].sum() + 1)
    rates = (hits + _LOCATION_PSEUDOCOUNT * pooled) / (visits + _LOCATION_PSEUDOCOUNT)
    rates *= is_location | (Y.sum(axis=0) == 0)
    return np.asarray(np.minimum(rates, _MAX_LOCATION_RATE), dtype=np.float32)


def _find_regions(
    Y: sparse.csr_array, coordinates: NDArray[np.float64], shoots: IndexArray
) -> tuple[FloatArray, FloatArray]:
    """Return the center and radius of each keyword whose shoots are closer than chance explains."""
    n_keywords = Y.shape[1]
    if not len(shoots):
        return np.zeros((n_keywords, 3), np.float32), np.zeros(n_keywords, np.float32)
    points = to_cartesian(coordinates)
    centers = (Y.T @ points) / np.maximum(Y.sum(axis=0), 1)[:, None]
    photos, keywords = Y.nonzero()
    radii = np.full(n_keywords, _MIN_REGION_RADIUS_KM)
    np.maximum.at(radii, keywords, 2 * np.linalg.norm(points[photos] - centers[keywords], axis=1))
    _, first_photos, codes = np.unique(shoots, return_index=True, return_inverse=True)
    frequencies = average_by_group(codes, np.ones(len(codes), dtype=np.float32), Y)[0]
    shoot_counts = (frequencies > 0).sum(axis=0)
    shoot_points = points[first_photos[:: len(first_photos) // _MAX_REGION_SHOOTS + 1]]
    is_regional = (shoot_counts > 1) & (radii <= _MAX_REGION_RADIUS_KM)
    for keyword in np.flatnonzero(is_regional):
        is_inside = np.linalg.norm(shoot_points - centers[keyword], axis=1) <= radii[keyword]
        chance = is_inside.mean() ** (shoot_counts[keyword] - 1)
        is_regional[keyword] = chance < _REGION_SIGNIFICANCE
    centers *= is_regional[:, None]
    return centers.astype(np.float32), (radii * is_regional).astype(np.float32)
