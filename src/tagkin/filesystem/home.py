"""The data and cache directories: under `TAGKIN_HOME`, or the platform's defaults."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import platformdirs

from tagkin.errors import StorageError
from tagkin.filesystem.atomic import remove_stale_temporary_files

DEMO_DIRECTORY_NAME = "demo"
"""The subdirectory of the cache that holds the sample library."""

_remove_stale_files_once = cache(remove_stale_temporary_files)


def get_data_directory() -> Path:
    """Create and return the directory for decisions, settings and the undo journal."""
    return _get_base_directory("data", platformdirs.user_data_path)


def get_cache_directory(subdirectory: str = "") -> Path:
    """Create and return the directory for recomputable data, or a `subdirectory` of it."""
    directory = _get_base_directory("cache", platformdirs.user_cache_path)
    return _ensure_directory(directory / subdirectory) if subdirectory else directory


def _get_base_directory(name: str, get_default: Callable[..., Path]) -> Path:
    if home := os.environ.get("TAGKIN_HOME"):
        return _ensure_directory(Path(os.path.expanduser(home), name).absolute())
    return _ensure_directory(get_default("tagkin", appauthor=False))


def _ensure_directory(directory: Path) -> Path:
    try:
        # Owner-only access, because keywords and paths are private.
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise StorageError(
            f"Cannot create the directory {directory}: {error.strerror}.",
            remedy="Set TAGKIN_HOME to a directory that is writable and has free space.",
        ) from error
    _remove_stale_files_once(directory)
    return directory
