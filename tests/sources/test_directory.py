import json
import os
import subprocess
import sys
import time

import pytest

from tagkin.apps import shot_reader
from tagkin.errors import InputError
from tagkin.filesystem import traversal
from tagkin.sources.registry import list_photos, read_source
from tests.sources.builders import (
    RecordingReporter,
    build_subject_packet,
    read_keywords_by_path,
    write_file,
    write_jpeg,
)

requires_posix = pytest.mark.skipif(os.name == "nt", reason="needs links and POSIX change times")


def test_system_and_preview_directories_are_skipped(tmp_path):
    for name in (
        *("@eaDir/a.jpg/thumb.jpg", "#recycle/a.jpg", "$RECYCLE.BIN/a.jpg", ".Trashes/a.jpg"),
        *("My Previews.lrdata/a.jpg", "._a.jpg", "film.mov", "jpg", "a.JPG", "trip.jpg/b.jpeg"),
    ):
        write_jpeg(tmp_path / name)
    assert list(read_keywords_by_path(tmp_path)) == ["a.JPG", "trip.jpg/b.jpeg"]


@requires_posix
def test_links_are_followed_once_and_never_upwards(tmp_path):
    root = tmp_path / "library"
    for photo in (root / "z/a.jpg", tmp_path / "drive/b.jpg", tmp_path / "private/c.jpg"):
        write_jpeg(photo)
    links = {"again": "z", "drive": "../drive", "z/loop": "..", "up": "..", "gone.jpg": "nothing"}
    for name, target in {**links, "self": "self"}.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe.jpg")
    reporter = RecordingReporter()
    assert list(read_keywords_by_path(root, reporter)) == ["z/a.jpg", "drive/b.jpg"]
    assert "gone.jpg" in reporter.text and "self" in reporter.text


@pytest.mark.skipif(sys.platform != "linux", reason="other systems reject such a name")
def test_undecodable_file_name_is_read(tmp_path):
    name = os.fsdecode(b"Bl\xfcte.jpg")
    write_jpeg(tmp_path / name, build_subject_packet("flower"))
    assert read_keywords_by_path(tmp_path, cache={}) == {name: ["flower"]}


def test_unreadable_directory_is_reported(tmp_path, monkeypatch):
    write_jpeg(tmp_path / "forbidden/a.jpg")
    write_jpeg(tmp_path / "open/b.jpg")
    scandir = os.scandir

    def scandir_with_error(path):
        if str(path).endswith("forbidden"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(traversal.os, "scandir", scandir_with_error)
    reporter = RecordingReporter()
    assert list(read_keywords_by_path(tmp_path, reporter)) == ["open/b.jpg"]
    assert "forbidden" in reporter.text
    with pytest.raises(InputError, match="permissions"):
        read_source(tmp_path / "forbidden")


def test_raw_and_jpeg_are_one_photo(tmp_path):
    write_jpeg(tmp_path / "a.CR2", build_subject_packet("raw"))
    write_jpeg(tmp_path / "a.JPG", build_subject_packet("jpeg"))
    for name in ("b.nef", "b.tif", "c.jpg", "c.png"):
        write_jpeg(tmp_path / name)
    write_file(tmp_path / "b.xmp", build_subject_packet("side"))
    assert read_keywords_by_path(tmp_path) == {
        "a.JPG": ["jpeg", "raw"], "b.nef": ["side"], "b.tif": [], "c.jpg": [], "c.png": [],
    }  # fmt: skip
    photos = read_source(tmp_path).photos
    assert photos[0].companion_paths == (str(tmp_path / "a.CR2"),)
    assert list_photos(tmp_path) == [photo.path for photo in photos]
    assert read_keywords_by_path(tmp_path / "a.CR2") == {"a.CR2": ["jpeg", "raw"]}


def test_folder_names_option_adds_keywords(tmp_path):
    write_jpeg(tmp_path / "2019/Rome/DCIM/100CANON/a.jpg", build_subject_packet("Italy|Rome"))
    write_jpeg(tmp_path / "dogs/b.jpg")
    table = write_file(tmp_path / "t.csv", "photo\nimages/cats/a.jpg\nimages/dogs/b.jpg\n")
    assert list(read_keywords_by_path(tmp_path).values()) == [["Italy|Rome"], []]
    for source, expected in ((tmp_path, ["2019", "Italy|Rome"]), (table, ["cats"])):
        assert list(read_keywords_by_path(source, folder_names=True).values()) == [
            expected,
            ["dogs"],
        ]


def test_cache_skips_only_unchanged_files(tmp_path, monkeypatch):
    for name in "abc":
        write_jpeg(tmp_path / f"{name}.jpg", build_subject_packet(name))
    write_file(tmp_path / "a.xmp", b"<truncated")
    cache = {}
    expected = read_keywords_by_path(tmp_path, cache=cache)
    cache = json.loads(json.dumps(cache))
    revision, opened_paths, read_embedded = (
        cache["revision"],
        [],
        shot_reader.read_embedded_metadata,
    )
    monkeypatch.setattr(
        shot_reader, "read_embedded_metadata", lambda p: opened_paths.append(p) or read_embedded(p)
    )
    reporter = RecordingReporter()
    assert read_keywords_by_path(tmp_path, reporter, cache) == expected
    assert (opened_paths, cache["revision"]) == ([], revision) and "a.xmp" in reporter.text

    write_file(tmp_path / "b.xmp", build_subject_packet("new"))
    (tmp_path / "c.jpg").unlink()
    assert read_keywords_by_path(tmp_path, cache=cache) == {"a.jpg": ["a"], "b.jpg": ["new"]}
    assert opened_paths == [str(tmp_path / "b.jpg")]
    assert cache["revision"] != revision and "c.jpg" not in json.dumps(cache)
    (tmp_path / "b.xmp").unlink()
    assert read_keywords_by_path(tmp_path, cache=cache)["b.jpg"] == ["b"]


@requires_posix
def test_cache_detects_edit_with_same_size_and_mtime(tmp_path):
    photo, cache = write_jpeg(tmp_path / "a.jpg", build_subject_packet("dog")), {}
    status = photo.stat()
    read_keywords_by_path(tmp_path, cache=cache)
    time.sleep(0.02)
    os.utime(
        write_jpeg(photo, build_subject_packet("cat")), ns=(status.st_atime_ns, status.st_mtime_ns)
    )
    assert read_keywords_by_path(tmp_path, cache=cache) == {"a.jpg": ["cat"]}


def test_tables_and_cached_directories_import_no_slow_modules(tmp_path):
    write_jpeg(tmp_path / "a.jpg", build_subject_packet("dog"))
    write_file(tmp_path / "t.csv", "photo,keywords\na.jpg,dog\n")
    cache = {}
    read_source(tmp_path, cache=cache)
    script = f"""
import sys
from tagkin.sources.registry import read_source
for source in (".", "t.csv"):
    assert read_source(source, cache={cache!r}).photos[0].keywords == ("dog",)
assert not {{"numpy", "exiv2", "lxml", "PIL", "openpyxl"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0
