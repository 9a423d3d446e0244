"""Find and read digiKam's SQLite database, `digikam4.db`."""

import os
import re
import sqlite3
import sys
from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from tagkin.apps.databases.locations import list_ancestors, list_config_directories
from tagkin.apps.databases.record import PhotoRecord
from tagkin.apps.databases.roots import has_most_files, resolve_root
from tagkin.apps.databases.snapshot import iter_optional_rows, iter_rows, read_database, to_float
from tagkin.apps.databases.tag_tree import build_keyword_path
from tagkin.capture import (
    Capture,
    format_camera_name,
    normalize_equipment_name,
    parse_time,
    to_coordinates,
)
from tagkin.keywords import get_leaf
from tagkin.photo import Photo

_FILE_NAME = "digikam4.db"
# KConfig marks a value that has environment variables with `[$e]`.
_DIRECTORY_SETTING = re.compile(r"^Database Name(?:\[\$e\])?=(.+)$", re.MULTILINE)
_INTERNAL_PREFIX = "_Digikam_Internal_Tags_"
_PLACEHOLDER_PROPERTIES = ("unknownPerson", "unconfirmedPerson", "ignoredPerson")
# Status 1 is visible, as opposed to trashed or deleted.
_IMAGES_QUERY = """
    SELECT Images.id, Albums.albumRoot, CAST(Albums.relativePath || '/' || Images.name AS TEXT)
    FROM Images JOIN Albums ON Albums.id = Images.album WHERE Images.status = 1
"""
_MOUNT_PATTERNS = ("Volumes/*", "media/*", "media/*/*", "run/media/*/*", "mnt/*")
_ERROR_TEXTS = {"description": "a digiKam database", "remedy": "Close digiKam and try again."}


class _Tag(NamedTuple):
    keyword: str
    is_person: bool


def find_databases(directory: Path) -> list[Path]:
    """Return the databases that `digikamrc` names, and those in or above `directory`."""
    directories = list_ancestors(directory)
    for config_directory in list_config_directories("org.kde.digikam", "digikam"):
        with suppress(OSError):
            settings = os.fsdecode((config_directory / "digikamrc").read_bytes())
            values = (value.strip() for value in _DIRECTORY_SETTING.findall(settings))
            directories += filter(Path.is_absolute, map(Path, map(os.path.expandvars, values)))
    return [path for parent in directories if os.path.isfile(path := parent / _FILE_NAME)]


def read_records(path: Path, directory: Path) -> dict[str, PhotoRecord]:
    """Return the photos by path. Collections are searched on the volumes that hold `directory`."""
    return read_database(
        path, partial(_query_records, hints=[path.parent, directory]), **_ERROR_TEXTS
    )


def read_entries(path: Path) -> list[Photo]:
    """Return one entry for each file that is not in digiKam's trash."""
    return read_database(path, partial(_query_entries, hints=[path.parent]), **_ERROR_TEXTS)


def _query_records(database: sqlite3.Connection, hints: list[Path]) -> dict[str, PhotoRecord]:
    tags = _query_image_tags(database)
    return {
        path: PhotoRecord(tuple(tag.keyword for tag in tags[image]))
        for image, path in _query_paths(database, hints).items()
    }


def _query_entries(database: sqlite3.Connection, hints: list[Path]) -> list[Photo]:
    tags, captures = _query_image_tags(database), _query_captures(database)
    return [
        Photo(
            path,
            keywords=tuple(tag.keyword for tag in tags[image]),
            people=tuple(get_leaf(tag.keyword) for tag in tags[image] if tag.is_person),
            **captures[image]._asdict(),
        )
        for image, path in _query_paths(database, hints).items()
    ]


def _query_image_tags(database: sqlite3.Connection) -> defaultdict[int, list[_Tag]]:
    """Return each image's tags, without internal ones and the placeholders of unnamed faces."""
    tree = {row["id"]: (row["name"], row["pid"]) for row in iter_rows(database, "Tags")}
    tree.pop(0, None)  # The root of the tree, in some versions.
    properties = defaultdict(set)
    for row in iter_optional_rows(database, "TagProperties"):
        properties[row["tagid"]].add(row["property"])
    tags = {
        tag: _Tag(keyword, "person" in properties[tag])
        for tag in tree
        if properties[tag].isdisjoint(_PLACEHOLDER_PROPERTIES)
        and not (keyword := build_keyword_path(tag, tree)).startswith(_INTERNAL_PREFIX)
    }
    tags_by_image = defaultdict(list)
    for image, tag in database.execute("SELECT imageid, tagid FROM ImageTags"):
        if tag in tags:
            tags_by_image[image].append(tags[tag])
    return tags_by_image


