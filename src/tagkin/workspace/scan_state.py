"""Finds the photos that a scan has yet to encode, from the feature store alone."""

from collections.abc import Sequence

from tagkin.catalog.features import FileRecord
from tagkin.features import needs_codebook
from tagkin.workspace.workspace import Workspace


def find_scanned_photos(workspace: Workspace, keys: Sequence[str]) -> dict[str, FileRecord]:
    """Return the record of each of `keys` that has all the workspace's features.

    No photo is read. Features with a codebook are not checked, since finding it reads photos.
    """
    store = workspace.stores.features
    records = {
        key: record for key, record in zip(keys, store.get_files(keys), strict=True) if record
    }
    for name in workspace.features:
        if records and not needs_codebook(name):
            version = workspace.extractors.get_extractor(name).version
            stored = store.find_stored_keys(version, [r.appearance for r in records.values()])
            records = {
                key: record for key, record in records.items() if record.appearance in stored
            }
    return records
