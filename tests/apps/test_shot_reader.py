import os
from datetime import UTC, datetime

import pillow_heif
import pytest
from PIL import Image, PngImagePlugin, TiffImagePlugin, TiffTags

from tagkin.metadata import xmp
from tagkin.sources.registry import read_source
from tests.sources.builders import (
    RecordingReporter,
    build_subject_packet,
    build_xmp_array,
    build_xmp_packet,
    read_keywords_by_path,
    write_file,
    write_jpeg,
)

ACDSEE = (
    '<Categories><Category Assigned="0">Animals<Category Assigned="1">dog</Category></Category>'
    "</Categories>"
).replace("<", "&lt;")


@pytest.mark.parametrize(
    ("properties", "expected"),
    [
        (
            [build_xmp_array("dc:subject", "Smith, John", "007", container="Seq")],
            ["007", "Smith, John"],
        ),
        ([build_xmp_array("dc:subject", "Ca\u0303o", "cão", " ", "1.10")], ["1.10", "Cão"]),
        (["<dc:subject>bare</dc:subject>"], ["bare"]),
        ([build_xmp_array("lr:hierarchicalSubject", "Animals|dog")], ["Animals|dog"]),
        ([build_xmp_array("mediapro:CatalogSets", "Animals|dog")], ["Animals|dog"]),
        ([build_xmp_array("digiKam:TagsList", "Animals/dog", container="Seq")], ["Animals|dog"]),
        ([build_xmp_array("MicrosoftPhoto:LastKeywordXMP", "Animals/dog")], ["Animals|dog"]),
        ([f"<acdsee:categories>{ACDSEE}</acdsee:categories>"], ["Animals|dog"]),
        (
            [
                build_xmp_array("dc:subject", "animals", "dog", "sea"),
                build_xmp_array("digiKam:TagsList", "Animals/dog"),
            ],
            ["Animals|dog", "sea"],
        ),
        (
            [
                build_xmp_array("lr:hierarchicalSubject", "Music|AC/DC"),
                build_xmp_array("digiKam:TagsList", "Music/AC/DC"),
            ],
            ["Music|AC/DC"],
        ),
        (
            [
                build_xmp_array("dc:subject", "darktable", "format", "jpg", "sea"),
                build_xmp_array(
                    "lr:hierarchicalSubject", "darktable|format|jpg", "st|cat", "Auto|BMW"
                ),
                build_xmp_array("digiKam:TagsList", "auto/car"),
            ],
            ["Auto|BMW", "sea"],
        ),
    ],
)
def test_each_xmp_keyword_field_is_read(tmp_path, properties, expected):
    write_jpeg(tmp_path / "embedded.jpg", build_xmp_packet(*properties))
    write_jpeg(tmp_path / "plain.jpg")
    write_file(tmp_path / "plain.xmp", build_xmp_packet(*properties))
    assert read_keywords_by_path(tmp_path) == {"embedded.jpg": expected, "plain.jpg": expected}


def test_include_option_keeps_bookkeeping_keywords(tmp_path):
    write_jpeg(tmp_path / "a.jpg", build_subject_packet("auto|bmw", "st|cat"))
    assert read_keywords_by_path(tmp_path, include=("auto",)) == {"a.jpg": ["auto|bmw"]}


def test_container_is_detected_regardless_of_extension(tmp_path):
    image, data = Image.new("RGB", (16, 16)), build_subject_packet("Blüte")
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", data.decode())
    image.save(tmp_path / "a.png", pnginfo=text)
    image.save(tmp_path / "b.tif", tiffinfo={700: data})
    image.save(tmp_path / "c.tif", tiffinfo={700: data}, big_tiff=True)
    image.save(tmp_path / "d.webp", xmp=data)
    image.save(tmp_path / "e.avif", xmp=data)
    pillow_heif.from_pillow(image).save(tmp_path / "f.heic", xmp=data)
    write_file(tmp_path / "heic.jpg", (tmp_path / "f.heic").read_bytes())
    write_jpeg(tmp_path / "花 jpeg.heic", data + b"\0")
    assert list(read_keywords_by_path(tmp_path).values()) == [["Blüte"]] * 8


