"""The base class of the sources that are a photo app's database."""

import os
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from tagkin.apps.databases.file_names import get_database_app
from tagkin.apps.databases.roots import match_foreign_drive
from tagkin.apps.profiles import APP_PROFILES
from tagkin.capture import Capture, merge_captures, to_capture_time
from tagkin.filesystem.file_types import describe_unread_media, is_photo_name
from tagkin.keywords.lists import deduplicate_keywords, filter_marked, rejoin_split_keywords
from tagkin.metadata.shots import group_into_shots
from tagkin.photo import Photo, ReadingOptions
from tagkin.reporting import Reporter
from tagkin.sources.file_source import FileSource
from tagkin.sources.metadata_cache import ShotCache
from tagkin.sources.protocol import MetadataCache
from tagkin.sources.shot_metadata import drop_bookkeeping, read_shots_cached


class DatabaseSource(FileSource):
    """Keywords come from the database; RAW+JPEG pairs and unconfirmed marks from the files.

    An app imports the keywords that tagkin wrote like any others, so its database does not record
    which of them are unconfirmed. `kind` is the app's name.
    """

    @classmethod
    def _matches_path(cls, path: Path) -> bool:
        return get_database_app(path) == cls.kind

    @abstractmethod
    def _read_entries(self) -> list[Photo]:
        """Return the database's entries. A file can have several, and need not be a photo."""

    def list_files(self) -> list[str]:
        """Return the paths of all photo files, including both files of each RAW+JPEG pair."""
        shots = group_into_shots(self._read_entries_by_path(Reporter()))
        return [file.path for shot in shots for file in shot]

    def _list_paths(self, reporter: Reporter) -> list[str]:
        return [shot[0].path for shot in group_into_shots(self._read_entries_by_path(reporter))]

    def _read_metadata(
        self, options: ReadingOptions, reporter: Reporter, cache: MetadataCache | None
    ) -> list[Photo]:
        entries_by_path = self._read_entries_by_path(reporter)
        shots = group_into_shots(entries_by_path)
        existing_shots = [shot for shot in shots if os.path.exists(shot[0].path)]
        shot_cache = ShotCache({} if cache is None else cache, self.kind)
        file_photos = {
            photo.path: photo
            for photo in read_shots_cached(existing_shots, self.kind, reporter, shot_cache)
        }
        shot_cache.retain_paths(set(file_photos), "")
        photos = [
            _merge_entries(
                [entry for file in shot for entry in entries_by_path.get(file.path, ())],
                file_photos.get(shot[0].path) or Photo(shot[0].path),
                APP_PROFILES[self.kind].separator,
            )
            for shot in shots
        ]
        return drop_bookkeeping(photos, options)

    def _read_entries_by_path(self, reporter: Reporter) -> dict[str, list[Photo]]:
        """Return the entries of each photo file, sorted by path. Other files are only reported."""
        entries_by_path: dict[str, list[Photo]] = {}
        for entry in self._read_entries():
            entries_by_path.setdefault(entry.path, []).append(entry)
        for message in describe_unread_media(entries_by_path):
            reporter.note(message)
        paths = sorted(filter(is_photo_name, entries_by_path))
        if foreign := list(filter(match_foreign_drive, paths)):
            reporter.note(
                f"{self.path} was made on Windows, and {len(foreign):,} of its photos were not "
                f"found on this system, such as {foreign[0][1:]}. Put it beside or above the "
                "photos' directory, or give tagkin that directory."
            )
        return {path: entries_by_path[path] for path in paths}


def _merge_entries(entries: Sequence[Photo], in_files: Photo, separator: str | None) -> Photo:
    """Return one photo for the database's `entries` of a shot, whose files have `in_files`."""
    keywords = deduplicate_keywords(name for entry in entries for name in entry.keywords)
    keywords = rejoin_split_keywords(keywords, in_files.unconfirmed, in_files.keywords, separator)
    return replace(
        in_files,
        keywords=keywords,
        unconfirmed=filter_marked(keywords, in_files.unconfirmed),
        people=deduplicate_keywords(name for entry in entries for name in entry.people),
        private=deduplicate_keywords(name for entry in entries for name in entry.private),
        in_files=in_files,
        **_merge_captures(entries, in_files)._asdict(),
    )


def _merge_captures(entries: Sequence[Photo], in_files: Photo) -> Capture:
    """Prefer the database's time and position, which the user can edit, and the files' equipment.

    Apps respell camera and lens names, which must match those of photos outside the database.
    """
    # For a photo without a date, digiKam and darktable store the file's modification time.
    stored = (
        entry.capture._replace(taken=None)
        if in_files.taken is None and _is_modification_time(entry)
        else entry.capture
        for entry in entries
    )
    equipment = Capture(camera=in_files.camera, lens=in_files.lens)
    return merge_captures([equipment, *stored, in_files.capture])


def _is_modification_time(entry: Photo) -> bool:
    with suppress(OSError, OverflowError, ValueError):
        return entry.taken == to_capture_time(datetime.fromtimestamp(os.path.getmtime(entry.path)))
    return False
