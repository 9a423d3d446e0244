"""Capture metadata from the photo files, for sources that only list paths and keywords."""

import os
from collections.abc import Sequence

from tagkin.capture import Capture, merge_captures
from tagkin.metadata.shots import group_into_shots
from tagkin.photo import Photo
from tagkin.reporting import Reporter
from tagkin.sources.metadata_cache import ShotCache
from tagkin.sources.protocol import MetadataCache
from tagkin.sources.shot_metadata import read_shots_cached


def read_missing_captures(
    photos: Sequence[Photo], app: str | None, reporter: Reporter, cache: MetadataCache
) -> dict[str, Capture]:
    """Return, by path, the capture metadata of the photos whose files supply a missing field."""
    incomplete = {photo.path: photo.capture for photo in photos if None in photo.capture}
    shots = group_into_shots(filter(os.path.isfile, incomplete))
    shot_cache = ShotCache(cache, app)
    file_photos = read_shots_cached(shots, app, reporter, shot_cache, report_errors=False)
    shot_cache.retain_paths({photo.path for photo in file_photos}, "")
    return {
        path: merge_captures([incomplete[path], photo.capture])
        for photo in file_photos
        if any(photo.capture)
        for path in photo.file_paths
        if path in incomplete
    }
