"""A versioned SQLite database that tolerates crashes, concurrent processes and corruption."""

import logging
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from tagkin.errors import StorageError
from tagkin.filesystem.atomic import write_atomically

_BUSY_TIMEOUT_SECONDS = 60
_CORRUPTION_ERROR_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_logger = logging.getLogger("tagkin")


class Database:
    """A thread-safe, lazily opened connection.

    `migrations[i]` holds the statements that migrate the schema from version `i` to `i + 1`.
    A corrupt `disposable` database is recreated empty. Any other is restored from its backup file,
    which is refreshed after writes and on close.
    """

    def __init__(
        self, path: Path, migrations: Sequence[Sequence[str]], *, disposable: bool = False
    ) -> None:
        self.path = path
        self._migrations = migrations
        self._backup = None if disposable else _Backup(path)
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        """Return all rows of `sql`, retrying once if the database had to be repaired."""
        with suppress(_RepairedError), self._acquire_connection() as connection:
            return connection.execute(sql, parameters).fetchall()
        with self._acquire_connection() as connection:
            return connection.execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Yield the connection in a write transaction, which is rolled back on an exception.

        A nested call joins the outer transaction.
        """
        self.query("PRAGMA schema_version")  # Triggers any repair before the block runs.
        with self._acquire_connection() as connection:
            if connection.in_transaction:
                yield connection
                return
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                yield connection
            if self._backup:
                self._backup.record_write()

    def close(self) -> None:
        """Close the connection. The next query reopens it."""
        with self._lock:
            if self._connection:
                self._connection = None
                self._finalizer()

    @contextmanager
    def _acquire_connection(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._connection or self._connect()
            except sqlite3.IntegrityError, sqlite3.ProgrammingError:
                raise
            except sqlite3.DatabaseError as error:
                if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _CORRUPTION_ERROR_CODES:
                    raise StorageError(
                        f"Cannot use {self.path}: {error}.",
                        remedy="Check that the disk is writable and has free space, or set "
                        "TAGKIN_HOME to another directory.",
                    ) from error
                self._repair()
                raise _RepairedError(
                    f"{self.path} was damaged and has been repaired.",
                    remedy="Run the command again.",
                ) from error

    def _connect(self) -> sqlite3.Connection:
        if not self._is_created():
            with self._acquire_file_lock():
                if not self._is_created():
                    self._create_file()
        self._inode = self.path.stat().st_ino
        connection = sqlite3.connect(
            self.path, timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            if self._backup:  # Some corruption yields wrong rows instead of an error.
                _check_integrity(connection)
            if self._read_version(connection) < len(self._migrations):
                with self._acquire_file_lock():
                    self._migrate(connection)
            connection.execute(f"PRAGMA synchronous = {'FULL' if self._backup else 'NORMAL'}")
            # On macOS, fsync alone does not flush the drive's write cache.
            connection.execute(f"PRAGMA fullfsync = {self._backup is not None}")
        except BaseException:
            connection.close()
            raise
        self._connection = connection
        self._finalizer = weakref.finalize(self, _close_connection, connection, self._backup)
        return connection

    def _is_created(self) -> bool:
        return self.path.exists() and self.path.stat().st_size > 0

    def _create_file(self) -> None:
        """Create the file in WAL mode, because a mode switch ignores SQLite's busy timeout."""
        with write_atomically(self.path) as temporary_path:
            if self._backup:
                self._backup.restore_to(temporary_path)
            self._discard_files()  # SQLite would replay a previous file's write-ahead log.
            with closing(sqlite3.connect(temporary_path)) as connection:
                connection.execute("PRAGMA journal_mode = WAL")

    def _acquire_file_lock(self) -> AbstractContextManager[object]:
        from filelock import FileLock

        return FileLock(f"{self.path}.lock")

    def _read_version(self, connection: sqlite3.Connection) -> int:
        version: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > len(self._migrations):
            raise StorageError(
                f"{self.path} was written by a newer tagkin (format {version}; this one reads up "
                f"to {len(self._migrations)}).",
                remedy="Upgrade tagkin.",
            )
        return version

    def _migrate(self, connection: sqlite3.Connection) -> None:
        version = self._read_version(connection)
        if self._backup and 0 < version < len(self._migrations):
            _copy_database(self.path, self.path.with_name(f"{self.path.name}.format-{version}"))
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            for statements in self._migrations[version:]:
                for statement in statements:
                    connection.execute(statement)
            connection.execute(f"PRAGMA user_version = {len(self._migrations)}")

    def _repair(self) -> None:
        self.close()
        with self._acquire_file_lock():
            if not self.path.exists() or self.path.stat().st_ino != self._inode:
                return  # Another process has repaired it, and may have written to it.
            if self._backup and not self._backup.path.exists():
                raise StorageError(
                    f"{self.path} is damaged and has no backup.",
                    remedy="Restore the file from a backup of your own, or move it away to start "
                    "empty.",
                )
            self._discard_files()
        action = "restored from its backup" if self._backup else "being rebuilt"
        _logger.warning("%s was damaged and is %s.", self.path, action)

    def _discard_files(self) -> None:
        """Delete a disposable database's files, or rename those of any other."""
        prefix = f"damaged-{time.strftime('%Y%m%d-%H%M%S')}-"
        for file in (Path(f"{self.path}{suffix}") for suffix in ("", "-wal", "-shm")):
            if self._backup is None:
                file.unlink(missing_ok=True)
            elif file.exists():
                file.replace(file.with_name(prefix + file.name))


