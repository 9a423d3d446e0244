"""Starts a backend, and checks its vectors and its speed against the CPU's."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from tagkin.features.neural.devices.backend import Backend, DeviceError
from tagkin.features.neural.devices.check_results import (
    CheckResult,
    load_check_result,
    save_check_result,
)
from tagkin.features.neural.devices.process import BackendProcess
from tagkin.features.neural.vision import VisionModel

type Patches = NDArray[np.uint8]
type EncodeFunction = Callable[[Patches], NDArray[np.float32]]

MIN_MEAN_COSINE = 0.99
_N_TIMED_BATCHES = 2
# Importing PyTorch and reading 1.5 GB of weights can take minutes on slow storage.
_LOAD_TIMEOUT_SECONDS = 300.0
# The first batch includes shader compilation.
_BATCH_TIMEOUT_SECONDS = 60.0


class DeviceSession:
    """One model in a `BackendProcess`. `close` may be called from any thread, at any time."""

    def __init__(self, backend: Backend, model: VisionModel) -> None:
        self._backend = backend
        self._model = model
        self._process: BackendProcess | None = None
        self._is_closed = False
        self._lock = threading.Lock()

    def connect(self) -> None:
        """Start the subprocess. Raises `DeviceError` if the backend finds no device."""
        self._restart_process()
        description = self._call_backend("describe_device")
        self._check_key = f"{description}, {self._model.get_version()}, {cpu_count()} cores"

    def load_model(self, encode_on_cpu: EncodeFunction, *, min_speedup: float) -> None:
        """Load the model in the fastest precision whose vectors agree with `encode_on_cpu`'s.

        Raises `DeviceError` if none does, or if the speedup is below `min_speedup`. If that is
        positive, a stored result can reject the device without loading anything. Agreement is
        checked on every load, since the driver may have changed.
        """
        stored = load_check_result(self._check_key)
        if stored and stored.speedup < min_speedup:
            result = stored
        else:
            result = self._run_check(encode_on_cpu, stored)
            if result != stored:
                save_check_result(self._check_key, result)
        if result.error or result.speedup < min_speedup:
            raise DeviceError(result.error or "it is slower than the CPU")

    def encode_batch(self, photos: Sequence[Patches]) -> NDArray[np.float32]:
        """Map at most `batch_size` photos to unit vectors. Raises `DeviceError`."""
        # With a constant shape, the same kernels run for a photo whatever the rest of its batch.
        batch = np.zeros((self._backend.batch_size, *photos[0].shape), np.uint8)
        batch[: len(photos)] = photos
        output = self._call_backend("run_batch", batch, timeout_seconds=_BATCH_TIMEOUT_SECONDS)
        with np.errstate(all="ignore"):
            vectors: NDArray[np.float32] = output[: len(photos)]
            vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        if not (np.isfinite(vectors).all() and vectors.any(axis=1).all()):
            raise DeviceError("it returned a vector that is zero or not finite")
        return vectors

    def close(self) -> None:
        """Kill the subprocess. Running and later calls raise `CancelledError`."""
        with self._lock:
            self._is_closed = True
            if self._process:
                self._process.close()

    def _run_check(self, encode_on_cpu: EncodeFunction, stored: CheckResult | None) -> CheckResult:
        photos = [self._model.extract_patches(image) for image in draw_test_images()]
        # CPU time is unaffected by the scan's other threads.
        start_time = time.thread_time()
        expected = np.stack([encode_on_cpu(patches) for patches in photos])
        cpu_seconds = (time.thread_time() - start_time) / len(photos) / cpu_count()

        precisions = self._backend.precisions
        if stored and stored.precision in precisions:
            precisions = precisions[precisions.index(stored.precision) :]
        result = CheckResult()
        for precision in precisions:
            try:
                if result.error:
                    self._restart_process()
                self._call_backend("load_model", self._model, precision)
                _check_agreement(self.encode_batch(photos), expected)
                if stored and stored.precision == precision:
                    return stored
                return CheckResult(precision, cpu_seconds / self._measure_seconds_per_photo(photos))
            except DeviceError as error:
                result = CheckResult(error=str(error))
        return result

    def _measure_seconds_per_photo(self, photos: Sequence[Patches]) -> float:
        durations = []
        for _ in range(_N_TIMED_BATCHES):
            start_time = time.perf_counter()
            self.encode_batch(photos)
            durations.append(time.perf_counter() - start_time)
        return min(durations) / self._backend.batch_size

    def _restart_process(self) -> None:
        with self._lock:
            if self._is_closed:
                raise CancelledError
            if self._process:
                self._process.close()
            self._process = BackendProcess(self._backend)

    def _call_backend(
        self, name: str, *arguments: Any, timeout_seconds: float = _LOAD_TIMEOUT_SECONDS
    ) -> Any:
        assert self._process is not None
        return self._process.call_method(name, *arguments, timeout_seconds=timeout_seconds)


def _check_agreement(vectors: NDArray[np.float32], expected: NDArray[np.float32]) -> None:
    cosines = vectors @ expected.T
    if (mean_cosine := cosines.diagonal().mean()) < MIN_MEAN_COSINE:
        raise DeviceError(f"its vectors have a mean cosine of {mean_cosine:.3f} to the CPU's")
    if (cosines.argmax(axis=1) != np.arange(len(vectors))).any():
        raise DeviceError("its vectors do not match their images")


def draw_test_images() -> list[Image.Image]:
    """Draw four dissimilar images, so that a check is independent of the user's photos."""
    size = (224, 224)
    rng = np.random.default_rng(0)
    shapes = Image.fromarray(rng.integers(0, 256, (4, 4, 3), np.uint8)).resize(size)
    for x, y, radius, *color in rng.integers(16, (208, 208, 48, 256, 256, 256), (6, 6)).tolist():
        ImageDraw.Draw(shapes).circle((x, y), radius, tuple(color))
    text = Image.fromarray(rng.integers(0, (200, 90, 90), (24, 24, 3), np.uint8)).resize(size)
    ImageDraw.Draw(text).text((20, 60), "Harbour\nat night", "white", font_size=48)
    fractal = Image.effect_mandelbrot(size, (-2, -1.5, 1, 1.5), 30).convert("RGB")
    texture = Image.fromarray(rng.integers(0, (90, 200, 60), (20, 112, 3), np.uint8)).resize(size)
    # On flat regions the CPU's own quantization error would fail the check (a cosine of 0.97).
    noise = Image.fromarray(rng.integers(0, 256, (*size, 3), np.uint8))
    return [Image.blend(image, noise, 0.04) for image in (shapes, text, fractal, texture)]
