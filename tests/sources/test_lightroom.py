import os
import sqlite3
from contextlib import closing

import pytest

from tagkin.errors import InputError
from tagkin.keywords.exclusion import ExclusionFilter
from tagkin.keywords.vocabulary import build_vocabulary
from tagkin.photo import ReadingOptions
from tagkin.sources.registry import list_photos, read_source
from tests.sources.builders import (
    RecordingReporter,
    build_xmp_array,
    build_xmp_packet,
    write_file,
    write_jpeg,
)

# The columns that public descriptions of the catalog agree on.
CATALOG_SQL = """
PRAGMA journal_mode = WAL;
CREATE TABLE AgLibraryRootFolder (
    id_local INTEGER PRIMARY KEY, absolutePath, relativePathFromCatalog);
CREATE TABLE AgLibraryFolder (id_local INTEGER PRIMARY KEY, pathFromRoot, rootFolder);
CREATE TABLE AgLibraryFile (id_local INTEGER PRIMARY KEY, baseName, extension, folder);
CREATE TABLE Adobe_images (id_local INTEGER PRIMARY KEY, rootFile, masterImage, captureTime);
CREATE TABLE AgLibraryKeyword (id_local INTEGER PRIMARY KEY, name, parent, keywordType);
CREATE TABLE AgLibraryKeywordImage (image, tag);
INSERT INTO AgLibraryRootFolder VALUES (1, '/Volumes/Old/Photos/', '../Photos/');
INSERT INTO AgLibraryFolder VALUES (2, '', 1), (3, 'trip/', 1);
INSERT INTO AgLibraryFile VALUES (10, 'a', 'CR2', 2), (11, 'b', 'jpg', 3), (12, 'c', 'mov', 3);
INSERT INTO Adobe_images VALUES (20, 10, NULL, '1971-01-01T00:00:01.50'), (21, 11, NULL, NULL),
    (22, 12, NULL, NULL), (23, 11, 21, NULL);
INSERT INTO AgLibraryKeyword VALUES (30, NULL, NULL, NULL), (31, 'Animals', 30, NULL),
    (32, 'dog', 31, NULL), (33, 'Ann', 30, 'person'), (34, 'sea', 30, NULL);
INSERT INTO AgLibraryKeywordImage VALUES (20, 32), (20, 34), (22, 34), (23, 33);
"""


@pytest.fixture
def catalog(tmp_path):
    write_jpeg(tmp_path / "Photos/a.CR2")
    write_jpeg(tmp_path / "Photos/a.JPG")
    path = write_file(tmp_path / "Lightroom #1 100%/Main é.lrcat", b"")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(CATALOG_SQL)
    return path


def stat_catalog_files(catalog):
    return {p.name: (p.stat().st_size, p.stat().st_mtime_ns) for p in catalog.parent.iterdir()}


def test_reads_hierarchy_people_copies_and_pairs_without_modifying_files(tmp_path, catalog):
    sidecar = build_xmp_packet(
        build_xmp_array("dc:subject", "sea"), build_xmp_array("tagkin:Unconfirmed", "sea")
    )
    write_file(tmp_path / "Photos/a.xmp", sidecar)
    file_states = stat_catalog_files(catalog)
    a, b = read_source(catalog).photos
    assert (a.keywords, a.unconfirmed, a.taken) == (
        ("Animals|dog", "sea"),
        ("sea",),
        365 * 86400 + 1,
    )
    assert a.companion_paths == (str(tmp_path / "Photos/a.CR2"),)
    assert (b.keywords, b.people) == (("Ann",), ("Ann",))
    paths = [str(tmp_path / "Photos/a.JPG"), str(tmp_path / "Photos/trip/b.jpg")]
    assert [a.path, b.path] == list_photos(catalog) == paths
    assert stat_catalog_files(catalog) == file_states


