"""The cache of fitted models, distances and other results, each stored as one `.npz` file."""

import hashlib
import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile

from tagkin.filesystem.atomic import write_atomically
from tagkin.filesystem.home import get_cache_directory

if TYPE_CHECKING:
    from numpy.typing import NDArray

type Arrays = dict[str, NDArray[Any]]


def hash_values(*parts: object) -> str:
    """Return a 128-bit hex digest of JSON-serializable values."""
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:32]


@cache
def get_code_version() -> str:
    """Return a hash of the source files' sizes and mtimes, so a code change invalidates results."""
    files = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return hash_values([(status.st_size, status.st_mtime_ns) for status in map(os.stat, files)])


def hash_arrays(*arrays: Any) -> str:
    """Return a 128-bit hex digest of NumPy arrays and CSR matrices."""
    digest = hashlib.sha256()
    for array in arrays:
        for part in (array.indptr, array.indices) if hasattr(array, "indptr") else (array,):
            digest.update(repr(array.shape).encode() + part.tobytes())
    return digest.hexdigest()[:32]


def get_result_path(kind: str, slot: str, suffix: str = ".npz") -> Path:
    """Return the path of a cache slot. A slot holds one result, which bounds the cache's size."""
    return get_cache_directory("results") / f"{kind}-{slot}{suffix}"


def load_arrays(path: Path, key: str) -> Arrays | None:
    """Return the arrays stored under `key`, or None if they are missing, stale or corrupt."""
    # Corruption raises many exception types, from zipfile, its decompressors and the `ast` module.
    with suppress(Exception), ZipFile(path) as archive:
        if _read_array(archive, "_key") == key:
            names = (name.removesuffix(".npy") for name in archive.namelist())
            return {name: _read_array(archive, name) for name in names if name != "_key"}
    return None


def _read_array(archive: ZipFile, name: str) -> NDArray[Any]:
    from numpy.lib.format import read_array

    with archive.open(f"{name}.npy") as member:
        array: NDArray[Any] = read_array(member)
        # zipfile verifies the CRC only at end of file, which a corrupt shape would not reach.
        member.read()
    return array


def save_arrays(path: Path, key: str, arrays: Arrays) -> None:
    """Store `arrays` under `key`."""
    import numpy as np

    with write_atomically(path) as temporary_path:
        # The key is the last member, so a truncated central directory causes a cache miss.
        np.savez(temporary_path, allow_pickle=False, **arrays, _key=np.array(key))
