"""Query another program's SQLite database without writing to it or locking it."""

import os
import shutil
import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from tagkin.errors import InputError

# The database, its write-ahead log and its rollback journal.
_FILE_SUFFIXES = ("", "-wal", "-journal")
_MAX_ATTEMPTS = 3


def read_database[T](
    path: Path, query: Callable[[sqlite3.Connection], T], *, description: str, remedy: str
) -> T:
    """Return the result of `query`, retrying if the database's files change meanwhile.

    Raises `InputError`, whose message has the kind of file (`description`) and the `remedy`.
    """
    for _ in range(_MAX_ATTEMPTS):
        revisions = _get_file_revisions(path)
        try:
            result = _run_query(path, list(revisions), query)
        except (sqlite3.Error, OSError) as error:
            if _get_file_revisions(path) != revisions:
                continue
            raise InputError(
                f"Cannot read {path} as {description}: {error}.", remedy=remedy
            ) from error
        if _get_file_revisions(path) == revisions:
            return result
    raise InputError(
        f"{path} keeps changing.", remedy="Wait until the photo app is idle, or close it."
    )


def iter_rows(database: sqlite3.Connection, table: str) -> Iterator[dict[str, Any]]:
    """Yield all rows of `table`. A column that an older schema lacks reads as None."""
    cursor = database.execute(f"SELECT * FROM {table}")
    names = [column[0] for column in cursor.description]
    return (defaultdict(lambda: None, zip(names, row, strict=True)) for row in cursor)


def iter_optional_rows(database: sqlite3.Connection, table: str) -> Iterator[dict[str, Any]]:
    """Like `iter_rows`, but a table that does not exist has no rows."""
    if database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone():
        yield from iter_rows(database, table)


def to_float(value: object) -> float | None:
    """Return a column's value if it is a number. SQLite allows any type in any column."""
    return float(value) if isinstance(value, int | float) else None


def _get_file_revisions(path: Path) -> dict[str, tuple[int, int]]:
    """Return `(size, mtime_ns)` by suffix, for the database and each non-empty journal file."""
    revisions = {}
    for suffix in _FILE_SUFFIXES:
        with suppress(OSError):
            status = os.stat(f"{path.resolve()}{suffix}")
            if status.st_size or not suffix:
                revisions[suffix] = status.st_size, status.st_mtime_ns
    return revisions


def _run_query[T](path: Path, suffixes: list[str], query: Callable[[sqlite3.Connection], T]) -> T:
    with ExitStack() as stack:
        if len(suffixes) > 1:
            # SQLite can apply the journal of an open database only to a copy.
            directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="tagkin-"))
            copy_path = Path(directory, "database")
            for suffix in suffixes:
                shutil.copyfile(f"{path.resolve()}{suffix}", f"{copy_path}{suffix}")
            uri = copy_path.as_uri()
        else:
            # A read-only connection would take locks and create files; an immutable one does not.
            # The empty host keeps a Windows share's server in the path, where SQLite expects it.
            location = path.as_uri().removeprefix("file:")
            location = location if location.startswith("///") else f"//{location}"
            uri = f"file:{location}?mode=ro&immutable=1"
        return query(stack.enter_context(closing(sqlite3.connect(uri, uri=True))))
