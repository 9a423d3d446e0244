import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from tagkin.workspace import workspace


class Layout(NamedTuple):
    """`library` has 72 tagged and 12 untagged photos. Each shoot has 6 untagged ones."""

    library: Path
    shoot: Path
    second_shoot: Path
    truth: dict[str, list[str]]


@pytest.fixture(autouse=True)
def _default_features(monkeypatch):
    monkeypatch.setattr(workspace, "DEFAULT_FEATURES", ("color-moments",))


@pytest.fixture
def layout(sample_library, tmp_path):
    """A library and two shoots outside it. `truth` is keyed by file name."""
    untagged = sorted(sample_library.truth)[3::4]
    shoots = [tmp_path / "shoot", tmp_path / "second shoot"]
    for index, shoot in enumerate(shoots):
        shoot.mkdir()
        for path in untagged[index::4]:
            shutil.move(path, shoot)
    truth = {path.name: keywords for path, keywords in sample_library.truth.items()}
    return Layout(sample_library.directory, *shoots, truth)
