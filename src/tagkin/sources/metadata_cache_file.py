"""The file in which a source's `MetadataCache` is kept between runs.

Its format is `marshal`, which loads and saves several times faster than JSON and shares strings.
"""

import marshal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tagkin.catalog.results import get_result_path, hash_values
from tagkin.errors import StorageError
from tagkin.filesystem.atomic import write_atomically
from tagkin.sources.protocol import MetadataCache


@contextmanager
def open_metadata_cache(location: str) -> Iterator[MetadataCache]:
    """Yield the cache of the source at `location`, and save it if its `revision` changed.

    A missing or corrupt file gives an empty cache, and a failed save is ignored: both only cost
    the time to read the metadata again.
    """
    path = get_result_path("keywords", hash_values(location), ".marshal")
    cache: MetadataCache = {}
    with suppress(OSError, EOFError, ValueError, TypeError, MemoryError):
        cache.update(marshal.loads(path.read_bytes(), allow_code=False))
    loaded_revision = cache.get("revision")
    try:
        yield cache
    finally:  # An interrupted read resumes from what it has stored.
        if cache.get("revision") != loaded_revision:
            with suppress(StorageError), write_atomically(path) as temporary_path:
                temporary_path.write_bytes(marshal.dumps(cache))
