"""digiKam's and darktable's databases as sources."""

import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from urllib.parse import quote

import pytest

from tagkin.apps.databases import digikam
from tagkin.errors import InputError
from tagkin.keywords.vocabulary import build_vocabulary
from tagkin.photo import ReadingOptions
from tagkin.sources.registry import list_photos, read_source
from tests.sources.builders import (
    RecordingReporter,
    build_xmp_array,
    build_xmp_packet,
    create_database,
    write_file,
    write_jpeg,
)

TAKEN = datetime(2019, 6, 30, 14, 5, tzinfo=UTC).timestamp()
CAPTURE = (TAKEN, (59.9, -10.7), "Canon EOS R6", "RF50mm")


@pytest.fixture
def photos(tmp_path):
    for name in ("a.jpg", "a.cr2", "b.jpg", "trashed.jpg"):
        write_jpeg(tmp_path / "Photos/trip" / name)
    os.utime(tmp_path / "Photos/trip/b.jpg", (datetime(2024, 2, 3, 4, 5, 6).timestamp(),) * 2)
    return tmp_path / "Photos"


def create_digikam(directory, identifier, specific_path="/"):
    tags = [
        *((1, 0, "Animals"), (2, 1, "dog"), (3, 0, "People"), (4, 3, "Ann"), (5, 3, "Unbekannt")),
        *((6, 0, "_Digikam_Internal_Tags_"), (7, 6, "Color Label Red"), (8, 0, "auto")),
        *((9, 8, "cat"), (10, 0, "sea")),
    ]
    return create_database(
        directory / "digikam4.db",
        {
            "AlbumRoots(id, identifier, specificPath)": [(1, identifier, specific_path)],
            "Albums(id, albumRoot, relativePath)": [(1, 1, "/trip")],
            "Images(id, album, name, status)": [
                (1, 1, "a.jpg", 1),
                (2, 1, "a.cr2", 1),
                (3, 1, "b.jpg", 1),
                (4, 1, "trashed.jpg", 3),
                (5, 1, "clip.mp4", 1),
            ],
            "Tags(id, pid, name)": tags,
            "TagProperties(tagid, property)": [(4, "person"), (5, "person"), (5, "unknownPerson")],
            "ImageTags(imageid, tagid)": [(1, 2), (1, 4), (1, 5), (1, 7), (1, 9), (2, 10), (4, 2)],
            "ImageInformation(imageid, creationDate)": [
                (1, "2019-06-30T14:05:00.000"),
                (3, "2024-02-03T04:05:06.000"),
            ],
            "ImagePositions(imageid, latitudeNumber, longitudeNumber)": [(1, 59.9, -10.7)],
            "ImageMetadata(imageid, make, model, lens)": [(1, "Canon", "EOS R6", "RF50mm")],
        },
    )


def create_darktable(directory, film_roll, *, has_equipment_tables=False):
    tags = [
        *((1, "WHAT", 1), (2, "WHAT|dog", 0), (3, "secret", 2)),
        *((4, "darktable|format|jpg", None), (5, "mono", None)),
    ]
    create_database(directory / "data.db", {"tags(id, name, flags)": tags})
    columns, equipment = "maker, model, lens", ("Canon", "EOS R6", "RF50mm")
    tables = {}
    if has_equipment_tables:
        for table, name in zip(("makers", "models", "lens"), equipment, strict=True):
            tables[f"{table}(id, name)"] = [(1, name)]
        columns, equipment = "maker_id, model_id, lens_id", (1, 1, 1)
    taken = (62_135_596_800 + int(TAKEN)) * 10**6
    tables |= {
        "film_rolls(id, folder)": [(1, film_roll)],
        f"images(id, film_id, filename, version, flags, datetime_taken, latitude, longitude, "
        f"{columns})": [
            (1, 1, "a.cr2", 0, 1, taken, 59.9, -10.7, *equipment),
            (2, 1, "a.cr2", 1, 1, *[None] * 6),
            (3, 1, "b.jpg", 0, 8, 0, *[None] * 5),
            (4, 1, "trashed.jpg", 0, 256, *[None] * 6),
        ],
        "tagged_images(imgid, tagid)": [(1, 2), (1, 3), (1, 4), (2, 5), (3, 4)],
    }
    return create_database(directory / "library.db", tables)


def list_learned(photos):
    return sorted(build_vocabulary(photos, ReadingOptions()).keywords)


