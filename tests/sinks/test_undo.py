import errno
import os
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from tagkin import Library
from tagkin.catalog.journal import Journal
from tagkin.errors import StorageError
from tagkin.filesystem.home import get_data_directory
from tests.sinks.builders import PhotoDirectory, build_bag, build_packet, build_subject, read_field


@pytest.fixture
def two_photos(directory):
    """A photo with a sidecar and one without."""
    directory.photo("trip/a.jpg")
    directory.photo("trip/b.jpg", build_subject("inside"))
    directory.sidecar("trip/a.jpg.xmp", build_subject("old"))
    return directory


BOTH_DOG = {"trip/a.jpg": ["dog"], "trip/b.jpg": ["dog"]}


def test_successive_undos_restore_exact_bytes(two_photos):
    states = [two_photos.contents()]
    for write in (lambda: two_photos.add(BOTH_DOG), lambda: two_photos.remove("trip/a.jpg", "old")):
        write()
        states.append(two_photos.contents())
    two_photos.add(BOTH_DOG)  # It changes nothing, so it is nothing to undo.
    for state in states[-2::-1]:
        two_photos.undo()
        assert two_photos.contents() == state
    assert two_photos.library.plan_undo().applied_at is None


def test_undo_after_app_edit_removes_only_added_keywords(two_photos):
    two_photos.add({"trip/a.jpg": ["Animals|dog", "old|town"]})
    sidecar = two_photos.sidecar(
        "trip/a.jpg.xmp",
        "<xmp:Rating>4</xmp:Rating>",
        build_subject("old", "town", "Animals", "dog", "theirs"),
        build_bag("lr:hierarchicalSubject", "Animals|dog", "old|town"),
    )
    (change,) = two_photos.undo().changes
    assert two_photos.keywords("trip/a.jpg") == ["old", "theirs"]
    assert b"Rating>4" in sidecar.read_bytes() and change.warning


def test_undo_after_app_edit_restores_unconfirmed_marks(directory):
    directory.photo("a.jpg")
    sidecar = directory.sidecar(
        "a.jpg.xmp", build_subject("x", "y"), build_bag("tagkin:Unconfirmed", "x", "y")
    )
    directory.decide("a.jpg", "x", False)
    directory.decide("a.jpg", "y", True)
    directory.write_decisions()
    sidecar.write_bytes(sidecar.read_bytes() + b"\n")
    directory.undo()
    assert sorted(directory.read("a.jpg").unconfirmed) == ["x", "y"]


def test_created_sidecar_is_kept_after_app_edit(two_photos):
    two_photos.add(BOTH_DOG)
    sidecar = two_photos.sidecar(
        "trip/b.jpg.xmp", build_subject("inside", "dog"), "<crs:Tint>3</crs:Tint>"
    )
    two_photos.undo()
    assert read_field(sidecar, "dc:subject") == ["inside"] and b"Tint" in sidecar.read_bytes()


@pytest.mark.parametrize("embed", [False, True])
def test_moved_and_renamed_files_are_found(two_photos, tmp_path, embed):
    before = two_photos.contents()
    two_photos.add(BOTH_DOG, embed=embed)
    two_photos.add({"trip/b.jpg": ["cat"]}, embed=embed)
    moved = PhotoDirectory(tmp_path / "elsewhere")
    (two_photos / "trip").rename(moved / "journey")
    for path in moved.path.glob("journey/b.*"):
        path.rename(path.with_name(path.name.replace("b", "c")))
    moved.undo()
    moved.undo()
    assert moved.contents() == {
        name.replace("trip", "journey").replace("b.", "c."): data for name, data in before.items()
    }


@pytest.mark.parametrize("embed", [False, True])
def test_undo_follows_a_renumbering(directory, embed):
    directory.photo("1.jpg")
    directory.photo("2.jpg", build_subject("dog"))
    directory.sidecar("2.jpg.xmp", build_subject("dog"))
    directory.add({"1.jpg": ["dog"]}, embed=embed)
    for path in sorted(directory.path.iterdir()):
        path.rename(path.with_name(f"{int(path.name[0]) - 1}{path.name[1:]}"))
    directory.undo()
    assert (directory.keywords("0.jpg"), directory.keywords("1.jpg")) == ([], ["dog"])


@pytest.mark.parametrize(("name", "embed"), [("1.jpg", True), ("1.nef", False)])
def test_undo_ignores_other_photo_with_deleted_photos_name(directory, name, embed):
    directory.photo(f"new/{name}")
    if embed:
        directory.photo(f"old/{name}", build_subject("dog"))
    else:  # RAW files can all have one size.
        directory.photo(f"old/{name}")
        os.utime(directory.sidecar(f"old/{name}.xmp", build_subject("dog")), (1e9, 1e9))
    directory.add({f"new/{name}": ["dog"]}, embed=embed)
    for path in list(directory.path.glob("new/*")):
        path.unlink()
    assert len(directory.undo().skipped) == 1
    assert directory.keywords(f"old/{name}") == ["dog"]


