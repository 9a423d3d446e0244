"""Writes photos' keywords as CSV, as JSON Lines or as a directory of tag files."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from tagkin.errors import InputError
from tagkin.filesystem.file_types import fold_file_name
from tagkin.filesystem.output_paths import OutputGuard, write_output
from tagkin.keywords.delimited import join_keywords
from tagkin.metadata.tag_files import format_tag_file, read_tag_file
from tagkin.photo import Photo
from tagkin.tables.csv_escaping import write_csv

FORMATS = ("csv", "jsonl", "txt", "source", "classes", "coco", "huggingface")
HUGGING_FACE_FILE_NAME = "metadata.jsonl"

_FORMAT_BY_SUFFIX = {".csv": "csv", ".jsonl": "jsonl", ".json": "coco", ".txt": "txt", "": "txt"}


def resolve_export_format(path: Path, requested_format: str | None) -> str:
    """Return `requested_format`, or else the format of `path`'s name (`txt` for a directory)."""
    if requested_format is None:
        if path.name == HUGGING_FACE_FILE_NAME:
            return "huggingface"
        inferred = "txt" if path.is_dir() else _FORMAT_BY_SUFFIX.get(path.suffix.lower())
        if inferred is None or (inferred == "txt" and path.is_file()):
            raise InputError(
                f"Cannot infer the format from {path.name}.",
                remedy="Name a .csv, .jsonl or .json file, or a directory for .txt files, or give "
                "--format.",
            )
        return inferred
    if requested_format.lower() not in FORMATS:
        raise InputError(
            f"Unknown format {requested_format!r}.", remedy=f"Choose one of {', '.join(FORMATS)}."
        )
    return requested_format.lower()


@contextmanager
def open_text_output(path: Path) -> Iterator[TextIO]:
    """Open the checked output `path` as UTF-8.

    An undecodable byte of a file name is written as the escape `\\udcXX`, which JSON and the table
    reader both decode.
    """
    with (
        write_output(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        yield file


def write_json_lines(path: Path, records: Iterable[object]) -> None:
    """Write one JSON value per line to the checked output `path`."""
    with open_text_output(path) as file:
        file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def export_table(photos: Sequence[Photo], path: Path, format: str) -> None:
    """Write one `csv` or `jsonl` row per photo, with its absolute path."""
    if format == "jsonl":
        write_json_lines(
            path, ({"photo": photo.path, "keywords": photo.keywords} for photo in photos)
        )
        return
    with open_text_output(path) as file:
        rows = ((photo.path, join_keywords(photo.keywords)) for photo in photos)
        write_csv(file, ("photo", "keywords"), rows)


def export_tag_files(
    photos: Sequence[Photo],
    output_directory: Path,
    root: Path | None,
    guard: OutputGuard,
    *,
    overwrite: bool,
) -> int:
    """Write a tag file per photo with keywords, at its path relative to `root`; return the count.

    The existing tag file of a photo without keywords is emptied, so that it cannot retain an
    excluded keyword. All paths are checked before the first write.
    """
    contents: dict[Path, bytes] = {}
    for photo, name in zip(photos, _list_tag_file_names(photos, root), strict=True):
        if photo.keywords:
            contents[output_directory / name] = format_tag_file(photo.keywords).encode()
        elif _has_tags(output_directory / name):
            contents[output_directory / name] = b""
    changed_paths = [path for path, content in contents.items() if not _has_content(path, content)]
    for directory in {path.parent for path in changed_paths}:
        guard.check_directory(directory)
    for path in changed_paths:
        guard.check_tag_file(path)
    if not overwrite and (existing_paths := list(filter(os.path.lexists, changed_paths))):
        raise InputError(
            f"{existing_paths[0]} exists with different content ({len(existing_paths):,} such "
            "files).",
            remedy="Choose another directory, or add --overwrite.",
        )
    for path in changed_paths:
        with write_output(path) as temporary_path:
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary_path.write_bytes(contents[path])
    return sum(bool(photo.keywords) for photo in photos)


def list_relative_paths(photos: Sequence[Photo], root: Path | None) -> list[Path]:
    """Return the photos' paths relative to `root`, or else to their common directory."""
    try:
        root = root or Path(os.path.commonpath([os.path.dirname(photo.path) for photo in photos]))
    except ValueError as error:
        raise InputError(
            "The photos are on several drives.", remedy="Export a table instead."
        ) from error
    return [Path(photo.path).relative_to(root) for photo in photos]


def _list_tag_file_names(photos: Sequence[Photo], root: Path | None) -> list[Path]:
    """Return `x.txt` for each photo, or `x.jpg.txt` if its stem is not unique, ignoring case."""
    paths = list_relative_paths(photos, root)
    short_names = [path.with_suffix(".txt") for path in paths]
    name_counts = Counter(fold_file_name(str(name)) for name in short_names)
    return [
        name if name_counts[fold_file_name(str(name))] == 1 else Path(f"{path}.txt")
        for path, name in zip(paths, short_names, strict=True)
    ]


def _has_tags(path: Path) -> bool:
    with suppress(InputError, OSError):
        return path.is_file() and bool(read_tag_file(str(path)))
    return False


def _has_content(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content
