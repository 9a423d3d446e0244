"""Open users' input files, with a common size limit and common error messages."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from tagkin.errors import InputError

MAX_FILE_BYTES = 2**30


@contextmanager
def guard_file_read(path: Path, max_bytes: int = MAX_FILE_BYTES) -> Iterator[None]:
    """Enforce `max_bytes`, and convert an `OSError` in the block into an `InputError`."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(
                f"{path} is over the limit of {max_bytes // 2**20:,} MiB.",
                remedy="Split the file into parts.",
            )
        yield
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror or error}.",
            remedy="Check the path and its permissions.",
        ) from error


@contextmanager
def open_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> Iterator[TextIO]:
    try:
        with guard_file_read(path, max_bytes), path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text.", remedy='Save the file as UTF-8 (in Excel: "CSV UTF-8").'
        ) from error


def create_json_decoder(
    object_hook: Callable[[dict[str, Any]], Any] | None = None,
) -> json.JSONDecoder:
    """Return a decoder that keeps numbers as strings, since keywords and ids are text."""
    return json.JSONDecoder(
        parse_float=str, parse_int=str, parse_constant=lambda _: None, object_hook=object_hook
    )


def decode_json(decoder: json.JSONDecoder, text: str, path: Path, first_line: int = 1) -> Any:
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {first_line + error.lineno - 1}: this is not valid JSON ({error.msg}, "
            f"column {error.colno}).",
            remedy="Correct the file, or export it again.",
        ) from error
    except RecursionError as error:
        raise InputError(
            f"{path} is nested too deeply.", remedy="Export the file with less nesting."
        ) from error


def resolve_input_path(source: str | os.PathLike[str]) -> Path:
    """Return the absolute path of `source`, or raise `InputError` if it does not exist."""
    path = Path(os.path.abspath(os.path.expanduser(source)))
    if not os.fspath(source) or not os.path.exists(path):
        raise InputError(
            f"{path if os.fspath(source) else 'An empty path'} does not exist.",
            remedy="Check the path, and that its drive is connected.",
        )
    return path
