"""`PhotoContext` in the form that a model stores: numbers only, with no path or name."""

import re
import zlib
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tagkin.arrays.context import PhotoContext
from tagkin.arrays.validation import BoolArray, IndexArray

UNKNOWN = -1
SECONDS_PER_DAY = 86_400
_COARSE_DEGREES = 0.1
# A Lightroom catalog has a camera's model without its make, so hashes are computed without it.
_MAKE_PREFIX = re.compile(
    r"^(?:apple|canon|casio|dji|fujifilm|google|gopro|hasselblad|huawei|kodak|leica|motorola|nikon"
    r"|nokia|olympus|om|oneplus|panasonic|pentax|ricoh|samsung|sigma|sony|xiaomi) "
)
_MIN_DEFAULT_TIME_PHOTOS = 10
_MIN_DEFAULT_TIME_DIRECTORIES = 3


@dataclass(frozen=True)
class Captures:
    """Parallel arrays. `directories` and `cameras` are hashes, or `UNKNOWN`."""

    times: NDArray[np.float64]
    coordinates: NDArray[np.float64]
    directories: IndexArray
    cameras: IndexArray

    @classmethod
    def from_context(cls, context: PhotoContext) -> Self:
        """Hash the directory labels and camera names of `context`."""
        directories = np.full(len(context), UNKNOWN)
        if context.directory_codes is not None:
            directories = hash_labels(context.directory_codes)
        models = [_MAKE_PREFIX.sub("", name.casefold()) for name in context.camera_names]
        cameras = np.append(hash_labels(models), UNKNOWN)[context.camera_codes]
        return cls(context.times, context.coordinates, directories, cameras)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: IndexArray | BoolArray | slice) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))

    def coarsen(self) -> Self:
        """Return a copy with times rounded down to days, and coordinates to 0.1 degrees."""
        return replace(
            self,
            times=round_to_days(self.times),
            coordinates=np.round(self.coordinates / _COARSE_DEGREES) * _COARSE_DEGREES,
        )

    def drop_default_times(self) -> Self:
        """Return a copy without the timestamps of unset clocks.

        Those are shared by most of the photos, or by many photos in several directories.
        """
        _, codes, counts = np.unique(self.times, return_inverse=True, return_counts=True)
        is_first = np.unique(self.directories * len(counts) + codes, return_index=True)[1]
        directory_counts = np.bincount(codes[is_first], minlength=len(counts))
        is_default = (counts >= _MIN_DEFAULT_TIME_PHOTOS) & (
            (counts > len(self) / 2) | (directory_counts >= _MIN_DEFAULT_TIME_DIRECTORIES)
        )
        return replace(self, times=np.where(is_default[codes], np.nan, self.times))


def round_to_days(times: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the midnight that precedes each of `times`."""
    return np.floor(times / SECONDS_PER_DAY) * SECONDS_PER_DAY


def hash_labels(labels: Any) -> IndexArray:
    """Return the CRC-32 of each label."""
    unique_labels, codes = np.unique(np.asarray(labels), return_inverse=True)
    hashes = [zlib.crc32(ascii(label).encode()) for label in unique_labels.tolist()]
    return np.array(hashes, dtype=np.int64)[codes]
