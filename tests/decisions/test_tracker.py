"""A decision follows its file through moves, and never passes to a copy."""

import shutil
import time

import pytest

from tests.decisions.builders import get_decided_keywords
from tests.sinks.builders import build_subject

DECIDED, UNDECIDED = ["secret", "sun"], ["sun"]


@pytest.fixture
def decided(directory):
    directory.decide("trip/a.jpg", "secret", True)
    time.sleep(0.02)  # File times come from a coarser clock than the decision's.
    return directory


def copy_photo(directory, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    for suffix in ("", ".xmp"):
        shutil.copy2(directory / f"trip/a.jpg{suffix}", f"{target}{suffix}")


def move_to_another_disk(source, target):
    shutil.copytree(source, target)
    shutil.rmtree(source)


@pytest.mark.parametrize("move", [shutil.move, move_to_another_disk])
def test_decision_follows_a_moved_library(decided, tmp_path, move):
    move(decided.path, tmp_path / "moved")
    assert get_decided_keywords(tmp_path / "moved", "a.jpg") == DECIDED


def test_decision_follows_a_file_that_was_rewritten_and_renamed(decided):
    (decided / "trip/a.jpg").unlink()
    decided.photo("trip/a.jpg", build_subject("embedded"))
    decided.rename("trip/a.jpg", "other/renamed.jpg")
    assert get_decided_keywords(decided.path, "renamed.jpg") == DECIDED


@pytest.mark.parametrize("copy", ["photos/trip/copy.jpg", "client/a.jpg", "client/trip/a.jpg"])
def test_decision_does_not_pass_to_a_copy(decided, tmp_path, copy):
    copy_photo(decided, tmp_path / copy)
    source = tmp_path / copy.partition("/")[0]
    assert get_decided_keywords(source, copy) == UNDECIDED
    assert get_decided_keywords(decided.path, "trip/a.jpg") == DECIDED
    (decided / "trip/a.jpg").unlink()
    assert get_decided_keywords(source, copy) == UNDECIDED


def test_unseen_copy_is_not_taken_for_a_renamed_library(decided, tmp_path):
    shutil.copytree(decided.path, tmp_path / "client")
    decided.path.rename(tmp_path / "renamed")
    assert get_decided_keywords(tmp_path / "client", "a.jpg") == UNDECIDED
    assert get_decided_keywords(tmp_path / "renamed", "a.jpg") == DECIDED


def test_single_copy_is_not_taken_for_an_unmounted_library(decided, tmp_path):
    copy_photo(decided, tmp_path / "client/a.jpg")
    (tmp_path / "far/away").mkdir(parents=True)
    decided.path.rename(tmp_path / "far/away/photos")
    assert get_decided_keywords(tmp_path / "client", "a.jpg") == UNDECIDED


def test_original_takes_its_decision_back_from_a_backup(decided, tmp_path):
    shutil.copytree(decided.path, tmp_path / "backup")
    (tmp_path / "far/away").mkdir(parents=True)
    unmounted = decided.path.rename(tmp_path / "far/away/photos")
    assert get_decided_keywords(tmp_path / "backup", "a.jpg") == DECIDED
    unmounted.rename(decided.path)
    assert get_decided_keywords(decided.path, "a.jpg") == DECIDED
    assert get_decided_keywords(tmp_path / "backup", "a.jpg") == UNDECIDED


def test_library_opened_through_a_link_has_the_same_decisions(decided, tmp_path):
    (tmp_path / "link").symlink_to(decided.path)
    assert get_decided_keywords(tmp_path / "link", "a.jpg") == DECIDED
    assert get_decided_keywords(decided.path, "a.jpg") == DECIDED


def test_decision_stays_with_the_picture_when_names_are_swapped(decided):
    for old, new in ("ac", "ba", "cb"):
        decided.rename(f"trip/{old}.jpg", f"trip/{new}.jpg")
    assert get_decided_keywords(decided.path, "a.jpg") == UNDECIDED
    assert get_decided_keywords(decided.path, "b.jpg") == DECIDED


def test_decision_follows_a_file_that_was_edited_in_place_and_renamed(decided):
    photo = decided / "trip/a.jpg"
    photo.write_bytes(photo.read_bytes())
    decided.rename("trip/a.jpg", "other/renamed.jpg")
    assert get_decided_keywords(decided.path, "renamed.jpg") == DECIDED
