"""`apply DATABASE` and `undo DATABASE`, before and after the app has read the sidecars."""

import os
import time
from dataclasses import replace

import pytest

from tagkin import Library
from tagkin.catalog.decisions import EntryKind
from tagkin.decisions.resolver import resolve_photo
from tagkin.errors import InputError
from tagkin.operations.apply import _build_plan
from tests.apps.builders import DATABASE_NAMES, write_app_database
from tests.decisions.builders import record_decision
from tests.sinks.builders import BY_LIGHTROOM, PhotoDirectory, build_subject


class App:
    """A photo app whose database has the photo `a.nef`."""

    def __init__(self, name, directory):
        self.name, self.directory = name, directory
        self.photo = directory.photo("a.nef")
        self.sidecar = directory / ("a.xmp" if name == "lightroom" else "a.nef.xmp")
        self.database = directory.path.parent / "app/elsewhere" / DATABASE_NAMES[name]
        self.save_sidecar("old")
        self.set_tags("old")

    def save_sidecar(self, *keywords):
        self.directory.sidecar(self.sidecar.name, BY_LIGHTROOM, build_subject(*keywords))
        os.utime(self.sidecar, (time.time() + 1,) * 2)

    def set_tags(self, *keywords):
        write_app_database(self.database, self.directory.path, {"a.nef": keywords})

    def suggest(self, *keywords):
        def add_requests(builder, _):
            builder.add_keywords(builder.photos[0], keywords, confirmed=False)

        with Library.open(self.database) as library:
            return library.apply(_build_plan(library._workspace, add_requests, embed=False))

    def decide(self, keyword, accepted):
        record_decision(self.photo, keyword, accepted, self.database)

    def apply(self):
        with Library.open(self.database) as library:
            return library.apply(library.plan_apply())

    def undo(self):
        with Library.open(self.database) as library:
            return library.undo(library.plan_undo())

    def get_state(self):
        """Return the confirmed, the unconfirmed and the rejected keywords."""
        with Library.open(self.database) as library:
            (resolution,) = library._workspace.resolve_decisions().resolutions.values()
        rejected = [decision.keyword for decision in resolution.decisions if not decision.accepted]
        return sorted(resolution.photo.confirmed), sorted(resolution.photo.unconfirmed), rejected


@pytest.fixture
def app(request, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE", "LOCALAPPDATA", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    return App(getattr(request, "param", "digikam"), PhotoDirectory(tmp_path / "photos"))


@pytest.mark.parametrize("app", ["digikam", "darktable", "lightroom"], indirect=True)
def test_apply_writes_the_apps_sidecar_and_undo_restores_it(app, cli):
    app.directory.photo("not imported.nef")
    before, database = app.directory.contents(), app.database.read_bytes()
    table = app.directory.table([(app.photo, "sea"), (app.directory / "not imported.nef", "sea")])
    result = cli("apply", app.database, "--from", table, "--yes")
    assert result.out.splitlines()[:2] == [str(app.sidecar), "  + sea"]
    assert app.directory.contents().keys() == before.keys()
    assert app.directory.keywords("a.nef") == ["old", "sea"]
    assert "Nothing to write" in cli("apply", app.database).err
    assert "Undid" in cli("undo", app.database, "--yes").err
    assert app.directory.contents() == before and app.database.read_bytes() == database


def test_database_implies_its_app_whatever_its_directory_remembers(app):
    with Library.open(app.database.parents[2]) as library:
        library._workspace.catalog.set_setting(library.source, "app", "immich")
    assert Library.open(app.database).plan_apply().app == "digikam"
    with pytest.raises(InputError, match="implies --app digikam"):
        Library.open(app.database, app="immich").plan_apply()


def test_suggestion_is_unconfirmed_until_the_user_removes_it_in_the_app(app):
    app.suggest("sea")
    assert app.get_state() == (["old"], ["sea"], [])
    assert not app.suggest("sea").changes
    app.set_tags("old", "sea")
    assert app.get_state() == (["old"], ["sea"], [])
    app.set_tags("old")
    assert app.get_state() == (["old"], [], ["sea"])
    app.directory.library._workspace.resolve_decisions()
    assert app.get_state() == (["old"], [], ["sea"])


def test_app_that_reads_edits_and_saves_between_two_runs(app):
    app.suggest("sea", "sun")
    app.set_tags("old", "sun")
    app.save_sidecar("old", "sun")
    assert app.get_state() == (["old"], ["sun"], ["sea"])


def test_deleted_sidecar_is_no_rejection(app):
    app.suggest("sea")
    app.sidecar.unlink()
    assert app.get_state() == (["old"], [], [])


def test_written_decisions_hold_until_the_app_has_them_and_then_the_app_decides(app):
    app.decide("sea", True)
    app.decide("old", False)
    assert app.apply().changes
    assert app.get_state() == (["sea"], [], ["old"])
    outcome = app.apply()
    assert not outcome.changes and not outcome.skipped
    app.set_tags("sea")
    assert app.get_state() == (["sea"], [], ["old"])
    app.set_tags("old")
    assert app.get_state() == (["old"], [], ["sea"])


@pytest.mark.parametrize(
    ("app", "keyword", "tags"),
    [
        ("digikam", "sea", ["sea"]),
        ("digikam", "AC/DC", ["AC|DC"]),
        ("darktable", "Oslo, NO", ["Oslo", "NO"]),
        ("darktable", "Oslo, NO", ["Oslo"]),
    ],
    indirect=["app"],
)
def test_undone_suggestion_that_the_app_keeps_is_never_learned(app, keyword, tags):
    app.suggest(keyword)
    app.set_tags("old", *tags)
    assert app.undo().changes
    assert app.get_state() == (["old"], [keyword], [])
    app.save_sidecar("old", *tags)
    assert app.get_state() == (["old"], [keyword], [])


def test_keyword_that_the_user_adds_after_an_undo_is_learned(app):
    app.suggest("sea")
    app.undo()
    assert app.get_state() == (["old"], [], [])
    app.set_tags("old", "sea")
    assert app.get_state() == (["old", "sea"], [], [])


def test_rejected_suggestion_that_the_app_saves_again_is_never_learned(app):
    app.suggest("sea")
    app.set_tags("old", "sea")
    app.decide("sea", False)
    assert app.apply().changes
    assert app.get_state() == (["old"], [], ["sea"])
    app.save_sidecar("old", "sea")
    assert app.get_state()[:2] == (["old"], ["sea"])


def test_resolving_a_resolved_photo_observes_no_import(app):
    app.suggest("sea")
    workspace = Library.open(app.database)._workspace
    (resolution,) = workspace.resolve_decisions().resolutions.values()
    entries = workspace.decisions.log.get_entries([1])
    assert resolve_photo(resolution.source_photo, entries, workspace.source_view) == resolution
    imported = replace(resolution.source_photo, in_database=None)
    (observation,) = resolve_photo(imported, entries, workspace.source_view).observations
    assert observation.kind is EntryKind.IMPORT


def test_tags_that_only_the_database_has_are_named_and_kept(app):
    app.set_tags("old", "unsaved")
    (skip,) = app.suggest("sea").skipped
    assert str(app.database) in skip.reason and "Write Metadata to Files" in skip.reason
    app.decide("unsaved", False)
    (skip,) = app.apply().skipped
    assert "remove it in the app" in skip.reason


def test_status_proposes_apply(app):
    app.decide("sea", True)
    assert Library.open(app.database).status().next_step.command.startswith("tagkin apply")