def insert(connection: sqlite3.Connection, sql: str, parameters: Sequence[object]) -> int:
    """Insert a row and return its id. RETURNING needs SQLite 3.35, which some systems lack."""
    return cast(int, connection.execute(sql, parameters).lastrowid)


class _RepairedError(StorageError):
    """The operation failed on corruption that has since been repaired."""


class _Backup:
    """A verified copy of a database. Refreshes are rate-limited to about 5% of elapsed time."""

    def __init__(self, database_path: Path) -> None:
        self.path = database_path.with_name(f"{database_path.name}.backup")
        self._database_path = database_path
        self._is_stale = False
        self._next_refresh_time = 0.0

    def record_write(self) -> None:
        self._is_stale = True
        if time.monotonic() >= self._next_refresh_time:
            self.refresh()

    def refresh(self) -> None:
        if not self._is_stale:
            return
        start_time = time.monotonic()
        # The write is already committed, and a failed copy preserves the previous backup.
        with suppress(sqlite3.Error, StorageError):
            _copy_database(self._database_path, self.path)
            self._is_stale = False
        self._next_refresh_time = time.monotonic() + 20 * (time.monotonic() - start_time)

    def restore_to(self, target: Path) -> None:
        if self.path.exists():
            try:
                _copy_database(self.path, target)
            except sqlite3.DatabaseError as error:
                raise StorageError(
                    f"{self._database_path} and its backup {self.path.name} are both damaged.",
                    remedy="Restore the file from a backup of your own, or move both files away "
                    "to start empty.",
                ) from error


def _close_connection(connection: sqlite3.Connection, backup: _Backup | None) -> None:
    if backup:
        backup.refresh()
    connection.close()


def _copy_database(source: Path, target: Path) -> None:
    with (
        write_atomically(target) as temporary_path,
        closing(sqlite3.connect(source)) as source_connection,
        closing(sqlite3.connect(temporary_path)) as target_connection,
    ):
        source_connection.backup(target_connection)
        target_connection.execute("PRAGMA journal_mode = DELETE")
        _check_integrity(target_connection)
        # SQLite opens a truncated or deleted file as a valid database without tables.
        if target_connection.execute("PRAGMA user_version").fetchone() == (0,):
            raise sqlite3.DatabaseError("it is empty")


def _check_integrity(connection: sqlite3.Connection) -> None:
    (result,) = connection.execute("PRAGMA quick_check(1)").fetchone()
    if result != "ok":
        error = sqlite3.DatabaseError(result)
        error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
        raise error
