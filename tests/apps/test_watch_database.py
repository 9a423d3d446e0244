"""`watch DATABASE`, on photos whose color determines their keyword."""

import threading

import pytest
from PIL import Image

from tagkin import Library
from tagkin.operations.watch import triggers
from tests.apps.builders import DATABASE_NAMES, write_app_database
from tests.sinks.builders import BY_LIGHTROOM, PhotoDirectory, create_image, read_field

TIMEOUT_SECONDS = 120


class WatchedApp:
    def __init__(self, name, directory):
        self.directory = PhotoDirectory(directory / "photos")
        self.database = directory / "app" / DATABASE_NAMES[name]
        self._keywords_by_name = {}
        for index in range(6):
            for color in ("red", "blue"):
                self.add_photo(f"{color}{index}.nef", color, [color])
        self.add_photo("old.nef", "red")
        self.save_database()

    def add_photo(self, name, color, keywords=()):
        image = Image.new("RGB", (64, 48), color)
        image.paste(create_image(name))
        image.save(self.directory / name, "TIFF")
        self._keywords_by_name[name] = keywords

    def save_database(self):
        """Write in place, as the apps do, so that the file keeps its inode."""
        copy = self.directory.path.parent / "copy" / self.database.name
        write_app_database(copy, self.directory.path, self._keywords_by_name)
        self.database.parent.mkdir(exist_ok=True)
        for path in copy.parent.iterdir():
            self.database.with_name(path.name).write_bytes(path.read_bytes())


@pytest.fixture
def watch(request, tmp_path, monkeypatch):
    """An app, and the updates of a watch of its database after the first check."""
    monkeypatch.setattr(triggers, "_MAX_DATABASE_DUTY_CYCLE", 1)
    app, stop = WatchedApp(request.param, tmp_path), threading.Event()
    timer = threading.Timer(TIMEOUT_SECONDS, stop.set)
    timer.start()
    request.addfinalizer(timer.cancel)
    with Library.open(app.database, features="hsv") as library:
        library.scan()
        updates = library.watch(apply=True, precision=0.5, debounce=0, stop=stop)
        assert next(updates).n_new == 0
        yield app, updates


@pytest.mark.parametrize("watch", ["digikam", "lightroom"], indirect=True)
def test_only_newly_imported_photos_get_sidecars(watch):
    app, updates = watch
    app.add_photo("new.nef", "blue")
    is_lightroom = app.database.suffix == ".lrcat"
    sidecar = app.directory.sidecar("new.xmp" if is_lightroom else "new.nef.xmp", BY_LIGHTROOM)
    app.save_database()
    app.add_photo("not imported.nef", "blue")
    update = next(updates)
    assert update.n_new == len(update.outcome.changes) == 1, update
    assert list(app.directory.path.glob("*.xmp")) == [sidecar]
    assert read_field(sidecar, "tagkin:Unconfirmed") == ["blue"]


@pytest.mark.parametrize("watch", ["darktable"], indirect=True)
def test_sidecars_are_written_once_darktable_closes(watch):
    app, updates = watch
    (lock_file := app.database.with_suffix(".db.lock")).touch()
    app.add_photo("new.nef", "blue")
    app.save_database()
    assert "darktable is running" in next(updates).outcome.skipped[0].reason
    lock_file.unlink()
    assert [change.added for change in next(updates).outcome.changes] == [("blue",)]
