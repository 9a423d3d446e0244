"""Read the orientation in a photo's sidecars, without the import of an XML parser."""

import os
import re
from typing import NamedTuple

from tagkin.filesystem.file_types import RAW_EXTENSIONS

_MAX_SEARCH_BYTES = 2**20


def _compile_property(names: str) -> re.Pattern[bytes]:
    return re.compile(rb""":(?:%b)\b(?:\s*=\s*["']|[^<>]*>)\s*(\w+)""" % names.encode())


_ORIENTATION = re.compile(rb"""tiff:Orientation\b(?:\s*=\s*["']|[^<>]*>)\s*([1-8])\b""")
_WIDTH = _compile_property("ImageWidth|PixelXDimension")
_HEIGHT = _compile_property("ImageLength|PixelYDimension")
_EXTENSION = _compile_property("SidecarForExtension")


class SidecarOrientation(NamedTuple):
    """A sidecar's tiff:Orientation, and the facts that tell which image it describes."""

    value: int
    is_landscape: bool | None
    """Whether the stored pixels were wider than high, if the sidecar has their size."""
    extension: str
    """The `normalize_extension` of photoshop:SidecarForExtension, or empty."""


def normalize_extension(extension: str) -> str:
    """Return a spelling of a file name extension that is equal for synonyms."""
    return extension.lower().lstrip(".").replace("jpeg", "jpg").replace("tiff", "tif")


def read_search_bytes(path: str) -> bytes:
    """Return the start of a sidecar, or no bytes if it is unreadable."""
    try:
        # Opening a named pipe would block.
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(_MAX_SEARCH_BYTES)
    except OSError:
        pass
    return b""


def parse_sidecar_extension(data: bytes) -> str:
    """Return the normalized photoshop:SidecarForExtension in `data`, or an empty string."""
    return normalize_extension(match[1].decode()) if (match := _EXTENSION.search(data)) else ""


def read_sidecar_orientation(path: str) -> SidecarOrientation | None:
    """Return None if the sidecar `path` is missing or has no valid orientation."""
    if not (match := _ORIENTATION.search(data := read_search_bytes(path))):
        return None
    width, height = (
        int(found[1]) if (found := pattern.search(data)) and found[1].isdigit() else 0
        for pattern in (_WIDTH, _HEIGHT)
    )
    is_landscape = width > height if width and height else None
    return SidecarOrientation(int(match[1]), is_landscape, parse_sidecar_extension(data))


def list_sidecar_paths(photo: str) -> tuple[str, ...]:
    """Return `x.ext.xmp` and then `x.xmp`, each also with the extension in upper case."""
    stem = photo[: photo.rfind(".")]
    return f"{photo}.xmp", f"{photo}.XMP", f"{stem}.xmp", f"{stem}.XMP"


def list_sidecar_orientations(photo: str) -> list[SidecarOrientation]:
    """Return the orientations of the sidecars that describe `photo`, and no other file."""
    return [
        found
        for path in list_sidecar_paths(photo)
        if (found := read_sidecar_orientation(path))
        and (path[: -len(".xmp")] == photo or _owns_short_sidecar(photo, found.extension))
    ]


def _owns_short_sidecar(photo: str, sidecar_extension: str) -> bool:
    stem, extension = os.path.splitext(photo)
    if sidecar_extension:
        return sidecar_extension == normalize_extension(extension)
    # An export beside its RAW file has upright pixels already.
    return extension.lower() in RAW_EXTENSIONS or not any(
        os.path.isfile(stem + spelling)
        for raw_extension in RAW_EXTENSIONS
        for spelling in ("", raw_extension, raw_extension.upper())
    )
