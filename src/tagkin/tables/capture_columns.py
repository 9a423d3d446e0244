"""The optional columns for capture time, position, camera and lens."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from tagkin.capture import (
    Capture,
    normalize_equipment_name,
    parse_angle,
    parse_time,
    to_capture_time,
    to_coordinates,
)
from tagkin.reporting import Reporter
from tagkin.tables.table import Table

# Normalized column names, in order of preference.
_TIME_NAMES = (
    *("time", "datetimeoriginal", "capturetime", "datetaken", "taken", "datetime", "timestamp"),
    *("capturedate", "createdate", "datecreated", "date"),
)
_LATITUDE_NAMES = ("latitude", "lat", "gpslatitude")
_LONGITUDE_NAMES = ("longitude", "lon", "lng", "long", "gpslongitude")
_CAMERA_NAMES = ("camera", "cameramodel", "cameramodelname")
_LENS_NAMES = ("lens", "lensmodel")
CAPTURE_COLUMN_NAMES = frozenset(
    _TIME_NAMES + _LATITUDE_NAMES + _LONGITUDE_NAMES + _CAMERA_NAMES + _LENS_NAMES
)

_YEAR_LAST_PATTERN = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)[-/.] ?\d\d")
_CLOCK_PATTERN = re.compile(r"\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?")
_UNIX_TIME_PATTERN = re.compile(r"(\d{9,10})(?:\d{3}|\.\d+)?")
# A spreadsheet's date without its format: the days since 30 December 1899, for 1927 to 2091.
_SERIAL_DATE_PATTERN = re.compile(r"[1-6]\d{4}(?:[.,]\d+)?")
_SERIAL_DATE_EPOCH = datetime(1899, 12, 30)
_MAX_TIME_LENGTH = 64


def read_row_captures(table: Table, reporter: Reporter) -> list[Capture] | None:
    """Return each row's capture metadata, or None if `table` has no column for it."""
    if table.find_column(*CAPTURE_COLUMN_NAMES) is None:
        return None
    latitudes = _parse_column(table, _LATITUDE_NAMES, _parse_degrees)
    longitudes = _parse_column(table, _LONGITUDE_NAMES, _parse_degrees)
    return list(
        map(
            Capture,
            _read_times(table, reporter),
            map(to_coordinates, latitudes, longitudes, strict=True),
            _parse_column(table, _CAMERA_NAMES, normalize_equipment_name),
            _parse_column(table, _LENS_NAMES, normalize_equipment_name),
            strict=True,
        )
    )


def _parse_column[T](
    table: Table, names: tuple[str, ...], parse: Callable[[str], T | None]
) -> list[T | None]:
    if (column := table.find_column(*names)) is None:
        return [None] * len(table.rows)
    return [parse(cell) if cell else None for cell in table.get_texts(column)]


def _parse_degrees(cell: str) -> float | None:
    try:
        return float(unicodedata.normalize("NFKC", cell).replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        return parse_angle(cell)


def _read_times(table: Table, reporter: Reporter) -> list[float | None]:
    if (column := table.find_column(*_TIME_NAMES)) is None:
        return [None] * len(table.rows)
    cells = [unicodedata.normalize("NFKC", cell) for cell in table.get_texts(column)]
    date_column = table.find_column("date")
    if date_column is not None and any(map(_CLOCK_PATTERN.fullmatch, cells)):
        dates = table.get_texts(date_column)
        cells = [f"{date} {cell}".strip() for date, cell in zip(dates, cells, strict=True)]
    distinct_cells = dict.fromkeys(cells)
    year_last = [match for cell in distinct_cells if (match := _YEAR_LAST_PATTERN.match(cell))]
    is_day_first = any(match[2] == "." or int(match[1]) > 12 for match in year_last)
    if year_last and is_day_first == any(int(match[3]) > 12 for match in year_last):
        reporter.note(
            f"Cannot tell the day from the month in dates such as {year_last[0].string[:30]!r} in "
            f"{table.path}, so they are not used. Write them as YYYY-MM-DD."
        )
        for match in year_last:
            del distinct_cells[match.string]
    times = {cell: _parse_time_cell(cell, is_day_first) for cell in distinct_cells}
    return list(map(times.get, cells))


def _parse_time_cell(cell: str, is_day_first: bool) -> float | None:
    """Return None unless `cell` has a year, a month and a day."""
    if match := _UNIX_TIME_PATTERN.fullmatch(cell):
        return to_capture_time(datetime.fromtimestamp(int(match[1]), UTC))
    if _SERIAL_DATE_PATTERN.fullmatch(cell):
        seconds = round(float(cell.replace(",", ".")) * 86400)
        return to_capture_time(_SERIAL_DATE_EPOCH + timedelta(seconds=seconds))
    with suppress(ValueError):
        return to_capture_time(datetime.fromisoformat(cell))
    if cell[4:5] == ":":
        return parse_time(cell)
    if not len("1/2/03") <= len(cell) <= _MAX_TIME_LENGTH:
        return None
    from dateutil.parser import parse

    with suppress(ValueError, OverflowError):
        # dateutil takes the fields that `cell` lacks from `default`, so these two then differ.
        first, second = (
            parse(
                cell,
                default=default,
                dayfirst=is_day_first and not cell[:4].isdigit(),
                ignoretz=True,
            )
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        )
        return to_capture_time(first) if first == second else None
    return None
