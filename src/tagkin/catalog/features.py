"""The cache of file fingerprints and feature vectors."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tagkin.catalog.database import Database
from tagkin.filesystem.home import get_cache_directory

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MIGRATIONS = [
    [
        """CREATE TABLE files (
            path BLOB PRIMARY KEY, stamp TEXT NOT NULL,
            identity TEXT NOT NULL, appearance TEXT NOT NULL
        ) WITHOUT ROWID""",
        "CREATE TABLE vectors (extractor TEXT, appearance TEXT, vector BLOB NOT NULL)",
        "CREATE UNIQUE INDEX vectors_by_key ON vectors (extractor, appearance)",
        "CREATE TABLE scanned (folder TEXT PRIMARY KEY, state TEXT NOT NULL) WITHOUT ROWID",
    ],
]
# SQLite before 3.32 accepts at most 999 parameters.
_KEYS_PER_QUERY = 990


class FileRecord(NamedTuple):
    """A file's fingerprint, which is valid while its `revision` is unchanged."""

    revision: str
    identity: str
    appearance: str


class FeatureStore:
    """Vectors by extractor version and key: a photo's appearance, or an encoded text."""

    def __init__(self) -> None:
        self._database = Database(
            get_cache_directory() / "features.sqlite", MIGRATIONS, disposable=True
        )

    def get_files(self, paths: Sequence[str]) -> list[FileRecord | None]:
        """Return each path's stored record, or None."""
        keys = list(map(os.fsencode, paths))
        rows = self._select_by_keys("SELECT * FROM files WHERE path", keys)
        records = {row[0]: FileRecord(*row[1:]) for row in rows}
        return list(map(records.get, keys))

    def find_paths(self, identities: Collection[str]) -> list[tuple[str, str]]:
        """Return the path and identity of each scanned file with one of `identities`."""
        rows = self._database.query("SELECT path, identity FROM files") if identities else ()
        return [(os.fsdecode(path), identity) for path, identity in rows if identity in identities]

    def put_files(self, files: Iterable[tuple[str, FileRecord]]) -> None:
        """Store fingerprints by path."""
        with self._database.transaction() as connection:
            connection.executemany(
                "REPLACE INTO files VALUES (?, ?, ?, ?)",
                ((os.fsencode(path), *record) for path, record in files),
            )

    def get_directory_revisions(self, directory_keys: Sequence[str]) -> dict[str, str]:
        """Return each directory's revision at the time when all its photos last had vectors."""
        return dict(self._select_by_keys("SELECT * FROM scanned WHERE folder", directory_keys))

    def put_directory_revisions(self, revisions: Iterable[tuple[str, str]]) -> None:
        """Store the revisions of directories whose photos all have vectors."""
        with self._database.transaction() as connection:
            connection.executemany("REPLACE INTO scanned VALUES (?, ?)", revisions)

    def find_stored_keys(self, extractor: str, keys: Sequence[str]) -> set[str]:
        """Return the subset of `keys` that have a vector."""
        sql = "SELECT appearance FROM vectors WHERE extractor = ? AND appearance"
        # Keys are hashes. In sorted order, each page of the index is read only once.
        return {key for (key,) in self._select_by_keys(sql, sorted(keys), extractor)}

    def get_vectors(self, extractor: str, keys: Sequence[str]) -> NDArray[np.float32]:
        """Return shape `(len(keys), n_features)`. Raises `KeyError` if a key has no vector."""
        import numpy as np

        sql = "SELECT appearance, vector FROM vectors WHERE extractor = ? AND appearance"
        matrix = np.empty((len(keys), 0), np.float32)
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            chunk = keys[start : start + _KEYS_PER_QUERY]
            vector_by_key = dict(self._select_by_keys(sql, chunk, extractor))
            block = np.frombuffer(b"".join(vector_by_key[key] for key in chunk), "<f4")
            if start == 0:
                matrix = np.empty((len(keys), block.size // len(chunk)), np.float32)
            matrix[start : start + len(chunk)] = block.reshape(len(chunk), -1)
        return matrix

    def put_vectors(self, rows: Iterable[tuple[str, str, NDArray[np.float32]]]) -> None:
        """Store `(extractor, key, vector)` rows."""
        with self._database.transaction() as connection:
            connection.executemany(
                "REPLACE INTO vectors VALUES (?, ?, ?)",
                ((name, key, vector.astype("<f4").tobytes()) for name, key, vector in rows),
            )

    def close(self) -> None:
        """Close the connection. The next query reopens it."""
        self._database.close()

    def _select_by_keys(
        self, sql: str, keys: Sequence[object], *parameters: object
    ) -> Iterator[Any]:
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            chunk = keys[start : start + _KEYS_PER_QUERY]
            placeholders = ",".join("?" * len(chunk))
            yield from self._database.query(f"{sql} IN ({placeholders})", [*parameters, *chunk])
