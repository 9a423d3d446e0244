"""Detection of a table's photo column, and resolution of its cells to absolute paths."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from tagkin.errors import InputError
from tagkin.filesystem.file_types import is_photo_name
from tagkin.filesystem.urls import is_asset_key
from tagkin.reporting import Reporter
from tagkin.tables.headers import KEYWORD_COLUMN_NAMES, PHOTO_COLUMN_NAMES
from tagkin.tables.photo_locator import URL_SCHEME, get_image_directory, relocate_photos
from tagkin.tables.table import Table, normalize_column_name

_SAMPLE_ROWS = 200
_MAX_LISTED_COLUMNS = 20
_DIRECTORY_COLUMN_NAMES = ("directory", "folder", "dir", "dirname", "folderpath", "path", "ordner")
_HAS_EXTENSION = re.compile(r"\.[A-Za-z]\w{1,4}\Z")
_EXTENSION_BEFORE_SEPARATOR = re.compile(r"\.\w{3,4}(?= ?[;|^,])")
_WINDOWS_ROOT = re.compile(r"[A-Za-z]:/|//")
# How tagkin writes a byte of a file name that is not UTF-8: an escaped surrogate (PEP 383).
_BYTE_ESCAPE = re.compile(r"\\u(dc[89a-f][0-9a-f])")
# Fast path: a POSIX path that needs no unquoting or normalization.
_PLAIN_PATH = re.compile(r"""/?[^/\\:\0\n."'~][^/\\:\0\n]*+(?:/[^/\\:\0\n.][^/\\:\0\n]*+)*+""")


def find_photo_column(table: Table) -> int:
    """Return the index of the photo column.

    Unless `table.options` names it, columns that contain photo file names take precedence. The
    column name breaks ties, and decides alone if no column contains any.
    """
    if (selector := table.options.photo_column) and (
        columns := table.select_columns(selector, "--photo-column")
    ):
        return columns[0]
    names = list(map(normalize_column_name, table.header))
    named_columns = [names.index(name) for name in PHOTO_COLUMN_NAMES if name in names]
    photo_columns = {
        column
        for row in table.rows[:_SAMPLE_ROWS]
        for column, cell in enumerate(row)
        if isinstance(cell, str) and _is_local_photo(_strip_quotes(cell.strip()))
    }
    if matches := [column for column in named_columns if column in photo_columns]:
        return matches[0]
    if len(photo_columns) == 1:
        return photo_columns.pop()
    if named_columns and not photo_columns:
        return named_columns[0]
    if not photo_columns and "id" in names and table.find_column(*KEYWORD_COLUMN_NAMES) is not None:
        return names.index("id")  # Kaggle's tables list file names without extension as `id`.
    if not table.rows:
        raise InputError(
            f"{table.path} lists no photos.", remedy="Add photos, or choose another source."
        )
    count = "several columns" if photo_columns else "no column"
    # A header without a known name is parsed as the first row.
    labels = [
        repr(cell[:40])
        for column, cell in enumerate(table.header or table.rows[0])
        if cell and (column in photo_columns or not photo_columns)
    ]
    choices = f" (one of {', '.join(labels[:_MAX_LISTED_COLUMNS])})" if len(labels) > 1 else ""
    raise InputError(
        f"{table.path} has {count} of photos.",
        remedy=f"Name the column of photos with --photo-column{choices}, and their directory with "
        "--image-directory.",
    )


def resolve_photo_paths(table: Table, reporter: Reporter) -> list[str | None]:
    """Return each row's absolute photo path, or None for a blank cell, total or comment."""
    column = find_photo_column(table)
    cells = table.get_texts(column)
    if any(cells) and all(map(is_asset_key, filter(None, cells))):
        return [cell or None for cell in cells]
    directory_column = table.find_column(*_DIRECTORY_COLUMN_NAMES)
    if directory_column not in (None, column) and not any("/" in c or "\\" in c for c in cells):
        directories = table.get_texts(directory_column or 0)
        cells = [
            f"{parent}/{name}" if parent and name else name
            for parent, name in zip(directories, cells, strict=True)
        ]
    image_directory = get_image_directory(table.options, table.path.parent, cells)
    base_directory = os.path.join(image_directory or table.path.parent, "")
    is_posix = os.sep == "/"
    paths: list[str | None] = []
    windows_paths: dict[int, str] = {}
    for row, cell in enumerate(cells):
        if is_posix and _PLAIN_PATH.fullmatch(cell):
            paths.append(cell if cell[0] == "/" else base_directory + cell)
            continue
        cells[row] = cell = _parse_local_path(table, row, cell, base_directory)
        if _WINDOWS_ROOT.match(cell):
            windows_paths[row] = cell
        paths.append(os.path.normpath(os.path.join(base_directory, cell)) if cell else None)
    if image_directory is None:
        for row, path in _remap_windows_paths(windows_paths, table.path, reporter).items():
            paths[row] = path
    paths_by_name = {cell: path for cell, path in zip(cells, paths, strict=True) if path}
    if relocated := relocate_photos(paths_by_name, table.path, image_directory, reporter):
        paths = [relocated.get(cell, path) for cell, path in zip(cells, paths, strict=True)]
    elif urls := [cell for cell in paths_by_name if "://" in cell and URL_SCHEME.match(cell)]:
        raise table.create_error(
            cells.index(urls[0]),
            f"{urls[0][:100]!r} is a web address.",
            "Download the photos, and name their directory with --image-directory.",
        )
    _check_single_photos(table, cells, paths)
    _clear_annotation_rows(table, cells, paths, reporter)
    return paths


