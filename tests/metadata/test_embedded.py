"""Keywords in each location and character set of the supported containers."""

import hashlib
import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image

from tagkin import Library
from tagkin.metadata.tag_files import parse_tags
from tagkin.sources.registry import read_source
from tests.images.synthetic_images import build_png_chunk
from tests.sources.builders import (
    RecordingReporter,
    build_subject_packet,
    build_xmp_packet,
    write_file,
    write_jpeg,
)

pillow_heif.register_heif_opener()

PACKET = build_subject_packet("Blüte")
IPTC = b"\x1c\x02\x19\0\x06" + "Blüte".encode()
XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"
XP_KEYWORDS = "Blüte\0".encode("utf-16-le")


def encode_image(image_format, **options):
    Image.new("RGB", (16, 16)).save(buffer := io.BytesIO(), image_format, **options)
    return buffer.getvalue()


def build_jpeg(*segments):
    data = encode_image("JPEG")
    parts = [struct.pack(">BBH", 255, marker, len(body) + 2) + body for marker, body in segments]
    return data[:2] + b"".join(parts) + data[2:]


def build_extended_xmp_jpeg(portion_indices=(1, 0)):
    guid, split = hashlib.md5(PACKET).hexdigest().upper().encode(), len(PACKET) - 80
    note = b'<n:HasExtendedXMP xmlns:n="http://ns.adobe.com/xmp/note/">%s</n:HasExtendedXMP>' % guid
    header = b"http://ns.adobe.com/xmp/extension/\0" + guid + struct.pack(">I", len(PACKET))
    portions = [bytes(4) + PACKET[:split], struct.pack(">I", split) + PACKET[split:]]
    return build_jpeg(
        (0xE1, XMP_PREFIX + build_xmp_packet(note.decode())),
        *((0xE1, header + portions[index]) for index in portion_indices),
    )


def build_png(chunk_type, data):
    png = encode_image("PNG")
    return png[:-12] + build_png_chunk(chunk_type, data) + png[-12:]


def build_raw_profile(name, data):
    text = f"\n{name}\n{len(data):8d}\n{data.hex()}\n".encode()
    return build_png(b"zTXt", f"Raw profile type {name}\0\0".encode() + zlib.compress(text))


def build_resource(resource_id, data):
    return b"8BIM" + struct.pack(">HHI", resource_id, 0, len(data)) + data


def build_tiff(code, value, field_type=7, **options):
    count = len(value) // 4 if field_type == 4 else len(value)
    tags = [(code, field_type, count, value, True)]
    tifffile.imwrite(buffer := io.BytesIO(), np.zeros((8, 8), np.uint8), extratags=tags, **options)
    return buffer.getvalue()


def build_exif(code, value):
    exif = Image.Exif()
    exif[code] = value
    return exif.tobytes()


def add_keyword(directory, keyword="sea", **options):
    table = write_file(directory / "add.csv", f"photo,keywords\na.jpg,{keyword}\n")
    with Library.open(directory, app="digikam") as library:
        return library.apply(library.plan_apply(table=table, **options))


GIF_EXTENSION = b"\x21\xff\x0bXMP DataXMP" + PACKET + b"\x01" + bytes(range(255, -1, -1)) + b"\0"
RESOURCE = build_resource(0x0404, IPTC)
FILES = {
    "Extended XMP": build_extended_xmp_jpeg(),
    "second JPEG packet": build_jpeg(
        (0xE1, XMP_PREFIX + build_subject_packet()), (0xE1, XMP_PREFIX + PACKET)
    ),
    "IPTC in two segments": build_jpeg(
        *((0xED, b"Photoshop 3.0\0" + part) for part in (RESOURCE[:15], RESOURCE[15:]))
    ),
    "XMP in Exif": encode_image("JPEG", exif=build_exif(700, PACKET)),
    "bytes between segments": b"\xff\xd8\xff\xfe\0\x02\0\0"
    + build_jpeg((0xE1, XMP_PREFIX + PACKET))[2:],
    "JPEG with invalid Exif": encode_image("JPEG", xmp=PACKET, exif=b"Exif\0\0" + b"x" * 30),
    **{
        f"{name} with invalid profile": encode_image(name, xmp=PACKET, icc_profile=b"x" * 300)
        for name in ("JPEG", "WEBP", "HEIF")
    },
    "cut trailer": encode_image("JPEG", xmp=PACKET + b'<?xpacket end="w"'),
    "stray bytes": encode_image("JPEG", xmp=b"\0 " + PACKET + b"\n left over"),
    "control code": encode_image("JPEG", xmp=build_subject_packet("Blüte\0")),
    **{
        f"XMP in {charset}": encode_image("JPEG", xmp=PACKET.decode().encode(charset))
        for charset in ("latin-1", "utf-16", "utf-16-le", "utf-16-be")
    },
    "GIF": encode_image("GIF")[:-1] + GIF_EXTENSION + b";",
    "PNG large iTXt": build_png(
        b"iTXt", b"XML:com.adobe.xmp\0\1\0\0\0" + zlib.compress(PACKET + b" " * 3_000_000)
    ),
    "PNG Keywords": build_png(b"tEXt", "Keywords\0Blüte".encode("latin-1")),
    "PNG profile xmp": build_raw_profile("xmp", PACKET),
    "PNG profile APP1": build_raw_profile("APP1", XMP_PREFIX + PACKET),
    "PNG profile iptc": build_raw_profile("iptc", IPTC),
    "PNG profile 8bim": build_raw_profile("8bim", RESOURCE),
    "PNG profile exif": build_raw_profile("exif", build_exif(40094, XP_KEYWORDS)),
    "HEIF XPKeywords": encode_image("HEIF", exif=build_exif(40094, XP_KEYWORDS)),
    "TIFF resource XMP": build_tiff(34377, build_resource(0x0424, PACKET)),
    "BigTIFF IPTC": build_tiff(33723, IPTC + b"\0", 4, bigtiff=True),
    "BigTIFF resource IPTC": build_tiff(34377, RESOURCE, bigtiff=True, byteorder=">"),
    "BigTIFF XPKeywords": build_tiff(40094, XP_KEYWORDS, 1, bigtiff=True),
}


