"""Writes photos into a new directory: one subdirectory per class, or Hugging Face's layout."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path

from tagkin.errors import InputError
from tagkin.filesystem.file_types import fold_file_name
from tagkin.filesystem.output_paths import OutputGuard
from tagkin.filesystem.splits import find_split_levels, list_split_names
from tagkin.keywords import fold_keyword
from tagkin.photo import Photo
from tagkin.reporting import Reporter
from tagkin.sinks.export import HUGGING_FACE_FILE_NAME, list_relative_paths, write_json_lines

# Characters and device names that some platform forbids, and dots that hide or escape a directory.
_UNSAFE_IN_NAME = re.compile(
    r'[\x00-\x1f/\\:*?"<>|]|^\.|\.$|^(?=(?:con|prn|aux|nul|com\d|lpt\d)$).', re.IGNORECASE
)


def export_class_directories(
    photos: Sequence[Photo], output_directory: Path, reporter: Reporter, *, link: bool
) -> None:
    """Copy or link each photo, which has one keyword, to `[SPLIT/]KEYWORD/NAME`."""
    directory_names: dict[str, str] = {}
    suffix_generators: dict[str, Iterator[str]] = {}
    used_paths: set[str] = set()
    targets: dict[Path, str] = {}
    splits = list_split_names(photo.path for photo in photos)
    for photo, split in zip(photos, splits, strict=True):
        (label,) = photo.keywords
        name = directory_names.setdefault(fold_keyword(label), _escape_directory_name(label))
        preferred = Path(split, name, os.path.basename(photo.path))
        suffixes = suffix_generators.setdefault(
            fold_file_name(str(preferred)), chain([""], map("-{}".format, count(2)))
        )
        candidates = (preferred.with_stem(preferred.stem + suffix) for suffix in suffixes)
        target = next(path for path in candidates if fold_file_name(str(path)) not in used_paths)
        used_paths.add(fold_file_name(str(target)))
        targets[target] = photo.path
    with _create_directory_atomically(output_directory) as staging_directory:
        _transfer_photos(targets, staging_directory, reporter, link=link)


def export_hugging_face_directory(
    photos: Sequence[Photo], output_directory: Path, reporter: Reporter, *, link: bool
) -> None:
    """Copy or link the photos in their own subdirectories, and add `metadata.jsonl`."""
    relative_paths = list_relative_paths(photos, None)
    targets = {path: photo.path for path, photo in zip(relative_paths, photos, strict=True)}
    with _create_directory_atomically(output_directory) as staging_directory:
        _transfer_photos(targets, staging_directory, reporter, link=link)
        photos_by_name = dict(zip(relative_paths, photos, strict=True))
        for path, records in _build_metadata(photos_by_name, staging_directory).items():
            write_json_lines(path, records)


def export_hugging_face_file(
    photos: Sequence[Photo], path: Path, guard: OutputGuard, *, overwrite: bool
) -> None:
    """Write `path`, whose directory must contain the photos, and each split's metadata file."""
    root, photos_by_name = path.parent.resolve(), {}
    for photo in photos:
        directory = Path(photo.path).parent.resolve()
        if not directory.is_relative_to(root):
            raise InputError(
                f"Hugging Face reads only photos below {path.parent}, and {photo.path} is not.",
                remedy="Name a new directory with --format huggingface, to copy or --link the "
                "photos.",
            )
        photos_by_name[directory.relative_to(root) / os.path.basename(photo.path)] = photo
    files = _build_metadata(photos_by_name, path.parent)
    files[path] = files.pop(path.with_name(HUGGING_FACE_FILE_NAME))
    for file in files:
        guard.check_file(file, overwrite=overwrite)
    for file, records in files.items():
        write_json_lines(file, records)


def _build_metadata(photos_by_name: Mapping[Path, Photo], root: Path) -> dict[Path, list[object]]:
    """Return the records of the metadata files: one in `root`, and one in each split's directory.

    If there are splits, the `datasets` library ignores the file in `root`.
    """
    is_single_label = all(len(photo.keywords) <= 1 for photo in photos_by_name.values())
    split_levels = find_split_levels(str(name.parent) for name in photos_by_name)
    files: dict[Path, list[object]] = {root / HUGGING_FACE_FILE_NAME: []}
    for name, photo in photos_by_name.items():
        for depth in {0, split_levels.get(str(name.parent), -1) + 1}:
            files.setdefault(root.joinpath(*name.parts[:depth], HUGGING_FACE_FILE_NAME), []).append(
                {"file_name": "/".join(name.parts[depth:]), "keywords": photo.keywords}
                | ({"label": next(iter(photo.keywords), None)} if is_single_label else {})
            )
    return files


def _escape_directory_name(label: str) -> str:
    """Percent-encode the characters of `label` that are unsafe in a directory name."""
    return _UNSAFE_IN_NAME.sub(lambda match: f"%{ord(match[0]):02X}", label)


@contextmanager
def _create_directory_atomically(directory: Path) -> Iterator[Path]:
    """Yield a staging directory whose content becomes that of the new or empty `directory`."""
    directory = directory.resolve()
    directory.parent.mkdir(parents=True, exist_ok=True)
    parent = directory if directory.exists() else directory.parent
    with tempfile.TemporaryDirectory(prefix=".tagkin-", dir=parent) as temporary_directory:
        (staging_directory := Path(temporary_directory, "export")).mkdir()
        yield staging_directory
        if parent == directory:  # An existing directory keeps its inode and permissions.
            for entry in list(staging_directory.iterdir()):
                entry.rename(directory / entry.name)
        else:
            staging_directory.rename(directory)


def _transfer_photos(
    targets: Mapping[Path, str], directory: Path, reporter: Reporter, *, link: bool
) -> None:
    with reporter.progress("Linking photos" if link else "Copying photos", len(targets)) as advance:
        for relative_path, source_path in targets.items():
            target = directory / relative_path
            target.parent.mkdir(parents=True, exist_ok=True)
            if link:
                target.symlink_to(source_path)
            else:
                shutil.copy2(source_path, target)
            advance(1)
