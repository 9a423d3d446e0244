"""An Immich server as a source."""

import io
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Self

from tagkin.apps.immich.addresses import (
    format_asset_key,
    get_asset_id,
    get_asset_identity,
    normalize_server_url,
)
from tagkin.apps.immich.tags import parse_tags
from tagkin.capture import format_camera_name, normalize_equipment_name, parse_time, to_coordinates
from tagkin.catalog.results import hash_values
from tagkin.errors import InputError, UnreadablePhotoError, summarize_error
from tagkin.filesystem.urls import is_url
from tagkin.keywords.lists import deduplicate_keywords
from tagkin.photo import Photo, ReadingOptions
from tagkin.reporting import Reporter
from tagkin.sources.metadata_cache_file import open_metadata_cache
from tagkin.sources.protocol import MetadataCache
from tagkin.sources.shot_metadata import drop_bookkeeping

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    from PIL.Image import Image

    from tagkin.apps.immich.assets import AssetRecord
    from tagkin.apps.immich.client import ImmichClient
    from tagkin.images import Fingerprint

# The shorter edge of Immich's `thumbnail`, with its default settings.
_THUMBNAIL_SIZE = 250
_NO_THUMBNAIL_REASON = "Immich has no thumbnail of it; run its job Generate Thumbnails"


class ImmichSource:
    """The images of the API key's owner. A pickled copy holds only `uri`, and never the key."""

    kind = "immich"
    url_schemes = ("http", "https")
    untagged_advice = "Give some of its photos tags in Immich first."

    def __init__(self, uri: str) -> None:
        self.uri = uri
        self._revisions: dict[str, str | None] = {}
        self._downloads: dict[tuple[str, str], Future[bytes | None]] = {}

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.uri,)

    @classmethod
    def try_open(cls, location: str) -> Self | None:
        return cls(normalize_server_url(location)) if is_url(location) else None

    def list_photos(self, reporter: Reporter) -> list[str]:
        return list(self._read_records(reporter))

    def read_photos(
        self, options: ReadingOptions, reporter: Reporter, cache: MetadataCache | None = None
    ) -> list[Photo]:
        records, tags = self._read_records(reporter), self._client.list_tags()
        photos = [_create_photo(key, record, tags) for key, record in records.items()]
        return drop_bookkeeping(photos, options)

    def get_revisions(self, keys: Sequence[str]) -> list[str | UnreadablePhotoError]:
        return [
            self._get_revision(key) or UnreadablePhotoError(key, _NO_THUMBNAIL_REASON)
            for key in keys
        ]

    def hash_revisions(self, keys: Sequence[str]) -> str:
        return hash_values([(key, self._get_revision(key)) for key in keys])

    def compute_fingerprint(self, key: str) -> Fingerprint:
        from tagkin.images import Fingerprint

        return Fingerprint(get_asset_identity(key), hash_values(key, self._get_revision(key)))

    def prefetch_images(self, keys: Iterable[str], size: int) -> None:
        size_name = _get_size_name(size)
        for key in keys:
            if (key, size_name) not in self._downloads:
                self._downloads[key, size_name] = self._executor.submit(
                    self._client.get_image, get_asset_id(key), size_name
                )

    def cancel_prefetch(self) -> None:
        downloads, self._downloads = self._downloads, {}
        for download in list(downloads.values()):
            download.cancel()

    def read_image(self, key: str, size: int) -> Image:
        from PIL import Image

        from tagkin.images.decoder import decode_image

        size_name = _get_size_name(size)
        if download := self._downloads.pop((key, size_name), None):
            data = download.result()
        else:
            data = self._client.get_image(get_asset_id(key), size_name)
        if data is None:
            raise UnreadablePhotoError(key, _NO_THUMBNAIL_REASON)
        try:
            return decode_image(Image.open(io.BytesIO(data)), size, orientation=1)
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            reason = f"its thumbnail is damaged ({summarize_error(error)}); refresh it in Immich"
            raise UnreadablePhotoError(key, reason) from error

    @cached_property
    def _client(self) -> ImmichClient:
        from tagkin.apps.immich.client import READ_PERMISSIONS, ImmichClient

        client = ImmichClient(self.uri)
        client.require_permissions(READ_PERMISSIONS)
        return client

    @cached_property
    def _executor(self) -> Executor:
        from concurrent.futures import ThreadPoolExecutor

        from tagkin.apps.immich.client import CONCURRENT_REQUEST_COUNT

        return ThreadPoolExecutor(CONCURRENT_REQUEST_COUNT)

    def _read_records(self, reporter: Reporter) -> dict[str, AssetRecord]:
        """Return the assets by key, oldest first. Each user of a server has a separate index."""
        from tagkin.apps.immich.assets import update_index

        owner_id, server_time = self._client.get_user()
        with open_metadata_cache(f"{self.uri}/users/{owner_id}") as index:
            by_id = update_index(self._client, owner_id, server_time, index, reporter)
        if not by_id:
            raise InputError(
                f"The key's owner has no photos in {self.uri}.", remedy="Upload some photos first."
            )
        ids = sorted(by_id, key=lambda asset_id: (by_id[asset_id].local_time, asset_id))
        records = {format_asset_key(self.uri, asset_id): by_id[asset_id] for asset_id in ids}
        self._revisions = {key: record.revision for key, record in records.items()}
        return records

    def _get_revision(self, key: str) -> str | None:
        if key not in self._revisions:  # A Dask worker has no index.
            from tagkin.apps.immich.assets import get_image_revision

            asset = self._client.get_asset(get_asset_id(key))
            self._revisions[key] = get_image_revision(asset) if asset else None
        return self._revisions[key]


def _get_size_name(size: int) -> str:
    return "thumbnail" if size <= _THUMBNAIL_SIZE else "preview"


def _create_photo(key: str, record: AssetRecord, tags: dict[str, str]) -> Photo:
    # Deleting a tag does not update its assets, so a record may hold ids that `tags` lacks.
    keywords, unconfirmed = parse_tags(filter(None, map(tags.get, record.tag_ids)))
    exif = record.exif
    return Photo(
        key,
        keywords,
        unconfirmed,
        people=deduplicate_keywords(record.people),
        taken=parse_time(record.local_time),
        coordinates=to_coordinates(exif.get("latitude"), exif.get("longitude")),
        camera=format_camera_name(exif.get("make", ""), exif.get("model", "")),
        lens=normalize_equipment_name(exif.get("lensModel", "")),
    )
