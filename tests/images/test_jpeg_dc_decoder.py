import io
import sys

import numpy as np
import pytest
from PIL import Image

from tagkin.errors import StorageError
from tagkin.images import read_image
from tagkin.images.jpeg_dc_decoder import decode_jpeg_dc


def create_noisy_jpeg(mode="RGB", **options):
    rng = np.random.default_rng(0)
    smooth = Image.fromarray(rng.integers(0, 256, (2, 3, 3), np.uint8)).resize((395, 261))
    pixels = np.asarray(smooth) + rng.normal(0, 25, (261, 395, 1))
    file = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).convert(mode).save(
        file, "JPEG", **options
    )
    return file.getvalue()


def decode_bytes(data):
    return decode_jpeg_dc(io.BytesIO(data), Image.open(io.BytesIO(data)))


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
@pytest.mark.parametrize(
    "options",
    [{"quality": 30}, {"quality": 100}, {"optimize": True}, {"restart_marker_blocks": 5}],
    ids=str,
)
def test_output_matches_libjpeg(subsampling, options):
    data = create_noisy_jpeg(subsampling=subsampling, **options)
    expected = Image.open(io.BytesIO(data))
    expected.draft(None, (1, 1))
    difference = np.abs(np.asarray(decode_bytes(data), int) - np.asarray(expected))
    assert difference.max() <= 1 if subsampling == "4:4:4" else difference.mean() < 3


@pytest.mark.parametrize("options", [{}, {"restart_marker_blocks": 5}], ids=str)
@pytest.mark.parametrize("chunk_bytes", [7, 3001])
def test_output_is_independent_of_chunk_boundaries(monkeypatch, options, chunk_bytes):
    data = create_noisy_jpeg(quality=95, **options)
    expected = np.asarray(decode_bytes(data))
    monkeypatch.setattr("tagkin.images.jpeg_segments.CHUNK_BYTES", chunk_bytes)
    np.testing.assert_array_equal(decode_bytes(data + b"motion photo trailer"), expected)


def test_unsupported_and_truncated_files_return_none():
    intact = create_noisy_jpeg()
    truncated = intact[: len(intact) // 2]
    for data in (
        create_noisy_jpeg("L"),
        create_noisy_jpeg("CMYK"),
        create_noisy_jpeg(progressive=True),
        create_noisy_jpeg(keep_rgb=True),
        truncated,
    ):
        assert decode_bytes(data) is None


def test_random_corruption_returns_an_image_or_none():
    data, rng = create_noisy_jpeg(restart_marker_rows=4), np.random.default_rng(0)
    header = Image.open(io.BytesIO(data))
    for end in [700, len(data)] * 100:
        corrupted = np.frombuffer(data, np.uint8).copy()
        corrupted[rng.integers(2, end, 3)] = rng.integers(0, 256, 3)
        image = decode_jpeg_dc(io.BytesIO(corrupted.tobytes()), header)
        assert image is None or image.size == (50, 33)


def test_missing_numba_cache_directory_raises_storage_error(tmp_path, monkeypatch):
    noise = np.random.default_rng(0).integers(0, 256, (1200, 1200, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "large.jpg", quality=95)
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    monkeypatch.delitem(sys.modules, "tagkin.images.jpeg_dc_decoder")
    with pytest.raises(StorageError, match="NUMBA_CACHE_DIR"):
        read_image(tmp_path / "large.jpg", 100)
