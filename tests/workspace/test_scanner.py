import os
import shutil
import threading
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

from tagkin import Library, Reporter
from tagkin.catalog.features import FeatureStore
from tagkin.demo import build_xmp_packet
from tagkin.features.color_moments import ColorMoments
from tagkin.images import read_image
from tagkin.workspace import scanner


def open_library(source, **options):
    return Library.open(source, features="color-moments", **options)


def load_vectors_by_path(source):
    photos = open_library(source)._workspace.get_photo_set()
    return dict(zip(photos.paths, photos.load_vectors(), strict=True))


def test_moves_and_metadata_edits_reuse_cached_vectors(sample_library, tmp_path):
    assert open_library(sample_library.directory).scan().n_computed == 96
    first, second, *_ = sample_library.truth
    first.rename(first.with_name("renamed.jpg"))
    data, packet = (
        second.read_bytes(),
        b"http://ns.adobe.com/xap/1.0/\0" + build_xmp_packet(["new"]),
    )
    second.write_bytes(data[:2] + b"\xff\xe1" + (len(packet) + 2).to_bytes(2) + packet + data[2:])
    moved = shutil.move(sample_library.directory, tmp_path / "elsewhere")
    table = tmp_path / "table.csv"
    table.write_text("photo\nelsewhere/trip-01/renamed.jpg\n")
    summary = open_library(moved).scan()
    assert (summary.n_photos, summary.n_computed) == (96, 0)
    assert open_library(table).scan().n_computed == 0


def test_edit_with_same_size_and_mtime_is_rescanned(tmp_path):
    photo = tmp_path / "photo.tif"
    Image.new("RGB", (40, 30), "red").save(photo)
    initial_vectors, status = load_vectors_by_path(tmp_path)[str(photo)], photo.stat()
    Image.new("RGB", (40, 30), "blue").save(photo)
    os.utime(photo, ns=(status.st_atime_ns, status.st_mtime_ns))
    updated_vectors = load_vectors_by_path(tmp_path)[str(photo)]
    assert not np.allclose(initial_vectors, updated_vectors)
    np.testing.assert_array_equal(
        updated_vectors, ColorMoments().extract_features([read_image(photo, 224)])[0]
    )


def test_files_are_read_while_earlier_photos_are_encoded(sample_library, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    fingerprint_photo, extract_features = scanner.fingerprint_photo, ColorMoments.extract_features
    last_path = str(max(sample_library.truth))
    encoding_started, last_read, overlaps = threading.Event(), threading.Event(), []

    def read_last_file_during_encoding(reader, key):
        if key == last_path:
            overlaps.append(encoding_started.wait(20))
            last_read.set()
        return fingerprint_photo(reader, key)

    def encode_after_last_read(self, images):
        encoding_started.set()
        last_read.wait(20)
        last_read.set()
        return extract_features(self, images)

    monkeypatch.setattr(scanner, "fingerprint_photo", read_last_file_during_encoding)
    monkeypatch.setattr(ColorMoments, "extract_features", encode_after_last_read)
    monkeypatch.setattr(ColorMoments, "batch_size", 1)
    assert open_library(sample_library.directory).scan().n_computed == 96
    assert overlaps == [True]


def test_photo_modified_during_scan_stores_no_vector(tmp_path, monkeypatch):
    photo = tmp_path / "photo.png"
    Image.new("RGB", (40, 30), "white").save(tmp_path / "other.png")
    Image.new("RGB", (40, 30), "red").save(photo)
    original, fingerprint_photo = photo.read_bytes(), scanner.fingerprint_photo

    def fingerprint_then_modify(reader, path):
        record = fingerprint_photo(reader, path)
        if path == str(photo):
            Image.new("RGB", (50, 30), "blue").save(photo)
        return record

    with monkeypatch.context() as patch:
        patch.setattr(scanner, "fingerprint_photo", fingerprint_then_modify)
        assert "changed" in open_library(tmp_path).scan().skipped[str(photo)]
    photo.write_bytes(original)
    expected = ColorMoments().extract_features([read_image(photo, 224)])[0]
    np.testing.assert_array_equal(load_vectors_by_path(tmp_path)[str(photo)], expected)


def test_interrupted_scan_resumes(sample_library, monkeypatch):
    class InterruptingReporter(Reporter):
        photo_count = 0

        @contextmanager
        def progress(self, task, total=None):
            def advance(steps):
                self.photo_count += steps
                if task == "Scanning photos" and self.photo_count > 40:
                    raise KeyboardInterrupt

            yield advance

    monkeypatch.setattr(scanner, "_SAVE_INTERVAL_SECONDS", -1)
    with pytest.raises(KeyboardInterrupt):
        open_library(sample_library.directory, reporter=InterruptingReporter()).scan()
    assert 96 - 40 <= open_library(sample_library.directory).scan().n_computed <= 96 - 32


def test_corrupt_photos_are_reported_and_skipped(sample_library, cli):
    (sample_library.directory / "empty.jpg").touch()
    (sample_library.directory / "text.png").write_text("no photo")
    result = cli("scan", sample_library.directory, "--features", "color-moments")
    assert result.status == 0
    assert "96 photos" in result.out
    assert "empty.jpg" in result.err
    assert "text.png" in result.err


def test_corrupt_cache_is_rebuilt(sample_library, home):
    initial_vectors = load_vectors_by_path(sample_library.directory)
    for file in (home / "cache").rglob("*"):
        if file.is_file():
            file.write_bytes(b"damage" * 1000)
    np.testing.assert_equal(load_vectors_by_path(sample_library.directory), initial_vectors)


def test_unmounted_directory_keeps_its_cached_vectors(sample_library, tmp_path):
    open_library(sample_library.directory).scan()
    unmounted = (sample_library.directory / "trip-01").rename(tmp_path / "away")
    assert open_library(sample_library.directory).scan().n_photos == 80
    unmounted.rename(sample_library.directory / "trip-01")
    assert open_library(sample_library.directory).scan().n_computed == 0


def test_added_photos_reuse_the_codebook(sample_library, tmp_path):
    withheld = (sample_library.directory / "trip-01").rename(tmp_path / "later")
    assert Library.open(sample_library.directory, features="bovw").scan().n_computed == 80
    withheld.rename(sample_library.directory / "trip-01")
    assert Library.open(sample_library.directory, features="bovw").scan().n_computed == 16


def test_rounds_that_mix_known_new_and_corrupt_photos(sample_library, monkeypatch):
    monkeypatch.setattr(scanner, "_TASKS_PER_THREAD_AND_ROUND", 0)
    monkeypatch.setattr(scanner, "_MIN_TASKS_PER_ROUND", 5)
    paths = [str(path) for path in sample_library.truth]
    for path in list(sample_library.truth)[::7]:
        path.write_text("no photo")
    extractor, store = ColorMoments(), FeatureStore()
    photo_scanner = scanner.Scanner(store, Reporter(), None)
    photo_scanner.scan(paths[::2], [])
    n_known = photo_scanner.scan(paths[::3], [extractor]).n_computed
    scan = photo_scanner.scan(paths, [extractor])
    assert set(scan.skipped) == set(paths[::7])
    assert scan.n_computed + n_known == len(scan.records) == 96 - 14
    np.testing.assert_array_equal(
        store.get_vectors(extractor.version, [r.appearance for r in scan.records.values()]),
        extractor.extract_features([read_image(path, 224) for path in scan.records]),
    )
