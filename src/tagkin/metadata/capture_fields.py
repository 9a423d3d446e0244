"""Read the capture time, position, camera and lens from Exif tags and XMP fields."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction

from tagkin.capture import (
    Capture,
    format_camera_name,
    normalize_equipment_name,
    parse_angle,
    parse_time,
    to_coordinates,
)
from tagkin.metadata.xmp import qualify_name

_TIME_FIELDS = tuple(
    map(qualify_name, ("exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate"))
)
_TEXT_FIELDS = tuple(
    map(
        qualify_name,
        (
            *("exif:GPSLatitude", "exif:GPSLongitude", "tiff:Make", "tiff:Model"),
            *("exifEX:LensModel", "aux:Lens"),
        ),
    )
)
XMP_CAPTURE_FIELDS = (*_TIME_FIELDS, *_TEXT_FIELDS)
_SECONDS_PER_DAY = 86_400

type TagReader = Callable[[str], str]
"""Returns the text of an Exif tag with an exiv2 key, such as `Exif.Image.Make`, or ""."""


def read_xmp_capture(fields: Mapping[str, Sequence[str]]) -> Capture:
    """Read the `XMP_CAPTURE_FIELDS` in `fields`. A time of day takes precedence over a date."""
    parsed = (parse_time(value) for name in _TIME_FIELDS for value in fields.get(name, ()))
    times = [time for time in parsed if time is not None]
    latitude, longitude, make, model, lens_model, lens = (
        next(iter(fields.get(name, ())), "") for name in _TEXT_FIELDS
    )
    return Capture(
        min(times, key=lambda time: time % _SECONDS_PER_DAY == 0, default=None),
        to_coordinates(parse_angle(latitude), parse_angle(longitude)),
        format_camera_name(make, model),
        normalize_equipment_name(lens_model) or normalize_equipment_name(lens),
    )


def read_exif_capture(read_tag: TagReader) -> Capture:
    """Read a photo's Exif tags. Some RAW formats keep the time in the first directory."""
    latitude = _read_exif_angle(read_tag, "Exif.GPSInfo.GPSLatitude")
    longitude = (
        None if latitude is None else _read_exif_angle(read_tag, "Exif.GPSInfo.GPSLongitude")
    )
    return Capture(
        parse_time(
            read_tag("Exif.Photo.DateTimeOriginal") or read_tag("Exif.Image.DateTimeOriginal")
        ),
        to_coordinates(latitude, longitude),
        format_camera_name(read_tag("Exif.Image.Make"), read_tag("Exif.Image.Model")),
        normalize_equipment_name(read_tag("Exif.Photo.LensModel")),
    )


def _read_exif_angle(read_tag: TagReader, key: str) -> float | None:
    """Convert the rationals for degrees, minutes and seconds. Unused seconds may be 0/0."""
    if not (rationals := read_tag(key).split()):
        return None
    with suppress(ValueError, ZeroDivisionError, OverflowError):
        angle = sum(
            float(Fraction(rational)) / 60**index
            for index, rational in enumerate(rationals[:3])
            if not (index and rational == "0/0")
        )
        return -abs(angle) if read_tag(f"{key}Ref")[:1].upper() in ("S", "W") else angle
    return None
