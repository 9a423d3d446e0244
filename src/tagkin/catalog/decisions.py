"""The catalog: the append-only decision log, the files that it refers to, and settings."""

import os
import time
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from tagkin.catalog.database import Database, insert
from tagkin.filesystem.home import get_data_directory

MIGRATIONS = [
    [
        # AUTOINCREMENT never reuses a step number, which revisions rely on.
        "CREATE TABLE steps (id INTEGER PRIMARY KEY AUTOINCREMENT, made REAL NOT NULL)",
        """CREATE TABLE decisions (
            step INTEGER NOT NULL REFERENCES steps,
            photo TEXT NOT NULL,
            keyword TEXT NOT NULL,
            accepted INTEGER NOT NULL
        )""",
        "CREATE INDEX decisions_by_step ON decisions (step)",
        """CREATE TABLE settings (
            library BLOB, name TEXT, value TEXT NOT NULL, PRIMARY KEY (library, name)
        )""",
        "CREATE TABLE finished (step INTEGER NOT NULL REFERENCES steps, photo TEXT NOT NULL)",
    ],
    [
        "CREATE TABLE files (id INTEGER PRIMARY KEY AUTOINCREMENT, identity TEXT NOT NULL)",
        "CREATE INDEX files_by_identity ON files (identity)",
        # A file's current location is its row with the highest id.
        """CREATE TABLE locations (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            file INTEGER NOT NULL REFERENCES files,
            path BLOB NOT NULL,
            root BLOB NOT NULL,
            inode TEXT,
            size INTEGER,
            mtime_ns INTEGER,
            ctime_ns INTEGER,
            directory_inode TEXT NOT NULL,
            directory_hash TEXT NOT NULL,
            observed_ns INTEGER NOT NULL,
            UNIQUE (file, path)
        )""",
        """CREATE TABLE log (
            step INTEGER NOT NULL REFERENCES steps,
            kind TEXT NOT NULL,
            file INTEGER NOT NULL DEFAULT 0,
            keyword TEXT NOT NULL DEFAULT '',
            accepted INTEGER NOT NULL DEFAULT 0,
            target INTEGER NOT NULL DEFAULT 0,
            scope TEXT NOT NULL DEFAULT '',
            in_sidecar INTEGER NOT NULL DEFAULT 0
        )""",
        "CREATE INDEX log_by_step ON log (step)",
        "CREATE INDEX reversals_by_target ON log (target) WHERE kind IN ('undo', 'redo')",
        # Format 1 knew a photo only by its identity, so these files have no location yet.
        """INSERT INTO files (identity)
            SELECT photo FROM decisions UNION SELECT photo FROM finished""",
        """INSERT INTO log (step, kind, file, keyword, accepted)
            SELECT step, 'decide', files.id, keyword, accepted
            FROM decisions JOIN files ON identity = photo ORDER BY decisions.rowid""",
        """INSERT INTO log (step, kind, file)
            SELECT step, 'finish', files.id FROM finished JOIN files ON identity = photo""",
        "DROP TABLE decisions",
        "DROP TABLE finished",
        "CREATE TABLE journal_state (is_ahead INTEGER NOT NULL)",
        "INSERT INTO journal_state VALUES (1)",
    ],
]


class EntryKind(StrEnum):
    """The kinds of log entries. The values are part of the catalog's format."""

    DECIDE = "decide"
    """The user accepted or rejected `keyword`. In a rename, `scope` is the other name."""
    CLEAR = "clear"
    """The user made `keyword` undecided again."""
    FINISH = "finish"
    """The user declared the photo's keywords complete."""
    EXCLUDE = "exclude"
    """The user excluded `keyword` from learning, or with `accepted` included it. It has no file."""
    UNDO = "undo"
    """The user reverted the step `target`."""
    REDO = "redo"
    """The user restored the step `target`."""
    WRITE = "write"
    """An apply wrote the verdict. It closes equal decisions up to the step `target`."""
    AGREE = "agree"
    """The source `scope` had the verdict already. Like `WRITE`, but only for that scope."""
    REOPEN = "reopen"
    """An undo reverted the verdict. It cancels `WRITE` and `AGREE` from the step `target` on."""
    SUGGEST = "suggest"
    """`keyword` was written as unconfirmed."""
    WITHDRAW = "withdraw"
    """The unconfirmed `keyword` is no longer in the source."""
    DISMISS = "dismiss"
    """The user deleted the unconfirmed `keyword` in their app: a closed rejection."""
    IMPORT = "import"
    """The app's database `scope` has caught up with the step `target`, which wrote `keyword`."""


