"""The photos that `watch` has handled. It never writes to one of them again."""

from collections.abc import Iterable

from tagkin.workspace.scan_state import find_scanned_photos
from tagkin.workspace.workspace import Workspace

_SETTING = "watched"
# 48 bits: in a library of a million photos, one new photo in 280 million collides.
_PREFIX_LENGTH = 12


class HandledPhotos:
    """A set of photo identities. With `is_persistent`, it is a setting of the watched directory.

    It starts with the photos that are scanned already, at any path. The others count as new.
    Until then, an empty directory raises `InputError`, since it may be an unused mount point.
    """

    def __init__(self, workspace: Workspace, *, is_persistent: bool) -> None:
        self._catalog, self._directory = workspace.catalog, workspace.source
        self._is_persistent = is_persistent
        stored = self._catalog.get_own_setting(self._directory, _SETTING) if is_persistent else None
        self._prefixes = set((stored or "").split())
        if stored is None:
            keys = workspace.photo_source.list_photos(workspace.reporter)
            # After a move, scanned photos are recognized only by their fingerprints.
            workspace.extractors.scanner.scan(keys, (), workspace.photo_source)
            records = find_scanned_photos(workspace, keys).values()
            self._prefixes = {record.identity[:_PREFIX_LENGTH] for record in records}
            self._save()

    def __contains__(self, identity: str) -> bool:
        return identity[:_PREFIX_LENGTH] in self._prefixes

    def add_identities(self, identities: Iterable[str]) -> None:
        """Record `identities` as handled."""
        if prefixes := {identity[:_PREFIX_LENGTH] for identity in identities}:
            self._prefixes |= prefixes
            self._save()

    def _save(self) -> None:
        if self._is_persistent:
            self._catalog.set_setting(self._directory, _SETTING, " ".join(self._prefixes))
