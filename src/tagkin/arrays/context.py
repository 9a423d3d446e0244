"""Capture metadata that accompanies photo vectors through fitting and prediction."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tagkin.arrays.validation import IndexArray, check_groups, check_times
from tagkin.errors import InputError

UNKNOWN_CAMERA = -1


@dataclass(frozen=True)
class PhotoContext:
    """Parallel arrays with one entry for each row of a feature matrix.

    `times` are capture times in seconds, and `coordinates`, `(n_photos, 2)`, are latitude and
    longitude in degrees. Both are NaN where unknown. `directory_codes` are integers or strings
    that identify the same directory in fitting and in prediction, or None if directories are
    unknown. `camera_codes` index `camera_names`, and are `UNKNOWN_CAMERA` where unknown.
    """

    times: NDArray[np.float64]
    coordinates: NDArray[np.float64]
    directory_codes: NDArray[Any] | None
    camera_codes: IndexArray
    camera_names: tuple[str, ...] = ()

    @classmethod
    def from_arrays(
        cls,
        n_photos: int,
        *,
        groups: Any = None,
        times: Any = None,
        coordinates: Any = None,
        cameras: Any = None,
    ) -> Self:
        """Validate arrays with one entry per photo. Omitted ones are unknown.

        `groups` are directory labels. `cameras` are strings that name the camera and the lens, and
        are empty or None where unknown.
        """
        check_groups(groups, n_photos)
        cameras = [None] * n_photos if cameras is None else list(cameras)
        if len(cameras) != n_photos:
            raise InputError(f"cameras must have one name for each of {n_photos} photos.")
        codes: dict[str, int] = {}
        camera_codes = [
            codes.setdefault(str(name), len(codes)) if name else UNKNOWN_CAMERA for name in cameras
        ]
        return cls(
            times=check_times(times, n_photos),
            coordinates=_check_coordinates(coordinates, n_photos),
            directory_codes=None if groups is None else np.asarray(groups),
            camera_codes=np.array(camera_codes, dtype=np.intp),
            camera_names=tuple(codes),
        )

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: IndexArray | slice) -> Self:
        return replace(
            self,
            times=self.times[rows],
            coordinates=self.coordinates[rows],
            directory_codes=None if self.directory_codes is None else self.directory_codes[rows],
            camera_codes=self.camera_codes[rows],
        )

    def list_arrays(self) -> list[NDArray[Any]]:
        """Return every field that is not None, for use in a cache key."""
        return [np.asarray(values) for values in vars(self).values() if values is not None]


def _check_coordinates(coordinates: Any, n_photos: int) -> NDArray[np.float64]:
    """Return `coordinates` with NaN for out-of-range pairs and for (0, 0), a GPS without a fix."""
    if coordinates is None:
        return np.full((n_photos, 2), np.nan)
    try:
        degrees = np.asarray(coordinates, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"coordinates must be degrees, with NaN where unknown: {error}") from error
    if degrees.shape != (n_photos, 2):
        raise InputError(f"coordinates must have shape ({n_photos}, 2), not {degrees.shape}.")
    is_valid = (np.abs(degrees) <= (90, 180)).all(axis=1) & degrees.any(axis=1)
    return np.where(is_valid[:, None], degrees, np.nan)


def resolve_context(
    n_photos: int, context: PhotoContext | None, *, groups: Any = None, times: Any = None
) -> PhotoContext:
    """Return `context` after checking its length, or else one built from `groups` and `times`."""
    if context is None:
        return PhotoContext.from_arrays(n_photos, groups=groups, times=times)
    if groups is not None or times is not None:
        raise InputError("Pass either context, or groups and times, but not both.")
    if len(context) != n_photos:
        raise InputError(f"context has {len(context)} photos, but X has {n_photos} rows.")
    return context
