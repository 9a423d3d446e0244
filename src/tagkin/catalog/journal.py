"""The journal: what each `apply` wrote, with everything that `undo` needs to revert it."""

import json
import os
import struct
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from tagkin.catalog.database import Database, insert
from tagkin.filesystem.home import get_data_directory
from tagkin.filesystem.splices import Splice

MIGRATIONS = [
    [
        # `busy` is set while files are being replaced, so it also marks a run that was killed.
        """CREATE TABLE runs (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            made REAL NOT NULL,
            app TEXT NOT NULL,
            step INTEGER NOT NULL,
            busy INTEGER NOT NULL DEFAULT 0,
            undone INTEGER NOT NULL DEFAULT 0
        )""",
        """CREATE TABLE writes (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            run INTEGER NOT NULL REFERENCES runs,
            photo BLOB NOT NULL,
            file BLOB NOT NULL,
            identity TEXT,
            modified_ns INTEGER,
            old_hash TEXT,
            new_hash TEXT NOT NULL,
            keywords TEXT NOT NULL,
            splices BLOB NOT NULL
        )""",
        "CREATE INDEX writes_by_run ON writes (run)",
    ],
    [
        "ALTER TABLE runs ADD COLUMN location BLOB NOT NULL DEFAULT ''",
        "ALTER TABLE writes ADD COLUMN effect TEXT",
        # NULL until the write is in the decision log.
        "ALTER TABLE writes ADD COLUMN tracked_file INTEGER",
        # Set just before the write is reverted. The row is deleted once that is in the log.
        "ALTER TABLE writes ADD COLUMN reversal TEXT",
        """CREATE INDEX unlogged_writes ON writes (run)
            WHERE tracked_file IS NULL OR reversal IS NOT NULL""",
    ],
]

# Field name to stored JSON key. The keys are part of the journal's format.
_DELTA_KEYS = {
    "added": "added",
    "removed": "removed",
    "was_unconfirmed": "was_unconfirmed",
    "kept": "kept",
    "copied": "copied",
    "dropped": "dropped",
}
_EFFECT_KEYS = {"accepted": "accepted", "rejected": "rejected", "suggested": "suggested"}
_SPLICE_HEADER = struct.Struct("<QQQ")


class Run(NamedTuple):
    """One `apply` to the source at `location`, planned at the decision log's step `revision`.

    A run that `is_undone` has only the writes that its undo could not revert. `location` is empty
    in runs of format 1.
    """

    id: int
    time: float
    app: str
    revision: int
    is_busy: bool
    is_undone: bool
    location: str


class KeywordDelta(NamedTuple):
    """What a write changed in a file's keywords, and the keywords that it `kept`."""

    added: Sequence[str]
    removed: Sequence[str]
    was_unconfirmed: Sequence[str]
    kept: Sequence[str]
    copied: Sequence[Sequence[str]] = ()
    """The (field, value) pairs of `Change.copied`. Format 1 has none, nor of `dropped`."""
    dropped: Sequence[Sequence[str]] = ()


class LogEffect(NamedTuple):
    """The verdicts that a write closes or a reversal reopens, and its unconfirmed keywords."""

    accepted: Sequence[str] = ()
    rejected: Sequence[str] = ()
    suggested: Sequence[str] = ()


class Reversal(NamedTuple):
    """An undo of a write, at the paths that it had then. `file_hash` is from before the undo."""

    photo: str
    file: str
    file_hash: str | None
    effect: LogEffect


class Write(NamedTuple):
    """One write of keywords to `file`, for `photo`.

    `identity` is None if the photo had no fingerprint, and `effect` is None in format 1. The sink
    defines `mtime_ns`, the two hashes and the splices; `old_hash` is None for a new file.
    """

    photo: str
    file: str
    identity: str | None
    mtime_ns: int | None
    old_hash: str | None
    new_hash: str
    keywords: KeywordDelta
    effect: LogEffect | None
    tracked_file: int | None = None
    reversal: Reversal | None = None


