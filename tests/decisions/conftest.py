import pytest

from tests.sinks.builders import PhotoDirectory, build_subject


@pytest.fixture
def directory(tmp_path):
    """A library whose photos `trip/a.jpg` and `trip/b.jpg` have `sun` in a sidecar."""
    directory = PhotoDirectory(tmp_path / "photos")
    for name in ("trip/a.jpg", "trip/b.jpg"):
        directory.photo(name)
        directory.sidecar(f"{name}.xmp", build_subject("sun"))
    return directory
