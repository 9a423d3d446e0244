"""Tells a moved file from a copy of it. Both have the same identity."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path

from tagkin.catalog.decisions import FileLocation, FileStat
from tagkin.filesystem.file_types import is_photo_name

# File times come from a clock that lags the system's by up to one tick.
_CLOCK_TICK_NS = 5_000_000
_EMPTY_DIRECTORY_HASH = ""


def read_file_stat(path: str) -> FileStat | None:
    """Return the `stat` fields of `path`, or None if it is not an accessible file."""
    try:
        result = os.stat(path)
    except OSError, ValueError:
        return None
    return FileStat(str(result.st_ino), result.st_size, result.st_mtime_ns, result.st_ctime_ns)


def get_rename_key(stat: FileStat | None) -> tuple[str, int, int] | None:
    """Return the fields that a rename keeps and a copy does not."""
    return stat and (stat.inode, stat.size, stat.mtime_ns)


def is_below(path: str, directory: str) -> bool:
    """Return whether `path` is inside `directory`, by their spelling."""
    return bool(directory) and path.startswith(os.path.join(directory, ""))


class MoveDetector:
    """Caches directory listings, so an instance serves one read of a source."""

    def __init__(self) -> None:
        self.hash_directory = cache(_hash_directory)
        self._index_inodes = cache(_index_inodes)

    def list_renamed_paths(self, location: FileLocation) -> list[str]:
        """Return where the file may be if it, or one directory above it, was renamed in place."""
        directory, name = os.path.split(location.path)
        paths_by_inode = self._index_inodes(directory)
        return [
            *(paths_by_inode.get(location.stat.inode, ()) if location.stat else ()),
            *(
                os.path.join(path, name)
                for path in paths_by_inode.get(location.directory_inode, ())
            ),
        ]

    def select_moved_path(
        self, location: FileLocation, candidates: Iterable[tuple[str, FileStat]]
    ) -> str | None:
        """Return the candidate that is the missing file with another key, if exactly one is best.

        A move to another disk changes a file's inode, and an edit its size, time or inode.
        """
        scores = {
            path: (
                location.stat is not None and stat.inode == location.stat.inode,
                _count_common_suffix(path, location.path),
            )
            for path, stat in candidates
            if self._is_plausible_move(location, path, stat)
        }
        best_score = max(scores.values(), default=None)
        best_paths = [path for path, score in scores.items() if score == best_score]
        return best_paths[0] if len(best_paths) == 1 else None

    def _is_plausible_move(self, location: FileLocation, path: str, stat: FileStat) -> bool:
        if location.stat is None:
            return True
        if stat.ctime_ns < location.observed_ns - _CLOCK_TICK_NS:
            return False  # It existed beside the tracked file.
        old_directory, old_name = os.path.split(location.path)
        directory, name = os.path.split(path)
        if is_below(path, location.root):
            is_edited = stat.inode == location.stat.inode or stat.size != location.stat.size
            return name == old_name or is_edited
        if stat.inode == location.stat.inode and not os.path.exists(location.root):
            return True  # It was edited in place, and its library was renamed.
        return (
            name == old_name
            and self.hash_directory(old_directory) == _EMPTY_DIRECTORY_HASH
            and (
                os.path.basename(directory) == os.path.basename(old_directory)
                or self.hash_directory(directory) == location.directory_hash
            )
        )


def _hash_directory(directory: str) -> str:
    names = []
    with suppress(OSError, ValueError):
        names = sorted(filter(is_photo_name, os.listdir(directory)))
    if not names:
        return _EMPTY_DIRECTORY_HASH
    return hashlib.sha256(os.fsencode("\0".join(names))).hexdigest()[:16]


def _index_inodes(directory: str) -> dict[str, list[str]]:
    """Index `directory` and its files, or if it is missing, what one rename can make of it."""
    directories = [Path(directory)]
    paths_by_inode: dict[str, list[str]] = {}
    with suppress(OSError, ValueError, StopIteration):
        if not os.path.isdir(directory):
            ancestor = next(filter(os.path.isdir, Path(directory).parents))
            suffix = Path(directory).relative_to(ancestor).parts[1:]
            directories = [child.joinpath(*suffix) for child in ancestor.iterdir()]
    for candidate in directories:
        with suppress(OSError, ValueError), os.scandir(candidate) as entries:
            paths_by_inode.setdefault(str(candidate.stat().st_ino), []).append(str(candidate))
            for entry in entries:
                paths_by_inode.setdefault(str(entry.inode()), []).append(entry.path)
    return paths_by_inode


def _count_common_suffix(first: str, second: str) -> int:
    pairs = zip(reversed(first.split(os.sep)), reversed(second.split(os.sep)), strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
