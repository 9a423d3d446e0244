"""The command line as a subprocess whose output streams are closed or full."""

import os
import subprocess
import sys

import pytest

from tagkin.demo import paint_library

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full and sh")


@pytest.fixture
def library(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    paint_library(tmp_path / "photos", 2, width=48)
    return tmp_path / "photos"


def run_tagkin(*arguments, redirect="", stdout=subprocess.PIPE):
    command = ["sh", "-c", f'"$@" {redirect}', "sh", sys.executable, "-m", "tagkin", *arguments]
    return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_broken_pipe_exits_without_error_message(library, closed_pipe):
    result = run_tagkin("keywords", library, stdout=closed_pipe)
    assert result.returncode == 1
    assert "Error" not in result.stderr


def test_apply_aborts_on_broken_pipe(library, tmp_path, closed_pipe):
    table = tmp_path / "table.csv"
    table.write_text("photo,keywords\nphotos/trip-01/scene-001.jpg,dog\n")
    result = run_tagkin(
        "apply", library, "--from", table, "--app", "immich", "--yes", stdout=closed_pipe
    )
    assert result.returncode == 1
    assert "Nothing was written" in result.stderr
    assert not list(library.rglob("*.xmp"))


def test_full_disk_on_stdout_is_reported(library):
    result = run_tagkin("keywords", library, redirect=">/dev/full")
    assert result.returncode == 2
    assert result.stderr.endswith("free space.\nNo space left on device.\n")


def test_closed_streams_are_tolerated(library):
    assert run_tagkin("keywords", library, "--format", "csv", redirect=">&-").returncode == 0
    assert (
        len(run_tagkin("keywords", library, "--format", "csv", redirect="2>&-").stdout.splitlines())
        == 3
    )
