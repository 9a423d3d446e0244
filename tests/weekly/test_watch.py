import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest
import watchfiles

from tagkin import Library
from tests.weekly.builders import list_sidecars, move_into, read_unconfirmed, write_keywords

TIMEOUT_SECONDS = 120


@pytest.fixture
def start_watch(layout):
    """Return a function that starts a watch, which ends after a timeout so that no test hangs."""
    Library.open(layout.library).scan()
    stop = threading.Event()
    timer = threading.Timer(TIMEOUT_SECONDS, stop.set)
    timer.start()

    def start(**options):
        options = {"apply": True, "precision": 0.8, "debounce": 0.2, "stop": stop} | options
        return Library.open(layout.library, app="digikam").watch(**options)

    yield start
    timer.cancel()


def wait_for_photos(updates):
    return next(update for update in updates if update.n_new)


def collect_updates(start_watch, seconds, **options):
    """Return the updates of a watch that stops `seconds` after its first check."""
    stop = threading.Event()
    updates = start_watch(stop=stop, **options)
    first = next(updates)
    threading.Timer(seconds, stop.set).start()
    return [first, *updates]


def test_writes_only_to_new_photos(layout, start_watch):
    updates = start_watch()
    assert next(updates).n_new == 0
    shoot = move_into(layout.shoot, layout.library)
    (shoot / "broken.jpg").write_bytes(b"no picture")

    update = wait_for_photos(updates)

    assert update.n_new == len(update.outcome.changes) == len(read_unconfirmed(shoot)) == 6
    assert list_sidecars(layout.library) == list_sidecars(shoot)


def test_without_apply_suggestions_are_cached_and_nothing_is_written(
    layout, start_watch, monkeypatch
):
    from tagkin.learning.prediction import Prediction

    updates = start_watch(apply=False, precision=None)
    next(updates)
    move_into(layout.shoot, layout.library)
    assert len(wait_for_photos(updates).suggestions) == 6
    assert list_sidecars(layout.library) == []
    monkeypatch.setattr(Prediction, "predict_blocks", lambda *_: pytest.fail("not cached"))
    assert len(Library.open(layout.library).suggest(evidence=0)) == 18


def test_restart_handles_photos_that_were_scanned_meanwhile(layout, start_watch):
    next(start_watch())
    shoot = move_into(layout.shoot, layout.library)
    Library.open(layout.library).scan()
    wait_for_photos(start_watch())
    assert len(read_unconfirmed(shoot)) == 6


@pytest.mark.parametrize("removal", ["edit", "delete sidecars", "undo"])
def test_removed_keywords_are_not_written_again(cli, layout, start_watch, removal):
    shoot = move_into(layout.shoot, layout.library)
    wait_for_photos(start_watch())
    if removal == "undo":
        cli("undo", layout.library, "--yes")
    for sidecar in list_sidecars(shoot):
        if removal == "edit":
            write_keywords(sidecar.with_suffix(""), [])
        else:
            sidecar.unlink()
    shoot = shoot.rename(shoot.with_name("renamed"))
    second_shoot = move_into(layout.second_shoot, layout.library)

    wait_for_photos(start_watch())

    assert (len(read_unconfirmed(shoot)), len(read_unconfirmed(second_shoot))) == (0, 6)


def test_keywords_of_another_apply_are_not_written_again(cli, layout, start_watch):
    next(start_watch())
    shoot = move_into(layout.shoot, layout.library)
    cli("apply", shoot, "--precision", 0.8, "--yes")
    assert len(read_unconfirmed(shoot)) == 6
    cli("undo", shoot, "--yes")
    wait_for_photos(start_watch())
    assert list_sidecars(shoot) == []


def test_first_start_after_a_move_writes_to_no_old_photo(layout, tmp_path):
    Library.open(layout.library).scan()
    moved = layout.library.rename(tmp_path / "moved")
    shoot = move_into(layout.shoot, moved)
    updates = Library.open(moved, app="digikam").watch(apply=True, precision=0.8, debounce=0)

    assert next(updates).n_new == 6
    assert list_sidecars(moved) == list_sidecars(shoot) != []