def test_legacy_fields_are_the_fallback_for_xmp(tmp_path):
    exif = Image.Exif()
    exif[0x9C9E] = "Smith, John;花\0".encode("utf-16-le")
    write_jpeg(tmp_path / "all.jpg", build_subject_packet("xmp"), iptc=[b"iptc"], exif=exif)
    write_jpeg(
        tmp_path / "latin.jpg", build_xmp_packet(), iptc=["Blüte".encode("latin-1")], exif=exif
    )
    write_jpeg(tmp_path / "utf8.jpg", iptc=["Blüte".encode(), b"2019"])
    write_jpeg(tmp_path / "windows.jpg", exif=exif)
    assert read_keywords_by_path(tmp_path) == {
        "all.jpg": ["xmp"],
        "latin.jpg": ["Blüte"],
        "utf8.jpg": ["2019", "Blüte"],
        "windows.jpg": ["Smith, John", "花"],
    }


@pytest.mark.parametrize(
    ("name", "sidecar", "expected"),
    [
        ("a.xmp", build_subject_packet("side"), ["side"]),
        ("a.JPG.XMP", build_subject_packet("side"), ["side"]),
        ("a.jpg.xmp", build_subject_packet("side").decode().encode("utf-16"), ["side"]),
        (
            "a.jpg.xmp",
            build_subject_packet("side").replace(b"dc:", b"z:").replace(b":dc", b":z"),
            ["side"],
        ),
        ("a.jpg.xmp", build_subject_packet(), []),
        ("a.jpg.xmp", build_xmp_packet(), ["own"]),
        ("a_01.jpg.xmp", build_subject_packet("second edit"), ["own"]),
    ],
    ids=["short", "upper", "utf-16", "prefix", "emptied", "no fields", "darktable duplicate"],
)
def test_sidecar_overrides_embedded_keywords(tmp_path, name, sidecar, expected):
    write_jpeg(tmp_path / "a.jpg", build_subject_packet("own"))
    write_file(tmp_path / name, sidecar)
    assert (
        read_keywords_by_path(tmp_path)
        == read_keywords_by_path(tmp_path / "a.jpg")
        == {"a.jpg": expected}
    )


@pytest.mark.parametrize("newer", ["short", "long"])
def test_sidecar_of_the_app_takes_precedence_over_the_newer(tmp_path, newer):
    write_jpeg(tmp_path / "a.jpg")
    for name, keyword in (("a.xmp", "short"), ("a.jpg.xmp", "long")):
        os.utime(
            write_file(tmp_path / name, build_subject_packet(keyword)),
            (0, 1e9 + 100 * (keyword == newer)),
        )
    expected = {None: newer, "photoprism": newer, "lightroom": "short", "digikam": "short"}
    cache = {}
    for app, keyword in {**expected, "darktable": "long", "immich": "long"}.items():
        assert read_keywords_by_path(tmp_path, cache=cache, app=app) == {"a.jpg": [keyword]}


@pytest.mark.parametrize(
    ("sidecar", "cause"),
    [
        (build_subject_packet("side")[:-20], "damaged"),
        (b"", "damaged"),
        (b"<html/>", "not XMP"),
        (
            b'<!DOCTYPE x [<!ENTITY e "boom">]>'
            + build_subject_packet("E").replace(b">E<", b">&e;<"),
            "DOCTYPE",
        ),
        (build_xmp_packet("<a>" * 300, "</a>" * 300), "damaged"),
        (build_subject_packet("side") + b" " * 5000, "limit"),
    ],
    ids=["truncated", "empty", "other", "entity", "deep", "large"],
)
def test_invalid_sidecar_is_reported_and_ignored(tmp_path, monkeypatch, sidecar, cause):
    monkeypatch.setattr(xmp, "MAX_XMP_BYTES", 5000)
    write_jpeg(tmp_path / "a.jpg", build_subject_packet("own"))
    write_file(tmp_path / "a.xmp", sidecar)
    reporter = RecordingReporter()
    assert read_keywords_by_path(tmp_path, reporter) == {"a.jpg": ["own"]}
    assert "a.xmp" in reporter.text and cause in reporter.text


