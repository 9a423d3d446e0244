"""The context of the tagged photos, indexed for queries."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from tagkin.annotate.context.capture import UNKNOWN, Captures
from tagkin.annotate.context.features import (
    KERNELS,
    LOCATION_KERNELS,
    TIME_KERNELS,
    ContextFeatures,
)
from tagkin.annotate.context.kernels import CategoryTable, KernelSums, LocationCells
from tagkin.annotate.context.timeline import Timeline
from tagkin.arrays.validation import BoolArray, FloatArray, IndexArray

# Cell size in kilometers, and the kernels that use those cells with their scales.
_LOCATION_KERNELS = {0.05: {"spot": 0.1, "area": 1.5}, 5.0: {"town": 15.0, "region": 250.0}}


@dataclass(frozen=True)
class ContextIndex:
    """The examples' `captures`, keywords `Y`, sample `weights` and `sessions`.

    `rows` are their rows in the training matrix. If `is_coarse`, `captures` were coarsened, and so
    is every query.
    """

    captures: Captures
    Y: sparse.csr_array
    weights: FloatArray
    sessions: IndexArray
    rows: IndexArray
    is_coarse: bool

    def select(self, mask: BoolArray) -> ContextIndex:
        """Return the index of the examples in `mask`."""
        parts = self.Y[mask], self.weights[mask], self.sessions[mask], self.rows[mask]
        return ContextIndex(self.captures[mask], *parts, self.is_coarse)

    @cached_property
    def has_context(self) -> bool:
        """Whether the examples have times, coordinates, or several directories or cameras."""
        return self._timeline is not None or bool(self.find_kernels(timed=False).any())

    def find_kernels(self, *, timed: bool) -> BoolArray:
        """Return a mask of the `KERNELS` that have data. Time kernels require `timed`."""
        captures = self.captures
        names = [
            *(TIME_KERNELS if timed else ()),
            *(() if np.isnan(captures.coordinates).all() else LOCATION_KERNELS),
            *(["directory"] if len(self.rows) and len(self._directories) > 1 else ()),
            *(["camera"] if len(self.rows) and len(self._cameras) > 1 else ()),
        ]
        return np.isin(KERNELS, names)

    def assign_regimes(self, captures: Captures) -> tuple[IndexArray, IndexArray]:
        """Return the timed regimes and directory codes. See `Timeline.assign_regimes`."""
        unknown = np.full(len(captures), UNKNOWN)
        if not len(self.rows):
            return unknown, unknown
        directories = self._directories.find_codes(captures.directories)
        if self._timeline is None:
            return unknown, directories
        times = (captures.coarsen() if self.is_coarse else captures).times
        use_directories = len(self._directories) > 1
        return self._timeline.assign_regimes(times, directories, use_directories=use_directories)

    def compute_features(self, captures: Captures) -> ContextFeatures:
        """Return the kernel sums and regimes of photos that are not in the index."""
        regimes, directories = self.assign_regimes(captures)
        if not len(self.rows):
            return ContextFeatures({}, regimes, np.zeros(self.Y.shape[1], dtype=np.float32))
        if self.is_coarse:
            captures = captures.coarsen()
        sums: dict[str, KernelSums] = {}
        if self._timeline is not None and np.any(regimes != UNKNOWN):
            sums |= self._timeline.compute_sums(np.where(regimes < 0, np.nan, captures.times))
        if len(self._directories) > 1:
            sums["directory"] = self._directories.compute_sums(directories)
        if len(self._cameras) > 1:
            sums["camera"] = self._cameras.compute_sums(self._cameras.find_codes(captures.cameras))
        for cells, scales in zip(self._location_cells, _LOCATION_KERNELS.values(), strict=False):
            location_sums = cells.compute_sums(captures.coordinates, tuple(scales.values()))
            sums |= dict(zip(scales, location_sums, strict=True))
        return ContextFeatures(sums, regimes, self._base_rates)

    @cached_property
    def _session_weights(self) -> FloatArray:
        """Sample weights that sum to 1 within each session."""
        totals = np.bincount(self.sessions, self.weights).astype(np.float32)
        weights: FloatArray = self.weights / totals[self.sessions]
        return weights

    @cached_property
    def _base_rates(self) -> FloatArray:
        rates: FloatArray = self._session_weights @ self.Y / (self._session_weights.sum() + 1)
        return rates

    @cached_property
    def _directories(self) -> CategoryTable:
        return CategoryTable(self.captures.directories, self.weights, self.Y)

    @cached_property
    def _cameras(self) -> CategoryTable:
        return CategoryTable(self.captures.cameras, self._session_weights, self.Y)

    @cached_property
    def _timeline(self) -> Timeline | None:
        rows = np.flatnonzero(~np.isnan(self.captures.times))
        if not len(rows):
            return None
        directories = self._directories.codes[rows], len(self._directories)
        return Timeline(self.captures.times[rows], *directories, self.weights[rows], self.Y[rows])

    @cached_property
    def _location_cells(self) -> list[LocationCells]:
        rows = np.flatnonzero(~np.isnan(self.captures.coordinates[:, 0]))
        if not len(rows):
            return []
        parts = self.sessions[rows], self.weights[rows], self.Y[rows]
        coordinates = self.captures.coordinates[rows]
        return [LocationCells(coordinates, *parts, size) for size in _LOCATION_KERNELS]
