"""A local index of a server's assets, which is updated with only what has changed."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

from tagkin.apps.immich.client import Asset, ImmichClient, map_concurrently
from tagkin.reporting import Reporter

# The server stores an asset's `updatedAt` and its tags in separate transactions, so an asset that
# was updated this recently is read again in the next run.
OVERLAP_SECONDS = 5.0
_EXIF_FIELDS = ("latitude", "longitude", "make", "model", "lensModel")


class AssetRecord(NamedTuple):
    """What is kept of an asset. `updated_at` is empty if the record may be incomplete."""

    updated_at: str
    revision: str | None
    tag_ids: list[str]
    people: list[str]
    local_time: str
    exif: dict[str, Any]


def is_own_asset(asset: Asset, owner_id: str) -> bool:
    """Return whether `asset` belongs to `owner_id`, and is not trashed, locked or hidden."""
    is_visible = not asset["isTrashed"] and asset["visibility"] in ("timeline", "archive")
    return is_visible and asset["ownerId"] == owner_id


def get_image_revision(asset: Asset) -> str | None:
    """Return a value that changes with the picture, or None while it has no thumbnail."""
    return f"{asset['checksum']}:{asset['thumbhash']}" if asset["thumbhash"] else None


def update_index(
    client: ImmichClient,
    owner_id: str,
    server_time: float,
    index: dict[str, Any],
    reporter: Reporter,
) -> dict[str, AssetRecord]:
    """Update `index` (built-in types only) in place, and return the owner's assets by id.

    `index` is valid after an exception too, so the next call resumes. It has None for an asset
    that the search returns but `is_own_asset` rejects, which keeps the two counts comparable.
    Naming a face does not change `updatedAt`, so the name arrives with the asset's next change.
    """
    records: dict[str, Any] = index.setdefault("assets", {})
    cutoff_time = datetime.fromtimestamp(server_time - OVERLAP_SECONDS, UTC)
    since = index.get("since")
    listed = _list_assets(client, owner_id, updatedAfter=since) if since else {}
    removed_ids: set[str] = set()
    # An asset that was deleted, trashed or locked is in no result, and shows only in the count.
    if not (since and client.has_asset_count(len(records.keys() | listed.keys()))):
        listed = _list_assets(client, owner_id)
        removed_ids = records.keys() - listed.keys()
    if listed or removed_ids:
        index["revision"] = index.get("revision", 0) + 1
    for asset_id in removed_ids:
        del records[asset_id]
    outdated_ids = []
    for asset_id, updated_at in listed.items():
        stored = records.get(asset_id)
        if updated_at is None:
            records[asset_id] = None
        elif stored is None or AssetRecord(*stored).updated_at != updated_at:
            outdated_ids.append(asset_id)
    if outdated_ids:
        with reporter.progress("Reading tags", len(outdated_ids)) as advance:
            assets = map_concurrently(client.get_asset, outdated_ids)
            for asset_id, asset in zip(outdated_ids, assets, strict=True):
                record = asset and _create_record(asset, owner_id, cutoff_time)
                records[asset_id] = record and tuple(record)
                advance(1)
    index["since"] = cutoff_time.strftime("%Y-%m-%dT%H:%M:%S.000Z")
    return {asset_id: AssetRecord(*stored) for asset_id, stored in records.items() if stored}


def _list_assets(client: ImmichClient, owner_id: str, **filters: Any) -> dict[str, str | None]:
    """Return each listed asset's `updatedAt` by id, or None if `is_own_asset` rejects it."""
    return {
        asset["id"]: asset["updatedAt"] if is_own_asset(asset, owner_id) else None
        for asset in client.iter_assets(**filters)
    }


def _create_record(asset: Asset, owner_id: str, cutoff_time: datetime) -> AssetRecord | None:
    if not is_own_asset(asset, owner_id):
        return None
    exif = asset.get("exifInfo") or {}
    return AssetRecord(
        asset["updatedAt"] if datetime.fromisoformat(asset["updatedAt"]) < cutoff_time else "",
        get_image_revision(asset),
        [tag["id"] for tag in asset.get("tags", ())],
        [person["name"] for person in asset.get("people", ())],
        asset["localDateTime"],
        {name: exif[name] for name in _EXIF_FIELDS if exif.get(name) is not None},
    )
