import sqlite3
from contextlib import closing
from pathlib import Path

from tagkin.catalog.decisions import Catalog, EntryKind, FileLocation, FileStat, LogEntry
from tagkin.filesystem.home import get_data_directory


def test_appended_entries_read_back_and_change_the_revision():
    catalog = Catalog()
    entry = LogEntry(EntryKind.WRITE, 7, "Bär", True, target=3, scope="files", in_sidecar=True)
    catalog.append_step([LogEntry(EntryKind.DECIDE, 7, "dog")])
    revision = catalog.get_revision()
    step = catalog.append_step([entry], step_time=5.0)
    assert catalog.get_revision() == (step, 5.0) != revision
    assert Catalog().read_entries(step - 1) == [entry._replace(step=step, time=5.0)]


def test_locations_round_trip_with_any_path_and_inode():
    location = FileLocation("/caf\udce9.jpg", "/", FileStat(str(2**100), 1, 2, 3), "9", "hash", 4)
    (file,) = Catalog().put_locations([(None, "identity", location)])
    assert Catalog().read_files() == [(file, "identity")]
    assert [row[1:] for row in Catalog().read_locations()] == [(file, location)]


def test_setting_applies_to_subdirectories(tmp_path):
    Catalog().set_setting(tmp_path / "photos", "app", "digikam")
    assert Catalog().get_setting(tmp_path / "photos" / "2024", "app") == "digikam"
    assert Catalog().get_setting(tmp_path / "other", "app") is None


def test_format_1_is_backed_up_and_migrated():
    script = Path(__file__).with_name("catalog-format-1.sql").read_text("utf-8")
    with closing(sqlite3.connect(get_data_directory() / "catalog.sqlite")) as connection:
        connection.executescript(script)
    assert [(e.step, e.kind, e.file, e.keyword, e.accepted) for e in Catalog().read_entries()] == [
        (1, "decide", 1, "Tiere|Bär", True),
        (1, "decide", 1, "sea", True),
        (2, "decide", 1, "sea", False),
        (2, "finish", 1, "", False),
    ]
    assert Catalog().read_files() == [(1, "0" * 32)]
    assert Catalog().get_setting(Path("photos"), "app") == "digikam"
    with closing(sqlite3.connect(get_data_directory() / "catalog.sqlite.format-1")) as backup:
        assert backup.execute("SELECT count(*) FROM decisions").fetchone() == (3,)
