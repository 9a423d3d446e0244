"""Kernel-weighted keyword counts (Nadaraya-Watson sums) over time, location and categories.

Each query visits a fixed number of neighbors, so its cost does not grow with the library. Wide
kernels sum over sessions instead of photos, so that one long session does not outweigh the others.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.annotate.context.capture import UNKNOWN
from tagkin.annotate.context.geometry import to_cartesian
from tagkin.arrays.validation import FloatArray, IndexArray

_N_NEIGHBORS = 32


@dataclass(frozen=True)
class KernelSums:
    """Each query's total kernel weight `masses`, and its part per keyword, `counts`."""

    counts: sparse.csr_array
    masses: FloatArray

    @classmethod
    def compute(
        cls, neighbors: IndexArray, weights: NDArray[np.floating], frequencies: sparse.csr_array
    ) -> KernelSums:
        """Sum the rows `neighbors` of `frequencies` with `weights`, both `(n_queries, n)`."""
        is_used = weights > 1e-3
        weights = np.where(is_used, weights, 0).astype(np.float32)
        starts = np.concatenate([[0], np.cumsum(is_used.sum(axis=1))])
        matrix = sparse.csr_array(
            (weights[is_used], neighbors[is_used], starts),
            shape=(len(weights), frequencies.shape[0]),
        )
        return cls(matrix @ frequencies, weights.sum(axis=1))


def average_by_group(
    codes: IndexArray, weights: FloatArray, Y: sparse.csr_array
) -> tuple[sparse.csr_array, FloatArray]:
    """Return each group's weighted mean row of `Y`, and its total weight."""
    totals = np.bincount(codes, weights).astype(np.float32)
    shares = sparse.csr_array(
        (weights / totals[codes], (codes, np.arange(len(codes)))), shape=(len(totals), len(codes))
    )
    return shares @ Y, totals


def find_interval_neighbors(
    starts: NDArray[np.float64], ends: NDArray[np.float64], times: NDArray[np.float64]
) -> tuple[IndexArray, NDArray[np.float64]]:
    """Return the sorted, disjoint intervals around each of `times`, and the gaps to them.

    The first half of the columns start at or before the time, and the second half after it. Gaps
    are infinite where the intervals run out or the time is NaN.
    """
    offsets = np.arange(-_N_NEIGHBORS // 2, _N_NEIGHBORS // 2)
    positions = np.searchsorted(starts, times, side="right")[:, None] + offsets
    neighbors = np.clip(positions, 0, len(starts) - 1)
    gaps = np.maximum(starts[neighbors] - times[:, None], times[:, None] - ends[neighbors])
    is_valid = (positions == neighbors) & ~np.isnan(gaps)
    return neighbors, np.where(is_valid, np.maximum(gaps, 0), np.inf)


class LocationCells:
    """The geotagged examples, averaged over cells of one session and about `size_km` across."""

    def __init__(
        self,
        coordinates: NDArray[np.float64],
        sessions: IndexArray,
        weights: FloatArray,
        Y: sparse.csr_array,
        size_km: float,
    ) -> None:
        from scipy.spatial import KDTree

        points = to_cartesian(coordinates)
        grid = np.column_stack([np.round(points / size_km).astype(np.int64), sessions])
        keys = grid @ np.random.default_rng(0).integers(2**62, size=4)
        _, representatives, codes = np.unique(keys, return_index=True, return_inverse=True)
        self._frequencies = average_by_group(codes, weights, Y)[0]
        self._tree = KDTree(points[representatives], balanced_tree=False)

    def compute_sums(
        self, coordinates: NDArray[np.float64], scales_km: tuple[float, ...]
    ) -> list[KernelSums]:
        """Return the sums under an exponential kernel for each of `scales_km`."""
        is_known = ~np.isnan(coordinates[:, 0])
        distances = np.full((len(coordinates), _N_NEIGHBORS), np.inf)
        neighbors = np.zeros(distances.shape, dtype=np.intp)
        distances[is_known], neighbors[is_known] = self._tree.query(
            to_cartesian(coordinates[is_known]), _N_NEIGHBORS
        )
        return [
            KernelSums.compute(neighbors, np.exp(-distances / scale), self._frequencies)
            for scale in scales_km
        ]


class CategoryTable:
    """Keyword frequencies for each value of a category, such as the directory."""

    def __init__(self, values: IndexArray, weights: FloatArray, Y: sparse.csr_array) -> None:
        self._values, self.codes = np.unique(values, return_inverse=True)
        self._frequencies, self._totals = average_by_group(self.codes, weights, Y)

    def __len__(self) -> int:
        return len(self._values)

    def find_codes(self, values: IndexArray) -> IndexArray:
        """Return the code of each of `values`, or `UNKNOWN` if no example has it."""
        codes = np.minimum(np.searchsorted(self._values, values), len(self) - 1)
        return np.where((self._values[codes] == values) & (values != UNKNOWN), codes, UNKNOWN)

    def compute_sums(self, codes: IndexArray) -> KernelSums:
        """Return the sums over the examples with each of `codes`."""
        weights = self._totals[codes] * (codes != UNKNOWN)
        return KernelSums.compute(codes[:, None], weights[:, None], self._frequencies)
