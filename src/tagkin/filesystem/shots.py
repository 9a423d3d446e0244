"""The files of one shot: an image or a RAW+JPEG pair, with their sidecars and tag files."""

from typing import NamedTuple


class PhotoFile(NamedTuple):
    """An image file with its existing sidecars and tag files. All paths are absolute."""

    path: str
    sidecars: tuple[str, ...] = ()
    tag_files: tuple[str, ...] = ()


type Shot = tuple[PhotoFile, ...]
"""The files of one exposure: the primary file, which represents it, then any paired files."""