@pytest.mark.parametrize("location", FILES)
def test_keyword_is_read_and_kept_in_a_new_sidecar(tmp_path, location):
    write_file(tmp_path / "a.jpg", FILES[location])
    (photo,) = read_source(tmp_path).photos
    assert (photo.keywords, photo.has_read_error) == (("Blüte",), False)
    add_keyword(tmp_path)
    assert (tmp_path / "a.jpg.xmp").exists()
    assert sorted(read_source(tmp_path).photos[0].keywords) == ["Blüte", "sea"]


def test_capture_is_read_from_a_bigtiff(tmp_path):
    exif = Image.Exif()
    exif[0x0110] = "X100"
    exif.get_ifd(0x8769)[0x9003] = "1971:01:01 00:00:01"
    exif.get_ifd(0x8825).update({1: "S", 2: (33, 30, 0), 3: "E", 4: (70, 45, 0)})
    write_file(tmp_path / "a.tif", encode_image("TIFF", exif=exif, big_tiff=True))
    assert read_source(tmp_path).photos[0].capture == (31_536_001, (-33.5, 70.75), "X100", None)


@pytest.mark.parametrize(
    ("charset", "keywords"),
    [
        ("cp1252", ["São Paulo", "café", "Œuvre"]),
        ("mac-roman", ["Brücke", "Bär", "Vögel"]),
        ("mac-roman", ["España", "niño", "montaña", "río"]),
        ("cp1250", ["Łódź", "żółw", "książka"]),
        ("cp1251", ["собака", "пляж"]),
        ("cp1253", ["θάλασσα", "ήλιος"]),
        ("shift_jis", ["東京", "さくら"]),
        ("iso2022_jp", ["東京", "さくら"]),
        ("euc_kr", ["서울", "바다"]),
    ],
)
def test_undeclared_iptc_character_set_is_detected(tmp_path, charset, keywords):
    write_jpeg(tmp_path / "a.jpg", iptc=[keyword.encode(charset) for keyword in keywords])
    add_keyword(tmp_path)
    assert sorted(read_source(tmp_path).photos[0].keywords) == sorted([*keywords, "sea"])


def test_declared_iptc_character_set_is_used(tmp_path):
    block = b"\x1c\x01\x5a\0\x03\x1b-M\x1c\x02\x19\0\x03" + "dağ".encode("iso8859-9")
    resources = b"Photoshop 3.0\0" + build_resource(0x0404, block)
    write_file(tmp_path / "a.jpg", build_jpeg((0xED, resources)))
    assert read_source(tmp_path).photos[0].keywords == ("dağ",)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("dog,beach", ("dog", "beach")),
        ("Dog, Beach, Boat", ("Dog", "Beach", "Boat")),
        ("Smith, John; dog", ("Smith, John", "dog")),
        ("Smith, John", ("Smith, John",)),
        ("10,000 m", ("10,000 m",)),
    ],
)
def test_joined_iptc_keyword_is_split(tmp_path, value, expected):
    write_jpeg(tmp_path / "a.jpg", iptc=[value.encode()])
    assert read_source(tmp_path).photos[0].keywords == expected


UNREADABLE_FILES = {
    "Extended XMP": build_extended_xmp_jpeg([0]),
    "character set": build_jpeg(
        (0xED, b"Photoshop 3.0\0" + build_resource(0x0404, b"\x1c\x02\x19\0\4a\x81\xa7\xff"))
    ),
    "text chunk": build_png(b"zTXt", b"XML:com.adobe.xmp\0\0" + zlib.compress(PACKET)[:-9]),
    "unknown format": b"FOVb" + bytes(100) + PACKET,
}


@pytest.mark.parametrize("has_sidecar", [False, True])
@pytest.mark.parametrize("cause", UNREADABLE_FILES)
def test_unread_keywords_are_reported_and_never_hidden(tmp_path, cause, has_sidecar):
    write_file(tmp_path / "a.jpg", UNREADABLE_FILES[cause])
    if has_sidecar:
        write_file(tmp_path / "a.jpg.xmp", build_xmp_packet())
    reporter = RecordingReporter()
    assert read_source(tmp_path, reporter=reporter).photos[0].has_read_error
    assert cause in reporter.text
    (skip,) = add_keyword(tmp_path).skipped
    assert "would hide" in skip.reason
    assert "sea" not in read_source(tmp_path).photos[0].keywords


def test_keywords_in_extended_xmp_are_not_rewritten(tmp_path):
    photo = write_file(tmp_path / "a.jpg", FILES["Extended XMP"])
    (skip,) = add_keyword(tmp_path, embed=True).skipped
    assert "without --embed" in skip.reason
    assert photo.read_bytes() == FILES["Extended XMP"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1girl, ;d, tree", ["1girl", ";d", "tree"]),
        (";), smile", [";)", "smile"]),
        ("smile\n;_;\ntree", ["smile", ";_;", "tree"]),
        ("1girl, steins;gate, solo", ["1girl", "steins;gate", "solo"]),
        ("Smith, John;Doe, Jane", ["Smith, John", "Doe, Jane"]),
        ("Paris, Texas, USA; dog", ["Paris, Texas, USA", "dog"]),
        ("a;b", ["a", "b"]),
    ],
)
def test_semicolon_in_a_tag_file(text, expected):
    assert parse_tags(text) == expected
