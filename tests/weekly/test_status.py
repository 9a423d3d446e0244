import json
import shlex

import pytest

from tagkin import Library
from tagkin.sources.file_reader import FileReader
from tests.decisions.builders import record_decision
from tests.weekly.builders import move_into


def test_counts_and_next_steps(cli, layout):
    def read_status():
        return json.loads(cli("status", layout.library, "--format", "json").out)

    def read_next_command():
        return shlex.split(read_status()["next_step"]["command"])[1:]

    library = str(layout.library)
    status = read_status()
    assert [status[f"n_{key}"] for key in ("photos", "tagged", "untagged")] == [84, 72, 12]
    assert (status["n_new"], read_next_command()) == (84, ["review", library])

    cli("scan", library)
    shoot = move_into(layout.second_shoot, layout.library)
    assert read_status()["new_directories"] == {str(shoot): 6}
    assert read_next_command() == ["review", library, str(shoot)]

    cli("apply", shoot, "--precision", 0.8, "--app", "digikam", "--yes")
    record_decision(min(shoot.glob("*.jpg")), "Oslo", True, layout.library)
    status = read_status()
    assert [status[f"n_{key}"] for key in ("new", "unconfirmed", "pending")] == [0, 6, 1]
    assert (status["n_tagged"], status["n_keywords"] - status["n_learnable"]) == (73, 1)
    assert (status["options"], read_next_command()) == ({"app": "digikam"}, ["apply", library])
    assert "Pending      1 decision not written" in cli("status", library).out


def test_subdirectory_reports_the_keywords_of_its_library(layout):
    library = Library.open(layout.library)
    library.scan()
    status = Library.open(move_into(layout.shoot, layout.library)).status()
    assert (status.library, status.n_photos) == (str(layout.library), 6)
    assert status.n_keywords == library.status().n_keywords > 0


@pytest.mark.parametrize("features", ["color-moments", "bovw", "siglip2"])
def test_no_photo_is_decoded(layout, monkeypatch, features):
    Library.open(layout.library).scan()
    monkeypatch.setattr(FileReader, "read_image", lambda *_: pytest.fail("decoded a photo"))
    status = Library.open(layout.library, features=features).status()
    assert status.n_new == (84 if features == "siglip2" else 0)
