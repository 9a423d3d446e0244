"""The device check and the CPU fallback, with a real subprocess and a fake device."""

import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from scipy.spatial.distance import cdist

from tagkin import Library
from tagkin.errors import InputError
from tagkin.features import create_extractor, neural
from tagkin.features.neural.devices import extractor as extractor_module
from tagkin.features.neural.devices import session
from tagkin.images import read_image
from tagkin.reporting import Reporter
from tests.features.neural import tiny_models
from tests.features.neural.devices.fake_backend import FakeBackend

FAULTS = ["crash", "hang", "exception", "overflow", "zeros"]


@pytest.fixture
def backend(models, tmp_path, monkeypatch):
    """The backend of `gpu` and `auto`. It counts as faster than the CPU."""
    backend = FakeBackend(tmp_path / "calls.log", tmp_path / "fault")
    monkeypatch.setattr(neural, "WebGpuBackend", lambda: backend)
    monkeypatch.setattr(session, "cpu_count", lambda: 1e-6)
    monkeypatch.setattr(extractor_module, "_IDLE_TIMEOUT_SECONDS", 0)
    return backend


def inject_fault(backend, fault, monkeypatch):
    backend.fault = fault
    if fault == "hang":
        monkeypatch.setattr(session, "_BATCH_TIMEOUT_SECONDS", 3)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(process_id):
    try:
        return psutil.Process(process_id).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until_processes_exit(backend):
    wait_until(lambda: not any(is_running(pid) for pid, _ in backend.read_log()))


def encode_after_check(images, reporter):
    """Trigger the background check of `auto`, wait for its end, and then encode `images`."""
    extractor = create_extractor("fast", device="auto")
    extractor.load_model(reporter)
    extractor.extract_features(images[:1] * extractor_module._MIN_PHOTOS_FOR_AUTO)
    wait_until(lambda: all("_try_session" not in t.name for t in threading.enumerate()))
    vectors = extractor.extract_features(images)
    extractor.release_device()
    return vectors


def is_from_device(vectors, models, images):
    """Tell float32 from 8-bit vectors, and fail on any others."""
    expected = [tiny_models.embed_dinov2_image(models.dinov2, image) for image in images]
    if np.allclose(vectors, expected, atol=1e-5):
        return True
    np.testing.assert_array_equal(vectors, create_extractor("fast").extract_features(images))
    return False


def test_auto_uses_a_correct_and_faster_device(backend, models, images, recorder):
    assert is_from_device(encode_after_check(images, recorder), models, images)
    wait_until_processes_exit(backend)


def test_auto_starts_no_process_for_few_photos(backend, images):
    extractor = create_extractor("fast", device="auto")
    extractor.extract_features(images)
    assert extractor._session is None


def test_slower_device_is_rejected_until_the_result_expires(
    backend, models, images, home, monkeypatch
):
    monkeypatch.setattr(session, "cpu_count", lambda: 10**6)
    for _ in range(2):
        assert not is_from_device(encode_after_check(images, Reporter()), models, images)
    assert backend.list_loaded_precisions() == ["float16"]
    (result_path,) = home.rglob("device-*.json")
    os.utime(result_path, (0, time.time() - 31 * 24 * 3600))
    encode_after_check(images, Reporter())
    assert backend.list_loaded_precisions() == ["float16"] * 2
    vectors = create_extractor("fast", device="gpu").extract_features(images)
    assert is_from_device(vectors, models, images)


@pytest.mark.parametrize("fault", ["crash", "hang", "wrong"])
def test_failed_check_is_silent_and_stored(
    backend, models, images, recorder, monkeypatch, capfd, fault
):
    inject_fault(backend, fault, monkeypatch)
    backend.fault_path.touch()
    for _ in range(2):
        assert not is_from_device(encode_after_check(images, recorder), models, images)
    assert backend.list_loaded_precisions() == ["float16", "float32"]
    assert (recorder.events, capfd.readouterr()) == (["Preparing the encoder"], ("", ""))
    wait_until_processes_exit(backend)


def test_float32_replaces_a_failing_float16(backend, models, images):
    backend.fault, backend.faulty_precisions = "overflow", ("float16",)
    backend.fault_path.touch()
    for _ in range(2):
        assert is_from_device(encode_after_check(images, Reporter()), models, images)
    assert backend.list_loaded_precisions() == ["float16", "float32", "float32"]


def test_accepted_device_is_rejected_after_it_becomes_wrong(backend, models, images):
    backend.fault = "wrong"
    assert is_from_device(encode_after_check(images, Reporter()), models, images)
    backend.fault_path.touch()
    assert not is_from_device(encode_after_check(images, Reporter()), models, images)


