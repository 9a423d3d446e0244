"""Locate a database's photo directories after a move, or on another computer."""

import os
import re
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from tagkin.apps.databases.locations import list_ancestors

_WINDOWS_DRIVE = re.compile(r"/?([A-Za-z]):[/\\]")
_SAMPLE_SIZE = 20


def resolve_root(
    stored: str, names: Sequence[str], database_directory: Path, candidates: Sequence[str] = ()
) -> str:
    """Return the absolute path on this system of the directory that a database has as `stored`.

    `names` are the paths of its files, relative to it. If `stored` does not exist, each of its
    suffixes is tried below `database_directory` and its ancestors, longest first, and then
    `candidates`. If none has the files, the result is `stored`, made absolute.
    """
    drive = match_foreign_drive(stored)
    absolute = f"/{stored.lstrip('/')}" if drive else os.path.join(database_directory, stored)
    if os.path.isdir(absolute):
        return os.path.normpath(absolute)
    parents = list_ancestors(database_directory)
    if drive:
        parents.append(Path("/mnt", drive[1].lower()))  # Where WSL mounts the drive.
    parts = [part for part in re.split(r"[/\\]", stored[drive.end() if drive else 0 :]) if part]
    suffixes = (
        os.path.join(parent, *parts[start:])
        for start, parent in product(range(len(parts)), parents)
    )
    found = (path for path in (*suffixes, *candidates) if has_most_files(path, names))
    return os.path.normpath(next(found, absolute))


def has_most_files(directory: str, names: Sequence[str]) -> bool:
    """Return whether `directory` has over half of an evenly spaced sample of the files `names`."""
    if not os.path.isdir(directory):
        return False
    sample = names[:: len(names) // _SAMPLE_SIZE + 1]
    return 2 * sum(os.path.isfile(f"{directory}/{name}") for name in sample) > len(sample)


def match_foreign_drive(path: str) -> re.Match[str] | None:
    """Match a leading drive letter on a system that has none. Group 1 is the letter."""
    return None if os.name == "nt" else _WINDOWS_DRIVE.match(path)
