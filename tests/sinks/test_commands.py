import io

import pytest


@pytest.fixture
def apply(directory, cli):
    directory.photo("a.jpg")
    table = directory.table([("photos/a.jpg", "dog")])
    return lambda *options: cli("apply", directory.path, "--from", table, *options)


@pytest.mark.parametrize(("answer", "status", "written"), [("y\n", 0, 1), ("\n", 0, 0), ("", 2, 0)])
def test_apply_shows_the_change_and_asks(directory, apply, monkeypatch, answer, status, written):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    run = apply("--app", "immich")
    assert (run.status, run.out) == (status, "a.jpg.xmp\n  + dog\n")
    assert (directory / "a.jpg.xmp").exists() == written
    assert ("--yes" in run.err) == (status == 2)


def test_the_app_is_asked_for_once(directory, apply, cli):
    run = apply("--yes")
    assert run.status == 2 and "--app" in run.err
    assert apply("--yes", "--app", "aperture").status == 2
    assert apply("--yes", "--app", "immich", "--dry-run").out and len(directory.contents()) == 1
    apply("--yes", "--app", "immich")
    assert cli("undo", directory.path, "--yes").out == "a.jpg.xmp\n  - dog\n"
    assert "Nothing to undo" in cli("undo", directory.path).err
    assert "Wrote 1 file" in apply("--yes").err


def test_no_success_is_reported_for_what_lightroom_would_not_see(apply):
    run = apply("--app", "lightroom", "--yes")
    assert run.out == "" and "--embed" in run.err and "Nothing was written" in run.err


def test_bad_usage(directory, apply, cli):
    assert apply("--app", "immich", "--precision", "0.9").status == 2
    assert "not a directory" in cli("apply", directory / "a.jpg", "--app", "immich").err
