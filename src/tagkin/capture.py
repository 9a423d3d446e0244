"""When, where and with what a photo was taken, and the validation of these values."""

import re
from collections.abc import Iterable
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

type Coordinates = tuple[float, float]
"""Latitude and longitude in degrees; south and west are negative."""

_EPOCH = datetime(1970, 1, 1)
_YEAR_RANGE = range(1826, date.today().year + 2)
# The zero points of other clocks, and the constant that some Android cameras write.
_PLACEHOLDER_TIMES = frozenset(
    {
        datetime(1899, 12, 30),
        *(datetime(year, 1, 1) for year in (1900, 1904, 1980, 2000, 2001)),
        datetime(2002, 12, 8, 12),
    }
)
_TIMESTAMP_PATTERN = re.compile(
    r"\s*(\d{4})[-:/.](\d\d?)[-:/.](\d\d?)(?:[T ]\s*(\d\d?):(\d\d)(?::(\d\d))?|(?!\d))"
)
_ANGLE_PATTERN = re.compile(
    r"([NSEW+-]?)\s*([\d.]+)(?:[\s,°:]+([\d.]+))?(?:[\s,'\u2032:]+([\d.]+))?"
    r"[\s°'\"\u2032\u2033]*([NSEW]?)"
)
_PLACEHOLDER_NAME_PATTERN = re.compile(
    r"[\W_0]*(?:mm.*)?|unknown.*|n/?a|none|null|nan|65535", re.IGNORECASE
)


class Capture(NamedTuple):
    """The capture metadata of a photo. The fields are documented in `Photo`; None is unknown."""

    taken: float | None = None
    coordinates: Coordinates | None = None
    camera: str | None = None
    lens: str | None = None


def merge_captures(captures: Iterable[Capture]) -> Capture:
    """Return the first known value of each field."""
    merged = Capture()
    for capture in captures:
        merged = Capture(
            capture.taken if merged.taken is None else merged.taken,
            merged.coordinates or capture.coordinates,
            merged.camera or capture.camera,
            merged.lens or capture.lens,
        )
    return merged


def parse_time(text: str) -> float | None:
    """Parse a year-first date with an optional time, as in XMP and Exif. See `to_capture_time`."""
    if not (match := _TIMESTAMP_PATTERN.match(text)):
        return None
    year, month, day, hour, minute, second = map(int, match.groups("0"))
    try:
        return to_capture_time(datetime(year, month, day, hour, minute, second))
    except ValueError:  # Cameras whose clock was never set write zeros.
        return None


def to_capture_time(value: datetime) -> float | None:
    """Return seconds since 1970, or None if `value` is a placeholder or impossible.

    The time zone is ignored, because Exif seldom has one. All of 1970 counts as a placeholder,
    because a clock that was reset keeps running.
    """
    value = value.replace(tzinfo=None, microsecond=0)
    elapsed = value - _EPOCH
    if value.year not in _YEAR_RANGE or -1 <= elapsed.days < 365 or value in _PLACEHOLDER_TIMES:
        return None
    return elapsed.total_seconds()


def parse_angle(text: str) -> float | None:
    """Convert `-33.5`, XMP's `33,30.0S` or `33 deg 30' 0" S` to degrees; None if invalid."""
    if not (match := _ANGLE_PATTERN.fullmatch(text.upper().replace("DEG", "°").strip())):
        return None
    try:
        degrees, minutes, seconds = (float(part or 0) for part in match.group(2, 3, 4))
    except ValueError:
        return None
    sign = -1 if {match[1], match[5]} & {"-", "S", "W"} else 1
    return sign * (degrees + minutes / 60 + seconds / 3600) if max(minutes, seconds) <= 60 else None


def to_coordinates(latitude: float | None, longitude: float | None) -> Coordinates | None:
    """Return None if a value is missing or out of range, or both are 0 (no satellite fix)."""
    if latitude is None or longitude is None or not (abs(latitude) <= 90 and abs(longitude) <= 180):
        return None
    if max(abs(latitude), abs(longitude)) < 1e-4:
        return None
    return round(latitude, 7), round(longitude, 7)


@lru_cache(maxsize=1024)
def normalize_equipment_name(text: str) -> str | None:
    """Remove padding from a camera or lens name. Return None for placeholders such as `----`."""
    name = " ".join(text.partition("\0")[0].encode("utf-8", "ignore").decode().split())
    return None if _PLACEHOLDER_NAME_PATTERN.fullmatch(name) else name


@lru_cache(maxsize=1024)
def format_camera_name(make: str, model: str) -> str | None:
    """Prefix `model` with the first word of `make`, unless `model` contains that word."""
    brand = (normalize_equipment_name(make) or "").partition(" ")[0]
    name = normalize_equipment_name(model) or ""
    return (name if brand.casefold() in name.casefold() else f"{brand} {name}".strip()) or None
