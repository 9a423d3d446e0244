"""Which files form a shot, and which files are reported as unread."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from tagkin.errors import InputError
from tagkin.sources.registry import list_photos, read_source
from tests.images.synthetic_images import create_quadrant_image
from tests.sources.builders import (
    RecordingReporter,
    build_subject_packet,
    read_keywords_by_path,
    write_file,
    write_jpeg,
)


def build_exif(model="D750", time="2020:05:06 07:08:09"):
    exif = Image.Exif()
    exif[0x0110] = model
    exif.get_ifd(0x8769)[0x9003] = time
    return exif


@pytest.mark.parametrize(
    ("jpeg_name", "raw_name"),
    [
        ("img_1.jpg", "IMG_1.NEF"),
        ("PXL_1.RAW-01.MP.COVER.jpg", "PXL_1.RAW-02.ORIGINAL.dng"),
        ("PXL_1.MP.jpg", "PXL_1.dng"),
    ],
)
def test_name_conventions_pair_files(tmp_path, jpeg_name, raw_name):
    write_jpeg(tmp_path / jpeg_name, exif=build_exif())
    write_jpeg(tmp_path / raw_name, build_subject_packet("dog"), exif=build_exif("NIKON D750"))
    assert read_keywords_by_path(tmp_path) == {jpeg_name: ["dog"]}


@pytest.mark.parametrize("difference", [{"model": "D7500"}, {"time": "2020:05:06 08:08:09"}])
def test_files_of_another_time_or_camera_are_separate(tmp_path, difference):
    write_jpeg(tmp_path / "a.nef", exif=build_exif())
    write_jpeg(tmp_path / "a.jpg", exif=build_exif())
    write_file(tmp_path / "a.xmp", build_subject_packet("dog"))
    assert read_keywords_by_path(tmp_path) == {"a.jpg": ["dog"]}
    write_jpeg(tmp_path / "a.jpg", build_subject_packet("cat"), exif=build_exif(**difference))
    assert read_keywords_by_path(tmp_path) == {"a.jpg": ["cat"], "a.nef": ["dog"]}
    assert len(list_photos(tmp_path)) == 2


def test_pictures_decide_if_a_file_has_no_exif(tmp_path):
    picture = create_quadrant_image(192, 128)
    for stem in "ab":
        picture.save(tmp_path / f"{stem}.dng", "TIFF", tiffinfo={0x0110: "D750"})
    picture.save(tmp_path / "a.jpg")
    noise = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    Image.fromarray(noise).save(tmp_path / "b.jpg")
    assert list(read_keywords_by_path(tmp_path)) == ["a.jpg", "b.dng", "b.jpg"]


def test_cached_pairs_are_listed_without_reading_metadata(tmp_path):
    for name in ("a.jpg", "a.nef"):
        write_jpeg(tmp_path / name, exif=build_exif())
    list_photos(tmp_path)
    script = f"""
import sys
from tagkin.sources.registry import list_photos
assert len(list_photos({str(tmp_path)!r})) == 1 and "exiv2" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    ("other_name", "replacement"),
    [
        ("a.png", b'rdf:about="" xmlns:p="urn:p" p:SidecarForExtension="TIFF">'),
        (
            "a.nef",
            b'rdf:about=""><p:SidecarForExtension xmlns:p="urn:p">tif</p:SidecarForExtension>',
        ),
    ],
)
def test_sidecar_applies_to_the_extension_that_it_names(tmp_path, other_name, replacement):
    write_jpeg(tmp_path / "a.tif")
    write_jpeg(tmp_path / other_name)
    replacement = replacement.replace(b"urn:p", b"http://ns.adobe.com/photoshop/1.0/")
    packet = build_subject_packet("dog").replace(b'rdf:about="">', replacement)
    write_file(tmp_path / "a.xmp", packet)
    assert read_keywords_by_path(tmp_path) == {"a.tif": ["dog"], other_name: []}


def test_caption_files_are_tag_files(tmp_path):
    write_jpeg(tmp_path / "a.jpg")
    write_file(tmp_path / "a.caption", "dog, beach")
    write_file(tmp_path / "a.txt", "sea")
    assert read_keywords_by_path(tmp_path) == {"a.jpg": ["beach", "dog", "sea"]}


def test_each_kind_of_unread_file_is_reported_once(tmp_path):
    write_jpeg(tmp_path / "images/a.jpg")
    for name in (
        *("images/b.psd", "c.jxl", "d.mov", "Annotations/a.xml", "labels/a.txt"),
        *("metadata.jsonl", "settings.json"),
    ):
        write_file(tmp_path / name, "x")
    reporter = RecordingReporter()
    read_source(tmp_path, reporter=reporter)
    pictures, videos, labels, table = reporter.text.splitlines()
    assert "2 pictures (.jxl, .psd)" in pictures and "d.mov" in videos
    assert "(.txt, .xml)" in labels and "metadata.jsonl" in table
    with pytest.raises(InputError, match="format is not supported"):
        read_source(tmp_path / "c.jxl")


def test_repeated_cause_is_summarized(tmp_path):
    for index in range(9):
        write_jpeg(tmp_path / f"{index}.jpg")
        write_file(tmp_path / f"{index}.txt", "0 0.5 0.5 0.25 0.25")
    reporter = RecordingReporter()
    read_source(tmp_path, reporter=reporter)
    assert len(reporter.text.splitlines()) == 6 and "4 other files" in reporter.text


def test_joined_xmp_keywords_are_reported(tmp_path):
    for index, keyword in enumerate(["dog, sea, sun", "dog, park, ball"]):
        write_jpeg(tmp_path / f"{index}.jpg", build_subject_packet(keyword))
    reporter = RecordingReporter()
    assert read_keywords_by_path(tmp_path, reporter)["0.jpg"] == ["dog, sea, sun"]
    assert "joined" in reporter.text
