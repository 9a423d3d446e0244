"""Detect changes to files from their `stat` results, without reading them."""

import hashlib
import os
from array import array
from collections.abc import Sequence
from operator import attrgetter

from tagkin.errors import UnreadablePhotoError
from tagkin.filesystem.file_types import get_extension

# The inode change time detects an edit even if the editor restores the modification time.
# Windows has none, so there an edit that keeps the size and modification time is not detected.
_get_revision_fields = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns")
# Increment a format's version when some of its files decode to other pixels. Its files are then
# fingerprinted again, and those whose appearance hash changes get new feature vectors.
_DECODER_VERSIONS = dict.fromkeys(
    (".avif", ".heic", ".heif", ".hif", ".png", ".tif", ".tiff"), " 2"
)


def get_file_revision(path: str) -> str:
    """Return a string that changes when the file does. Raises `UnreadablePhotoError`."""
    version = _DECODER_VERSIONS.get(get_extension(path), "")
    try:
        status = os.stat(path)
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}{version}"
    except FileNotFoundError:
        raise UnreadablePhotoError(path, "no such file") from None
    except (OSError, ValueError) as error:
        raise UnreadablePhotoError(path, getattr(error, "strerror", None) or str(error)) from None


def hash_file_status(path: str) -> int:
    """Return a hash, the same in every process, that changes with the file; 0 if it is missing."""
    try:
        return hash(_get_revision_fields(os.stat(path)))
    except OSError, ValueError:
        return 0


def hash_file_revisions(paths: Sequence[str]) -> str:
    """Return a hash that changes when one of the files is modified, added or removed."""
    revision_hashes = array("q", map(hash_file_status, paths))
    names = os.fsencode("\0".join([repr(_DECODER_VERSIONS), *paths]))
    return hashlib.sha256(names + revision_hashes.tobytes()).hexdigest()[:32]
