"""Photo fingerprints, which are invariant to moves, renames and metadata edits."""

import hashlib
import io
import os
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from PIL import ExifTags, Image

from tagkin.images import containers
from tagkin.images.cicp import read_cicp
from tagkin.images.containers import Span
from tagkin.images.image_file import open_photo
from tagkin.images.jpeg_segments import iter_jpeg_data
from tagkin.images.orientation import find_sidecar_correction, get_orientation
from tagkin.images.raw import extract_raw_preview, get_raw_orientation
from tagkin.images.tiff import TiffPage

if TYPE_CHECKING:
    from rawpy import RawPy

_SPAN_FINDERS: dict[str | None, Callable[[BinaryIO], Iterable[Span]]] = {
    "PNG": containers.find_png_spans,
    "WEBP": containers.find_webp_spans,
    "TIFF": containers.find_tiff_spans,
    "HEIF": containers.find_heif_spans,
    "AVIF": containers.find_heif_spans,
}
_BLOCK_BYTES = 2**20
# A smaller preview could be identical for two shots, and features are not extracted from it.
_MIN_PREVIEW_SIZE = 224


class Fingerprint(NamedTuple):
    """Two hashes of a photo.

    `identity` covers the encoded image data and is the key of decisions. `appearance` also covers
    display properties, such as orientation and color profile, and is the key of feature vectors. A
    rotated photo therefore keeps its decisions, but its features are extracted again.
    """

    identity: str
    appearance: str


def compute_fingerprint(path: str | os.PathLike[str]) -> Fingerprint:
    """Fingerprint a photo without decoding it. Raises `UnreadablePhotoError`."""
    with open_photo(path) as (file, source):
        if isinstance(source, Image.Image):
            identity = _hash_chunks(_iter_image_data(file, source.format))
            display_properties = _get_display_properties(file, source)
        elif isinstance(source, TiffPage):
            identity = _hash_chunks(_iter_image_data(file, "TIFF"))
            display_properties = source.display_properties
        else:
            identity, display_properties = _identify_raw(file, source)
        if correction := find_sidecar_correction(path, file, source):
            display_properties = display_properties, correction
    return Fingerprint(identity, _hash_chunks([repr((identity, display_properties)).encode()]))


def _iter_image_data(file: BinaryIO, image_format: str | None) -> Iterator[bytes]:
    file.seek(0)
    if image_format in ("JPEG", "MPO"):
        yield from iter_jpeg_data(file)
        return
    spans = list(_SPAN_FINDERS[image_format](file)) if image_format in _SPAN_FINDERS else []
    file_size = file.seek(0, os.SEEK_END)
    if not 0 < sum(length for _, length in spans) <= file_size:
        spans = [(0, file_size)]  # No valid image spans, so hash the whole file.
    for offset, length in spans:
        file.seek(offset)
        for start in range(0, length, _BLOCK_BYTES):
            yield file.read(min(_BLOCK_BYTES, length - start))


def _get_display_properties(file: BinaryIO, image: Image.Image) -> object:
    """Return the properties that affect display. Their `repr` is part of the stored hash."""
    tiff_tags = getattr(image, "tag_v2", {})
    cicp = read_cicp(file, image)
    return (
        image.size,
        image.mode,
        get_orientation(file, image),
        _hash_chunks([image.info.get("icc_profile") or b""]),
        image.info.get("adobe_transform"),
        containers.read_heif_properties(file) if image.format in ("HEIF", "AVIF") else None,
        [
            tiff_tags.get(ExifTags.Base.PhotometricInterpretation),
            tiff_tags.get(ExifTags.Base.ColorMap),
        ],
        *([tuple(cicp)] if cicp else []),
    )


def _identify_raw(file: BinaryIO, raw: RawPy) -> tuple[str, object]:
    preview = extract_raw_preview(raw, _MIN_PREVIEW_SIZE)
    if isinstance(preview, bytes):
        preview_hash = _hash_chunks(iter_jpeg_data(io.BytesIO(preview)))
    else:
        preview_hash = _hash_chunks([preview.tobytes()]) if preview else ""
    if containers.is_dng(file):  # Editors replace a DNG's preview.
        identity = _hash_chunks(_iter_image_data(file, "TIFF"))
    else:  # Editors do not modify proprietary RAW files, so the preview (5% of the file) suffices.
        identity = preview_hash or _hash_chunks([raw.raw_image.tobytes()])
    return identity, (preview_hash, get_raw_orientation(raw))


def _hash_chunks(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()[:32]
