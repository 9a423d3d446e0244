"""Find and read a Lightroom Classic catalog (`.lrcat`).

Adobe publishes no schema. The tables and columns were checked against the notes of lrcat-extractor
(github.com/hfiguiere/lrcat-extractor) and a published dump of a recent catalog's schema.
"""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from tagkin.apps.databases.locations import list_ancestors
from tagkin.apps.databases.record import PhotoRecord
from tagkin.apps.databases.roots import resolve_root
from tagkin.apps.databases.snapshot import iter_optional_rows, iter_rows, read_database, to_float
from tagkin.apps.databases.tag_tree import build_keyword_path
from tagkin.capture import (
    Capture,
    merge_captures,
    normalize_equipment_name,
    parse_time,
    to_coordinates,
)
from tagkin.filesystem.file_types import is_photo_name
from tagkin.keywords.lists import deduplicate_keywords
from tagkin.photo import Photo

_ERROR_TEXTS = {
    "description": "a Lightroom Classic catalog",
    "remedy": "Close Lightroom and try again, or use Metadata > Save Metadata to File and give "
    "tagkin the photo directory.",
}

# Virtual copies are further rows of Adobe_images with the same file.
_IMAGES_QUERY = """
    SELECT image.id_local, image.captureTime, folder.rootFolder,
           CAST(folder.pathFromRoot || file.baseName || '.' || file.extension AS TEXT)
    FROM Adobe_images AS image
    JOIN AgLibraryFile AS file ON file.id_local = image.rootFile
    JOIN AgLibraryFolder AS folder ON folder.id_local = file.folder
"""


def find_catalogs(directory: Path) -> list[Path]:
    """Return the catalogs in the default location, and in, above or just below `directory`."""
    parents = [*list_ancestors(directory), Path(os.path.expanduser("~"), "Pictures")]
    pattern = "[!.]*.lrcat"
    return [
        *(path for parent in parents for path in parent.glob(pattern)),
        *(path for parent in parents for path in parent.glob(f"Lightroom/{pattern}")),
        *directory.glob(f"*/{pattern}"),
    ]


def read_entries(path: Path) -> list[Photo]:
    """Return one entry for each file, with the keywords of its virtual copies too."""
    return read_database(
        path, partial(_query_photos, catalog_directory=path.parent), **_ERROR_TEXTS
    )


def read_records(path: Path) -> dict[str, PhotoRecord]:
    """Return for each image file whether the catalog has changes that are not saved to it."""
    return read_database(
        path, partial(_query_records, catalog_directory=path.parent), **_ERROR_TEXTS
    )


def _query_records(database: sqlite3.Connection, catalog_directory: Path) -> dict[str, PhotoRecord]:
    # A virtual copy is never saved to the file.
    copies = {row["id_local"] for row in iter_rows(database, "Adobe_images") if row["masterImage"]}
    dirty = {
        row["image"]
        for row in iter_optional_rows(database, "Adobe_AdditionalMetadata")
        if row["externalXmpIsDirty"]
    }
    return {
        file: PhotoRecord(is_dirty=image in dirty)
        for image, _, file in _iter_images(database, catalog_directory)
        if image not in copies and is_photo_name(file)
    }


def _iter_images(
    database: sqlite3.Connection, catalog_directory: Path
) -> Iterator[tuple[int, object, str]]:
    """Yield the ID, the capture time and the path of each image."""
    images = [row for row in database.execute(_IMAGES_QUERY) if row[3]]
    names_by_root = defaultdict(list)
    for *_, root, name in images:
        names_by_root[root].append(name)
    roots = {
        row["id_local"]: _resolve_root_directory(
            row, catalog_directory, names_by_root[row["id_local"]]
        )
        for row in iter_rows(database, "AgLibraryRootFolder")
    }
    for image, capture_time, root, name in images:
        if root in roots:
            yield image, capture_time, os.path.normpath(f"{roots[root]}/{name}")


def _query_photos(database: sqlite3.Connection, catalog_directory: Path) -> list[Photo]:
    tags = {row["id_local"]: row for row in iter_rows(database, "AgLibraryKeyword")}
    files: dict[int, str] = {}
    harvested = _query_harvested_exif(database)
    captures: dict[str, list[Capture]] = defaultdict(list)
    for image, capture_time, file in _iter_images(database, catalog_directory):
        files[image] = file
        taken = parse_time(str(capture_time))
        captures[file].append(harvested.get(image, Capture())._replace(taken=taken))
    tags_by_file: dict[str, list[int]] = defaultdict(list)
    for image, tag in database.execute("SELECT image, tag FROM AgLibraryKeywordImage"):
        if image in files and tag in tags:
            tags_by_file[files[image]].append(tag)

    tree = {tag: (row["name"], row["parent"]) for tag, row in tags.items()}
    paths = {tag: build_keyword_path(tag, tree) for tag in tags}
    people = {tag: str(row["name"]) for tag, row in tags.items() if row["keywordType"] == "person"}
    private = {tag: [paths[level] for level in _iter_private_levels(tag, tags)] for tag in tags}
    return [
        Photo(
            file,
            keywords=deduplicate_keywords(paths[tag] for tag in tags_by_file[file]),
            people=deduplicate_keywords(people[tag] for tag in tags_by_file[file] if tag in people),
            private=deduplicate_keywords(
                path for tag in tags_by_file[file] for path in private[tag]
            ),
            **merge_captures(captures[file])._asdict(),
        )
        for file in sorted(captures)
    ]


def _query_harvested_exif(database: sqlite3.Connection) -> dict[int, Capture]:
    """Return each image's position, camera model and lens, without the capture time."""
    cameras, lenses = (
        {
            row["id_local"]: normalize_equipment_name(str(row["value"]))
            for row in iter_optional_rows(database, table)
        }
        for table in ("AgInternedExifCameraModel", "AgInternedExifLens")
    )
    return {
        row["image"]: Capture(
            coordinates=None
            if row["hasGPS"] == 0
            else to_coordinates(to_float(row["gpsLatitude"]), to_float(row["gpsLongitude"])),
            camera=cameras.get(row["cameraModelRef"]),
            lens=lenses.get(row["lensRef"]),
        )
        for row in iter_optional_rows(database, "AgHarvestedExifMetadata")
    }


def _resolve_root_directory(root: dict[str, Any], catalog_directory: Path, names: list[str]) -> str:
    """Return the stored absolute path or, if that is missing, the root's path on this system.

    `names` are the paths of the root's files, relative to it.
    """
    stored = str(root["absolutePath"] or "")
    relative = root["relativePathFromCatalog"]
    if relative is not None and not os.path.isdir(os.path.join(catalog_directory, stored)):
        relocated = os.path.join(catalog_directory, str(relative))
        stored = relocated if os.path.isdir(relocated) else stored
    return resolve_root(stored, names, catalog_directory)


def _iter_private_levels(tag: int, tags: dict[int, dict[str, Any]]) -> Iterator[int]:
    """Yield `tag` and its ancestors if their "Include on Export" is off. `tags` has no cycle."""
    while tag in tags and tags[tag]["name"] is not None:
        if tags[tag]["includeOnExport"] == 0:
            yield tag
        tag = tags[tag]["parent"]
