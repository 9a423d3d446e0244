"""The cache of one source's computed results, such as fitted models and distances."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tagkin.catalog.results import (
    Arrays,
    get_code_version,
    get_result_path,
    hash_values,
    load_arrays,
    save_arrays,
)
from tagkin.errors import StorageError
from tagkin.reporting import Reporter


@dataclass(frozen=True)
class CacheSlot:
    """A file that holds one result, which is valid only for `key`."""

    path: Path
    key: str
    reporter: Reporter

    def load(self) -> Arrays | None:
        """Return the stored arrays, or None if they are missing or have another key."""
        return load_arrays(self.path, self.key)

    def save(self, arrays: Arrays) -> None:
        """Replace the stored arrays. A failure is only reported."""
        try:
            save_arrays(self.path, self.key, arrays)
        except StorageError as error:
            self.reporter.note(f"The result is not cached. {error.format_inline()}")


class ResultCache:
    """Holds one result for each `kind` and `variant` of the source at `location`."""

    def __init__(self, location: str, reporter: Reporter) -> None:
        self._location = location
        self._reporter = reporter

    def get_slot(self, kind: str, key: object, *, variant: object = None) -> CacheSlot:
        """Return the slot of a result. `key` must cover every input except tagkin's code."""
        path = get_result_path(kind, hash_values(self._location, variant))
        return CacheSlot(path, hash_values(key, get_code_version()), self._reporter)

    def get_or_compute(
        self, kind: str, key: object, compute: Callable[[], Arrays], *, variant: object = None
    ) -> Arrays:
        """Return the arrays cached under `key`, or call `compute` and cache its result.

        `key` usually includes `Workspace.compute_state_key()`.
        """
        slot = self.get_slot(kind, key, variant=variant)
        if (arrays := slot.load()) is None:
            slot.save(arrays := compute())
        return arrays