def test_first_start_without_the_drive_writes_to_no_old_photo(layout, start_watch, tmp_path):
    unplugged = layout.library.rename(tmp_path / "unplugged")
    layout.library.mkdir()
    updates = start_watch()
    assert next(updates).error
    layout.library.rmdir()
    unplugged.rename(layout.library)
    assert next(update for update in updates if not update.error).n_new == 0
    assert list_sidecars(layout.library) == []


@pytest.mark.parametrize("embed", [False, True])
def test_own_writes_cause_no_loop(layout, start_watch, embed):
    shoot = move_into(layout.shoot, layout.library)
    time.sleep(0.3)
    updates = collect_updates(start_watch, 1.5, embed=embed, interval=0.3)
    assert [update.n_new for update in updates] == [6]
    assert len(read_unconfirmed(shoot)) == 6
    assert len(Library.open(layout.library).list_applies()) == 1


def test_photo_is_handled_once_it_is_fully_copied(layout, start_watch):
    source = min(layout.shoot.iterdir())
    content, target = source.read_bytes(), layout.library / source.name
    updates = start_watch(debounce=2, interval=0.1)
    next(updates)
    target.write_bytes(content[:-12])  # This much decodes already.
    is_complete = threading.Event()

    def finish_copy():
        with target.open("ab", buffering=0) as file:
            for byte in content[-12:]:
                time.sleep(0.2)
                file.write(bytes([byte]))
        is_complete.set()

    threading.Thread(target=finish_copy).start()
    update = wait_for_photos(updates)
    assert is_complete.is_set()
    assert [change.photo for change in update.outcome.changes] == [str(target)]


@pytest.mark.parametrize("has_mount_point", [False, True])
def test_unplugged_drive(layout, start_watch, tmp_path, has_mount_point):
    updates = start_watch()
    next(updates)
    unplugged = layout.library.rename(tmp_path / "unplugged")
    if has_mount_point:
        layout.library.mkdir()
    assert "drive" in next(updates).error
    move_into(layout.shoot, unplugged)
    if has_mount_point:
        layout.library.rmdir()
    unplugged.rename(layout.library)
    assert wait_for_photos(updates).n_new == 6
    move_into(layout.second_shoot, layout.library)
    assert wait_for_photos(updates).n_new == 6


def test_interval_finds_photos_without_notifications(layout, start_watch, monkeypatch, caplog):
    def fail(*_, **__):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(watchfiles, "watch", fail)
    updates = start_watch(interval=0.2)
    next(updates)
    shutil.copytree(layout.shoot, layout.library / "shoot")
    assert wait_for_photos(updates).n_new == 6
    assert "watch limit reached" in caplog.text


def test_skipped_write_is_tried_again(layout, start_watch):
    shoot = move_into(layout.shoot, layout.library)
    sidecar = shoot / f"{min(shoot.iterdir()).name}.xmp"
    sidecar.write_text("<not xmp")
    assert len(wait_for_photos(start_watch()).outcome.changes) == 5
    sidecar.unlink()
    assert len(wait_for_photos(start_watch()).outcome.changes) == 1


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["--apply", "--app", "digikam"], "Add --precision"),
        (["--apply", "--precision", 0.9], "--app"),
        (["--embed"], "Add --apply"),
        (["--interval", 0], "positive --interval"),
    ],
)
def test_invalid_arguments(cli, layout, arguments, remedy):
    result = cli("watch", layout.library, *arguments)
    assert result.status == 2 and remedy in result.err


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT])
def test_signal_stops_the_command(layout, signal_number):
    # A test run in the background inherits an ignored SIGINT.
    code = (
        "import signal, tagkin.cli; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "tagkin.cli.main()"
    )
    command = [sys.executable, "-c", code, "watch", layout.library, "--features", "color-moments"]
    with subprocess.Popen(
        [*command, "--debounce", "0"], stderr=subprocess.PIPE, text=True
    ) as process:
        assert any("84 new photos" in line for line in process.stderr)
        process.send_signal(signal_number)
        assert process.wait(TIMEOUT_SECONDS) == 0
        assert process.stderr.read().endswith("Stopped.\n")