def _is_local_photo(cell: str) -> bool:
    return is_photo_name(cell) and (cell.startswith("file:") or not URL_SCHEME.match(cell))


def _strip_quotes(cell: str) -> str:
    """Remove enclosing quotes, such as those added by "Copy as path" on Windows."""
    return cell[1:-1] if cell[:1] in ("'", '"') and cell[-1] == cell[0] else cell


def _parse_local_path(table: Table, row: int, cell: str, base_directory: str) -> str:
    cell = _strip_quotes(cell)
    if cell.startswith("file:/") and "[" not in cell.partition("//")[2].partition("/")[0]:
        from urllib.request import url2pathname

        url = urlsplit(cell)
        host = "" if url.netloc in ("", "localhost") else f"//{url.netloc}"
        cell = url2pathname(host + url.path)
    if "\0" in cell or ("\n" in cell and not os.path.exists(os.path.join(base_directory, cell))):
        raise table.create_error(
            row, f"{cell[:100]!r} is no path.", "Give one photo's path in each row."
        )
    if _BYTE_ESCAPE.search(cell) and not any(
        os.path.exists(os.path.join(base_directory, path))
        for path in (cell, cell.replace("\\", "/"))
    ):
        cell = _BYTE_ESCAPE.sub(lambda match: chr(int(match[1], 16)), cell)
    # On POSIX systems, a backslash is valid in a file name.
    if "\\" in cell and not (os.sep == "/" and os.path.exists(os.path.join(base_directory, cell))):
        cell = cell.replace("\\", "/")
    return os.path.expanduser(cell) if cell.startswith("~/") else cell


def _remap_windows_paths(
    windows_paths: dict[int, str], table_path: Path, reporter: Reporter
) -> dict[int, str]:
    """Remap missing drive and UNC paths to the directory of `table_path`, by row index.

    This finds photos that were moved together with the table. All rows use one prefix, so two
    photos with the same file name never map to the same path.
    """
    sample = list(windows_paths.values())[:_SAMPLE_ROWS]
    if any(map(os.path.exists, sample)):
        return {}
    for cell in sample:
        for slash in re.finditer("/+", cell):
            prefix = cell[: slash.end()]
            if os.path.isfile(table_path.parent / cell[len(prefix) :]):
                reporter.note(
                    f"{table_path} lists photos in {prefix}, read as {table_path.parent}."
                )
                return {
                    row: os.path.normpath(table_path.parent / path[len(prefix) :])
                    for row, path in windows_paths.items()
                    if path.startswith(prefix)
                }
    return {}


def _check_single_photos(table: Table, cells: list[str], paths: list[str | None]) -> None:
    """Raise if a cell lists several files, as DSpace and Omeka do for a compound object."""
    if not _EXTENSION_BEFORE_SEPARATOR.search("\n".join(cells)):
        return
    for row, cell in enumerate(cells):
        if (
            (match := _EXTENSION_BEFORE_SEPARATOR.search(cell))
            and is_photo_name(match[0])
            and is_photo_name(cell)
            and not os.path.exists(paths[row] or "")
        ):
            raise table.create_error(
                row, f"{cell[:100]!r} lists several photos.", "Give each photo a row of its own."
            )


def _clear_annotation_rows(
    table: Table, cells: list[str], paths: list[str | None], reporter: Reporter
) -> None:
    """Set `paths[row]` to None for totals and comments: no extension and no such file.

    Nothing is dropped if no path has an extension.
    """
    extensionless_rows = [
        row
        for row, path in enumerate(paths)
        if path and path[-4:-3] != "." and not _HAS_EXTENSION.search(path)
    ]
    if len(extensionless_rows) + paths.count(None) == len(paths):
        return
    for row in extensionless_rows:
        if not os.path.isfile(paths[row] or ""):
            reporter.skipped(
                f"{table.path}, {table.format_location(row)}", f"{cells[row][:60]!r} is no photo"
            )
            paths[row] = None
