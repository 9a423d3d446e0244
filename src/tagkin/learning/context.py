"""Builds the `PhotoContext` of photos, with directory codes that match a model's."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import PurePath

import numpy as np

from tagkin.arrays.context import PhotoContext
from tagkin.catalog.results import hash_values
from tagkin.workspace.photo_set import PhotoSet, RowIndices

type PhotoRows = tuple[PhotoSet, RowIndices]


def build_context(parts: Sequence[PhotoRows], known_hashes: Sequence[str]) -> PhotoContext:
    """Return the context of the rows in `parts`, for a model of the directories `known_hashes`."""
    captures = [photos.captures[row] for photos, rows in parts for row in rows.tolist()]
    coordinates = [capture.coordinates or (np.nan, np.nan) for capture in captures]
    return PhotoContext.from_arrays(
        len(captures),
        groups=encode_directories(list_directories(parts), known_hashes),
        times=np.array([capture.taken for capture in captures], np.float64),
        coordinates=np.array(coordinates, np.float64).reshape(-1, 2),
        cameras=(" ".join(filter(None, (capture.camera, capture.lens))) for capture in captures),
    )


def list_directories(parts: Sequence[PhotoRows]) -> list[str]:
    """Return the directory of each row in `parts`."""
    return [photos.directories[row] for photos, rows in parts for row in rows.tolist()]


def encode_directories(directories: Sequence[str], known_hashes: Sequence[str]) -> RowIndices:
    """Return each directory's index in `known_hashes`. Other directories get higher codes.

    A directory matches the hash of its whole path, or else that of its longest trailing part.
    """
    known_codes = {key: code for code, key in enumerate(known_hashes)}
    codes: dict[str, int] = {}
    for number, directory in enumerate(dict.fromkeys(directories)):
        parts = PurePath(directory).parts
        paths = [directory, *("/".join(parts[start:]) for start in range(1, len(parts)))]
        matches = (known_codes[key] for key in map(hash_directory, paths) if key in known_codes)
        codes[directory] = next(matches, len(known_hashes) + number)
    return np.array([codes[directory] for directory in directories], np.intp)


def hash_directory(directory: str) -> str:
    """Return the short hash that identifies `directory` in a model."""
    return hash_values(directory)[:12]


def hash_relative_directories(directories: Iterable[str]) -> list[str]:
    """Return hashes of the paths below the common ancestor, which stay valid after a move.

    The common ancestor itself is identified by its name.
    """
    paths = [PurePath(directory).parts for directory in directories]
    levels = zip(*paths, strict=False)
    depth = sum(1 for _ in takewhile(lambda names: len(set(names)) == 1, levels))
    return [hash_directory("/".join(parts[depth:] or parts[-1:])) for parts in paths]