@pytest.mark.parametrize("embed", [False, True])
@pytest.mark.parametrize("new_name", ["0.tif", "below/0.tif", None])
def test_undo_ignores_other_photo_at_the_written_path(directory, embed, new_name):
    directory.photo("1.tif")
    directory.add({"1.tif": ["dog"]}, embed=embed)
    if embed:
        directory.photo("1.tif", build_subject("dog", "later"))
        directory.photo("2.tif", build_subject("dog", "other"))
    else:
        directory.sidecar("1.tif.xmp", build_subject("dog", "later"))
        directory.photo("2.tif")
        directory.sidecar("2.tif.xmp", build_subject("dog", "other"))
    directory.rename("1.tif", new_name or "../left.tif")
    directory.rename("2.tif", "1.tif")
    outcome = directory.undo()
    assert directory.keywords("1.tif") == ["dog", "other"]
    if new_name:
        assert directory.keywords(new_name) == ["later"] and not outcome.skipped
    else:
        assert "another photo" in outcome.skipped[0].reason


def test_undo_follows_swapped_names(directory):
    for name in ("a", "b"):
        directory.photo(f"{name}.tif")
        directory.sidecar(f"{name}.tif.xmp", build_subject(name))
    directory.add({"a.tif": ["dog"], "b.tif": ["cat"]})
    for old, new in ("ac", "ba", "cb"):
        directory.rename(f"{old}.tif", f"{new}.tif")
    directory.undo()
    assert (directory / "a.tif.xmp").read_bytes() == build_packet(build_subject("b"))
    assert (directory / "b.tif.xmp").read_bytes() == build_packet(build_subject("a"))


def test_two_copies_are_both_followed(directory):
    shutil.copy(directory.photo("a.jpg"), directory / "b.jpg")
    directory.add({"a.jpg": ["dog"], "b.jpg": ["dog"]})
    directory.rename("a.jpg", "c.jpg")
    directory.rename("b.jpg", "d.jpg")
    directory.undo()
    assert directory.contents().keys() == {"c.jpg", "d.jpg"}


def test_a_deleted_photos_copy_keeps_its_own_keyword(directory):
    shutil.copy(directory.photo("a.jpg"), directory / "copy.jpg")
    os.utime(directory.sidecar("copy.jpg.xmp", build_subject("dog")), (1e9, 1e9))
    directory.add({"a.jpg": ["dog"]})
    directory.rename("a.jpg", "../a.jpg")
    assert len(directory.undo().skipped) == 1 and directory.keywords("copy.jpg") == ["dog"]


def test_orphaned_sidecar_is_reverted(two_photos):
    two_photos.add(BOTH_DOG)
    (two_photos / "trip/b.jpg").rename(two_photos / "trip/c.jpg")
    assert not two_photos.undo().skipped and not (two_photos / "trip/b.jpg.xmp").exists()


def test_an_unreadable_photo_is_undone_only_while_its_file_is_as_written(directory):
    for name in ("a.nef", "b.nef", "c.nef"):
        (directory / name).write_bytes(name.encode())
    directory.add({name: [name, "dog"] for name in ("a.nef", "b.nef", "c.nef")})
    edited = directory.sidecar("b.nef.xmp", build_subject("dog", "theirs"))
    directory.rename("c.nef", "below/c.nef")
    assert [skip.path for skip in directory.undo().skipped] == [str(edited)]
    assert directory.contents().keys() == {"a.nef", "b.nef", "b.nef.xmp", "below/c.nef"}
    assert directory.keywords("b.nef") == ["dog", "theirs"]


def test_a_scanned_photo_is_not_hashed_again(two_photos, monkeypatch):
    Library.open(two_photos.path, features="color-moments").scan()
    hashed = []
    monkeypatch.setattr("tagkin.images.fingerprint.open_photo", hashed.append)
    two_photos.add(BOTH_DOG)
    assert len(two_photos.undo().changes) == 2 and hashed == []


def test_an_edited_photo_is_undone_rather_than_its_copy(directory):
    photo = directory.photo("a.jpg")
    directory.add({"a.jpg": ["dog"]}, embed=True)
    shutil.copy(photo, directory / "copy.jpg")
    directory.photo("a.jpg", build_subject("dog", "theirs"))
    directory.undo()
    assert (directory.keywords("a.jpg"), directory.keywords("copy.jpg")) == (["theirs"], ["dog"])


def test_undo_in_a_copied_directory_finds_nothing(two_photos, tmp_path):
    two_photos.add(BOTH_DOG)
    copy = PhotoDirectory(tmp_path / "photos-copy")
    shutil.copytree(two_photos.path, copy.path, dirs_exist_ok=True)
    assert copy.library.plan_undo().applied_at is None
    assert len(two_photos.undo().changes) == 2


