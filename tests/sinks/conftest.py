import pytest

from tests.sinks.builders import PhotoDirectory


@pytest.fixture
def directory(tmp_path):
    return PhotoDirectory(tmp_path / "photos")
