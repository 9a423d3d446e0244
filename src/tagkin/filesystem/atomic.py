"""Atomic file replacement: write a temporary file, fsync it, and rename it."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tagkin.errors import StorageError

_TEMPORARY_FILE_PATTERN = ".tagkin-" + "[0-9a-f]" * 12 + "*"
_STALE_AGE_SECONDS = 3600


@contextmanager
def write_atomically(path: Path, *, suffix: str | None = None) -> Iterator[Path]:
    """Yield a temporary path in the directory of `path`. It replaces `path` if the block succeeds.

    Its suffix is `suffix`, or else that of `path`. Raises `StorageError` for any `OSError`,
    including the block's.
    """
    if os.path.exists(path) and not os.path.isfile(path):  # A rename would replace even /dev/null.
        raise StorageError(f"Cannot write {path}: it is not a regular file.", remedy="Name a file.")
    temporary_path = path.with_name(f".tagkin-{secrets.token_hex(6)}{suffix or path.suffix}")
    try:
        try:
            yield temporary_path
            with temporary_path.open("r+b") as file:
                os.fsync(file.fileno())
            os.replace(temporary_path, path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror or error}.",
            remedy="Check that the directory exists, is writable and has free space, and that no "
            "other program has the file open.",
        ) from error


def remove_stale_temporary_files(directory: Path) -> None:
    """Delete the temporary files of killed processes. Recent ones are kept: they may be in use."""
    for temporary_path in directory.glob(_TEMPORARY_FILE_PATTERN):
        with suppress(OSError):
            if time.time() - temporary_path.stat().st_mtime > _STALE_AGE_SECONDS:
                temporary_path.unlink()
