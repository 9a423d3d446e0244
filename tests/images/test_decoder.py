import io
import random
import struct

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from tagkin.errors import UnreadablePhotoError
from tagkin.images import compute_fingerprint, read_image
from tests.images.synthetic_images import (
    assert_upright,
    build_dng,
    build_exif,
    create_quadrant_image,
    encode_jpeg,
    undo_orientation,
)

FORMATS = ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("image_format", FORMATS)
def test_orientation_is_applied_once_for_every_format_regardless_of_extension(
    tmp_path, image_format, orientation
):
    path = tmp_path / "photo.cr2"
    tags = build_exif(orientation=orientation).tobytes()
    undo_orientation(create_quadrant_image(), orientation).save(path, image_format, exif=tags)
    assert_upright(read_image(path, 64))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["raw.dng", "räw.jpg"])
def test_raw_is_read_from_its_preview_or_else_its_sensor(tmp_path, name, orientation):
    sensor = undo_orientation(create_quadrant_image(384, 256), orientation)
    preview = undo_orientation(ImageOps.invert(create_quadrant_image(96, 64)), orientation)
    (tmp_path / name).write_bytes(build_dng(sensor, preview, orientation))
    assert_upright(ImageOps.invert(read_image(tmp_path / name, 64)))
    developed = read_image(tmp_path / name, 224)
    assert min(developed.size) >= 224
    assert_upright(developed, tolerance=50)  # LibRaw sets its own brightness and curve.


@pytest.mark.parametrize(
    ("image_format", "values"),
    [
        ("PNG", np.array([0, 16384, 65535], np.uint16)),
        ("TIFF", np.array([0, 16384, 65535], ">u2")),
        ("TIFF", np.array([0, 0.25, 1], np.float32)),
    ],
)
def test_high_bit_depth_grayscale_is_scaled_not_clipped(tmp_path, image_format, values):
    Image.fromarray(values[None]).save(tmp_path / "grey", image_format)
    assert np.asarray(read_image(tmp_path / "grey", 8))[0, :, 0].tolist() == [0, 64, 255]


def test_cmyk_is_not_inverted(tmp_path):
    create_quadrant_image().convert("CMYK").save(tmp_path / "print.jpg")
    assert_upright(read_image(tmp_path / "print.jpg", 64))


def test_color_profile_is_applied_and_a_corrupt_one_ignored(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    red_is_blue = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    swapped = Image.merge("RGB", create_quadrant_image().split()[::-1])
    swapped.save(tmp_path / "swapped.jpg", icc_profile=red_is_blue)
    create_quadrant_image().save(tmp_path / "damaged.jpg", icc_profile=srgb[:100])
    assert_upright(read_image(tmp_path / "swapped.jpg", 64))
    assert_upright(read_image(tmp_path / "damaged.jpg", 64))


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_is_composited_over_white(tmp_path, mode):
    image = Image.new("RGBA", (2, 1), (0, 0, 0, 0))
    image.putpixel((1, 0), (0, 0, 0, 255))
    image.convert(mode).save(tmp_path / "cutout.png")
    assert np.asarray(read_image(tmp_path / "cutout.png", 8))[0].tolist() == [[255] * 3, [0] * 3]


@pytest.mark.parametrize("name", ["wide.jpg", "wide.png"])
def test_panorama_is_downscaled_without_cropping(tmp_path, name):
    create_quadrant_image(8000, 400).save(tmp_path / name)
    image = read_image(tmp_path / name, 32)
    assert 32 <= image.height < 128
    assert image.width / image.height == pytest.approx(20, rel=0.02)
    assert_upright(image)


def test_truncated_jpeg_is_decoded_partially(tmp_path):
    (tmp_path / "cut.jpg").write_bytes(encode_jpeg(create_quadrant_image(960, 640))[:-600])
    assert_upright(read_image(tmp_path / "cut.jpg", 64))


def encode_jpeg_with_header_size(width, height):
    data = encode_jpeg(Image.new("L", (16, 16), 128))
    size_offset = data.index(b"\xff\xc0") + 5
    return data[:size_offset] + struct.pack(">HH", height, width) + data[size_offset + 4 :]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_200_megapixels_are_read_and_sizes_over_the_limit_rejected(tmp_path):
    (tmp_path / "phone.jpg").write_bytes(encode_jpeg_with_header_size(16320, 12240))
    assert read_image(tmp_path / "phone.jpg", 224).size == (680, 510)
    for side_length in (23_000, 65_000):
        (tmp_path / "giant.jpg").write_bytes(encode_jpeg_with_header_size(side_length, side_length))
        with pytest.raises(UnreadablePhotoError, match=r"giant\.jpg.*500 megapixels"):
            read_image(tmp_path / "giant.jpg", 224)


def encode_jpeg_with_preview(main, preview):
    buffer = io.BytesIO()
    main.save(buffer, "MPO", save_all=True, append_images=[preview])
    data = buffer.getvalue()
    second_entry = data.index(struct.pack("<II", 0x030000, data.rindex(b"\xff\xd8\xff"))) + 16
    return data[:second_entry] + struct.pack("<I", 0x010002) + data[second_entry + 4 :]


def test_embedded_preview_is_used_only_if_it_matches_the_primary_image(tmp_path):
    main, path = create_quadrant_image(3072, 2048), tmp_path / "camera.jpg"
    path.write_bytes(encode_jpeg_with_preview(main, create_quadrant_image(450, 300)))
    assert read_image(path, 224).size == (450, 300)
    for other in (
        ImageOps.mirror(create_quadrant_image(450, 300)),
        create_quadrant_image(450, 250),
        create_quadrant_image(150, 100),
    ):
        path.write_bytes(encode_jpeg_with_preview(main, other))
        assert read_image(path, 224).size == (384, 256)
        assert_upright(read_image(path, 224))


@pytest.mark.parametrize(
    ("content", "reason"), [(b"", "empty"), (b"%!PS-Adobe-3.0\n" * 9, "no known image format")]
)
def test_non_image_error_names_the_file_and_reason(tmp_path, content, reason):
    (tmp_path / "bad.jpg").write_bytes(content)
    with pytest.raises(UnreadablePhotoError, match=rf"bad\.jpg.*{reason}"):
        read_image(tmp_path / "bad.jpg", 64)


@pytest.mark.parametrize("image_format", FORMATS)
def test_corrupt_files_decode_or_raise_unreadable_photo_error(tmp_path, image_format):
    path, rng, outcomes = tmp_path / "photo", random.Random(0), set()
    create_quadrant_image(48, 32).save(path, image_format)
    intact_data = path.read_bytes()
    for _ in range(40):
        data = bytearray(
            intact_data[: rng.choice([len(intact_data), rng.randrange(1, len(intact_data))])]
        )
        data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
        path.write_bytes(data)
        try:
            outcomes.add((len(compute_fingerprint(path).identity), read_image(path, 16).mode))
        except UnreadablePhotoError:
            outcomes.add("rejected")
    assert outcomes == {(32, "RGB"), "rejected"}
