import hashlib
import io
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, IptcImagePlugin

from tagkin.errors import WriteSkippedError
from tagkin.filesystem.splices import Splice, invert_splices, iter_spliced_blocks
from tagkin.images import read_image
from tagkin.metadata.xmp_embedding import embed_xmp
from tagkin.sinks.sidecars import drafts
from tests.images.synthetic_images import build_dng, create_quadrant_image
from tests.sinks.builders import (
    BY_LIGHTROOM,
    build_app13,
    build_iptc_records,
    build_packet,
    build_resource,
    build_subject,
    create_image,
    read_field,
)


def read_pixels(path):
    with Image.open(path) as image:
        return image.tobytes()


@pytest.mark.parametrize("fields", [(), (build_subject("old"),)], ids=["bare", "with-xmp"])
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.dng"])
def test_embedding_preserves_pixels_and_undo_restores_bytes(directory, name, fields):
    photo = directory.photo(name, *fields)
    before, pixels, modified = directory.contents(), read_pixels(photo), photo.stat().st_mtime_ns
    for keyword in ("dog", "Hündin"):  # The second fits in the padding that the first left.
        assert directory.add({name: [keyword]}, "digikam", embed=True).changes[0].embedded
    assert read_field(photo, "dc:subject") == ["old"] * len(fields) + ["dog", "Hündin"]
    assert read_pixels(photo) == pixels and directory.contents().keys() == {name}
    directory.undo()
    directory.undo()
    assert directory.contents() == before and photo.stat().st_mtime_ns == modified


def test_lightroom_requires_saved_xmp(directory):
    directory.photo("saved.jpg", BY_LIGHTROOM)
    unsaved = directory.photo("unsaved.jpg", build_subject("old"))
    outcome = directory.add({"saved.jpg": ["dog"], "unsaved.jpg": ["dog"]}, "lightroom", embed=True)
    assert read_field(directory / "saved.jpg", "lr:hierarchicalSubject") == ["dog"]
    assert [skip.path for skip in outcome.skipped] == [str(unsaved)]


def test_camera_raw_is_unchanged_and_existing_sidecar_is_updated(directory):
    raw = directory.photo("a.nef")
    data = raw.read_bytes()
    directory.photo("b.jpg")
    directory.sidecar("b.jpg.xmp", build_subject("old"))
    directory.add({"a.nef": ["dog"], "b.jpg": ["dog"]}, embed=True)
    assert raw.read_bytes() == data and directory.keywords("a.nef") == ["dog"]
    assert directory.keywords("b.jpg") == ["dog", "old"]
    assert read_field(directory / "b.jpg", "dc:subject") == ["dog"]


@pytest.mark.parametrize("xmp_last", [False, True])
def test_mpf_index_is_updated(directory, xmp_last):
    """Phones put HDR gain maps after the picture, and some put their XMP after its index."""
    photo = directory / "a.jpg"
    create_image(1).save(photo, "MPO", save_all=True, append_images=[create_image(2)])
    if xmp_last:
        data = photo.read_bytes()
        body = b"http://ns.adobe.com/xap/1.0/\0" + build_packet()
        segment = struct.pack(">BBH", 0xFF, 0xE1, len(body) + 2) + body
        with Image.open(photo) as image:
            offset = image.mpinfo[0xB002][1]["DataOffset"]
        data = data.replace(struct.pack("<I", offset), struct.pack("<I", offset + len(segment)))
        photo.write_bytes(data.replace(b"\xff\xdb", segment + b"\xff\xdb", 1))

    def read_second_image():
        with Image.open(photo) as image:
            image.seek(1)
            return image.tobytes()

    before = read_second_image()
    assert directory.add({"a.jpg": ["dog"]}, embed=True).changes
    assert read_second_image() == before


