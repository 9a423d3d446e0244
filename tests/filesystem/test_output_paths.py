import io
import os
import sqlite3
from contextlib import closing

import pytest
from PIL import Image

from tagkin import Library, TagkinError
from tagkin.filesystem.home import get_cache_directory, get_data_directory
from tagkin.filesystem.output_paths import check_output_path, write_output
from tests.sinks.builders import build_packet, build_subject

requires_posix = pytest.mark.skipif(os.name != "posix", reason="needs links and mode bits")
# Each command ends with its output option, and is paired with a suffix that it accepts.
COMMANDS = [
    (("evaluate", "--features", "hsv", "--plot"), ".png"),
    (("evaluate", "--features", "hsv", "--plot"), ".pdf"),
    (("map", "--features", "hsv", "-o"), ".svg"),
    (("map", "--features", "hsv", "-o"), ".html"),
    (("map", "--features", "hsv", "-o"), ".txt"),
    (("learn", "--features", "hsv", "-o"), ".model"),
    (("export", "--overwrite", "-o"), ".csv"),
]


def encode_image(format):
    buffer = io.BytesIO()
    Image.new("RGB", (8, 8), (65, 66, 67)).save(buffer, format)
    return buffer.getvalue()


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture
def source(tmp_path):
    """A table that no command can process, so only a check before the work gives its message."""
    (tmp_path / "source.csv").write_text("no photo column\n")
    return tmp_path / "source.csv"


@pytest.fixture
def assert_refused(cli, source, tmp_path):
    def run_and_check(command, output_path):
        before = read_files(tmp_path)
        result = cli(command[0], source, *command[1:], output_path)
        assert result.status == 2 and "Cannot write to" in result.err, result.err
        assert read_files(tmp_path) == before

    return run_and_check


@pytest.mark.parametrize(("command", "suffix"), COMMANDS)
def test_protected_content_is_refused_under_any_name(assert_refused, tmp_path, command, suffix):
    with closing(sqlite3.connect(tmp_path / "database")) as connection:
        connection.execute("CREATE TABLE Images (name)")
    for content in (
        *map(encode_image, ("JPEG", "PNG", "WEBP", "GIF", "PPM")),
        b'<?xml version="1.0"?>\n<svg xmlns="http://www.w3.org/2000/svg"/>',
        build_packet(build_subject("dog")),
        (tmp_path / "database").read_bytes(),
    ):
        (tmp_path / f"out{suffix}").write_bytes(content)
        assert_refused(command, tmp_path / f"out{suffix}")
        assert_refused(command, tmp_path / f"OUT{suffix.upper()}")


@requires_posix
@pytest.mark.parametrize(("command", "suffix"), COMMANDS)
def test_links_to_protected_files_are_refused(assert_refused, source, tmp_path, command, suffix):
    (tmp_path / "a.jpg").write_bytes(encode_image("JPEG"))
    (tmp_path / "a.txt").write_text("dog\n")
    targets = "source.csv", "a.jpg", "a.txt", "a.jpg.xmp", "A.JPG.TXT", "b.lrcat-wal"
    for index, target in enumerate((*targets, get_data_directory() / "new")):
        (link := tmp_path / f"link{index}{suffix}").symlink_to(target)
        assert_refused(command, link)
    (tmp_path / f"hard{suffix}").hardlink_to(source)
    assert_refused(command, tmp_path / f"hard{suffix}")
    (tmp_path / "cache").symlink_to(get_cache_directory())
    assert_refused(command, tmp_path / "cache" / f"out{suffix}")


@pytest.mark.parametrize("name", ["a.xmp", "a.JPG.xmp", "A.txt", "a.jpg.json", "new.nef"])
def test_sidecar_and_photo_names_are_not_created(assert_refused, tmp_path, name):
    (tmp_path / "a.jpg").write_bytes(encode_image("JPEG"))
    assert_refused(("learn", "-o"), tmp_path / name)
    assert_refused(("export", "--overwrite", "--format", "csv", "-o"), tmp_path / name)


def test_own_figures_can_be_replaced_inside_the_library(sample_library):
    library = Library.open(sample_library.directory, features="color-moments")
    evaluation = library.evaluate()
    for name in ("curves.png", "curves.svg", "curves.pdf") * 2:
        evaluation.plot(sample_library.directory / name)
    for name in ("map.png", "map.svg", "map.txt") * 2:
        library.save_map(sample_library.directory / name)
    (photo := sample_library.directory / "photo.png").write_bytes(encode_image("PNG"))
    with pytest.raises(TagkinError, match="is a photo"):
        evaluation.plot(photo)
    assert photo.read_bytes() == encode_image("PNG")


@requires_posix
def test_replacement_keeps_the_link_and_mode_and_is_private_meanwhile(tmp_path):
    (target := tmp_path / "target.csv").write_text("old")
    target.chmod(0o640)
    os.utime(target, (0, 0))
    (link := tmp_path / "link.csv").symlink_to(target)
    with write_output(check_output_path(link)) as temporary_path:
        temporary_path.write_text("new")
        assert temporary_path.stat().st_mode & 0o077 == 0
    assert link.is_symlink() and target.read_text() == "new"
    assert target.stat().st_mode & 0o777 == 0o640 and target.stat().st_mtime > 0


def test_replacement_keeps_extended_attributes(tmp_path):
    (path := tmp_path / "out.csv").write_text("old")
    try:
        os.setxattr(path, "user.xdg.tags", b"red")
    except AttributeError, OSError:
        pytest.skip("no extended attributes")
    with write_output(path) as temporary_path:
        temporary_path.write_text("new")
    assert os.getxattr(path, "user.xdg.tags") == b"red"
