"""A write changes neither a photo's date nor its file attributes."""

import os

import pytest
from PIL import Image

from tests.sinks.builders import build_packet, build_subject

DATE = "<xmp:CreateDate>2020-01-02T03:04:05</xmp:CreateDate>"
EXIF_FIELDS = [
    f'<exif:{name} xmlns:exif="http://ns.adobe.com/exif/1.0/">{value}</exif:{name}>'
    for name, value in {
        "DateTimeOriginal": "2020-01-02T03:04:05",
        "GPSTimeStamp": "2020-01-02T03:04:05Z",
        "OffsetTimeOriginal": "+09:00",
        "PixelXDimension": "7777",
        "ExposureTime": "1/250",
    }.items()
]


def create_dated_exif():
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2019:05:06 07:08:09"
    return exif


@pytest.mark.parametrize("app", ["immich", "photoprism", "darktable", "digikam"])
def test_new_sidecar_has_no_date_zone_or_size(directory, app):
    directory.photo("a.jpg", DATE, *EXIF_FIELDS, exif=create_dated_exif())
    directory.add({"a.jpg": ["dog"]}, app)
    text = (directory / "a.jpg.xmp").read_text("utf-8")
    assert "1/250" in text
    assert not any(value in text for value in ("2020-", "2019-", "+09:00", "7777"))


@pytest.mark.parametrize(("app", "expected"), [("digikam", True), ("immich", False)])
def test_date_only_in_xmp_is_copied_if_the_sidecar_would_hide_it(directory, app, expected):
    directory.photo("a.jpg", DATE)
    directory.add({"a.jpg": ["dog"]}, app)
    assert (b"2020-" in (directory / "a.jpg.xmp").read_bytes()) == expected


def test_date_of_another_sidecar_stays_in_effect(directory):
    directory.photo("a.jpg", exif=create_dated_exif())
    (directory / "a.xmp").write_bytes(build_packet(DATE))
    directory.add({"a.jpg": ["dog"]})
    assert b"2020-" in (directory / "a.jpg.xmp").read_bytes()


def test_embedding_keeps_modification_time_only_if_it_dates_the_photo(directory):
    undated = directory.photo("a.jpg", build_subject("old"))
    dated = directory.photo("b.jpg", exif=create_dated_exif())
    for photo in (undated, dated):
        os.utime(photo, (1e9, 1e9))
    expected = ["old"]
    for keyword in ("cat", "dog"):  # The second write keeps the file's size too.
        directory.add({"a.jpg": [keyword], "b.jpg": [keyword]}, "immich", embed=True)
        expected.append(keyword)
        assert directory.keywords("a.jpg") == sorted(expected)
    assert int(undated.stat().st_mtime) == 1e9 < dated.stat().st_mtime


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="needs Linux extended attributes")
def test_replaced_files_keep_mode_and_extended_attributes(directory):
    paths = [directory.photo("a.jpg"), directory.sidecar("a.jpg.xmp")]
    for path in paths:
        path.chmod(0o640)
        try:
            os.setxattr(path, "user.xdg.tags", b"red")
        except OSError:
            pytest.skip("the file system has no extended attributes")
    assert len(directory.add({"a.jpg": ["dog"]}, embed=True).changes) == 2
    for path in paths:
        assert (path.stat().st_mode & 0o777, os.getxattr(path, "user.xdg.tags")) == (0o640, b"red")