def test_reads_write_ahead_log_while_the_catalog_is_locked(catalog):
    with closing(sqlite3.connect(catalog, isolation_level=None)) as lightroom:
        lightroom.execute("PRAGMA locking_mode = EXCLUSIVE")
        lightroom.execute("UPDATE AgLibraryKeyword SET name = 'lake' WHERE name = 'sea'")
        lightroom.execute("BEGIN")
        lightroom.execute("DELETE FROM AgLibraryKeywordImage")
        file_states = stat_catalog_files(catalog)
        assert read_source(catalog).photos[0].keywords == ("Animals|dog", "lake")
        assert stat_catalog_files(catalog) == file_states


def test_reads_older_schema_without_keyword_type(catalog):
    with closing(sqlite3.connect(catalog)) as database:
        database.execute("ALTER TABLE AgLibraryKeyword DROP COLUMN keywordType")
    photo = read_source(catalog).photos[1]
    assert (photo.keywords, photo.people) == (("Ann",), ())


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("DROP TABLE AgLibraryFile", "no such table"),
        ("UPDATE AgLibraryKeyword SET parent = 32 WHERE id_local = 31", "own parent"),
    ],
)
def test_corrupt_catalog_raises(catalog, statement, message):
    with closing(sqlite3.connect(catalog)) as database:
        database.executescript(statement)
    with pytest.raises(InputError, match=message):
        read_source(catalog)
    with pytest.raises(InputError, match="not a database"):
        read_source(write_file(catalog, "text " * 100))


def test_reads_position_camera_and_lens(catalog):
    with closing(sqlite3.connect(catalog)) as database:
        database.executescript("""
            CREATE TABLE AgHarvestedExifMetadata (
                image, hasGPS, gpsLatitude, gpsLongitude, cameraModelRef, lensRef);
            CREATE TABLE AgInternedExifCameraModel (id_local, value);
            CREATE TABLE AgInternedExifLens (id_local, value);
            INSERT INTO AgHarvestedExifMetadata VALUES (20, 1, 59.9, -10.7, 1, 1),
                (21, 0, 1.0, 2.0, NULL, 2);
            INSERT INTO AgInternedExifCameraModel VALUES (1, 'X-T5');
            INSERT INTO AgInternedExifLens VALUES (1, 'XF23mmF2'), (2, '----');
        """)
    a, b = read_source(catalog).photos
    assert (a.coordinates, a.camera, a.lens) == ((59.9, -10.7), "X-T5", "XF23mmF2")
    assert not any(b.capture)


def test_keyword_excluded_from_export_is_private_but_its_children_are_learned(catalog):
    with closing(sqlite3.connect(catalog)) as database:
        database.executescript("""
            ALTER TABLE AgLibraryKeyword ADD COLUMN includeOnExport DEFAULT 1;
            UPDATE AgLibraryKeyword SET includeOnExport = 0 WHERE id_local IN (30, 31, 34);
            UPDATE AgLibraryKeyword SET parent = 31 WHERE id_local = 34;
        """)
    photos = read_source(catalog).photos
    vocabulary = build_vocabulary(photos, ReadingOptions(include=("Animals",)))
    assert vocabulary.keywords == ["Animals|dog"]
    assert vocabulary.left_out["Animals|sea"] == "private"
    assert ExclusionFilter(photos, ReadingOptions()).filter_photo(photos[0]).keywords == ("dog",)


@pytest.mark.skipif(os.name == "nt", reason="the drive letter is native there")
@pytest.mark.parametrize("name", ["Photos", "Elsewhere"])
def test_windows_root_is_remapped_or_reported(tmp_path, catalog, name):
    write_jpeg(tmp_path / "Photos/trip/b.jpg")
    with closing(sqlite3.connect(catalog)) as database, database:
        database.execute(
            "UPDATE AgLibraryRootFolder SET absolutePath = ?, relativePathFromCatalog = NULL",
            [f"D:/Users/Ann/{name}/"],
        )
    reporter = RecordingReporter()
    path = read_source(catalog, reporter=reporter).photos[1].path
    is_found = name == "Photos"
    root = tmp_path if is_found else "/D:/Users/Ann"
    assert path == f"{root}/{name}/trip/b.jpg"
    assert ("made on Windows" in reporter.text) != is_found
    assert "c.mov" in reporter.text
