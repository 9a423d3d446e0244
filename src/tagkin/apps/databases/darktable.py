"""Find and read darktable's `library.db`, with the tag names in `data.db` next to it."""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from tagkin.apps.databases.locations import list_ancestors, list_config_directories
from tagkin.apps.databases.record import EditHistory, PhotoRecord
from tagkin.apps.databases.roots import resolve_root
from tagkin.apps.databases.snapshot import iter_optional_rows, iter_rows, read_database, to_float
from tagkin.capture import (
    format_camera_name,
    normalize_equipment_name,
    parse_time,
    to_capture_time,
    to_coordinates,
)
from tagkin.errors import InputError
from tagkin.photo import Photo

_INTERNAL_PREFIX = "darktable|"
_STARS_MASK, _REJECTED_FLAG = 0b0111, 0b1000
_REMOVED_FLAG = 256
_CATEGORY_FLAG, _PRIVATE_FLAG = 1, 2
_DEFAULT_RATINGS = (0, 1)
_ERROR_TEXTS = {"description": "a darktable database", "remedy": "Close darktable and try again."}


class _Tag(NamedTuple):
    keyword: str
    private_levels: tuple[str, ...]
    """The paths of its levels that are categories or private, which darktable does not export."""


type _Tags = dict[int, _Tag]


def find_databases(directory: Path) -> list[Path]:
    """Return the libraries in darktable's configuration directory, or in or above `directory`."""
    roots = list_config_directories("org.darktable.Darktable", "darktable")
    return [
        parent / "library.db"
        for parent in [*(root / "darktable" for root in roots), *list_ancestors(directory)]
        if all(os.path.isfile(parent / name) for name in ("library.db", "data.db"))
    ]


def read_records(path: Path) -> dict[str, PhotoRecord]:
    """Return the photos by path. Duplicates are omitted, since they have their own sidecars."""
    return _read_library(path, _query_records)


def read_entries(path: Path) -> list[Photo]:
    """Return one entry for each file, and one more for each of its duplicates."""
    return _read_library(path, _query_entries)


def _read_library[T](path: Path, query: Callable[[sqlite3.Connection, Path, _Tags], T]) -> T:
    data_path = path.with_name("data.db")
    if not os.path.isfile(data_path):
        raise InputError(
            f"{data_path} is missing, and it has the tag names of the darktable library {path}.",
            remedy="Copy data.db from darktable's configuration directory to the library's.",
        )
    # Read within the library's read, so that a tag attached meanwhile causes a retry.
    return read_database(
        path,
        lambda database: query(
            database, path.parent, read_database(data_path, _query_tags, **_ERROR_TEXTS)
        ),
        **_ERROR_TEXTS,
    )


def _query_tags(database: sqlite3.Connection) -> _Tags:
    """Return the tags by ID, without darktable's internal ones."""
    rows = list(iter_rows(database, "tags"))
    hidden = {row["name"] for row in rows if (row["flags"] or 0) & (_CATEGORY_FLAG | _PRIVATE_FLAG)}
    tags = {}
    for row in rows:
        if not (name := str(row["name"] or "")).startswith(_INTERNAL_PREFIX):
            levels = accumulate(name.split("|"), "{}|{}".format)
            tags[row["id"]] = _Tag(name, tuple(level for level in levels if level in hidden))
    return tags


def _iter_images(
    database: sqlite3.Connection, library_directory: Path, tags: _Tags
) -> Iterator[tuple[dict[str, Any], str, list[_Tag]]]:
    """Yield the row, the path and the tags of each image that is not being removed."""
    names = _group_values(iter_rows(database, "images"), "film_id", "filename")
    directories = {
        row["id"]: resolve_root(str(row["folder"]), names[row["id"]], library_directory)
        for row in iter_rows(database, "film_rolls")
    }
    tag_ids = _group_values(iter_rows(database, "tagged_images"), "imgid", "tagid")
    for row in iter_rows(database, "images"):
        if row["film_id"] in directories and not (row["flags"] or 0) & _REMOVED_FLAG:
            path = os.path.join(directories[row["film_id"]], str(row["filename"]))
            yield row, path, [tags[tag] for tag in tag_ids[row["id"]] if tag in tags]


def _query_entries(
    database: sqlite3.Connection, library_directory: Path, tags: _Tags
) -> list[Photo]:
    # Newer schemas have these names in tables of their own, and older ones in `images`.
    equipment = {
        column: {row["id"]: row["name"] for row in iter_optional_rows(database, table)}
        for column, table in (("maker", "makers"), ("model", "models"), ("lens", "lens"))
    }
    entries = []
    for row, path, image_tags in _iter_images(database, library_directory, tags):
        maker, model, lens = (
            str(names.get(row[f"{column}_id"]) or row[column] or "")
            for column, names in equipment.items()
        )
        entries.append(
            Photo(
                path,
                keywords=tuple(tag.keyword for tag in image_tags),
                private=tuple(level for tag in image_tags for level in tag.private_levels),
                taken=_parse_capture_time(row["datetime_taken"]),
                coordinates=to_coordinates(to_float(row["latitude"]), to_float(row["longitude"])),
                camera=format_camera_name(maker, model),
                lens=normalize_equipment_name(lens),
            )
        )
    return entries


def _parse_capture_time(value: object) -> float | None:
    """Parse microseconds since year 1 or, before darktable 4, Exif's text form."""
    if not isinstance(value, int):
        return parse_time(str(value))
    with suppress(OverflowError):
        return to_capture_time(datetime.min + timedelta(microseconds=value))
    return None


def _query_records(
    database: sqlite3.Connection, library_directory: Path, tags: _Tags
) -> dict[str, PhotoRecord]:
    labels = _group_values(iter_optional_rows(database, "color_labels"), "imgid", "color")
    texts = _group_values(iter_optional_rows(database, "meta_data"), "id", "value")
    history_items = _group_values(iter_optional_rows(database, "history"), "imgid", "num")
    hashes = {row["imgid"]: row for row in iter_optional_rows(database, "history_hash")}
    records = {}
    for row, path, image_tags in _iter_images(database, library_directory, tags):
        if row["version"]:
            continue
        image, flags = row["id"], row["flags"] or 0
        rating = -1 if flags & _REJECTED_FLAG else flags & _STARS_MASK
        records[path] = PhotoRecord(
            keywords=tuple(tag.keyword for tag in image_tags),
            history=_summarize_history(row, len(history_items[image]), hashes.get(image, {})),
            color_labels=tuple(labels[image]),
            rating=None if rating in _DEFAULT_RATINGS else rating,
            texts=tuple(str(text) for text in texts[image] if text),
        )
    return records


def _summarize_history(
    image: dict[str, Any], item_count: int, hashes: dict[str, Any]
) -> EditHistory | None:
    """Return None if the history has only the modules that darktable applies by itself."""
    item_count = item_count or image["history_end"] or 0
    current = hashes.get("current_hash")
    if not item_count or (current and current in (hashes["basic_hash"], hashes["auto_hash"])):
        return None
    checksum = current.hex() if isinstance(current, bytes) else None
    return EditHistory(item_count, checksum, image["change_timestamp"])


def _group_values(rows: Iterable[dict[str, Any]], key: str, value: str) -> dict[int, list[Any]]:
    groups: dict[int, list[Any]] = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row[value])
    return groups
