from datetime import UTC, datetime

import numpy as np
import pytest
from PIL import Image

from tagkin import Library
from tagkin.learning.context import build_context
from tagkin.sources.registry import read_source
from tests.sources.builders import RecordingReporter, build_xmp_packet, write_file, write_jpeg

TIME = datetime(2019, 6, 30, 14, 5, tzinfo=UTC).timestamp()


def build_exif(latitude=(33, 30, 0), longitude=(70, 45, 36), time="2019:06:30 14:05:00"):
    exif = Image.Exif()
    exif[0x010F], exif[0x0110] = "NIKON CORPORATION", "NIKON D750  "
    exif.get_ifd(0x8769).update({0x9003: time, 0xA434: "50mm f/1.8"})
    exif.get_ifd(0x8825).update({1: "S", 2: latitude, 3: "W", 4: longitude})
    return exif


def read_table_photos(tmp_path, text, reporter=None):
    return read_source(write_file(tmp_path / "t.csv", text), reporter=reporter).photos


@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "avif"])
def test_exif_capture_is_read_and_cached(tmp_path, extension):
    Image.new("RGB", (8, 8)).save(tmp_path / f"a.{extension}", exif=build_exif())
    cache = {}
    (photo,) = read_source(tmp_path, cache=cache).photos
    assert photo.capture == (TIME, (-33.5, -70.76), "NIKON D750", "50mm f/1.8")
    assert read_source(tmp_path, cache=cache).photos == (photo,)


def test_sidecar_position_takes_precedence(tmp_path):
    write_jpeg(tmp_path / "a.jpg", exif=build_exif())
    position = (
        "<exif:GPSLatitude>59,54.6N</exif:GPSLatitude>"
        "<exif:GPSLongitude>10,45,0W</exif:GPSLongitude>"
    )
    write_file(tmp_path / "a.xmp", build_xmp_packet(position))
    (photo,) = read_source(tmp_path).photos
    assert photo.capture[:3] == (TIME, (59.91, -10.75), "NIKON D750")


@pytest.mark.parametrize(
    ("angle", "time"),
    [
        ((0, 0, 0), "1970:01:01 01:00:07"),
        ((255, 0, 0), "0000:00:00 00:00:00"),
        ((91, 0, 0), "2999:01:01 10:00:00"),
    ],
)
def test_placeholders_are_unknown(tmp_path, angle, time):
    write_jpeg(tmp_path / "a.jpg", exif=build_exif(angle, angle, time))
    assert read_source(tmp_path).photos[0].capture[:2] == (None, None)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("2019-06-30T14:05:00+02:00", TIME),
        ("2019:06:30 14:05:00", TIME),
        ("2019/06/30 14:05", TIME),
        ("30.06.2019 14:05", TIME),
        ("6/30/2019 2:05 PM", TIME),
        ("30 June 2019 14:05", TIME),
        (f"{TIME:.0f}", TIME),
        ("2019-06-30", TIME - TIME % 86400),
        ("43646.586806", TIME),
        ("2019-06-30 14:05".translate({code: code + 0xFEE0 for code in range(33, 127)}), TIME),
        ("June 2019", None),
        ("14:05:00", None),
        ("circa 1920", None),
    ],
)
def test_table_time_spellings(tmp_path, cell, expected):
    assert read_table_photos(tmp_path, f"photo,time\na.jpg,{cell}\n")[0].taken == expected


def test_ambiguous_table_dates_are_reported_and_unknown(tmp_path):
    reporter = RecordingReporter()
    (photo,) = read_table_photos(tmp_path, "photo,time\na.jpg,03/04/2019\n", reporter)
    assert photo.taken is None
    assert "day from the month" in reporter.text


def test_table_coordinates_are_not_keywords(tmp_path):
    text = (
        "photo,dog,Latitude,Longitude,camera\n"
        'a.jpg,1,"-33,5",70° 45\' W,X100\nb.jpg,0,0,0,\nc.jpg,1,nan,1,\n'
    )
    a, b, c = read_table_photos(tmp_path, text)
    assert (a.keywords, a.coordinates, a.camera) == (("dog",), (-33.5, -70.75), "X100")
    assert (b.coordinates, c.coordinates, c.keywords) == (None, None, ("dog",))


def test_context_of_a_table_is_completed_from_the_files(tmp_path):
    write_jpeg(tmp_path / "a.jpg", exif=build_exif())
    write_jpeg(tmp_path / "b.jpg")
    table = write_file(tmp_path / "t.csv", "photo,lat,lon\na.jpg,1.5,2.5\nb.jpg,,\n")
    for _ in range(2):
        with Library.open(table) as library:
            assert library.keywords().photos[0].taken is None
            context = build_context([(library._workspace.get_photo_set(()), np.arange(2))], [])
        np.testing.assert_equal(context.times, [TIME, np.nan])
        np.testing.assert_equal(context.coordinates, [[1.5, 2.5], [np.nan, np.nan]])
        assert context.camera_codes.tolist() == [0, -1] and "D750" in context.camera_names[0]


def test_unreadable_sidecar_is_flagged_also_when_cached(tmp_path):
    write_jpeg(tmp_path / "a.jpg")
    write_jpeg(tmp_path / "b.jpg")
    write_file(tmp_path / "a.xmp", "<broken")
    cache = {}
    for _ in range(2):
        photos = read_source(tmp_path, cache=cache).photos
        assert [photo.has_read_error for photo in photos] == [True, False]
