"""Splits the first scan into batches, so that a review can start on the photos scanned so far."""

import time
from collections.abc import Container, Sequence
from itertools import chain, zip_longest
from random import Random

from tagkin.features import needs_codebook
from tagkin.photo import Photo
from tagkin.workspace.scan_state import find_scanned_photos
from tagkin.workspace.workspace import Workspace

FIRST_BATCH_SIZE = 48
_MIN_BATCH_SECONDS = 15.0
_MAX_GROWTH_FACTOR = 4
# A refit follows each batch. This keeps refits to a fifth of the time.
_SCAN_SECONDS_PER_FIT_SECOND = 4


class BatchedScan:
    """Chooses each batch's size from the time that the previous batch and refit took."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        photos = workspace.collection.photos
        self._scanned_keys = {photo.path for photo in photos}
        # A codebook must be learned from a sample of the whole library, so there are no batches.
        if not any(map(needs_codebook, workspace.features)):
            self._scanned_keys = set(find_scanned_photos(workspace, list(self._scanned_keys)))
        pending = [photo for photo in photos if photo.path not in self._scanned_keys]
        self._pending_keys = order_photos(pending, workspace.target_keys or ())
        self._batch_size = FIRST_BATCH_SIZE
        self._scan_seconds = self._scan_end_time = 0.0

    def scan_batch(self) -> frozenset[str] | None:
        """Scan a batch and return all keys so far, or None if the rest fits in one batch."""
        workspace, start_time = self._workspace, time.monotonic()
        if self._scan_seconds:
            fit_seconds = start_time - self._scan_end_time
            target_seconds = max(_MIN_BATCH_SECONDS, _SCAN_SECONDS_PER_FIT_SECOND * fit_seconds)
            factor = min(target_seconds / self._scan_seconds, _MAX_GROWTH_FACTOR)
            self._batch_size = max(FIRST_BATCH_SIZE, round(self._batch_size * factor))
        if len(self._pending_keys) <= 2 * self._batch_size:
            return None
        keys = self._pending_keys[: self._batch_size]
        del self._pending_keys[: self._batch_size]
        extractors = list(map(workspace.extractors.get_extractor, workspace.features))
        scan = workspace.extractors.scanner.scan(keys, extractors, workspace.photo_source)
        self._scan_end_time = time.monotonic()
        self._scan_seconds = self._scan_end_time - start_time
        self._scanned_keys.update(keys)
        return frozenset(self._scanned_keys) if scan.records else self.scan_batch()


def order_photos(photos: Sequence[Photo], target_keys: Container[str]) -> list[str]:
    """Return the keys of `photos`: a random tagged one and the newest untagged one, alternately.

    Each batch then has a spread of shoots to learn from, and photos to suggest keywords for.
    Untagged `target_keys` come first. Without capture times, the last path counts as the newest.
    """
    tagged_keys = [photo.path for photo in photos if photo.confirmed]
    Random(0).shuffle(tagged_keys)
    untagged = sorted(
        (photo for photo in photos if not photo.confirmed),
        key=lambda photo: (photo.path in target_keys, photo.taken or 0, photo.path),
        reverse=True,
    )
    pairs = zip_longest(tagged_keys, (photo.path for photo in untagged))
    return list(filter(None, chain.from_iterable(pairs)))