def test_removal_updates_iptc_and_its_digest(directory):
    records = build_iptc_records((25, b"Bl\xfcte"), (120, b"A caption"))
    segment = build_app13(
        build_resource(0x404, records), build_resource(0x425, hashlib.md5(records).digest())
    )
    photo = directory.photo("a.jpg", BY_LIGHTROOM, build_subject("Blüte"), extra=segment)
    directory.remove("a.jpg", "Blüte", "lightroom", embed=True)
    assert directory.keywords("a.jpg") == []
    with Image.open(photo) as image:
        assert IptcImagePlugin.getiptcinfo(image) == {(2, 120): b"A caption"}
        resources = image.info["photoshop"]
    assert resources[0x425] == hashlib.md5(resources[0x404]).digest()


def test_removal_updates_both_iptc_blocks_of_tiff(directory):
    records = build_iptc_records((25, b"wolf"), (120, b"A caption"))
    photo = directory.photo(
        "a.tif", tiffinfo={33723: records, 34377: build_resource(0x404, records)}
    )
    assert directory.remove("a.tif", "wolf", embed=True).changes
    assert b"wolf" not in photo.read_bytes() and photo.read_bytes().count(b"A caption") == 2


def test_dng_decodes_unchanged(directory):
    (directory / "a.dng").write_bytes(build_dng(create_quadrant_image(), create_image(0)))
    before = read_image(directory / "a.dng", 32).tobytes()
    assert directory.add({"a.dng": ["dog"]}, embed=True).changes[0].embedded
    assert read_image(directory / "a.dng", 32).tobytes() == before
    assert directory.keywords("a.dng") == ["dog"]


def test_removal_is_skipped_if_xp_keywords_would_restore_it(directory):
    exif = Image.Exif()
    exif[0x9C9E] = "dog\0".encode("utf-16-le")
    directory.photo("a.jpg", build_subject("dog"), exif=exif)
    before = directory.contents()
    assert "come back" in directory.remove("a.jpg", "dog", embed=True).skipped[0].reason
    assert directory.contents() == before
    assert directory.library.plan_undo().applied_at is None


def test_jpeg_packet_size_limit(directory):
    directory.photo("a.jpg", f"<crs:Table>{'0' * 64700}</crs:Table>")
    assert "64 KiB" in directory.plan({"a.jpg": ["dog"]}, embed=True).skipped[0].reason


def test_changed_image_data_is_detected(directory, monkeypatch):
    size = directory.photo("a.jpg").stat().st_size
    before = directory.contents()
    monkeypatch.setattr(
        drafts, "embed_xmp", lambda *args: [*embed_xmp(*args), Splice(size - 9, 2, b"ab")]
    )
    assert "image data" in directory.add({"a.jpg": ["dog"]}, embed=True).skipped[0].reason
    assert directory.contents() == before


def test_journal_size_is_independent_of_photo_size(directory, home):
    photo = directory.photo("a.jpg")
    photo.write_bytes(photo.read_bytes() + hashlib.shake_128().digest(2**21))
    assert directory.add({"a.jpg": ["dog"]}, embed=True).changes
    assert sum(path.stat().st_size for path in home.rglob("journal*")) < 2**17


def _build_sample(image_format):
    file = io.BytesIO()
    records = build_iptc_records((25, b"dog"))
    extra, tags = build_app13(build_resource(0x404, records)), {700: build_packet(), 33723: records}
    create_image(0).save(file, image_format, xmp=build_packet(), extra=extra, tiffinfo=tags)
    return file.getvalue()


@given(
    st.sampled_from([_build_sample(image_format) for image_format in ("JPEG", "PNG", "TIFF")]),
    st.dictionaries(st.integers(0, 200), st.sampled_from([0, 1, 0x2B, 0x7F, 0xFF]), max_size=6),
    st.integers(0, 2000),
)
def test_corrupt_file_is_rejected_or_restorable(sample, damage, length):
    data = bytes(damage.get(i, byte) for i, byte in enumerate(sample))[: length or None]
    old = io.BytesIO(data)
    try:
        splices = embed_xmp(old, build_packet(build_subject("cat")), {"dog"}, [])
    except WriteSkippedError:
        return
    new = io.BytesIO(b"".join(iter_spliced_blocks(old, splices)))
    assert b"".join(iter_spliced_blocks(new, invert_splices(old, splices))) == data
