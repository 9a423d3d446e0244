"""Traverse a directory tree for photos, sidecars and tag files."""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tagkin.errors import InputError
from tagkin.filesystem.file_types import (
    PHOTO_EXTENSIONS,
    RAW_EXTENSIONS,
    TAG_FILE_EXTENSIONS,
    UNREAD_EXTENSIONS,
)
from tagkin.reporting import Reporter

# Names that start with a dot are skipped too.
_SKIPPED_DIRECTORIES = frozenset(
    {
        "$recycle.bin", "recycler", "system volume information",  # Windows
        "__macosx", "network trash folder", "temporary items",  # macOS
        "lost+found",  # Linux
        "@eadir", "@tmp", "@sharebin", "#recycle", "#snapshot",  # Synology
        "@recycle", "@recently-snapshot", "@__thumb", "@transcode",  # QNAP
        "~snapshot", "_gsdata_",  # NetApp, GoodSync
    }
)  # fmt: skip
# Application bundles, which contain previews and must not be written to.
_SKIPPED_BUNDLES = (
    ".lrdata", ".lrcat-data", ".lrlibrary", ".photoslibrary", ".photolibrary", ".aplibrary",
    ".migratedphotolibrary", ".migratedaplibrary", ".cocatalog", ".app",
)  # fmt: skip


@dataclass(slots=True)
class DirectoryListing:
    """The names of one directory's photos and associated files, and its subdirectories' paths."""

    prefix: str
    """The directory's path, ending in a separator."""
    photos: list[str] = field(default_factory=list)
    has_raw: bool = False
    sidecars: dict[str, str] = field(default_factory=dict)
    """File names, keyed by the name without `.xmp`."""
    tag_files: dict[str, dict[str, str]] = field(default_factory=dict)
    """File names, keyed by the extension and then by the name without it."""
    unread_files: list[str] = field(default_factory=list)
    """The names of videos, and of pictures and label files in formats that are not read."""
    subdirectories: list[str] = field(default_factory=list)
    linked_subdirectories: list[str] = field(default_factory=list)
    broken_links: list[str] = field(default_factory=list)


def walk_directories(root: str, reporter: Reporter) -> Iterator[DirectoryListing]:
    """List each directory under `root` once, depth first and sorted by name.

    Symbolic links are followed last, so a directory with two paths is listed under its real one.
    """
    # Exclude the ancestors of `root`: a link to one would add all of the root's siblings.
    visited = {
        get_directory_identity(str(parent)) for parent in Path(os.path.realpath(root)).parents
    }
    queue = deque([root])
    while queue:
        directory = queue.popleft()
        try:
            if (identity := get_directory_identity(directory)) in visited:
                continue
            visited.add(identity)
            listing = list_directory(directory)
        except OSError as error:
            if directory == root:
                raise InputError(
                    f"Cannot read the directory {root}: {error.strerror}.",
                    remedy="Check the directory's permissions.",
                ) from error
            reporter.skipped(directory, f"the directory cannot be read ({error.strerror})")
            continue
        for link in sorted(listing.broken_links):
            reporter.skipped(link, "the symbolic link is broken")
        queue.extendleft(sorted(listing.subdirectories, reverse=True))
        queue.extend(sorted(listing.linked_subdirectories))
        yield listing


def list_directory(directory: str) -> DirectoryListing:
    """List one directory. Only symbolic links need an additional system call."""
    listing = DirectoryListing(os.path.join(directory, ""))
    photos = listing.photos
    with os.scandir(directory) as entries:
        for entry in entries:
            name = entry.name
            if name[0] == ".":
                continue
            try:
                if not entry.is_file():
                    _add_non_file_entry(listing, entry)
                    continue
            except OSError:  # A link loop, or a link into a directory without permission.
                listing.broken_links.append(entry.path)
                continue
            # Hot loop: the most common extension is tested first, and `get_extension` is inlined.
            if name.endswith((".jpg", ".JPG")):
                photos.append(name)
                continue
            suffix = name[name.rfind(".") :].lower()
            if suffix in PHOTO_EXTENSIONS:
                photos.append(name)
                if suffix in RAW_EXTENSIONS:
                    listing.has_raw = True
            elif suffix == ".xmp":
                listing.sidecars[name[:-4]] = name
            elif suffix in TAG_FILE_EXTENSIONS:
                listing.tag_files.setdefault(suffix, {})[name[: -len(suffix)]] = name
            elif suffix in UNREAD_EXTENSIONS:
                listing.unread_files.append(name)
    photos.sort()
    return listing


def _add_non_file_entry(listing: DirectoryListing, entry: os.DirEntry[str]) -> None:
    if entry.is_dir():
        name = entry.name.lower()
        if name not in _SKIPPED_DIRECTORIES and not name.endswith(_SKIPPED_BUNDLES):
            (
                listing.linked_subdirectories if entry.is_symlink() else listing.subdirectories
            ).append(entry.path)
    elif entry.is_symlink():
        listing.broken_links.append(entry.path)


def get_directory_identity(directory: str) -> tuple[int, int] | str:
    """Return a value that is equal for all paths to one directory, including links."""
    status = os.stat(directory)
    # Some network file systems report 0 for every inode.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(directory)
