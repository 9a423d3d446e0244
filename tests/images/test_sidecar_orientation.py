"""The orientation that a photo app records only in a sidecar."""

import pytest
from PIL import Image

from tagkin import Library
from tagkin.images import compute_fingerprint, read_image
from tagkin.sources.file_reader import LOCAL_FILES
from tests.images.synthetic_images import (
    assert_upright,
    build_dng,
    build_exif,
    create_quadrant_image,
    undo_orientation,
)
from tests.sources.builders import build_subject_packet, build_xmp_packet, write_file


def write_sidecar(path, orientation, *properties):
    tag = '<tiff:Orientation xmlns:tiff="http://ns.adobe.com/tiff/1.0/">%d</tiff:Orientation>'
    return write_file(path, build_xmp_packet(tag % orientation, *properties))


def write_photo(path, orientation, exif_orientation=1):
    image = undo_orientation(create_quadrant_image(), orientation)
    image.save(path, exif=build_exif(orientation=exif_orientation).tobytes())
    return path


@pytest.mark.parametrize("extension", ["jpg", "png", "tif", "webp", "heic", "avif"])
@pytest.mark.parametrize(("recorded", "actual"), [(1, 6), (6, 1), (6, 6), (8, 3), (5, 8), (2, 7)])
def test_sidecar_overrides_the_file(tmp_path, extension, recorded, actual):
    photo = write_photo(tmp_path / f"a.{extension}", actual, recorded)
    before = compute_fingerprint(photo)
    write_sidecar(tmp_path / f"a.{extension}.xmp", actual)
    assert_upright(read_image(photo, 32), tolerance=20)
    after = compute_fingerprint(photo)
    assert after.identity == before.identity
    assert (after.appearance == before.appearance) == (recorded == actual)


def test_sidecar_of_a_raw_file_does_not_turn_its_export(tmp_path):
    sensor = undo_orientation(create_quadrant_image(), 8)
    raw = write_file(tmp_path / "a.dng", build_dng(sensor, sensor))
    export = write_photo(tmp_path / "a.jpg", 1)
    write_file(tmp_path / "a.xmp", '<rdf:Description tiff:Orientation="8"/>')
    assert_upright(read_image(raw, 32))
    assert_upright(read_image(export, 32))


@pytest.mark.parametrize(
    "properties",
    ['photoshop:SidecarForExtension="NEF"', 'tiff:ImageWidth="64" tiff:ImageLength="96"'],
)
def test_sidecar_of_other_pixels_is_ignored(tmp_path, properties):
    photo = write_photo(tmp_path / "a.jpg", 1)
    write_file(tmp_path / "a.xmp", f'<rdf:Description tiff:Orientation="6" {properties}/>')
    assert_upright(read_image(photo, 32))


@pytest.mark.parametrize("photo_count", [1, 10])
def test_scan_repeats_after_a_new_orientation_but_not_after_new_keywords(tmp_path, photo_count):
    for index in range(photo_count):
        Image.new("RGB", (48, 32), (index * 20, 0, 0)).save(tmp_path / f"{index}.png")
    paths = sorted(map(str, tmp_path.iterdir()))

    def count_computed():
        with Library.open(tmp_path, features="color-moments") as library:
            return library.scan().n_computed

    assert count_computed() == photo_count
    revisions = LOCAL_FILES.get_revisions(paths)
    write_file(tmp_path / "0.xmp", build_subject_packet("dog"))
    assert LOCAL_FILES.get_revisions(paths) == revisions
    for orientation in (6, 3):
        write_sidecar(tmp_path / "0.xmp", orientation, " " * orientation)
        assert count_computed() == 1
        assert LOCAL_FILES.get_revisions(paths)[:1] == LOCAL_FILES.get_revisions(paths[:1])
    assert count_computed() == 0
