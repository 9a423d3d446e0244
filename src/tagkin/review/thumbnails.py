"""Renders the library's photos as JPEG images."""

import io
import threading

from cachetools import LRUCache, cached

from tagkin.catalog.features import FileRecord
from tagkin.errors import UnreadablePhotoError
from tagkin.review.state import ReviewState
from tagkin.sources.protocol import PhotoReader

THUMBNAIL_SIZE = 512
_MAX_CACHED_THUMBNAIL_COUNT = 2000
_JPEG_QUALITY = 86


def render_photo(state: ReviewState, photo: str, size: int) -> bytes:
    """Return a JPEG whose longer edge is at most `size`. Up to `THUMBNAIL_SIZE` it is cached."""
    snapshot = state.wait_for_snapshot()
    path = snapshot.photos.paths[snapshot.get_row(photo)]
    render_jpeg = _render_jpeg if size > THUMBNAIL_SIZE else _render_cached_jpeg
    return render_jpeg(snapshot.photo_source, path, snapshot.file_records[path], size)


def _render_jpeg(reader: PhotoReader, path: str, record: FileRecord, size: int) -> bytes:
    # `read_image` takes the shorter edge, and most photos have an aspect ratio of 3:2.
    image = reader.read_image(path, size * 2 // 3)
    # Without this check, a verdict on the displayed image would be stored for another photo id.
    if (
        reader.get_revisions([path]) != [record.revision]
        and reader.compute_fingerprint(path).identity != record.identity
    ):
        raise UnreadablePhotoError(path, "it contains another image now; look for changed files")
    image.thumbnail((size, size))
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=_JPEG_QUALITY)
    return buffer.getvalue()


# The key omits `reader`, which every rescan replaces.
_render_cached_jpeg = cached(
    LRUCache(_MAX_CACHED_THUMBNAIL_COUNT), key=lambda reader, *key: key, lock=threading.Lock()
)(_render_jpeg)
