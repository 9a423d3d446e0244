"""The extractor of a built-in model on a GPU. Whatever the GPU does not encode, the CPU does."""

import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from queue import ShutDown
from typing import TYPE_CHECKING, Any

from tagkin.errors import InputError, TagkinError
from tagkin.features.extractor import TextEncoder
from tagkin.features.neural.devices.backend import Backend, DeviceError
from tagkin.features.neural.devices.batching import BatchQueue
from tagkin.features.neural.vision import OnnxExtractor, VisionModel
from tagkin.reporting import Reporter

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from PIL.Image import Image

    from tagkin.features.neural.devices.session import DeviceSession, Patches

type Vector = NDArray[np.float32]

# The CPU encodes fewer photos than this before a GPU could be ready.
_MIN_PHOTOS_FOR_AUTO = 32
# A review alternates scans and refits, and starting a device takes seconds.
_IDLE_TIMEOUT_SECONDS = 60.0


class DeviceExtractor:
    """Implements `AsyncExtractor`, with the CPU extractor's version, so both share cached vectors.

    If `device` is `auto`, encoding starts on the CPU while a thread checks the backend, and moves
    there only if it is faster. Otherwise `load_model` waits for the backend, and raises
    `InputError` if it is unusable.
    """

    batch_size = 1

    def __init__(self, model: VisionModel, backend: Backend, device: str) -> None:
        self._model = model
        self._backend = backend
        self.device = device
        self._cpu_extractor = OnnxExtractor(model)
        self.input_size = model.input_size
        self._reporter = Reporter()
        self._lock = threading.RLock()
        self._photo_count = 0
        self._idle_timer: threading.Timer | None = None
        # `_session` is set from the start of a check until its release, and `_queue` while in use.
        self._session: DeviceSession | None = None
        self._queue: BatchQueue[Patches, Vector] | None = None

    @property
    def version(self) -> str:
        return self._cpu_extractor.version

    def get_text_encoder(self) -> TextEncoder | None:
        return self._cpu_extractor.get_text_encoder()

    def load_model(self, reporter: Reporter) -> None:
        self._reporter = reporter
        with self._lock:
            self._cancel_idle_timer()
            if self.device != "auto" and self._session is None:
                self._start_required_session(reporter)
        self._cpu_extractor.load_model(reporter)

    def extract_features(self, images: Sequence[Image]) -> NDArray[np.float32]:
        """Map upright RGB images to `(n_photos, 768)` unit vectors."""
        import numpy as np

        self.load_model(self._reporter)
        futures = [self.submit_image(image) for image in images]
        return np.stack([future.result() for future in futures])

    def submit_image(self, image: Image) -> Future[Vector]:
        patches = self._model.extract_patches(image)
        with self._lock:
            self._photo_count += 1
            if self._session is None and self._photo_count >= _MIN_PHOTOS_FOR_AUTO:
                self._session = session = self._create_session()
                threading.Thread(target=self._try_session, args=(session,), daemon=True).start()
            queue = self._queue
        if queue:
            with suppress(ShutDown):
                return queue.submit_item(patches)
        future: Future[Vector] = Future()
        future.set_result(self._cpu_extractor.encode_patches(patches))
        return future

    def release_device(self) -> None:
        with self._lock:
            self._cancel_idle_timer()
            if self._queue:
                self._idle_timer = threading.Timer(_IDLE_TIMEOUT_SECONDS, self._reset_idle_session)
                self._idle_timer.daemon = True
                self._idle_timer.start()
            else:
                self._reset_session()

    def _cancel_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
            self._idle_timer = None

    def _reset_idle_session(self) -> None:
        with self._lock:
            if self._idle_timer is threading.current_thread():
                self._reset_session()

    def _reset_session(self) -> None:
        self._stop_session()
        self._session, self._photo_count = None, 0

    def _create_session(self) -> DeviceSession:
        from tagkin.features.neural.devices.session import DeviceSession

        return DeviceSession(self._backend, self._model)

    def _start_required_session(self, reporter: Reporter) -> None:
        self._session = session = self._create_session()
        try:
            session.connect()
            self._model.checkpoint.resolve_directory(reporter)
            self._cpu_extractor.load_model(reporter)
            with reporter.progress("Preparing the GPU"):
                session.load_model(self._cpu_extractor.encode_patches, min_speedup=0)
        except BaseException as error:
            self._reset_session()
            if isinstance(error, DeviceError):
                raise InputError(
                    f"Cannot use the device {self.device!r}: {error}.",
                    remedy="Check the device's driver, or choose auto, cpu, gpu or a PyTorch "
                    "device such as cuda, cuda:1 or mps.",
                ) from error
            raise
        self._activate_session(session)

    def _try_session(self, session: DeviceSession) -> None:
        try:
            session.connect()
            session.load_model(self._cpu_extractor.encode_patches, min_speedup=1)
        except CancelledError, DeviceError, TagkinError:
            session.close()
        else:
            self._activate_session(session)

    def _activate_session(self, session: DeviceSession) -> None:
        def encode_batch(photos: Sequence[Patches]) -> list[Vector]:
            try:
                return list(session.encode_batch(photos))
            except (CancelledError, DeviceError) as error:
                with self._lock:
                    if self._session is session and self._queue:
                        self._stop_session()
                        self._reporter.note(f"The GPU failed: {error}. Continuing on the CPU.")
                return [self._cpu_extractor.encode_patches(patches) for patches in photos]

        with self._lock:
            if self._session is session:
                self._queue = BatchQueue(encode_batch, self._backend.batch_size)

    def _stop_session(self) -> None:
        if self._queue:
            self._queue.close()
            self._queue = None
        if self._session:
            self._session.close()

    def __reduce__(self) -> tuple[Any, ...]:
        # The CPU extractor carries the version, against which a cluster worker checks its weights.
        arguments = (self._model, self._backend, self.device)
        return type(self), arguments, {"_cpu_extractor": self._cpu_extractor}
