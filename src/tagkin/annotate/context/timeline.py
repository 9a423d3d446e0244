"""The tagged photos in time order, and the regime of a photo relative to them."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagkin.annotate.context.capture import SECONDS_PER_DAY, UNKNOWN
from tagkin.annotate.context.kernels import KernelSums, average_by_group, find_interval_neighbors
from tagkin.annotate.context.regimes import SESSION_GAP_SECONDS, TRIP_GAP_SECONDS, Regime
from tagkin.arrays.validation import FloatArray, IndexArray

_PHOTO_SCALES = {"minutes": 300, "hours": 2 * 3600}
_SESSION_SCALES = {"days": 1.5 * SECONDS_PER_DAY, "weeks": 20 * SECONDS_PER_DAY}
# Kernels over the rank in time order adapt to how often the owner takes photos.
_PHOTO_RANK_SCALE = 2
_SESSION_RANK_SCALE = 5
# Sessions more than this far after the previous one, if they hold at most this fraction of the
# photos, are attributed to wrong clocks and do not count as the last tagged photo.
_STRAY_GAP_SECONDS = 365 * SECONDS_PER_DAY
_MAX_STRAY_FRACTION = 0.02
_MIN_SESSION_PURITY = 0.8
_MIN_DIRECTORY_TOLERANCE = 30 * SECONDS_PER_DAY


class Timeline:
    """An index of examples with known `times`. `directories` are their directory codes."""

    def __init__(
        self,
        times: NDArray[np.float64],
        directories: IndexArray,
        n_directories: int,
        weights: FloatArray,
        Y: sparse.csr_array,
    ) -> None:
        order = np.argsort(times, kind="stable")
        self._times, self._weights, self._Y = times[order], weights[order], Y[order]
        self._directories = directories[order]
        is_start = np.diff(self._times, prepend=-np.inf) > SESSION_GAP_SECONDS
        sessions = np.cumsum(is_start) - 1
        self._starts, self._ends = self._times[is_start], self._times[np.roll(is_start, -1)]
        self._session_frequencies = average_by_group(sessions, self._weights, self._Y)[0]

        _, pairs, sizes = np.unique(
            sessions * n_directories + self._directories, return_inverse=True, return_counts=True
        )
        self._is_pure = sizes[pairs] >= _MIN_SESSION_PURITY * np.bincount(sessions)[sessions]
        self._directory_starts = np.full(n_directories, np.inf)
        self._directory_ends = np.full(n_directories, -np.inf)
        np.minimum.at(self._directory_starts, directories, times)
        np.maximum.at(self._directory_ends, directories, times)
        tail = self._times[-int(_MAX_STRAY_FRACTION * len(times)) - 1 :]
        self._last_time = tail[np.argmax(np.diff(tail, append=np.inf) > _STRAY_GAP_SECONDS)]

    def assign_regimes(
        self, times: NDArray[np.float64], directories: IndexArray, *, use_directories: bool
    ) -> tuple[IndexArray, IndexArray]:
        """Return each photo's timed regime, or `UNKNOWN`, and its directory code.

        A photo from an unknown directory, such as an exported copy, inherits the directory of the
        tagged photos around it. A time far outside its directory's period is ignored as a wrong
        clock, unless it is later than all tagged photos.
        """
        neighbors, gaps = find_interval_neighbors(self._times, self._times, times)
        middle = gaps.shape[1] // 2
        before, after = neighbors[:, middle - 1], neighbors[:, middle]
        nearest = np.where(gaps[:, middle - 1] <= gaps[:, middle], before, after)
        gap, is_later = gaps.min(axis=1), times > self._last_time
        is_usable = ~np.isnan(times)
        in_shoot = gap <= TRIP_GAP_SECONDS
        if use_directories:
            is_known = directories != UNKNOWN
            starts, ends = self._directory_starts[directories], self._directory_ends[directories]
            is_remote = is_known & (
                np.maximum(starts - times, times - ends)
                > np.maximum(ends - starts, _MIN_DIRECTORY_TOLERANCE)
            )
            is_usable &= ~is_remote | is_later
            is_enclosed = (self._directories[before] == self._directories[after]) & (
                gaps[:, middle - 1 : middle + 1].max(axis=1) <= 2 * TRIP_GAP_SECONDS
            )
            inherits = ~is_known & self._is_pure[nearest]
            inherits &= (gap <= SESSION_GAP_SECONDS) | is_enclosed
            directories = np.where(inherits, self._directories[nearest], directories)
            directories = np.where(is_remote & is_later, UNKNOWN, directories)
            in_shoot = (directories != UNKNOWN) & (in_shoot | ~is_later)
        regimes = np.select(
            [~is_usable, in_shoot & (gap <= SESSION_GAP_SECONDS), in_shoot, is_later],
            [UNKNOWN, Regime.TAGGED_SESSION, Regime.UNTAGGED_SESSION, Regime.LATER_SHOOT],
            Regime.OLDER_SHOOT,
        )
        return regimes, directories

    def compute_sums(self, times: NDArray[np.float64]) -> dict[str, KernelSums]:
        """Return the sums under each time kernel, by name."""
        neighbors, gaps = find_interval_neighbors(self._times, self._times, times)
        ranks = np.arange(gaps.shape[1]) - (gaps.shape[1] - 1) / 2
        weights = self._weights[neighbors] * np.isfinite(gaps)
        kernels = {name: np.exp(-gaps / scale) for name, scale in _PHOTO_SCALES.items()}
        kernels["before"] = np.exp(-np.abs(ranks) / _PHOTO_RANK_SCALE) * (ranks < 0)
        kernels["after"] = kernels["before"][::-1]
        sums = {
            name: KernelSums.compute(neighbors, weights * kernel, self._Y)
            for name, kernel in kernels.items()
        }
        neighbors, gaps = find_interval_neighbors(self._starts, self._ends, times)
        kernels = {name: np.exp(-gaps / scale) for name, scale in _SESSION_SCALES.items()}
        kernels["habit"] = np.exp(-np.abs(ranks) / _SESSION_RANK_SCALE) * np.isfinite(gaps)
        return sums | {
            name: KernelSums.compute(neighbors, kernel, self._session_frequencies)
            for name, kernel in kernels.items()
        }
