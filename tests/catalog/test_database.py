import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tagkin.catalog.database import Database
from tagkin.errors import StorageError

VERSION_1_MIGRATIONS = [["CREATE TABLE notes (text TEXT)"]]
VERSION_2_MIGRATIONS = [
    *VERSION_1_MIGRATIONS,
    ["ALTER TABLE notes ADD COLUMN stars INTEGER DEFAULT 3"],
]


def insert_notes(database, *texts):
    with database.transaction() as connection:
        connection.executemany("INSERT INTO notes (text) VALUES (?)", zip(texts))


@pytest.fixture
def path(tmp_path):
    database = Database(tmp_path / "notes.sqlite", VERSION_1_MIGRATIONS)
    insert_notes(database, "one")
    insert_notes(database, "two")
    database.close()
    return database.path


def test_migration_creates_a_backup(path):
    assert Database(path, VERSION_2_MIGRATIONS).query("SELECT * FROM notes") == [
        ("one", 3),
        ("two", 3),
    ]
    with closing(sqlite3.connect(f"{path}.format-1")) as backup:
        assert backup.execute("SELECT * FROM notes").fetchall() == [("one",), ("two",)]


def test_newer_format_is_rejected_and_unchanged(path):
    Database(path, VERSION_2_MIGRATIONS).query("SELECT 1")
    before = path.read_bytes()
    with pytest.raises(StorageError, match=r"Upgrade tagkin\.\n.*newer tagkin"):
        Database(path, VERSION_1_MIGRATIONS).query("SELECT 1")
    assert path.read_bytes() == before


def test_failed_transaction_is_rolled_back(path):
    database = Database(path, VERSION_1_MIGRATIONS)
    with pytest.raises(KeyboardInterrupt), database.transaction() as connection:
        connection.execute("DELETE FROM notes")
        raise KeyboardInterrupt
    assert len(database.query("SELECT * FROM notes")) == 2


CORRUPTIONS = {
    "emptied": lambda data: b"",
    "overwritten": lambda data: b"x" * len(data),
    "truncated": lambda data: data[:5000],
    "one page": lambda data: data[:4096] + b"\xff" * (len(data) - 4096),
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_database_is_restored_from_backup(path, corruption):
    path.write_bytes(CORRUPTIONS[corruption](path.read_bytes()))
    assert Database(path, VERSION_1_MIGRATIONS).query("SELECT * FROM notes") == [("one",), ("two",)]


@pytest.mark.parametrize("corruption", ["overwritten", "one page"])
def test_corrupt_disposable_database_is_recreated(path, corruption):
    path.write_bytes(CORRUPTIONS[corruption](path.read_bytes()))
    assert Database(path, VERSION_1_MIGRATIONS, disposable=True).query("SELECT * FROM notes") == []


def test_corrupt_database_without_backup_raises_and_is_preserved(path):
    path.write_bytes(b"x" * 5000)
    path.with_name("notes.sqlite.backup").unlink()
    with pytest.raises(StorageError, match="no backup"):
        Database(path, VERSION_1_MIGRATIONS).query("SELECT * FROM notes")
    assert path.read_bytes() == b"x" * 5000


def test_full_disk_raises_and_preserves_rows(path):
    database = Database(path, VERSION_1_MIGRATIONS)
    database.query("PRAGMA max_page_count = 3")
    with pytest.raises(StorageError, match="free space"):
        insert_notes(database, "x" * 100_000)
    assert len(database.query("SELECT * FROM notes")) == 2


def test_concurrent_connections_create_and_write(tmp_path):
    with ThreadPoolExecutor(6) as executor:
        databases = [Database(tmp_path / "new.sqlite", VERSION_1_MIGRATIONS) for _ in range(6)]
        list(executor.map(insert_notes, databases, "abcdef"))
    assert sorted(databases[0].query("SELECT * FROM notes")) == list(zip("abcdef"))


def test_emptied_database_does_not_overwrite_the_backup(path):
    database = Database(path, VERSION_1_MIGRATIONS)
    database.query("SELECT 1")
    path.unlink()
    path.touch()
    insert_notes(database, "three")
    database.close()
    assert Database(path, VERSION_1_MIGRATIONS).query("SELECT * FROM notes")[:2] == [
        ("one",),
        ("two",),
    ]


def test_empty_backup_is_not_restored(path):
    path.write_bytes(b"")
    path.with_name("notes.sqlite.backup").write_bytes(b"")
    with pytest.raises(StorageError, match="both damaged"):
        Database(path, VERSION_1_MIGRATIONS).query("SELECT * FROM notes")


@pytest.mark.parametrize("disposable", [False, True])
def test_new_database_ignores_a_stale_write_ahead_log(tmp_path, disposable):
    killed = Database(tmp_path / "killed.sqlite", VERSION_1_MIGRATIONS)
    insert_notes(killed, "old")
    shutil.copy(f"{killed.path}-wal", tmp_path / "new.sqlite-wal")
    recreated = Database(tmp_path / "new.sqlite", VERSION_1_MIGRATIONS, disposable=disposable)
    assert recreated.query("SELECT * FROM notes") == []


def test_concurrent_repair_is_not_repeated(path, monkeypatch):
    path.write_bytes(CORRUPTIONS["one page"](path.read_bytes()))
    slow, fast = Database(path, VERSION_1_MIGRATIONS), Database(path, VERSION_1_MIGRATIONS)

    def repair_concurrently():
        insert_notes(fast, "three")

    monkeypatch.setattr(slow, "close", repair_concurrently)
    slow.query("SELECT * FROM notes")
    insert_notes(fast, "four")
    assert len(slow.query("SELECT * FROM notes")) == 4
    assert len(list(path.parent.glob("damaged-*.sqlite"))) == 1