def test_digikam_gives_hierarchy_people_captures_and_pairs(photos):
    database = create_digikam(photos, f"volumeid:?path={quote(str(photos))}")
    reporter = RecordingReporter()
    collection = read_source(database, reporter=reporter)
    pair, untagged = collection.photos
    assert collection.kind == "digikam"
    assert (pair.path, *pair.companion_paths) == (
        str(photos / "trip/a.jpg"),
        str(photos / "trip/a.cr2"),
    )
    assert pair.keywords == ("Animals|dog", "People|Ann", "sea")
    assert pair.people == ("Ann",) and pair.capture == CAPTURE
    assert list_learned(collection.photos) == ["Animals|dog", "sea"]
    assert untagged.keywords == () and untagged.taken is None
    assert list_photos(database) == [pair.path, untagged.path]
    assert "clip.mp4" in reporter.text


@pytest.mark.parametrize(
    ("identifier", "specific_path"),
    [
        ("volumeid:?uuid=1234", "/Users/ann/Photos"),
        ("volumeid:?path=D:/Pictures/Photos", "/"),
        ("networkshareid:?mountpath=/absent/one&mountpath=/absent/Photos", "/"),
    ],
)
def test_digikam_collection_of_another_computer_is_found(photos, identifier, specific_path):
    database = create_digikam(photos.parent / "database", identifier, specific_path)
    assert list_photos(database)[0] == str(photos / "trip/a.jpg")


def test_renamed_digikam_collection_is_found_by_its_database(photos):
    database = create_digikam(photos, "volumeid:?path=/absent/Pictures")
    assert list_photos(database)[0] == str(photos / "trip/a.jpg")


def test_digikam_volume_is_used_only_if_it_is_unambiguous(tmp_path, monkeypatch):
    for volume in ("disk", "backup"):
        for name in ("a.jpg", "a.cr2", "b.jpg"):
            write_jpeg(tmp_path / volume / "Shoots/trip" / name)
    database = create_digikam(tmp_path / "database", "volumeid:?uuid=1234", "/Shoots")
    mount_points = [str(tmp_path / "disk")]
    monkeypatch.setattr(digikam, "_list_mount_points", lambda: mount_points)
    assert list_photos(database)[0] == str(tmp_path / "disk/Shoots/trip/a.jpg")
    mount_points.append(str(tmp_path / "backup"))
    assert not os.path.exists(list_photos(database)[0])


def test_reads_a_locked_database_with_pending_changes_and_modifies_nothing(photos):
    database = create_digikam(photos.parent / "database", f"volumeid:?path={quote(str(photos))}")
    with closing(sqlite3.connect(database, isolation_level=None)) as app:
        app.execute("PRAGMA journal_mode = WAL")
        app.execute("INSERT INTO ImageTags VALUES (3, 10)")
        app.execute("BEGIN EXCLUSIVE")
        app.execute("INSERT INTO ImageTags VALUES (3, 2)")
        before = {path: path.stat().st_mtime_ns for path in database.parent.iterdir()}
        assert read_source(database).photos[1].keywords == ("sea",)
        assert {path: path.stat().st_mtime_ns for path in database.parent.iterdir()} == before


@pytest.mark.parametrize("has_equipment_tables", [False, True])
def test_darktable_gives_private_tags_duplicates_and_captures(photos, has_equipment_tables):
    library = create_darktable(
        photos.parent / "config", str(photos / "trip"), has_equipment_tables=has_equipment_tables
    )
    pair, untagged = read_source(library).photos
    assert pair.path == str(photos / "trip/a.jpg")
    assert pair.keywords == ("WHAT|dog", "secret", "mono")
    assert pair.private == ("WHAT", "secret") and pair.capture == CAPTURE
    assert list_learned([pair, untagged]) == ["WHAT|dog", "mono"]
    assert untagged.keywords == () and untagged.taken is None


@pytest.mark.parametrize("film_roll", ["/Users/ann/Photos/trip", "D:\\Photos\\trip"])
def test_film_roll_is_found_only_in_a_directory_that_has_its_files(photos, film_roll):
    write_jpeg(photos.parent / "config/Photos/trip/other.jpg")
    library = create_darktable(photos.parent / "config", film_roll)
    assert list_photos(library)[0] == str(photos / "trip/a.jpg")


def test_marks_in_the_sidecar_apply_to_a_keyword_that_the_app_has_split(photos):
    fields = (build_xmp_array(name, "Animals/dog") for name in ("dc:subject", "tagkin:Unconfirmed"))
    write_file(photos / "trip/a.jpg.xmp", build_xmp_packet(*fields))
    pair, _ = read_source(create_digikam(photos, "volumeid:?path=/absent")).photos
    assert pair.confirmed == ("People|Ann", "sea")


def test_errors_name_the_file_and_the_remedy(photos):
    library = create_darktable(photos, str(photos / "trip"))
    (photos / "data.db").unlink()
    with pytest.raises(InputError, match=r"Copy data\.db .*\n.*data\.db is missing"):
        read_source(library)
    with pytest.raises(InputError, match=r"digikam4\.db as a digiKam database"):
        read_source(write_file(photos / "digikam4.db", b"corrupt" * 100))