def test_cancelled_check_stores_no_result(backend, images, home):
    backend.fault = "hang"
    backend.fault_path.touch()
    extractor = create_extractor("fast", device="auto")
    extractor.extract_features(images[:1] * extractor_module._MIN_PHOTOS_FOR_AUTO)
    wait_until(lambda: any(call == "hang" for _, call in backend.read_log()))
    extractor.release_device()
    wait_until(lambda: all("_try_session" not in t.name for t in threading.enumerate()))
    wait_until_processes_exit(backend)
    assert not list(home.rglob("device-*.json"))


@pytest.mark.parametrize(
    ("fault", "min_cosine", "message"),
    [("wrong", 0.99, "have a mean cosine of"), ("constant", 0.0, "do not match their images")],
)
def test_named_device_with_wrong_vectors_raises(
    backend, recorder, monkeypatch, fault, min_cosine, message
):
    monkeypatch.setattr(session, "MIN_MEAN_COSINE", min_cosine)
    backend.fault = fault
    backend.fault_path.touch()
    with pytest.raises(InputError, match=f"device 'gpu': its vectors {message}"):
        create_extractor("fast", device="gpu").load_model(recorder)
    wait_until_processes_exit(backend)


@pytest.mark.parametrize("fault", FAULTS)
def test_scan_continues_on_the_cpu_after_a_fault(backend, sample_library, monkeypatch, fault):
    class FaultTriggeringReporter(Reporter):
        notes = ()

        def note(self, text):
            self.notes += (text,)

        @contextmanager
        def progress(self, task, total=None):
            yield lambda steps: task == "Scanning photos" and steps and backend.fault_path.touch()

    inject_fault(backend, fault, monkeypatch)
    reporter = FaultTriggeringReporter()
    library = Library.open(
        sample_library.directory, features="fast", device="gpu", reporter=reporter
    )
    summary = library.scan()
    assert (summary.n_computed, summary.skipped) == (96, {})
    (note,) = reporter.notes
    assert "Continuing on the CPU" in note
    photos = library._workspace.get_photo_set()
    images = [read_image(path, 224) for path in photos.paths]
    vectors, cpu_vectors = photos.load_vectors(), create_extractor("fast").extract_features(images)
    assert 0 < (vectors == cpu_vectors).all(axis=1).sum() < 96
    # Quantization error is smaller than the distance to any other photo.
    np.testing.assert_array_equal(cdist(vectors, cpu_vectors).argmin(axis=1), range(96))
    wait_until_processes_exit(backend)


def test_scan_releases_the_device(backend, sample_library):
    library = Library.open(sample_library.directory, features="fast,hsv", device="gpu")
    assert library.scan().n_computed == 96
    assert backend.list_loaded_precisions() == ["float16"]
    wait_until_processes_exit(backend)


def test_consecutive_scans_share_one_process(backend, images, monkeypatch):
    monkeypatch.setattr(extractor_module, "_IDLE_TIMEOUT_SECONDS", 600)
    extractor = create_extractor("fast", device="gpu")
    for _ in range(2):
        extractor.extract_features(images)
        extractor.release_device()
    assert backend.list_loaded_precisions() == ["float16"]
    monkeypatch.setattr(extractor_module, "_IDLE_TIMEOUT_SECONDS", 0)
    extractor.release_device()
    wait_until_processes_exit(backend)
    extractor.extract_features(images)
    assert backend.list_loaded_precisions() == ["float16"] * 2
    extractor.release_device()


def test_hung_process_exits_when_its_parent_is_killed(backend):
    backend.fault = "hang"
    backend.fault_path.touch()
    code = """
import pickle, sys
from tagkin.features import neural
from tagkin.reporting import Reporter
neural.WebGpuBackend = lambda: pickle.load(sys.stdin.buffer)
neural.create_vision_extractor("fast", device="gpu").load_model(Reporter())
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, env=environment
    ) as parent:
        pickle.dump(backend, parent.stdin)
        parent.stdin.flush()
        wait_until(lambda: any(call == "hang" for _, call in backend.read_log()))
        parent.kill()
    wait_until_processes_exit(backend)


def test_pickle_excludes_the_process(backend, images):
    extractor = create_extractor("fast", device="gpu")
    vectors = extractor.extract_features(images)
    copy = pickle.loads(pickle.dumps(extractor))
    np.testing.assert_array_equal(copy.extract_features(images), vectors)
    for instance in (extractor, copy):
        instance.release_device()
