"""The part of a photo's revision that changes with the orientation in its sidecars.

Other edits of a sidecar, such as new keywords, must not cause the photo to be read again.
"""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tagkin.catalog.results import get_result_path, hash_values
from tagkin.errors import StorageError
from tagkin.filesystem.revisions import hash_file_status
from tagkin.filesystem.sidecar_orientation import list_sidecar_paths, read_sidecar_orientation

# With fewer photos, looking for their sidecars is faster than listing the directory.
_MIN_PHOTOS_TO_LIST = 8


def get_sidecar_revisions(photos: Sequence[str]) -> dict[str, str]:
    """Return a revision suffix for each of `photos` that has a sidecar with an orientation."""
    photos_by_directory: dict[str, list[str]] = {}
    for photo in photos:
        photos_by_directory.setdefault(photo[: photo.rfind(os.sep) + 1], []).append(photo)
    revisions = {}
    for prefix, group in photos_by_directory.items():
        if len(group) < _MIN_PHOTOS_TO_LIST:
            values = {
                path: _format_orientation(path)
                for photo in group
                for path in list_sidecar_paths(photo)
            }
        else:
            values = _read_directory(prefix)
        # Names are compared in lower case, since a file system may ignore case.
        values = {path.lower(): value for path, value in values.items() if value}
        for photo in group if values else ():
            long_path, _, short_path, _ = list_sidecar_paths(photo.lower())
            if revision := values.get(long_path, "") + values.get(short_path, ""):
                revisions[photo] = revision
    return revisions


def _format_orientation(path: str) -> str:
    orientation = read_sidecar_orientation(path)
    return "" if orientation is None else f" {list(orientation)}"


def _read_directory(prefix: str) -> dict[str, str]:
    """Return `_format_orientation` by sidecar path. Only the changed sidecars are read."""
    try:
        names = [name for name in os.listdir(prefix or os.curdir) if name[-4:].lower() == ".xmp"]
    except OSError, ValueError:
        return {}
    if not names:
        return {}
    cache_path = get_result_path("orientations", hash_values(prefix), ".json")
    cached: dict[str, Any] = {}
    with suppress(OSError, ValueError, TypeError):
        cached.update(json.loads(cache_path.read_bytes()))
    entries: dict[str, Any] = {}
    for name in names:
        status, entry = hash_file_status(prefix + name), cached.get(name)
        is_current = entry and entry[0] == status
        entries[name] = entry if is_current else [status, _format_orientation(prefix + name)]
    if entries != cached:
        from tagkin.filesystem.atomic import write_atomically

        with suppress(StorageError), write_atomically(cache_path) as temporary_path:
            temporary_path.write_text(json.dumps(entries), "ascii")
    return {prefix + name: value for name, (_, value) in entries.items() if value}
