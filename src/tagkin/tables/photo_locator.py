"""Lookup of listed photos that are not at their listed path."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from tagkin.errors import InputError
from tagkin.filesystem.file_types import (
    RAW_PAIR_EXTENSIONS,
    fold_file_name,
    get_extension,
    is_photo_name,
)
from tagkin.filesystem.traversal import DirectoryListing, list_directory, walk_directories
from tagkin.photo import TableOptions
from tagkin.reporting import Reporter

URL_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9]+://")

_SAMPLE_SIZE = 200
# The directories into which labelling tools and data sets unpack. `{}` is the name of the table.
_CONVENTIONAL_DIRECTORIES = ("images", "img", "data", "{}", "{}_images", "{}-jpg")
_NON_RELATIVE_NAME = re.compile(rf"/|\.\./|[A-Za-z]:/|{URL_SCHEME.pattern}")
# Label Studio serves local files under this URL, and prefixes the name of an uploaded file.
_LOCAL_FILES_URL = re.compile(r".*/data/local-files/?\?d=")
_UPLOAD_PREFIX = re.compile(r"\A[0-9a-f]{8}-")


class _PhotoIndex:
    """The photos in `directory`, indexed by file name and by file name without extension."""

    def __init__(self, directory: Path, listings: Iterable[DirectoryListing]) -> None:
        self.directory = directory
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._by_stem: dict[str, list[str]] = defaultdict(list)
        for listing in listings:
            for name in listing.photos:
                folded = fold_file_name(name)
                self._by_name[folded].append(listing.prefix + name)
                self._by_stem[folded.rpartition(".")[0]].append(listing.prefix + name)

    def find_matches(self, name: str, *, can_drop_directories: bool) -> list[str]:
        """Return the photos whose path ends with `name`.

        With `can_drop_directories`, also those whose relative path is the end of `name`.
        """
        if match := _LOCAL_FILES_URL.match(name):
            name = unquote(name[match.end() :])
        elif URL_SCHEME.match(name):
            name = unquote(name.partition("?")[0])
        *parents, file_name = fold_file_name(name).split("/")
        parents = [parent for parent in parents if parent not in ("", ".")]
        candidates = (
            self._by_name.get(file_name)
            or self._by_stem.get(file_name)
            or self._by_name.get(_UPLOAD_PREFIX.sub("", file_name), [])
        )
        prefix_length = len(os.path.join(self.directory, ""))
        by_depth: dict[int, list[str]] = defaultdict(list)
        for path in candidates:
            actual = fold_file_name(path[prefix_length:]).split(os.sep)[:-1]
            depth = min(len(actual), len(parents))
            if (can_drop_directories or depth == len(parents)) and (
                actual[len(actual) - depth :] == parents[len(parents) - depth :]
            ):
                by_depth[depth].append(path)
        matches = by_depth[max(by_depth, default=0)]
        if not is_photo_name(file_name) and len(set(map(os.path.dirname, matches))) == 1:
            # One scan in several formats, such as a TIFF master and its JPEG derivative.
            return [min(matches, key=lambda path: get_extension(path) not in RAW_PAIR_EXTENSIONS)]
        return matches


def get_image_directory(options: TableOptions, directory: Path, names: list[str]) -> Path | None:
    """Return `options.image_directory`. Raises `InputError` if it does not exist.

    Unless `options.is_required`, it is ignored if the listed `names` are found in `directory`.
    """
    if options.image_directory is None or (
        not options.is_required
        and any(os.path.isfile(directory / name) for name in names[:_SAMPLE_SIZE])
    ):
        return None
    directory = Path(options.image_directory)
    if not directory.is_dir():
        raise InputError(
            f"The image directory {directory} is not a directory.",
            remedy="Check the path, and that its drive is mounted.",
        )
    return directory


def relocate_photos(
    paths_by_name: Mapping[str, str],
    source_path: Path,
    image_directory: Path | None,
    reporter: Reporter,
) -> dict[str, str]:
    """Return the actual path, by listed name, of the photos that are missing at their listed path.

    They are searched for below `image_directory`. Without it, the conventional directories next
    to `source_path` are searched, and only if no sampled photo is at its listed path.
    """
    if image_directory is None:
        step = len(paths_by_name) // _SAMPLE_SIZE + 1
        sample = dict(islice(paths_by_name.items(), 0, None, step))
        if any(map(os.path.isfile, sample.values())):
            return {}
        if (index := _find_conventional_directory(list(sample), source_path)) is None:
            return {}
    missing = [name for name, path in paths_by_name.items() if not os.path.isfile(path)]
    if not missing:
        return {}
    if image_directory is not None:
        index = _PhotoIndex(image_directory, walk_directories(str(image_directory), reporter))
    assert index is not None
    relocated = {}
    for name in missing:
        matches = index.find_matches(
            name, can_drop_directories=image_directory is not None or _is_foreign_path(name)
        )
        if len(matches) == 1:
            relocated[name] = matches[0]
        elif matches:
            reporter.note(
                f"{name!r} in {source_path} matches both {matches[0]} and {matches[1]}, so neither "
                "is used. List it with its directory, or choose a narrower --image-directory."
            )
    # Two listed photos with one file name must not resolve to the same file.
    counts = Counter((dict(paths_by_name) | relocated).values())
    relocated = {name: path for name, path in relocated.items() if counts[path] == 1}
    if relocated and image_directory is None:
        reporter.note(f"The photos of {source_path} were found in {index.directory}.")
    return relocated


def _is_foreign_path(name: str) -> bool:
    """Return whether `name` appears to be a path on another computer, or in a tool's storage."""
    return _NON_RELATIVE_NAME.match(name) is not None and not (
        os.path.isabs(name) and os.path.isdir(os.path.dirname(name))
    )


def _find_conventional_directory(sample: list[str], source_path: Path) -> _PhotoIndex | None:
    """Return the index of the first conventional directory that has at least half of `sample`."""
    parent = source_path.parent
    subdirectories = (parent / name.format(source_path.stem) for name in _CONVENTIONAL_DIRECTORIES)
    for directory in (parent, *filter(os.path.isdir, subdirectories)):
        with suppress(OSError, InputError):
            # `parent` may be a home directory, so it is not searched recursively.
            listings = (
                [list_directory(str(parent))]
                if directory == parent
                else walk_directories(str(directory), Reporter())
            )
            index = _PhotoIndex(directory, listings)
            found_count = sum(
                bool(index.find_matches(name, can_drop_directories=_is_foreign_path(name)))
                for name in sample
            )
            if found_count and found_count >= len(sample) / 2:
                return index
    return None