def test_corrupt_photos_are_reported_and_still_listed(tmp_path):
    write_file(tmp_path / "empty.jpg", b"")
    write_file(tmp_path / "junk.jpg", b"no photo at all")
    write_file(tmp_path / "junk.xmp", build_subject_packet("side"))
    write_jpeg(tmp_path / "long.jpg", build_subject_packet("x" * 1001, "short"))
    write_jpeg(tmp_path / "truncated.jpg", build_subject_packet("xmp")[:-9], iptc=[b"iptc"])
    reporter = RecordingReporter()
    keywords_by_name = read_keywords_by_path(tmp_path, reporter)
    assert list(keywords_by_name.values()) == [[], ["side"], ["short"], ["iptc"]]
    assert all(name in reporter.text for name in keywords_by_name)


def test_people_unconfirmed_keywords_and_capture_time_are_read(tmp_path):
    regions = """
    <mwg-rs:Regions rdf:parseType="Resource"><mwg-rs:RegionList><rdf:Bag>
      <rdf:li><rdf:Description mwg-rs:Name="Ann" mwg-rs:Type="Face"/></rdf:li>
      <rdf:li rdf:parseType="Resource"><mwg-rs:Name>Bob</mwg-rs:Name></rdf:li>
      <rdf:li mwg-rs:Name="Rex" mwg-rs:Type="Pet"/>
    </rdf:Bag></mwg-rs:RegionList></mwg-rs:Regions>
    <MP:RegionInfo rdf:parseType="Resource"><MPRI:Regions><rdf:Bag>
      <rdf:li MPReg:PersonDisplayName="Cy"/></rdf:Bag></MPRI:Regions></MP:RegionInfo>"""
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2020:05:06 07:08:09"
    write_jpeg(tmp_path / "a.jpg", build_xmp_packet(regions), exif=exif)
    unconfirmed = build_xmp_array("tagkin:Unconfirmed", "SEA", "removed")
    write_file(
        tmp_path / "a.xmp",
        build_xmp_packet(build_xmp_array("dc:subject", "sea", "Ann"), unconfirmed),
    )
    time_in_xmp = "<exif:DateTimeOriginal>2020-05-06T07:08:10+02:00</exif:DateTimeOriginal>"
    write_jpeg(tmp_path / "b.jpg", build_xmp_packet(time_in_xmp))
    exif.get_ifd(0x8769)[0x9003] = "0000:00:00 00:00:00"
    write_jpeg(tmp_path / "c.jpg", exif=exif)
    cache = {}
    a, b, c = read_source(tmp_path, cache=cache).photos
    assert (a.people, a.unconfirmed, a.confirmed) == (("Ann", "Bob", "Cy"), ("sea",), ("Ann",))
    assert a.taken == datetime(2020, 5, 6, 7, 8, 9, tzinfo=UTC).timestamp()
    assert (b.taken, c.taken) == (a.taken + 1, None)
    assert read_source(tmp_path, cache=cache).photos == (a, b, c)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("dog, polar bear,\r\n", ["dog", "polar bear"]),
        ("\ufeffSmith, John\ndog\nsea\n", ["Smith, John", "dog", "sea"]),
        ("Smith, John; dog", ["Smith, John", "dog"]),
        ("dog, sea\ncat, sky\nsun", ["cat", "dog", "sea", "sky", "sun"]),
        ("A dog runs on the beach.", None),
        ("0 0.5 0.5 0.25 0.25\n", None),
        ("Blüte".encode("latin-1"), None),
    ],
)
def test_tag_files_are_read(tmp_path, text, expected):
    write_jpeg(tmp_path / "a.jpg", build_subject_packet("~own"))
    write_jpeg(tmp_path / "b.jpg")
    write_file(tmp_path / "a.txt", text)
    write_file(tmp_path / "b.jpg.txt", text)
    reporter = RecordingReporter()
    keywords = expected or []
    assert read_keywords_by_path(tmp_path, reporter) == {
        "a.jpg": [*keywords, "~own"],
        "b.jpg": keywords,
    }
    assert ("a.txt" in reporter.text) == (expected is None)


@pytest.mark.parametrize("tag_type", [TiffTags.BYTE, TiffTags.UNDEFINED])
def test_keywords_are_read_from_bigtiff_over_the_pixel_limit(tmp_path, monkeypatch, tag_type):
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    tags.tagtype[700], tags[700] = tag_type, build_subject_packet("dog")
    Image.new("RGB", (64, 8)).save(tmp_path / "a.tif", big_tiff=True, tiffinfo=tags)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert read_keywords_by_path(tmp_path) == {"a.tif": ["dog"]}
