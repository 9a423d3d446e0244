"""Cache each shot's parsed metadata, so that unchanged files are not parsed again."""

import os
import sys
import time
from typing import Any

from tagkin.filesystem.shots import Shot
from tagkin.metadata.charsets import CHARSET_VARIABLE
from tagkin.photo import Photo
from tagkin.sources.protocol import MetadataCache

# Increment this when the result of parsing a file changes.
_FORMAT_VERSION = 7
# FAT and some network file systems have a timestamp resolution of up to two seconds.
_COARSE_TIMESTAMP_SECONDS = 2.0


class ShotCache:
    """Shot entries inside a `MetadataCache`. Entries that were read for another `app` are reset.

    An entry is `(signature, keywords, taken, coordinates, camera, lens)`, followed by
    `unconfirmed, people, causes` unless all three are empty.
    """

    def __init__(self, cache: MetadataCache, app: str | None) -> None:
        entry_format = [_FORMAT_VERSION, app, os.environ.get(CHARSET_VARIABLE)]
        if cache.get("format") != entry_format:
            revision = cache.get("revision", 0) + 1
            cache.update(format=entry_format, shots={}, revision=revision)
        self._cache = cache
        self._entries: dict[str, tuple[Any, ...]] = cache["shots"]

    def get_entry(self, shot: Shot, signature: int) -> tuple[Photo, dict[str, str]] | None:
        """Return the photo and its read errors by path, if they were cached with `signature`."""
        path = shot[0].path
        entry = self._entries.get(path)
        if entry is None or entry[0] != signature:
            return None
        _, keywords, taken, position, camera, lens, *optional_fields = entry
        paired_paths = tuple([file.path for file in shot[1:]]) if len(shot) > 1 else ()
        unconfirmed, people, causes = optional_fields or ((), (), {})
        return Photo(
            path,
            tuple(keywords),
            tuple(unconfirmed),
            tuple(people),
            paired_paths,
            taken,
            position and tuple(position),
            camera,
            lens,
            has_read_error=bool(causes),
        ), causes

    def put_entry(self, shot: Shot, signature: int, photo: Photo, causes: dict[str, str]) -> None:
        """Cache `photo`, unless a further edit of its files could leave `signature` unchanged."""
        if any(map(_has_racy_timestamp, _list_shot_paths(shot))):
            return
        # Interned keywords are stored and loaded once, and hashed once by every later lookup.
        entry: tuple[Any, ...] = (signature, tuple(map(sys.intern, photo.keywords)), *photo.capture)
        if photo.unconfirmed or photo.people or causes:
            entry += (photo.unconfirmed, photo.people, causes)
        self._entries[photo.path] = entry
        self._cache["revision"] += 1

    def retain_paths(self, paths: set[str], prefix: str) -> None:
        """Delete the entries whose path starts with `prefix` and is not in `paths`."""
        for path in self._entries.keys() - paths:
            if path.startswith(prefix):
                del self._entries[path]
                self._cache["revision"] += 1


def compute_shot_signature(shot: Shot) -> int:
    """Return a hash that changes when a file of `shot` is modified, added or removed.

    Photo apps can preserve a file's size and modification time, so the inode change time is
    included. Python's hash of a tuple of integers is the same in every process.
    """
    signature = 0
    for path in _list_shot_paths(shot):
        try:
            status = os.stat(path)
        except OSError:
            return 0
        signature = hash(
            (signature, len(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        )
    return signature


def _list_shot_paths(shot: Shot) -> list[str]:
    paths: list[str] = []
    for path, sidecars, tag_files in shot:
        paths.append(path)
        paths += sidecars + tag_files
    return paths


def _has_racy_timestamp(path: str) -> bool:
    """Return whether an edit made now could receive the file's current modification time."""
    try:
        mtime = os.stat(path).st_mtime
    except OSError:
        return True
    return mtime.is_integer() and abs(time.time() - mtime) <= _COARSE_TIMESTAMP_SECONDS
