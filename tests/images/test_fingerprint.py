import hashlib
import io

import pytest
from PIL import ImageOps

from tagkin.demo import build_xmp_packet
from tagkin.images import compute_fingerprint
from tagkin.images.jpeg_segments import iter_jpeg_data
from tests.images.synthetic_images import build_dng, build_exif, create_quadrant_image, encode_jpeg

FORMATS = ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"]


@pytest.fixture
def save_and_fingerprint(tmp_path):
    def save(image, image_format=None, **options):
        if isinstance(image, bytes):
            (tmp_path / "photo").write_bytes(image)
        else:
            image.save(tmp_path / "photo", image_format, **options)
        return compute_fingerprint(tmp_path / "photo")

    return save


@pytest.mark.parametrize("image_format", FORMATS)
def test_metadata_does_not_change_the_fingerprint(save_and_fingerprint, image_format):
    edited = {"exif": build_exif(artist="Ada").tobytes(), "xmp": build_xmp_packet(["dog"])}
    assert save_and_fingerprint(create_quadrant_image(), image_format) == save_and_fingerprint(
        create_quadrant_image(), image_format, **edited
    )


@pytest.mark.parametrize("image_format", FORMATS)
def test_editing_the_last_rows_changes_both_hashes(save_and_fingerprint, image_format):
    retouched = create_quadrant_image()
    retouched.paste("black", (88, 56, 96, 64))
    before, after = (
        save_and_fingerprint(create_quadrant_image(), image_format),
        save_and_fingerprint(retouched, image_format),
    )
    assert before.identity != after.identity
    assert before.appearance != after.appearance


@pytest.mark.parametrize("image_format", FORMATS)
def test_rotation_changes_appearance_but_not_identity(save_and_fingerprint, image_format):
    before = save_and_fingerprint(create_quadrant_image(), image_format)
    after = save_and_fingerprint(
        create_quadrant_image(), image_format, exif=build_exif(orientation=3).tobytes()
    )
    assert before.identity == after.identity
    assert before.appearance != after.appearance


def test_data_after_the_jpeg_end_marker_is_ignored(save_and_fingerprint):
    assert save_and_fingerprint(encode_jpeg(create_quadrant_image())) == save_and_fingerprint(
        encode_jpeg(create_quadrant_image()) + b"a motion photo's video"
    )


def test_dng_identity_depends_only_on_sensor_data(save_and_fingerprint):
    image = create_quadrant_image(384, 256)
    before = save_and_fingerprint(build_dng(image, image))
    developed = save_and_fingerprint(build_dng(image, ImageOps.invert(image)))
    assert before.identity == developed.identity
    assert before.appearance != developed.appearance
    assert (
        before.identity != save_and_fingerprint(build_dng(ImageOps.invert(image), image)).identity
    )


def test_identity_matches_the_stored_format(save_and_fingerprint):
    """The identity is the first 16 bytes of the SHA-256 of the file's image data."""
    data = encode_jpeg(create_quadrant_image())
    tables_and_scan = data[data.index(b"\xff\xdb") : -2]
    assert save_and_fingerprint(data).identity == hashlib.sha256(tables_and_scan).hexdigest()[:32]
    pixels = create_quadrant_image().tobytes()
    assert (
        save_and_fingerprint(create_quadrant_image(), "TIFF").identity
        == hashlib.sha256(pixels).hexdigest()[:32]
    )


@pytest.mark.parametrize("length", [2, 2**18 - 2, 2**18 - 1, 2**18, 2**19 + 1])
def test_jpeg_scan_ends_at_the_first_end_marker(length):
    scan = b"\xff\xda".ljust(length, b"\0")
    for trailer in b"", b"\xff\xd9", b"\xff\xd9 a video \xff\xd9":
        assert b"".join(iter_jpeg_data(io.BytesIO(b"\xff\xd8" + scan + trailer))) == scan
