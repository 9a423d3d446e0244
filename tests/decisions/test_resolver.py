"""Pending and closed decisions, through apply, undo, export and edits in a photo app."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tagkin import Library
from tagkin.errors import InputError
from tagkin.filesystem.home import get_data_directory
from tagkin.images import compute_fingerprint
from tests.decisions.builders import get_decided_keywords
from tests.sinks.builders import (
    BY_LIGHTROOM,
    PhotoDirectory,
    build_bag,
    build_packet,
    build_subject,
)

A, B = "trip/a.jpg", "trip/b.jpg"


def edit_in_app(directory, name, *keywords):
    directory.sidecar(f"{name}.xmp", build_subject(*keywords))


def open_review(directory):
    return Library.open(directory.path, features="color-moments").review()


@pytest.mark.parametrize("app", ["darktable", "immich"])
def test_edit_after_a_write_holds_for_any_app(directory, app):
    directory.decide(A, "sky", True)
    directory.write_decisions()
    edit_in_app(directory, A, "sun")
    assert directory.library.plan_apply(app=app).changes == ()
    assert get_decided_keywords(directory.path, A) == ["sun"]


def test_edit_after_an_interrupted_write_holds(directory, monkeypatch):
    for name in (A, B):
        directory.decide(name, "sky", True)
    rename = os.replace

    def interrupt_second_write(old, new):
        if str(new).endswith("b.jpg.xmp"):
            raise KeyboardInterrupt
        rename(old, new)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", interrupt_second_write)
        directory.write_decisions()
    edit_in_app(directory, A, "sun")
    directory.write_decisions()
    assert (directory.keywords(A), directory.keywords(B)) == (["sun"], ["sky", "sun"])


def test_rejecting_an_absent_keyword_never_removes_it_later(directory):
    with open_review(directory) as review:
        review.reject(review.photo_id(directory / A), "lake")
    edit_in_app(directory, A, "sun", "lake")
    assert directory.write_decisions().changes == ()


def test_rejection_stays_pending_if_the_file_gained_the_keyword_unseen(directory):
    with open_review(directory) as review:
        photo = review.photo_id(directory / A)
        edit_in_app(directory, A, "sun", "lake")
        review.reject(photo, "lake")
    assert directory.write_decisions().changes[0].removed == ("lake",)


def test_agreement_of_another_source_closes_nothing_here(directory):
    directory.decide(A, "sun", False)
    assert get_decided_keywords(directory.table([(str(directory / A), "sea")]), A) == ["sea"]
    assert directory.write_decisions().changes[0].removed == ("sun",)


def test_unreadable_sidecar_does_not_close_a_rejection(directory):
    directory.decide(A, "sun", False)
    (directory / f"{A}.xmp").write_text("<broken")
    directory.write_decisions()
    edit_in_app(directory, A, "sun")
    assert directory.write_decisions().changes[0].removed == ("sun",)


def test_undo_reopens_only_what_it_restores(directory):
    for name in (A, B):
        directory.decide(name, "sky", True)
    directory.write_decisions()
    edit_in_app(directory, A, "sun")
    directory.undo()
    assert [Path(change.photo).name for change in directory.write_decisions().changes] == ["b.jpg"]


def test_undo_of_a_table_does_not_revive_an_older_decision(directory):
    directory.decide(A, "sky", True)
    directory.write_decisions()
    edit_in_app(directory, A, "sun")
    directory.add({A: ["sky"]})
    directory.undo()
    assert directory.write_decisions().changes == ()


def test_reopening_another_photo_of_a_batch_revives_nothing(directory):
    with open_review(directory) as review:
        first, second = (review.photo_id(directory / name) for name in (A, B))
        review.decide([(first, "sky", True), (second, "sky", True)])
        directory.write_decisions()
        edit_in_app(directory, A, "sun")
        review.reopen(second, "sky")
    assert directory.write_decisions().changes == ()


def test_undo_redo_and_reopen_are_steps(directory):
    with open_review(directory) as review:
        photo = review.photo_id(directory / A)

        def has_sky():
            return "sky" in get_decided_keywords(directory.path, A)

        review.accept(photo, "sky")
        review.reject(photo, "sky")
        review.accept(photo, "sky")
        review.reopen(photo, "sky")
        assert not has_sky() and "sky" not in review.photo(photo).rejected
        review.undo()
        assert has_sky()
        review.undo()
        assert review.photo(photo).rejected == ("sky",)
        review.redo()
        assert has_sky()
        review.accept(photo, "sea")
        assert review.redo().number is None


def test_stale_plan_skips_a_changed_decision_and_a_replaced_picture(directory):
    directory.photo("trip/c.jpg")
    with open_review(directory) as review:
        review.accept(review.photo_id(directory / B), "sky")
        review.accept(review.photo_id(directory / A), "sky")
        plan = directory.library.plan_apply(app="darktable")
        review.undo()
    (directory / "trip/c.jpg").replace(directory / B)
    outcome = directory.library.apply(plan)
    assert (outcome.changes, outcome.run) == ((), None)
    assert sorted(Path(skip.path).name for skip in outcome.skipped) == ["a.jpg", "b.jpg"]


@pytest.fixture
def suggested(sample_library):
    """Return a library after `apply --precision`, and one of the changes."""
    library = Library.open(sample_library.directory, features="color-moments")
    outcome = library.apply(library.plan_apply(precision=0.8, app="darktable"))
    return library, next(change for change in outcome.changes if len(change.added) > 1)


def test_suggestion_deleted_in_the_app_counts_as_rejected(suggested):
    library, change = suggested
    deleted, *kept = change.added
    Path(change.file).write_bytes(build_packet(build_subject(*kept)))
    library.refresh()
    (photo,) = (photo for photo in library.keywords().photos if photo.path == change.photo)
    assert sorted(photo.unconfirmed) == sorted(kept)  # The app dropped the marks too.
    (suggestion,) = (s for s in library.suggest(top=20) if s.photo == change.photo)
    assert deleted not in [keyword.keyword for keyword in suggestion.keywords]


def test_suggestion_is_confirmed_in_the_spelling_that_the_app_gave_it(suggested):
    library, change = suggested
    moved, *others = change.added
    path = f"Subjects|{moved}"
    hierarchy = build_bag("lr:hierarchicalSubject", path)
    Path(change.file).write_bytes(build_packet(build_subject(*change.added), hierarchy))
    library.refresh()
    with library.review() as review:
        review.accept(review.photo_id(change.photo), path)
    library.apply(library.plan_apply(app="darktable"))
    (photo,) = (photo for photo in library.keywords().photos if photo.path == change.photo)
    assert (path in photo.keywords, sorted(photo.unconfirmed)) == (True, sorted(others))


def test_lost_sidecar_is_not_a_rejection(suggested):
    library, change = suggested
    Path(change.file).unlink()
    (again,) = (c for c in library.plan_apply(precision=0.8).changes if c.photo == change.photo)
    assert set(again.added) & set(change.added)


def test_rejected_embedded_keyword_is_removed_by_a_later_embed(directory):
    directory.photo("c.jpg", BY_LIGHTROOM, build_subject("old", "sun"))
    directory.decide("c.jpg", "old", False)
    directory.write_decisions()
    assert directory.library.plan_apply(app="darktable").changes == ()
    assert "--embed" in directory.library.plan_apply(app="lightroom").skipped[0].reason
    (change,) = directory.library.plan_apply(app="darktable", embed=True).changes
    assert change.embedded and change.removed == ("old",)


def test_undo_reports_a_keyword_that_an_app_copied_to_a_sidecar(directory):
    directory.photo("c.jpg")
    directory.add({"c.jpg": ["sky"]}, embed=True)
    edit_in_app(directory, "c.jpg", "sky")
    (skip,) = directory.undo().skipped
    assert skip.path.endswith("c.jpg.xmp") and "'sky'" in skip.reason


def test_any_listed_apply_can_be_undone(directory, cli):
    first = directory.add({A: ["sky"], B: ["sky"]}, app="immich").run
    directory.add({A: ["sea"]})
    lines = cli("undo", directory.path, "--list").out.splitlines()
    assert ["darktable" in lines[0], "immich" in lines[1], "2 files" in lines[1]] == [True] * 3
    assert cli("undo", directory.path, "--run", first, "--yes").status == 0
    assert (directory.keywords(A), directory.keywords(B)) == (["sea", "sun"], ["sun"])
    with pytest.raises(InputError, match="--list"):
        directory.library.plan_undo(first)


def test_format_1_closes_the_written_decision_and_keeps_the_other(directory):
    """The journal fixture added `dog` to `a.tif`, which the user has since removed."""
    tests = Path(__file__).parent.parent
    photo = directory.photo("a.tif")
    edit_in_app(directory, "a.tif", "old")
    with closing(sqlite3.connect(get_data_directory() / "journal.sqlite")) as journal, journal:
        journal.executescript((tests / "sinks/journal-format-1.sql").read_text("utf-8"))
        journal.execute("UPDATE runs SET step = 1")
        journal.execute("UPDATE writes SET photo = ?", [os.fsencode(photo)])
        journal.execute("UPDATE writes SET file = ?", [os.fsencode(f"{photo}.xmp")])
    with closing(sqlite3.connect(get_data_directory() / "catalog.sqlite")) as catalog, catalog:
        catalog.executescript((tests / "catalog/catalog-format-1.sql").read_text("utf-8"))
        catalog.execute("UPDATE decisions SET photo = ?", [compute_fingerprint(photo).identity])
        catalog.execute("UPDATE decisions SET keyword = 'dog' WHERE keyword = 'sea' AND step = 1")
    (change,) = directory.write_decisions().changes
    assert (change.added, change.removed) == (("Tiere|Bär",), ())
    assert (get_data_directory() / "journal.sqlite.format-1").exists()


def test_format_2_keeps_its_decisions_and_its_undo(tmp_path):
    """In /photos, `dog` was accepted and written on `a.tif`, and then `Tiere|Bär` accepted."""
    for name in ("catalog", "journal"):
        with closing(sqlite3.connect(get_data_directory() / f"{name}.sqlite")) as connection:
            script = Path(__file__).with_name(f"{name}-format-2.sql").read_text("utf-8")
            connection.executescript(script)
    directory = PhotoDirectory(tmp_path / "photos")
    directory.photo("a.tif")
    shutil.copy(Path(__file__).with_name("sidecar-format-2.xmp"), directory / "a.tif.xmp")
    assert directory.library.plan_apply(app="darktable").changes[0].added == ("Tiere|Bär",)
    directory.undo()
    assert (directory / "a.tif.xmp").read_bytes() == build_packet(build_subject("old"))
    assert set(directory.write_decisions().changes[0].added) == {"dog", "Tiere|Bär"}
