"""Report a directory tree's pictures and label files whose format is not read."""

import os
from collections.abc import Sequence

from tagkin.filesystem.file_types import (
    LABEL_EXTENSIONS,
    describe_unread_media,
    format_file_group,
    get_extension,
)
from tagkin.filesystem.traversal import DirectoryListing
from tagkin.reporting import Reporter

# The names that data set tools give to one label file for a whole directory.
_LABEL_TABLE_STEMS = frozenset(
    {"metadata", "labels", "annotations", "_annotations", "_annotations.coco", "_classes"}
)


def report_unread_files(listings: Sequence[DirectoryListing], reporter: Reporter) -> None:
    """Write one note for each kind of file in `listings` that is not read."""
    paths = (listing.prefix + name for listing in listings for name in listing.unread_files)
    for message in describe_unread_media(paths):
        reporter.note(message)
    _report_unread_labels(listings, reporter)


def _report_unread_labels(listings: Sequence[DirectoryListing], reporter: Reporter) -> None:
    """Name, once, the label files that are named after a photo, and any table of labels."""
    candidates = [
        (listing.prefix, name)
        for listing in listings
        for name in listing.unread_files
        if get_extension(name) in LABEL_EXTENSIONS
    ]
    # Tag files in a directory without photos, such as YOLO's `labels`.
    candidates += [
        (listing.prefix, name)
        for listing in listings
        if not listing.photos
        for names in listing.tag_files.values()
        for name in names.values()
    ]
    if not candidates:
        return
    stems = {name.partition(".")[0] for listing in listings for name in listing.photos}
    if paths := [prefix + name for prefix, name in candidates if name.partition(".")[0] in stems]:
        reporter.note(
            f"Not read: {format_file_group(paths, 'label or metadata file')}. If they hold "
            "keywords, save those as XMP sidecars, as tag files beside the photos, or as one table."
        )
    for prefix, name in candidates:
        if os.path.splitext(name)[0].lower() in _LABEL_TABLE_STEMS:
            reporter.note(f"Not read: {prefix}{name}. To use its labels, give it as the source.")
            break