def test_undo_in_subdirectory_keeps_other_writes_revertible(two_photos):
    two_photos.photo("other/c.jpg")
    before = two_photos.contents()
    two_photos.add({**BOTH_DOG, "other/c.jpg": ["dog"]})
    inner = type(two_photos.library).open(two_photos / "trip")
    assert len(inner.undo(inner.plan_undo()).changes) == 2
    assert two_photos.keywords("other/c.jpg") == ["dog"]
    two_photos.undo()
    assert two_photos.contents() == before


def test_skipped_write_is_retained_and_does_not_block_older_runs(two_photos):
    two_photos.add({"trip/b.jpg": ["cat"]})
    two_photos.add({"trip/a.jpg": ["dog"]})
    sidecar = two_photos / "trip/a.jpg.xmp"
    written = sidecar.read_bytes()
    sidecar.write_bytes(b"<broken")
    assert [skip.path for skip in two_photos.undo().skipped] == [str(sidecar)]
    two_photos.undo()
    assert not (two_photos / "trip/b.jpg.xmp").exists()
    sidecar.write_bytes(written)
    two_photos.undo()
    assert sidecar.read_bytes() == build_packet(build_subject("old"))


EXIT_AT_RENAME_SCRIPT = """
import os, sys
from tagkin.cli import main
rename = os.replace
def replace(old, new):
    if str(new).endswith("a.jpg.xmp"):
        if sys.argv[1] == "after":
            rename(old, new)
        os._exit(9)
    rename(old, new)
os.replace = replace
main(sys.argv[2:])
"""


def run_and_kill(kill_point, *arguments):
    command = [sys.executable, "-c", EXIT_AT_RENAME_SCRIPT, kill_point, *arguments, "--yes"]
    assert subprocess.run(command, capture_output=True).returncode == 9


@pytest.mark.parametrize("kill_point", ["before", "after"])
def test_killed_apply_is_reverted_without_temporary_files(two_photos, kill_point):
    before = two_photos.contents()
    table = two_photos.table([(str(two_photos / name), "dog") for name in BOTH_DOG])
    run_and_kill(kill_point, "apply", two_photos.path, "--from", table, "--app", "immich")
    assert two_photos.contents() != before
    two_photos.undo()
    assert two_photos.contents() == before and Journal().list_runs() == []


def test_killed_undo_resumes(two_photos):
    before = two_photos.contents()
    two_photos.add(BOTH_DOG)
    run_and_kill("before", "undo", two_photos.path)
    two_photos.undo()
    assert two_photos.contents() == before


def test_a_full_disk_ends_the_run_and_what_was_written_can_be_undone(two_photos, monkeypatch):
    before, plan, rename = two_photos.contents(), two_photos.plan(BOTH_DOG), os.replace

    def replace(old, new):
        if str(new).endswith("b.jpg.xmp"):
            raise OSError(errno.ENOSPC, "No space left on device")
        rename(old, new)

    with monkeypatch.context() as patch, pytest.raises(StorageError, match="disk is full"):
        patch.setattr(os, "replace", replace)
        two_photos.library.apply(plan)
    assert two_photos.contents().keys() == before.keys() and two_photos.keywords("trip/a.jpg") == [
        "dog",
        "old",
    ]
    two_photos.undo()
    assert two_photos.contents() == before


def test_two_applies_at_once_lose_no_keyword(two_photos):
    plans = [two_photos.plan(dict.fromkeys(BOTH_DOG, (word,))) for word in ("cat", "dog")]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda plan: two_photos.library.apply(plan), plans))
    assert two_photos.keywords("trip/b.jpg") == ["cat", "dog", "inside"]


def test_a_journal_of_format_1_still_undoes(directory):
    """The fixture was made in /photos, by adding `dog` to this sidecar."""
    fixture = Path(__file__).with_name("journal-format-1.sql")
    with closing(sqlite3.connect(get_data_directory() / "journal.sqlite")) as connection:
        connection.executescript(fixture.read_text("utf-8"))
    directory.photo("a.tif")
    shutil.copy(fixture.with_suffix(".xmp"), directory / "a.tif.xmp")
    assert directory.undo().changes[0].removed == ("dog",)
    assert (directory / "a.tif.xmp").read_bytes() == build_packet(build_subject("old"))


def test_a_newer_journal_is_refused_before_anything_is_written(two_photos):
    with closing(sqlite3.connect(get_data_directory() / "journal.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = two_photos.contents()
    with pytest.raises(StorageError, match="newer tagkin"):
        two_photos.add(BOTH_DOG)
    assert two_photos.contents() == before


def test_undo_previews_the_other_field_changes_that_it_reverts(directory):
    directory.photo("a.jpg")
    directory.sidecar("a.jpg.xmp", build_subject("old"))
    (change,) = directory.add({"a.jpg": ["sea"]}).changes
    (reversal,) = directory.library.plan_undo().changes
    assert ("digiKam:TagsList", "old") in change.copied
    assert (reversal.dropped, reversal.copied) == (change.copied, change.dropped)
