"""Atomically replace one of the user's files, preserving its file system attributes."""

import hashlib
import io
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from tagkin.errors import StorageError, WriteSkippedError
from tagkin.filesystem.atomic import write_atomically
from tagkin.filesystem.attributes import copy_file_attributes, copy_owner
from tagkin.filesystem.splices import Splice, iter_spliced_blocks
from tagkin.metadata.embedded import has_exif_date

FILE_CHANGED_MESSAGE = "it was changed in the meantime; run the command again"
_TEMPORARY_FILE_PATTERN = ".tagkin-" + "[0-9a-f]" * 12 + ".*"
# The caches detect a change by the inode change time, which `stat` does not report on Windows.
_MTIME_INCREMENT_NS = 1000 if os.name == "nt" else 0


class FileRevision(NamedTuple):
    """The `stat` fields that change when a file is modified or replaced."""

    size: int
    mtime_ns: int
    inode: int


def read_revision(path: str) -> FileRevision | None:
    """Return the revision of a regular file, or None if `path` does not exist."""
    if not os.path.lexists(path):
        return None
    if not os.path.isfile(path):
        raise WriteSkippedError("it is not a regular file, or is a broken link; move it away")
    status = os.stat(path)
    return FileRevision(status.st_size, status.st_mtime_ns, status.st_ino)


def hash_file(path: str) -> str | None:
    """Return the SHA-256 of the file's content, or None if `path` does not exist."""
    if read_revision(path) is None:
        return None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_writable(path: str, directory: str) -> None:
    """Raise `WriteSkippedError` if `path` is read-only, which a rename would ignore."""
    real_path = Path(os.path.realpath(path))
    if os.path.islink(path) and not real_path.is_relative_to(os.path.realpath(directory)):
        raise WriteSkippedError("it is a link to a file outside the directory; apply there instead")
    if not os.access(real_path.parent, os.W_OK) or (
        os.name == "posix" and _is_read_only(real_path.parent)
    ):
        raise WriteSkippedError("its directory is read-only; allow writing to it")
    if real_path.exists() and (not os.access(real_path, os.W_OK) or _is_read_only(real_path)):
        raise WriteSkippedError("it is read-only; allow writing to it")


def _is_read_only(path: Path) -> bool:
    """Return whether no write bit is set. Unlike `os.access`, this also applies to root."""
    return not path.stat().st_mode & 0o222


def open_original(path: str, revision: FileRevision | None) -> BinaryIO:
    """Open `path` for reading, or return an empty stream if `revision` is None."""
    return open(path, "rb") if revision else io.BytesIO()


@contextmanager
def replace_file(
    path: str, revision: FileRevision | None, splices: Sequence[Splice], *, photo: str
) -> Iterator[str]:
    """Yield a temporary copy with `splices` applied. It replaces `path` if that is unchanged.

    A symbolic link is followed. A new file gets the permissions of `photo`, whose metadata it has.
    """
    real_path = Path(os.path.realpath(path))
    try:
        with write_atomically(real_path) as temporary_path:
            temporary_path.touch(0o600, exist_ok=False)
            with open_original(path, revision) as old, temporary_path.open("wb") as new:
                new.writelines(iter_spliced_blocks(old, splices))
            _copy_attributes(path, temporary_path, photo)
            yield str(temporary_path)
            with temporary_path.open("r+b") as new:
                os.fsync(new.fileno())  # First, so the rename directly follows the check.
            if read_revision(path) != revision:
                raise WriteSkippedError(FILE_CHANGED_MESSAGE)
    except StorageError as error:
        # An `OSError` skips only this file; a `StorageError` of the journal ends the run.
        if isinstance(error.__cause__, OSError):
            raise error.__cause__ from None
        raise


def remove_temporary_files(paths: Iterable[str]) -> None:
    """Delete a killed run's temporary files next to `paths`. Requires the write lock."""
    for directory in {Path(os.path.realpath(path)).parent for path in paths}:
        with suppress(OSError):
            for temporary_path in directory.glob(_TEMPORARY_FILE_PATTERN):
                temporary_path.unlink()


def _copy_attributes(path: str, temporary_path: Path, photo: str) -> None:
    if not os.path.exists(path):
        copy_owner(Path(photo), temporary_path)
        with suppress(OSError):
            temporary_path.chmod(os.stat(photo).st_mode & 0o666 | stat.S_IRUSR | stat.S_IWUSR)
        return
    status = os.stat(path)
    copy_file_attributes(Path(path).resolve(), temporary_path)
    if path == photo and not has_exif_date(photo):
        # Apps date such a photo by its modification time.
        os.utime(temporary_path, ns=(status.st_atime_ns, status.st_mtime_ns + _MTIME_INCREMENT_NS))
    else:
        os.utime(temporary_path)  # Apps and backups detect a change by the modification time.
