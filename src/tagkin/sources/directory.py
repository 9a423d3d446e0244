"""A directory tree of photo files as a source."""

import os
from pathlib import Path

from tagkin.apps.profiles import APP_PROFILES
from tagkin.errors import InputError
from tagkin.filesystem.traversal import DirectoryListing, walk_directories
from tagkin.metadata.shots import find_shots, list_primary_names
from tagkin.photo import Photo, ReadingOptions
from tagkin.reporting import Reporter
from tagkin.sources.file_source import FileSource
from tagkin.sources.metadata_cache import ShotCache
from tagkin.sources.protocol import MetadataCache
from tagkin.sources.shot_metadata import (
    drop_bookkeeping,
    read_shots,
    read_shots_cached,
    report_joined_keywords,
)
from tagkin.sources.unread_files import report_unread_files


class DirectorySource(FileSource):
    """Keywords come from each file's embedded metadata, sidecars and tag files."""

    kind = "folder"
    untagged_advice = (
        "If these photos have keywords in your photo app, it has not written them to the files "
        "yet. "
        + "".join(f"{app.untagged_advice} " for app in APP_PROFILES.values() if app.untagged_advice)
        + "If your directory names are your keywords, use --folder-names. "
        "For a data set, give its table or COCO file instead of the directory."
    )

    @classmethod
    def _matches_path(cls, path: Path) -> bool:
        return path.is_dir()

    def _list_directories(self, reporter: Reporter) -> list[DirectoryListing]:
        listings = list(walk_directories(self.uri, reporter))
        report_unread_files(listings, reporter)
        return listings

    def _list_paths(self, reporter: Reporter) -> list[str]:
        paths: list[str] = []
        for listing in self._list_directories(reporter):
            prefix = listing.prefix
            paths += [prefix + name for name in list_primary_names(listing)]
        return paths

    def _read_metadata(
        self, options: ReadingOptions, reporter: Reporter, cache: MetadataCache | None
    ) -> list[Photo]:
        listings = self._list_directories(reporter)
        shots = [shot for listing in listings for shot in find_shots(listing)]
        if cache is None:
            photos = read_shots(shots, options.app, reporter)
        else:
            shot_cache = ShotCache(cache, options.app)
            photos = read_shots_cached(shots, options.app, reporter, shot_cache)
            shot_cache.retain_paths({photo.path for photo in photos}, os.path.join(self.uri, ""))
        report_joined_keywords(photos, reporter)
        return drop_bookkeeping(photos, options)

    def _create_empty_error(self) -> InputError:
        return InputError(
            f"There are no photos in {self.path} (JPEG, PNG, TIFF, WebP, AVIF, HEIC or camera "
            "RAW).",
            remedy="Check that the drive is connected, or choose another directory.",
        )
