"""Detect data in an app's database that the app would lose by reading a file that tagkin wrote."""

import os
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tagkin.apps.databases import darktable, digikam, lightroom
from tagkin.apps.databases.file_names import get_database_app
from tagkin.apps.databases.record import EditHistory, PhotoRecord
from tagkin.apps.profiles import AppProfile
from tagkin.errors import InputError, WriteSkippedError
from tagkin.filesystem.file_types import fold_file_name
from tagkin.metadata import xmp
from tagkin.metadata.keyword_fields import get_levels, get_path_key
from tagkin.metadata.xmp import Element, qualify_name
from tagkin.metadata.xmp_metadata import read_metadata

_MICROSECONDS_BEFORE_1970 = 62_135_596_800 * 10**6


class _DatabaseReader(NamedTuple):
    find_databases: Callable[[Path], list[Path]]
    read_records: Callable[[Path, Path], dict[str, PhotoRecord]]
    """Its arguments are the database and the directory of the photos."""
    rereads_embedded_xmp: bool = True
    lock_suffix: str | None = None
    """The lock file that shows that the app is running, and may overwrite the sidecars."""


_READERS = {
    "lightroom": _DatabaseReader(
        lightroom.find_catalogs, lambda path, _: lightroom.read_records(path)
    ),
    "digikam": _DatabaseReader(digikam.find_databases, digikam.read_records),
    "darktable": _DatabaseReader(
        darktable.find_databases,
        lambda path, _: darktable.read_records(path),
        rereads_embedded_xmp=False,
        lock_suffix=".lock",
    ),
}


class UnsavedDataCheck:
    """Checks photos below `directory`. Each database is read once, when it is first needed.

    If `directory` is itself a database of `app`, no other database is checked.
    """

    def __init__(self, app: AppProfile, directory: str) -> None:
        self._app = app
        self._directory = Path(os.path.realpath(directory))
        self._source_database = Path(directory) if get_database_app(directory) == app.name else None
        self._reader = _READERS.get(app.name)
        self._resolve_directory = cache(os.path.realpath)
        self._list_databases = cache(self._find_databases)
        self._get_records = cache(self._read_records)

    def check_write(
        self, photo: str, root: Element, deleted: Iterable[str], *, is_embedded: bool
    ) -> None:
        """Raise `WriteSkippedError` unless the app loses nothing by reading `root` for `photo`.

        `deleted` has the keywords that the write removes on purpose. Of several databases that
        have the photo, the most recently modified counts: the others are older copies.
        """
        reader, title = self._reader, self._app.title
        if reader is None or (is_embedded and not reader.rereads_embedded_xmp):
            return
        for database in self._list_databases(os.path.dirname(photo)):
            if isinstance(records := self._get_records(database), str):
                raise WriteSkippedError(f"unsaved edits cannot be ruled out. {records.rstrip('.')}")
            if (record := records.get(self._get_key(photo))) is None:
                continue
            if reader.lock_suffix and os.path.exists(f"{database}{reader.lock_suffix}"):
                raise WriteSkippedError(f"{title} is running; close it, and try again")
            if unsaved := _describe_unsaved_data(record, root, deleted, self._app.separator):
                raise WriteSkippedError(
                    f"{database} has {unsaved} that the file lacks, which {title} would lose by "
                    f"reading it; in {title}, {self._app.save_remedy} (but first have it read the "
                    "files of any earlier apply), and try again"
                )
            return

    def _find_databases(self, directory: str) -> list[Path]:
        assert self._reader is not None
        if self._source_database:
            return [self._source_database]
        directories = {Path(self._resolve_directory(directory)), self._directory}
        paths = {path for parent in directories for path in self._reader.find_databases(parent)}
        return sorted(paths, key=os.path.getmtime, reverse=True)

    def _read_records(self, database: Path) -> dict[str, PhotoRecord] | str:
        """Return the records by key, or the error message, which is then cached too."""
        assert self._reader is not None
        try:
            records = self._reader.read_records(database, self._directory)
        except InputError as error:
            return error.format_inline()
        return {self._get_key(path): record for path, record in records.items()}

    def _get_key(self, photo: str) -> str:
        directory, name = os.path.split(photo)
        return fold_file_name(os.path.join(self._resolve_directory(directory), name))


def _describe_unsaved_data(
    record: PhotoRecord, root: Element, deleted: Iterable[str], separator: str | None
) -> str | None:
    """Return what `record` has and the XMP `root` lacks, or None."""
    if record.is_dirty:
        return "changes"
    if record.history and not _has_history(root, record.history):
        return "edits"
    keywords = [*read_metadata(root).keywords, *deleted]
    if separator:
        keywords += [part for keyword in keywords for part in keyword.split(separator)]
    if not set(map(get_path_key, record.keywords)) <= {
        *map(get_path_key, keywords),
        *get_levels(keywords),
    }:
        return "tags"
    if not set(map(str, record.color_labels)) <= set(_read_values(root, "darktable:colorlabels")):
        return "color labels"
    if record.rating is not None and str(record.rating) not in _read_values(root, "xmp:Rating"):
        return "a rating"
    if record.texts:
        content = "\n".join(map(str, root.xpath("//text() | //@*")))
        # darktable joins the items of an array by commas.
        if any(part.strip() not in content for text in record.texts for part in text.split(",")):
            return "a title or other text"
    return None


def _has_history(root: Element, history: EditHistory) -> bool:
    # An item is a structure or, in the oldest format, the name of an operation.
    items = [
        item
        for name in ("darktable:history", "darktable:history_operation")
        for field in root.iter(qualify_name(name))
        for item in field.iterfind(f"*/{xmp.ITEM}")
    ]
    if len(items) != history.item_count:
        return False
    if _read_values(root, "darktable:history_current_hash") in ([], [history.checksum]):
        return True
    # The checksum also changes when darktable converts an older history on import.
    saved_times = [
        text for text in _read_values(root, "darktable:change_timestamp") if text.isdecimal()
    ]
    return history.checksum is None or (
        bool(history.changed_at and saved_times)
        and _to_unix_seconds(history.changed_at or 0) <= _to_unix_seconds(int(saved_times[0]))
    )


def _to_unix_seconds(timestamp: int) -> float:
    is_microseconds = timestamp > _MICROSECONDS_BEFORE_1970
    return (timestamp - _MICROSECONDS_BEFORE_1970) / 10**6 if is_microseconds else timestamp


def _read_values(root: Element, prefixed_name: str) -> list[str]:
    name = qualify_name(prefixed_name)
    return xmp.read_fields(root, (name,)).get(name, [])
