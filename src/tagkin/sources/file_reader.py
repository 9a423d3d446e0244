"""The `PhotoReader` for keys that are paths of local files."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tagkin.catalog.results import hash_values
from tagkin.errors import UnreadablePhotoError
from tagkin.filesystem.revisions import get_file_revision, hash_file_revisions
from tagkin.sources.sidecar_revisions import get_sidecar_revisions

if TYPE_CHECKING:
    from PIL.Image import Image

    from tagkin.images import Fingerprint


class FileReader:
    """Imports Pillow only when an image is read, which a scan of unchanged files never does."""

    def get_revisions(self, keys: Sequence[str]) -> list[str | UnreadablePhotoError]:
        revisions: list[str | UnreadablePhotoError] = []
        sidecar_revisions = get_sidecar_revisions(keys)
        for path in keys:
            try:
                revisions.append(get_file_revision(path) + sidecar_revisions.get(path, ""))
            except UnreadablePhotoError as error:
                # A copy has no traceback, which would keep stack frames alive for every file.
                revisions.append(UnreadablePhotoError(error.photo, error.reason))
        return revisions

    def hash_revisions(self, keys: Sequence[str]) -> str:
        revision = hash_file_revisions(keys)
        sidecar_revisions = get_sidecar_revisions(keys)
        return hash_values(revision, sidecar_revisions) if sidecar_revisions else revision

    def compute_fingerprint(self, key: str) -> Fingerprint:
        from tagkin.images import compute_fingerprint

        return compute_fingerprint(key)

    def read_image(self, key: str, size: int) -> Image:
        from tagkin.images import read_image

        return read_image(key, size)


LOCAL_FILES = FileReader()