class LogEntry(NamedTuple):
    """One event. `file` is a tracked file's id; the catalog assigns `step` and `time`."""

    kind: EntryKind
    file: int = 0
    keyword: str = ""
    accepted: bool = False
    target: int = 0
    scope: str = ""
    in_sidecar: bool = False
    step: int = 0
    time: float = 0.0

    @property
    def is_rename(self) -> bool:
        """Whether this removes an old name or adds a new one, which is no verdict on the photo."""
        return self.kind is EntryKind.DECIDE and bool(self.scope)


class FileStat(NamedTuple):
    """`stat` fields of a file. `inode` is text, since it can exceed SQLite's integers."""

    inode: str
    size: int
    mtime_ns: int
    ctime_ns: int


class FileLocation(NamedTuple):
    """Where a tracked file was at the time `observed_ns`, in the source at `root`.

    `stat` is None if the file was not at `path` by then. `directory_hash` is a hash of the photo
    names in its directory.
    """

    path: str
    root: str
    stat: FileStat | None
    directory_inode: str
    directory_hash: str
    observed_ns: int


class Catalog:
    """SQL access to `catalog.sqlite`. A step holds the log entries of one action."""

    def __init__(self) -> None:
        self._database = Database(get_data_directory() / "catalog.sqlite", MIGRATIONS)

    def transaction(self) -> AbstractContextManager[object]:
        """Make the calls in a `with` block atomic."""
        return self._database.transaction()

    def append_step(self, entries: Iterable[LogEntry], step_time: float | None = None) -> int:
        """Append `entries` atomically, and return their step. `step_time` defaults to now."""
        with self._database.transaction() as connection:
            step = insert(
                connection, "INSERT INTO steps (made) VALUES (?)", [step_time or time.time()]
            )
            connection.executemany(
                "INSERT INTO log (step, kind, file, keyword, accepted, target, scope, in_sidecar) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    (step, e.kind, e.file, e.keyword, e.accepted, e.target, e.scope, e.in_sidecar)
                    for e in entries
                ),
            )
        return step

    def read_entries(self, after_step: int = 0) -> list[LogEntry]:
        """Return the entries of all steps after `after_step`, oldest first."""
        return self._select_entries("step > ?", [after_step])

    def read_exclusions(self, step: int) -> list[LogEntry]:
        """Return the `EXCLUDE` entries of `step`, and those that undid or redid it, in order."""
        return [
            *self._select_entries("step = ? AND kind = 'exclude'", [step]),
            *self._select_entries("target = ? AND kind IN ('undo', 'redo')", [step]),
        ]

    def _select_entries(self, condition: str, parameters: Sequence[int]) -> list[LogEntry]:
        rows = self._database.query(
            "SELECT kind, file, keyword, accepted, target, scope, in_sidecar, step, made "
            f"FROM log JOIN steps ON id = step WHERE {condition} ORDER BY step, log.rowid",
            parameters,
        )
        return [
            LogEntry(
                EntryKind(kind), file, keyword, bool(yes), target, scope, bool(sidecar), step, made
            )
            for kind, file, keyword, yes, target, scope, sidecar, step, made in rows
        ]

    def get_revision(self) -> tuple[int, float]:
        """Return the latest step's number and time, which change with every append."""
        rows = self._database.query("SELECT id, made FROM steps ORDER BY id DESC LIMIT 1")
        return rows[0] if rows else (0, 0.0)

    def put_locations(self, locations: Sequence[tuple[int | None, str, FileLocation]]) -> list[int]:
        """Store `(file id, identity, location)` rows. Return the ids; None adds a new file."""
        file_ids = []
        with self._database.transaction() as connection:
            for file_id, identity, location in locations:
                if file_id is None:
                    sql = "INSERT INTO files (identity) VALUES (?)"
                    file_id = insert(connection, sql, [identity])
                connection.execute(
                    "REPLACE INTO locations VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    [
                        *(file_id, os.fsencode(location.path), os.fsencode(location.root)),
                        *(location.stat or [None] * 4),
                        *(location.directory_inode, location.directory_hash, location.observed_ns),
                    ],
                )
                file_ids.append(file_id)
        return file_ids

    def read_files(self, after_id: int = 0) -> list[tuple[int, str]]:
        """Return the id and identity of each tracked file after `after_id`."""
        sql = "SELECT id, identity FROM files WHERE id > ? ORDER BY id"
        return self._database.query(sql, [after_id])

    def read_locations(self, after_id: int = 0) -> list[tuple[int, int, FileLocation]]:
        """Return `(row id, file id, location)` for each row after `after_id`, oldest first."""
        rows = self._database.query("SELECT * FROM locations WHERE id > ? ORDER BY id", [after_id])
        return [
            (
                row[0],
                row[1],
                FileLocation(
                    os.fsdecode(row[2]),
                    os.fsdecode(row[3]),
                    None if row[4] is None else FileStat(*row[4:8]),
                    *row[8:],
                ),
            )
            for row in rows
        ]

    def is_journal_ahead(self) -> bool:
        """Return whether the journal may hold writes or reverts that the log lacks."""
        return bool(self._database.query("SELECT is_ahead FROM journal_state")[0][0])

    def set_journal_ahead(self, is_ahead: bool) -> None:
        """Store the value of `is_journal_ahead`. The caller holds the journal's lock."""
        if is_ahead != self.is_journal_ahead():
            with self._database.transaction() as connection:
                connection.execute("UPDATE journal_state SET is_ahead = ?", [is_ahead])

    def get_setting(self, library: Path, name: str) -> str | None:
        """Return the setting `name` of `library`, or of the nearest ancestor that has it."""
        for directory in (library, *library.parents):
            if (value := self.get_own_setting(directory, name)) is not None:
                return value
        return None

    def get_own_setting(self, library: Path, name: str) -> str | None:
        """Return the setting `name` of `library`, without inheriting it from an ancestor."""
        rows = self._database.query(
            "SELECT value FROM settings WHERE library = ? AND name = ?",
            [_encode_library_key(library), name],
        )
        return str(rows[0][0]) if rows else None

    def list_settings(self, name: str) -> dict[Path, str]:
        """Return the setting `name` of every library that has it."""
        rows = self._database.query("SELECT library, value FROM settings WHERE name = ?", [name])
        return {Path(os.fsdecode(library)): value for library, value in rows}

    def delete_setting(self, library: Path, name: str) -> None:
        """Delete the setting `name` of `library`, if it exists."""
        with self._database.transaction() as connection:
            connection.execute(
                "DELETE FROM settings WHERE library = ? AND name = ?",
                [_encode_library_key(library), name],
            )

    def copy_settings(self, source: Path, target: Path, *, keep_source: bool) -> None:
        """Give `target` and its subdirectories those settings of `source` that they lack."""
        with self._database.transaction() as connection:
            for key, name, value in connection.execute("SELECT * FROM settings").fetchall():
                if not (path := Path(os.fsdecode(key))).is_relative_to(source):
                    continue
                if not keep_source:
                    sql = "DELETE FROM settings WHERE library = ? AND name = ?"
                    connection.execute(sql, [key, name])
                connection.execute(
                    "INSERT OR IGNORE INTO settings VALUES (?, ?, ?)",
                    [_encode_library_key(target / path.relative_to(source)), name, value],
                )

    def set_setting(self, library: Path, name: str, value: str) -> None:
        """Store the setting `name` of `library`."""
        with self._database.transaction() as connection:
            connection.execute(
                "REPLACE INTO settings VALUES (?, ?, ?)",
                [_encode_library_key(library), name, value],
            )

    def close(self) -> None:
        """Close the connection. The next use opens it again."""
        self._database.close()


def _encode_library_key(library: Path) -> bytes:
    return os.fsencode(os.path.normcase(library))
