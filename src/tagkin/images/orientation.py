"""Finds and applies the orientation of a photo, from the file itself and from its sidecars."""

import os
import re
from contextlib import suppress
from typing import BinaryIO

from PIL import ExifTags, Image

from tagkin.filesystem.sidecar_orientation import list_sidecar_orientations
from tagkin.images import containers
from tagkin.images.image_file import PhotoHeader
from tagkin.images.png_chunks import EXIF_KEY, XMP_KEY, iter_png_metadata
from tagkin.images.raw import get_raw_orientation
from tagkin.images.tiff import TiffPage

_XMP_ORIENTATION = re.compile(rb"""tiff:Orientation(?:=["']|>)([1-8])""")
_TRANSPOSE_BY_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_INVERSE_ORIENTATIONS = {6: 8, 8: 6}


def apply_orientation(image: Image.Image, orientation: int) -> Image.Image:
    """Transpose stored pixels for display, by an Exif `orientation`."""
    method = _TRANSPOSE_BY_ORIENTATION.get(orientation)
    return image if method is None else image.transpose(method)


def find_sidecar_correction(
    path: str | os.PathLike[str], file: BinaryIO, source: PhotoHeader
) -> tuple[int, ...]:
    """Return the orientations that undo the file's own and apply its sidecar's, if they differ.

    A sidecar is ignored if its image size shows that the pixels were turned after it was written.
    """
    if not (candidates := list_sidecar_orientations(os.fspath(path))):
        return ()
    size = None
    if isinstance(source, TiffPage):
        recorded, size = source.orientation, (source.width, source.height)
    elif not isinstance(source, Image.Image):
        recorded = get_raw_orientation(source)
    else:
        recorded = source.info.get("original_orientation") or get_orientation(file, source)
        # The other decoders report the size after the rotation.
        if source.format not in ("HEIF", "AVIF", "TIFF"):
            size = source.size
    for value, is_landscape, _ in candidates:
        if value != recorded and not (size and is_landscape == (size[0] <= size[1])):
            return _INVERSE_ORIENTATIONS.get(recorded, recorded), value
    return ()


def get_orientation(file: BinaryIO, image: Image.Image) -> int:
    """Return the Exif orientation (1 to 8). It is 1 if the metadata is corrupt."""
    value = None
    with suppress(Exception):
        if image.format == "PNG" and "exif" not in image.info:
            value = _read_png_orientation(file)
        elif image.format in ("HEIF", "AVIF") and not _has_transform_property(file):
            # The decoders reset the Exif tag, since the standard makes the properties binding.
            value = image.info.get("original_orientation") or _parse_exif_orientation(
                containers.read_heif_exif(file)
            )
        else:
            value = image.getexif().get(ExifTags.Base.Orientation)
    return int(value) if value in range(1, 9) else 1  # type: ignore[arg-type]


def _has_transform_property(file: BinaryIO) -> bool:
    properties = containers.read_primary_properties(file)
    return any(box_type in (b"irot", b"imir") for box_type, _ in properties)


def _read_png_orientation(file: BinaryIO) -> int | None:
    """Pillow would decode the whole image to reach the chunks after its data."""
    blocks = {key: data for key, data in iter_png_metadata(file) if data}
    if value := _parse_exif_orientation(blocks.get(EXIF_KEY) or blocks.get("app1", b"")):
        return value
    match = _XMP_ORIENTATION.search(blocks.get(XMP_KEY) or blocks.get("xmp", b""))
    return int(match[1]) if match else None


def _parse_exif_orientation(data: bytes) -> int | None:
    exif = Image.Exif()
    exif.load(data)
    return exif.get(ExifTags.Base.Orientation)
