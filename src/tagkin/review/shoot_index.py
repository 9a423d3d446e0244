"""Groups a library's photos into shoots, and a shoot's photos into stacks."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from tagkin.annotate.context.capture import SECONDS_PER_DAY
from tagkin.annotate.context.regimes import TRIP_GAP_SECONDS
from tagkin.arrays.vectors import normalize_rows
from tagkin.catalog.results import hash_values
from tagkin.review.errors import UnknownIdError
from tagkin.workspace.photo_set import PhotoSet, RowIndices

# A larger directory, like the only one of a library, is an archive and is split into trips.
_MAX_DIRECTORY_SIZE = 1000
_MAX_BURST_GAP_SECONDS = 2
_MIN_BURST_COSINE = 0.85


class ShootRows(NamedTuple):
    """A shoot's rows in order of capture, and its first and last known capture time."""

    directory: str
    rows: RowIndices
    start: float | None
    end: float | None


class ShootIndex:
    """`shoots` maps ids to shoots, newest first. `codes[row]` is an index into that order."""

    def __init__(self, photos: PhotoSet) -> None:
        self._photos = photos
        self.times = np.array([capture.taken for capture in photos.captures], np.float64)
        rows_by_directory = defaultdict(list)
        for row in np.argsort(self.times, kind="stable").tolist():
            rows_by_directory[photos.directories[row]].append(row)
        shoots = {}
        for directory, row_list in rows_by_directory.items():
            is_archive = len(row_list) > _MAX_DIRECTORY_SIZE or len(rows_by_directory) == 1
            for rows in self._split_trips(row_list) if is_archive else [np.array(row_list)]:
                known_times = self.times[rows][~np.isnan(self.times[rows])].tolist() or [None]
                shoot = ShootRows(directory, rows, known_times[0], known_times[-1])
                shoots[hash_values(directory, is_archive and shoot.start)[:12]] = shoot
        order = sorted(shoots, key=lambda key: (shoots[key].end or -np.inf, shoots[key].directory))
        self.shoots = {key: shoots[key] for key in reversed(order)}
        self.codes = np.zeros(len(photos), np.intp)
        for code, shoot in enumerate(self.shoots.values()):
            self.codes[shoot.rows] = code
        self._stacks: dict[str, list[list[int]]] = {}

    def get_rows(self, shoot: str) -> RowIndices:
        """Return the rows of the shoot id `shoot`, or raise `UnknownIdError`."""
        if shoot not in self.shoots:
            raise UnknownIdError(
                "That shoot is not in the library.", remedy="Choose a shoot under Shoots."
            )
        return self.shoots[shoot].rows

    def get_stacks(self, shoot: str, *, stacked: bool = True) -> list[list[int]]:
        """Return the rows of `shoot` in order of capture, with each burst or copy in one list."""
        rows = self.get_rows(shoot)
        if not stacked:
            return [[row] for row in rows.tolist()]
        if shoot not in self._stacks:
            stacks: list[list[int]] = []
            stack_by_identity: dict[str, list[int]] = {}
            for row, is_in_burst in zip(rows.tolist(), self._link_bursts(rows), strict=True):
                identity = self._photos.identities[row]
                if identity not in stack_by_identity and not is_in_burst:
                    stacks.append([])
                stack_by_identity.setdefault(identity, stacks[-1]).append(row)
            self._stacks[shoot] = stacks
        return self._stacks[shoot]

    def _split_trips(self, rows: list[int]) -> list[RowIndices]:
        """Split `rows`, which are in order of capture, at long gaps and before the undated ones."""
        times = self.times[rows]
        is_boundary = (np.diff(times) > TRIP_GAP_SECONDS) | np.diff(np.isnan(times))
        return np.split(np.array(rows), np.flatnonzero(is_boundary) + 1)

    def _link_bursts(self, rows: RowIndices) -> list[bool]:
        """Return for each row whether it continues the burst of the previous row."""
        times, is_linked = self.times[rows], np.zeros(len(rows), bool)
        # A time at midnight exactly is a date without a time of day.
        is_close = (np.diff(times) <= _MAX_BURST_GAP_SECONDS) & (times[1:] % SECONDS_PER_DAY != 0)
        if len(indices := np.flatnonzero(is_close)):
            earlier, later = (
                normalize_rows(self._photos.load_vectors(rows[indices + offset]))
                for offset in (0, 1)
            )
            is_linked[indices + 1] = (earlier * later).sum(axis=1) >= _MIN_BURST_COSINE
        return list(is_linked.tolist())
