"""Color encodings, sample layouts and orientation records beyond those of an 8-bit JPEG."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import rawpy
import tifffile
from PIL import Image, PngImagePlugin

from tagkin.errors import UnreadablePhotoError
from tagkin.images import compute_fingerprint, read_image
from tests.images.synthetic_images import (
    QUADRANT_COLORS,
    assert_upright,
    build_dng,
    build_exif,
    build_png_chunk,
    create_quadrant_image,
    encode_jpeg,
    sample_quadrants,
    undo_orientation,
)

RGB = np.asarray(create_quadrant_image())
UNIT = RGB / 255
LINEAR = ((UNIT + 0.055) / 1.055) ** 2.4
RGB16 = RGB.astype(np.uint16) * 257
OPAQUE = np.ones((*RGB.shape[:2], 1))
# From ITU-R BT.2087.
BT709_TO_BT2020 = np.array(
    [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]
)


def encode_pq(linear):
    power = (linear * 203 / 10_000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


def encode_hlg(linear):
    display = linear * 0.203
    scene = display * (display @ [0.2627, 0.678, 0.0593])[..., None] ** (-0.2 / 1.2)
    upper = 0.17883277 * np.log((12 * scene - 0.28466892).clip(1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


def encode_image(image, image_format, **options):
    image.save(buffer := io.BytesIO(), image_format, **options)
    return buffer.getvalue()


def encode_with_cicp(signal, image_format, transfer):
    image = Image.fromarray(np.uint8(signal * 255 + 0.5))
    if image_format == "PNG":
        data = encode_image(image, "PNG")
        return data[:33] + build_png_chunk(b"cICP", bytes([9, transfer, 0, 1])) + data[33:]
    data = encode_image(image, image_format, quality=100, subsampling="4:4:4")
    offset = data.index(b"nclx") + 4
    return data[:offset] + struct.pack(">HH", 9, transfer) + data[offset + 4 :]


@pytest.mark.parametrize("image_format", ["PNG", "AVIF", "HEIF"])
@pytest.mark.parametrize(
    ("transfer", "encode"),
    [(16, encode_pq), (18, encode_hlg), (13, lambda linear: 1.055 * linear ** (1 / 2.4) - 0.055)],
)
def test_bt2020_is_converted_to_srgb(tmp_path, image_format, transfer, encode):
    path = tmp_path / "photo"
    # Less saturated colors, since one 8-bit step of PQ moves a saturated one far in sRGB.
    linear = ((UNIT / 2 + 1 / 3 + 0.055) / 1.055) ** 2.4
    path.write_bytes(encode_with_cicp(encode(linear @ BT709_TO_BT2020.T), image_format, transfer))
    expected = np.array(QUADRANT_COLORS) / 2 + 85
    np.testing.assert_allclose(sample_quadrants(read_image(path, 64)), expected, atol=10)


def test_hdr_highlights_stay_distinct(tmp_path):
    linear = np.array([[[level] * 3 for level in (0.18, 1, 2, 4)]])
    (tmp_path / "a.png").write_bytes(encode_with_cicp(encode_pq(linear), "PNG", 16))
    levels = np.asarray(read_image(tmp_path / "a.png", 8))[0, :, 0].tolist()
    assert levels[0] == pytest.approx(118, abs=2)
    assert 220 < levels[1] < levels[2] < levels[3] < 255


def test_code_points_change_the_appearance_but_not_the_identity(tmp_path):
    (tmp_path / "a.png").write_bytes(encode_with_cicp(UNIT, "PNG", 16))
    create_quadrant_image().save(tmp_path / "b.png")
    hdr, plain = (compute_fingerprint(tmp_path / name) for name in ("a.png", "b.png"))
    assert (hdr.identity, hdr.appearance == plain.appearance) == (plain.identity, False)


def convert_to_lab(dtype, *, is_signed):
    """Return the TIFF samples of the quadrant image in CIE L*a*b* (D50)."""
    matrix = [[0.4361, 0.3851, 0.1431], [0.2225, 0.7169, 0.0606], [0.0139, 0.0971, 0.7142]]
    x, y, z = np.cbrt(LINEAR @ np.transpose(matrix) / [0.9642, 1, 0.8249]).transpose(2, 0, 1)
    scale = (np.iinfo(dtype).max + 1) / 256
    chroma = np.dstack([500 * (x - y), 200 * (y - z)]) + (0 if is_signed else 128)
    return (np.dstack([(116 * y - 16) * 2.55, chroma]) * scale).round().astype(int).astype(dtype)


CMYK16 = np.dstack([65535 - RGB16, 0 * RGB16[..., :1]])
LINEAR_PROFILE = imagecodecs.cms_profile(
    "rgb",
    whitepoint=[0.3127, 0.329, 1],
    primaries=[0.64, 0.33, 1, 0.3, 0.6, 1, 0.15, 0.06, 1],
    gamma=1.0,
)
TIFF_LAYOUTS = {
    "float16": (np.float16(UNIT), {}),
    "float32 with predictor": (np.float32(UNIT), {"compression": "zlib", "predictor": True}),
    "float64 big-endian": (UNIT, {"byteorder": ">"}),
    "float from 0 to 255": (np.float32(RGB), {}),
    "float linear": (np.float32(LINEAR), {"iccprofile": LINEAR_PROFILE}),
    "float with alpha": (np.float32(np.dstack([UNIT, OPAQUE])), {"extrasamples": [2]}),
    "uint32": (RGB.astype(np.uint32) * 0x01010101, {}),
    "uint16": (RGB16, {"compression": "lzw"}),
    "uint16 linear": (np.uint16(LINEAR * 65535), {"iccprofile": LINEAR_PROFILE}),
    "uint16 planar": (RGB16.transpose(2, 0, 1), {"planarconfig": "separate"}),
    "uint8 planar with mask": (
        np.dstack([RGB, 0 * RGB[..., :1]]).transpose(2, 0, 1),
        {"planarconfig": "separate", "extrasamples": [0]},
    ),
    "infrared channel": (np.dstack([RGB16, 0 * RGB16[..., :1]]), {"extrasamples": [0]}),
    "two masks": (np.dstack([RGB16, 0 * RGB16[..., :2]]), {"extrasamples": [0, 0]}),
    "five masks": (np.dstack([RGB, 0 * RGB, 0 * RGB[..., :2]]), {"extrasamples": [0] * 5}),
    "CMYK16": (CMYK16, {"photometric": "separated"}),
    "CMYK with alpha": (
        np.dstack([CMYK16, np.uint16(OPAQUE * 65535)]),
        {"photometric": "separated", "extrasamples": [2]},
    ),
    "Lab8": (convert_to_lab(np.uint8, is_signed=True), {"photometric": "cielab"}),
    "Lab16": (convert_to_lab(np.uint16, is_signed=True), {"photometric": "cielab"}),
    "ICC Lab": (convert_to_lab(np.uint8, is_signed=False), {"photometric": "icclab"}),
    "big-endian BigTIFF": (RGB, {"bigtiff": True, "byteorder": ">"}),
    "tiled": (RGB, {"tile": (32, 32), "compression": "jpeg"}),
    **{name: (RGB, {"compression": name}) for name in ("zstd", "webp", "jpegxl", "jpeg2000")},
}


@pytest.mark.parametrize("layout", TIFF_LAYOUTS)
def test_tiff_layout_gives_the_same_picture(tmp_path, layout):
    samples, options = TIFF_LAYOUTS[layout]
    tifffile.imwrite(tmp_path / "a.tif", samples, **{"photometric": "rgb", **options})
    assert_upright(read_image(tmp_path / "a.tif", 64))
    assert_upright(read_image(tmp_path / "a.tif", 8))
    assert len(compute_fingerprint(tmp_path / "a.tif").identity) == 32


def test_float_tiff_is_rotated_and_composited_over_white(tmp_path):
    stored = np.asarray(undo_orientation(create_quadrant_image(), 6)) / 255
    premultiplied = np.float32(np.dstack([stored, stored[..., :1] * 0 + 1]) / 2)
    options = {"photometric": "rgb", "extrasamples": [1], "extratags": [(274, 3, 1, 6, True)]}
    tifffile.imwrite(tmp_path / "a.tif", premultiplied, **options)
    expected = (np.array(QUADRANT_COLORS) + 255) / 2
    np.testing.assert_allclose(
        sample_quadrants(read_image(tmp_path / "a.tif", 64)), expected, atol=2
    )


def test_tiff_that_starts_with_a_thumbnail_gives_the_full_image(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(RGB[:8, :8], subfiletype=1, photometric="rgb")
        writer.write(RGB, photometric="rgb")
    assert_upright(read_image(tmp_path / "a.tif", 64))


@pytest.mark.parametrize(
    ("samples", "options"),
    [(RGB16 >> 4, {"bitspersample": 12}), (RGB, {"lossless": True})],
    ids=["12-bit", "lossless"],
)
def test_extended_jpeg_is_decoded(tmp_path, samples, options):
    (tmp_path / "a.jpg").write_bytes(imagecodecs.jpeg8_encode(samples, **options))
    assert_upright(read_image(tmp_path / "a.jpg", 16))
    assert len(compute_fingerprint(tmp_path / "a.jpg").identity) == 32


def test_png_with_a_large_text_chunk_is_decoded(tmp_path):
    text = PngImagePlugin.PngInfo()
    text.add_text("workflow", "x" * 5_000_000, zip=True)
    create_quadrant_image().save(tmp_path / "a.png", pnginfo=text)
    assert_upright(read_image(tmp_path / "a.png", 64))


EXIF = build_exif(orientation=6).tobytes()
RAW_PROFILE = f"\nexif\n{len(EXIF):8d}\n{EXIF.hex()}\n".encode()


@pytest.mark.parametrize(
    "chunk",
    [
        build_png_chunk(b"eXIf", EXIF[6:]),
        build_png_chunk(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(RAW_PROFILE)),
        build_png_chunk(b"iTXt", b'XML:com.adobe.xmp\0\0\0\0\0<a tiff:Orientation="6"/>'),
    ],
    ids=["eXIf", "raw profile", "XMP"],
)
def test_png_orientation_after_the_image_data_is_applied(tmp_path, chunk):
    data = encode_image(undo_orientation(create_quadrant_image(), 6), "PNG")
    (tmp_path / "a.png").write_bytes(data[:-12] + chunk + data[-12:])
    assert_upright(read_image(tmp_path / "a.png", 64))


@pytest.mark.parametrize("image_format", ["HEIF", "AVIF"])
def test_exif_orientation_applies_without_a_rotation_property(tmp_path, image_format):
    exif = build_exif(artist="Ann")
    exif[0x0107] = 6  # Renumbered below, since the encoder would convert the orientation tag.
    data = encode_image(undo_orientation(create_quadrant_image(), 6), image_format, exif=exif)
    assert b"irot" not in data
    (tmp_path / "a").write_bytes(data)
    old_entry, new_entry = (struct.pack(">HHI", tag, 3, 1) for tag in (0x0107, 0x0112))
    (tmp_path / "b").write_bytes(data.replace(old_entry, new_entry))
    assert_upright(read_image(tmp_path / "b", 64))
    plain, rotated = (compute_fingerprint(tmp_path / name) for name in "ab")
    assert (plain.identity, plain.appearance == rotated.appearance) == (rotated.identity, False)


@pytest.mark.parametrize("padding", [b"", bytes(100_000)], ids=["cut", "zero-filled"])
def test_mostly_missing_jpeg_is_rejected(tmp_path, padding):
    noise = np.random.default_rng(0).integers(0, 256, (800, 400, 3), np.uint8)
    data = encode_jpeg(Image.fromarray(noise))
    (tmp_path / "a.jpg").write_bytes(data[: len(data) * 12 // 100] + padding)
    with pytest.raises(UnreadablePhotoError, match=r"a\.jpg.*truncated, and 8\d%"):
        read_image(tmp_path / "a.jpg", 64)


def test_raw_with_an_unsupported_preview_is_developed(tmp_path, monkeypatch):
    class RawWithH265Preview(rawpy.RawPy):
        def extract_thumb(self):
            raise NotImplementedError("thumb type: 5")

    monkeypatch.setattr(rawpy, "RawPy", RawWithH265Preview)
    path = tmp_path / "a.cr3"
    path.write_bytes(build_dng(create_quadrant_image(384, 256), Image.new("RGB", (96, 64))))
    assert_upright(read_image(path, 64), tolerance=50)
    assert len(compute_fingerprint(path).identity) == 32


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jpg", imagecodecs.jpegxl_encode(RGB), "JPEG XL"),
        ("a.jpg", imagecodecs.jpeg2k_encode(RGB), "JPEG 2000"),
        ("a.tif", b"8BPS\0\1" + bytes(60), "Photoshop"),
        ("a.heic", b"\0\0\0\x14ftypqt  " + bytes(60), "a video"),
        ("a.jpg", b"<!DOCTYPE html><html>", "web page"),
        ("a.nef", b"II*\0" + bytes(60), "LibRaw does not support"),
    ],
    ids=["jxl", "jp2", "psd", "mov", "html", "raw"],
)
def test_unsupported_format_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UnreadablePhotoError, match=cause):
        read_image(tmp_path / name, 64)


@pytest.mark.parametrize(("channel_count", "dtype"), [(3, "uint8"), (4, "uint8"), (3, "uint16")])
def test_large_png_decodes_as_with_pillow(tmp_path, monkeypatch, channel_count, dtype):
    shape = (203, 305, channel_count)
    pixels = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)
    (path := tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    expected = read_image(path, 20)
    monkeypatch.setattr("tagkin.images.png._MIN_PIXELS", 0)
    monkeypatch.setattr("PIL.PngImagePlugin.PngImageFile.load", None)
    np.testing.assert_array_equal(read_image(path, 20), expected)


@pytest.mark.parametrize("orientation", [1, 6, 8])
def test_padded_sony_thumbnail_is_cropped(tmp_path, orientation):
    def pack_size(*size):
        return b"ispe" + struct.pack(">III", 0, *size)

    content = undo_orientation(create_quadrant_image(192, 192), orientation)
    (stored := Image.new("RGB", (256, 256))).paste(content)
    exif = build_exif(orientation=orientation).tobytes()
    data = encode_image(stored, "HEIF", exif=exif, thumbnails=[128])
    data = data.replace(pack_size(128, 128), pack_size(96, 96)).replace(b"miaf", b"SHIF", 1)
    (path := tmp_path / "a.hif").write_bytes(data)
    image = read_image(path, 90)
    assert image.size == (96, 96)
    np.testing.assert_allclose(sample_quadrants(image), QUADRANT_COLORS, atol=20)
