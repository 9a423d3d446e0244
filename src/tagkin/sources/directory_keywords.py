"""Directory names as keywords, for the option `folder_names`."""

import os
import re
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from tagkin.filesystem.splits import find_split_levels
from tagkin.keywords.lists import drop_flattened_levels
from tagkin.photo import Photo

# Directories that cameras create (the DCF standard), such as DCIM/100CANON.
_CAMERA_DIRECTORY = re.compile(r"DCIM|[1-9]\d\d[0-9A-Z_]{5}")


def add_directory_keywords(photos: list[Photo], root: Path | None) -> list[Photo]:
    """Add the names of the directories between `root` and each photo to its keywords.

    If `root` is None, it is the longest common ancestor of the photos. The names of a data set's
    splits are not keywords.
    """
    directories = {os.path.dirname(photo.path) for photo in photos}
    parts_by_directory = {directory: Path(directory).parts for directory in directories}
    levels = zip(*parts_by_directory.values(), strict=False)
    root_parts = root.parts if root else list(takewhile(lambda level: len(set(level)) == 1, levels))
    root_depth = max(len(root_parts), 1)
    split_levels = find_split_levels(directories)
    names = {
        directory: [
            name
            for depth, name in enumerate(parts[root_depth:], start=root_depth)
            if not _CAMERA_DIRECTORY.fullmatch(name) and depth != split_levels.get(directory)
        ]
        for directory, parts in parts_by_directory.items()
    }
    return [
        replace(
            photo,
            keywords=drop_flattened_levels([*photo.keywords, *names[os.path.dirname(photo.path)]]),
        )
        for photo in photos
    ]
