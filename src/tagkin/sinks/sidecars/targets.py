"""Select the files to write for a shot: those that the app reads, for this shot only."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from tagkin.apps.profiles import AppProfile
from tagkin.apps.shot_reader import FileMetadata
from tagkin.apps.sidecars import get_long_sidecar_path, get_short_sidecar_path, is_long_sidecar
from tagkin.errors import WriteSkippedError
from tagkin.filesystem.file_types import is_camera_raw
from tagkin.filesystem.shots import PhotoFile, Shot
from tagkin.filesystem.traversal import list_directory
from tagkin.metadata.shots import find_shots
from tagkin.metadata.xmp_embedding import supports_embedding

_SHARED_MESSAGE = "another photo of the same name uses this sidecar too; rename one of them"


class Target(NamedTuple):
    """A file to write. `skip_reason` is reported only if the file would have to change."""

    path: str
    skip_reason: str = ""
    is_read_by_app: bool = True


class ShotFinder:
    """Looks up shots, and caches the listings of the most recently used directories."""

    def __init__(self) -> None:
        self._index_directory = lru_cache(maxsize=16)(_index_directory)

    def find_shot(self, photo: str) -> tuple[Shot, set[str]]:
        """Return the shot of `photo`, and the sidecars in its directory that shots share."""
        shots, shared = self._index_directory(os.path.dirname(photo))
        if photo not in shots:
            raise WriteSkippedError("it is no longer there")
        return shots[photo], shared


def _index_directory(directory: str) -> tuple[dict[str, Shot], set[str]]:
    shots = list(find_shots(list_directory(directory)))
    shot_counts = Counter(
        sidecar for shot in shots for sidecar in {path for file in shot for path in file.sidecars}
    )
    shared = {sidecar for sidecar, count in shot_counts.items() if count > 1}
    return {file.path: shot for shot in shots for file in shot}, shared


def select_targets(
    file: PhotoFile,
    effective: FileMetadata,
    shot: Shot,
    shared: set[str],
    app: AppProfile,
    embed: bool,
) -> Iterator[Target]:
    """Yield the files to write for one file of a shot, in the app's order of precedence."""
    is_embedding = embed and supports_embedding(file.path)
    has_raw = any(is_camera_raw(other.path) for other in shot)
    short_path = next(
        (path for path in file.sidecars if not is_long_sidecar(path, file.path)),
        get_short_sidecar_path(file.path),
    )
    if not app.sidecars_for_raw_only:
        if app.preferred_sidecar == "short" and os.path.exists(short_path):
            is_own = short_path in file.sidecars
            yield _create_sidecar_target(short_path, file, shared if is_own else {short_path})
        # An existing sidecar overrides the embedded keywords, so it is updated as well.
        if file.sidecars or not is_embedding:
            sidecar = _select_sidecar(file, effective, shared, app)
            yield _create_sidecar_target(sidecar, file, shared)
        if is_embedding:
            yield Target(file.path, is_read_by_app=not file.sidecars)
    elif is_camera_raw(file.path):
        # The name's case is not checked: such an app runs only on macOS and Windows.
        is_foreign = short_path not in file.sidecars and os.path.exists(short_path)
        yield Target(short_path, _SHARED_MESSAGE if is_foreign or short_path in shared else "")
    elif is_embedding:
        yield Target(file.path)
        # The app ignores this sidecar, but in tagkin it can override the embedded keywords.
        if effective.sidecar and effective.sidecar not in shared and not has_raw:
            yield Target(effective.sidecar, is_read_by_app=False)
    elif not has_raw:  # The app shows a RAW+JPEG pair as one photo, with the RAW file's metadata.
        remedy = (
            "; add --embed to write into the file"
            if supports_embedding(file.path)
            else ", and tagkin cannot write into it"
        )
        yield Target(file.path, f"{app.title} ignores sidecars of this format{remedy}")


def _select_sidecar(
    file: PhotoFile, effective: FileMetadata, shared: set[str], app: AppProfile
) -> str:
    """Return `x.ext.xmp`, which is never shared, unless the app already reads an `x.xmp`."""
    own = [path for path in file.sidecars if path not in shared]
    if app.preferred_sidecar is None and effective.sidecar in own:
        return effective.sidecar
    for path in file.sidecars:
        if is_long_sidecar(path, file.path):
            return path
    return own[0] if own and app.reuses_short_sidecar else get_long_sidecar_path(file.path)


def _create_sidecar_target(path: str, file: PhotoFile, shared: set[str]) -> Target:
    get_path = get_long_sidecar_path if is_long_sidecar(path, file.path) else get_short_sidecar_path
    expected_path = get_path(file.path)
    if path != expected_path and not os.path.exists(expected_path):
        name = os.path.basename(expected_path)
        return Target(path, f"apps on this system look for {name}; rename it so")
    return Target(path, _SHARED_MESSAGE if path in shared else "")