def _query_captures(database: sqlite3.Connection) -> defaultdict[int, Capture]:
    captures: defaultdict[int, Capture] = defaultdict(Capture)
    for row in iter_optional_rows(database, "ImageInformation"):
        captures[row["imageid"]] = Capture(parse_time(str(row["creationDate"])))
    for row in iter_optional_rows(database, "ImagePositions"):
        position = to_coordinates(to_float(row["latitudeNumber"]), to_float(row["longitudeNumber"]))
        captures[row["imageid"]] = captures[row["imageid"]]._replace(coordinates=position)
    for row in iter_optional_rows(database, "ImageMetadata"):
        captures[row["imageid"]] = captures[row["imageid"]]._replace(
            camera=format_camera_name(str(row["make"] or ""), str(row["model"] or "")),
            lens=normalize_equipment_name(str(row["lens"] or "")),
        )
    return captures


def _query_paths(database: sqlite3.Connection, hints: list[Path]) -> dict[int, str]:
    """Return each visible image's path. `hints` starts with the database's directory."""
    images = [row for row in database.execute(_IMAGES_QUERY) if row[2]]
    names_by_root = defaultdict(list)
    for _, root, name in images:
        names_by_root[root].append(name)
    roots = {
        row["id"]: _resolve_collection(row, names_by_root[row["id"]], hints)
        for row in iter_rows(database, "AlbumRoots")
    }
    return {
        image: os.path.normpath(os.path.join(roots[root], name.lstrip("/")))
        for image, root, name in images
        if root in roots
    }


def _resolve_collection(root: dict[str, Any], names: list[str], hints: list[Path]) -> str:
    """Return the directory of a row of `AlbumRoots`, whose files are `names`."""
    parameters = parse_qsl(urlsplit(str(root["identifier"])).query.replace("+", "%2B"))
    relative_path = str(root["specificPath"] or "").lstrip("/")
    candidates = [
        os.path.join(value, relative_path)
        for name, value in parameters
        if name in ("path", "mountpath")
    ] or _search_volumes(relative_path, names, hints, dict(parameters).get("uuid"))
    if existing := next(filter(os.path.isdir, candidates), None):
        return resolve_root(existing, names, hints[0])
    # By default the database is in its first collection, which may since have been renamed.
    resolved = [
        resolve_root(stored, names, hints[0], [str(hints[0])])
        for stored in candidates or [f"/{relative_path}"]
    ]
    return next(filter(os.path.isdir, resolved), resolved[0])


def _search_volumes(
    relative_path: str, names: list[str], hints: list[Path], uuid: str | None
) -> list[str]:
    """Return the collection's directory on a volume for which digiKam stores no mount point.

    The result is empty if no volume has the files, or several have them and none is identified.
    """
    hinted = [str(path) for hint in hints for path in list_ancestors(hint) if os.path.ismount(path)]
    matches = {
        directory: mount_point
        for mount_point in (*hinted, *_list_mount_points())
        if has_most_files(directory := os.path.join(mount_point, relative_path), names)
    }
    with suppress(OSError, ValueError):
        device = os.stat(f"/dev/disk/by-uuid/{uuid}").st_rdev
        if identified := [path for path in matches if os.stat(path).st_dev == device]:
            return identified
    is_unique = len(set(map(os.path.realpath, matches))) == 1
    return [path for path, mount_point in matches.items() if is_unique or mount_point in hinted]


def _list_mount_points() -> list[str]:
    if sys.platform == "win32":
        return os.listdrives()
    paths = [Path("/home"), *(p for pattern in _MOUNT_PATTERNS for p in Path("/").glob(pattern))]
    return [str(path) for path in paths if os.path.ismount(path)]