class Journal:
    """A write-ahead log: a write or reversal is stored before it is made."""

    def __init__(self) -> None:
        self._database = Database(get_data_directory() / "journal.sqlite", MIGRATIONS)

    @contextmanager
    def acquire_lock(self, on_wait: Callable[[], None] | None) -> Iterator[bool]:
        """Exclude other writers, and yield whether the lock is held.

        If another run holds it, call `on_wait` and block, or with `on_wait=None` yield False. The
        system releases the lock when its process is killed.
        """
        from filelock import FileLock, Timeout

        lock = FileLock(self._database.path.with_name("writing.lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if on_wait:
                on_wait()
                lock.acquire()
        try:
            yield lock.is_locked
        finally:
            self._database.close()
            lock.release()

    def start_run(self, app: str, revision: int, location: str) -> int:
        """Add a busy run, and return its id."""
        with self._database.transaction() as connection:
            sql = "INSERT INTO runs (made, app, step, busy, location) VALUES (?, ?, ?, 1, ?)"
            return insert(connection, sql, [time.time(), app, revision, os.fsencode(location)])

    def resume_run(self, run: int) -> None:
        """Mark `run` as busy again, before its writes are reverted."""
        with self._database.transaction() as connection:
            connection.execute("UPDATE runs SET busy = 1 WHERE id = ?", [run])

    def finish_run(self, run: int, *, is_undone: bool = False) -> None:
        """Mark `run` as not busy: none of its writes and reversals is in doubt."""
        with self._database.transaction() as connection:
            sql = "UPDATE runs SET busy = 0, undone = undone OR ? WHERE id = ?"
            connection.execute(sql, [is_undone, run])

    def add_write(self, run: int, write: Write, splices: Sequence[Splice]) -> int:
        """Store `write` with the `splices` that revert it, and return its id."""
        packed = b"".join(_SPLICE_HEADER.pack(*s[:2], len(s.data)) + s.data for s in splices)
        row = {
            "run": run,
            "photo": os.fsencode(write.photo),
            "file": os.fsencode(write.file),
            "identity": write.identity,
            "modified_ns": write.mtime_ns,
            "old_hash": write.old_hash,
            "new_hash": write.new_hash,
            "keywords": json.dumps(_encode_lists(write.keywords, _DELTA_KEYS)),
            "effect": json.dumps(_encode_lists(write.effect or LogEffect(), _EFFECT_KEYS)),
            "splices": zlib.compress(packed),
        }
        sql = f"INSERT INTO writes ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        with self._database.transaction() as connection:
            return insert(connection, sql, list(row.values()))

    def delete_write(self, write: int) -> None:
        """Delete a write that was not made."""
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM writes WHERE id = ?", [write])

    def set_reversal(self, write: int, reversal: Reversal | None) -> None:
        """Record that `write` is about to be reverted, or with None that it was not."""
        stored = reversal and json.dumps(
            {
                "photo": reversal.photo,
                "file": reversal.file,
                "hash": reversal.file_hash,
                "effect": _encode_lists(reversal.effect, _EFFECT_KEYS),
            }
        )
        with self._database.transaction() as connection:
            connection.execute("UPDATE writes SET reversal = ? WHERE id = ?", [stored, write])

    def mark_logged(self, tracked_files: Mapping[int, int]) -> None:
        """Store the tracked file of each logged write, and delete those that were reverted."""
        with self._database.transaction() as connection:
            connection.executemany(
                "UPDATE writes SET tracked_file = ? WHERE id = ?",
                ((file, write) for write, file in tracked_files.items()),
            )
            connection.executemany(
                "DELETE FROM writes WHERE id = ? AND reversal IS NOT NULL",
                ((write,) for write in tracked_files),
            )

    def delete_empty_runs(self) -> None:
        """Delete the finished runs that have no writes."""
        condition = "NOT busy AND NOT EXISTS (SELECT 1 FROM writes WHERE run = runs.id)"
        if self._database.query(f"SELECT 1 FROM runs WHERE {condition}"):
            with self._database.transaction() as connection:
                connection.execute(f"DELETE FROM runs WHERE {condition}")

    def list_runs(self) -> list[Run]:
        """Return all runs, latest first."""
        rows = self._database.query(
            "SELECT id, made, app, step, busy, undone, location FROM runs ORDER BY id DESC"
        )
        return [
            Run(run, made, app, step, bool(busy), bool(undone), os.fsdecode(location))
            for run, made, app, step, busy, undone, location in rows
        ]

    def read_writes(self, run: int, *, only_unlogged: bool = False) -> dict[int, Write]:
        """Return the writes of `run` by id, in the order in which they were made."""
        condition = " AND (tracked_file IS NULL OR reversal IS NOT NULL)" * only_unlogged
        rows = self._database.query(
            "SELECT id, photo, file, identity, modified_ns, old_hash, new_hash, keywords, effect, "
            f"tracked_file, reversal FROM writes WHERE run = ?{condition} ORDER BY id",
            [run],
        )
        return {row[0]: _decode_write(*row[1:]) for row in rows}

    def read_splices(self, write: int) -> list[Splice]:
        """Return the splices that restore the bytes from before `write`."""
        ((stored,),) = self._database.query("SELECT splices FROM writes WHERE id = ?", [write])
        packed, position, splices = zlib.decompress(stored), 0, []
        while position < len(packed):
            offset, length, byte_count = _SPLICE_HEADER.unpack_from(packed, position)
            position += _SPLICE_HEADER.size + byte_count
            splices.append(Splice(offset, length, packed[position - byte_count : position]))
        return splices

    def close(self) -> None:
        """Close the connection. The next use opens it again."""
        self._database.close()


def _encode_lists(value: object, keys: Mapping[str, str]) -> dict[str, Sequence[str]]:
    return {key: getattr(value, field) for field, key in keys.items()}


def _decode_lists(stored: Mapping[str, list[str]], keys: Mapping[str, str]) -> dict[str, Any]:
    return {field: tuple(stored.get(key, ())) for field, key in keys.items()}


def _decode_write(*row: Any) -> Write:
    photo, file, identity, mtime_ns, old_hash, new_hash, delta, effect, tracked_file, stored = row
    reversal = None
    if stored:
        fields = json.loads(stored)
        reversal_effect = LogEffect(**_decode_lists(fields["effect"], _EFFECT_KEYS))
        reversal = Reversal(fields["photo"], fields["file"], fields["hash"], reversal_effect)
    return Write(
        os.fsdecode(photo),
        os.fsdecode(file),
        identity,
        mtime_ns,
        old_hash,
        new_hash,
        KeywordDelta(**_decode_lists(json.loads(delta), _DELTA_KEYS)),
        effect and LogEffect(**_decode_lists(json.loads(effect), _EFFECT_KEYS)),
        tracked_file,
        reversal,
    )
