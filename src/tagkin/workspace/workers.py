"""The scan tasks that read photos, and the thread pool or Dask cluster that runs them."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from tagkin.catalog.features import FileRecord
from tagkin.errors import InputError, UnreadablePhotoError, summarize_error
from tagkin.features.extractor import AsyncExtractor, Extractor
from tagkin.reporting import Reporter
from tagkin.sources.file_reader import LOCAL_FILES
from tagkin.sources.protocol import PhotoReader

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    import numpy as np
    from distributed import Security
    from numpy.typing import NDArray

# Extractors with a smaller input size share one decode at this size. An extractor's pixels thus
# do not depend on which other extractors run.
_MIN_DECODE_SIZE = 224
_MIN_FINGERPRINT_THREADS = 4
_WORKER_TIMEOUT_SECONDS = 600
_CHANGED_REASON = "it changed while it was being read; run the command again"

type Vectors = list[NDArray[np.float32] | Future[NDArray[np.float32]]]
type PhotoRecords = Sequence[tuple[str, FileRecord]]


def map_lazily[Item, Result](
    executor: Executor, function: Callable[[Item], Result], items: Iterable[Item], window_size: int
) -> Iterator[tuple[Item, Result]]:
    """Yield each item with its result, in order, with at most `window_size` tasks outstanding.

    It replaces `Executor.map(buffersize=...)`, which Dask's executor does not implement.
    """
    window: deque[tuple[Item, Future[Result]]] = deque()
    for item in items:
        window.append((item, executor.submit(function, item)))
        if len(window) == window_size:
            item, future = window.popleft()
            yield item, future.result()
    for item, future in window:
        yield item, future.result()


def fingerprint_photo(reader: PhotoReader, key: str) -> FileRecord | UnreadablePhotoError:
    """Return the photo's record. An error is returned, not raised, so that the scan continues."""
    (revision,) = reader.get_revisions([key])
    if isinstance(revision, UnreadablePhotoError):
        return revision
    try:
        return FileRecord(revision, *reader.compute_fingerprint(key))
    except UnreadablePhotoError as error:
        return error


def get_decode_size(extractor: Extractor) -> int:
    """Return the `size` at which photos are read for `extractor`."""
    return max(extractor.input_size, _MIN_DECODE_SIZE)


def extract_vectors(
    extractors: Sequence[Extractor],
    photos: PhotoRecords,
    reader: PhotoReader = LOCAL_FILES,
    *,
    allow_futures: bool = False,
) -> list[Vectors | UnreadablePhotoError]:
    """Return, for each photo, one vector per extractor or the error that prevented it.

    With `allow_futures`, the vectors of an `AsyncExtractor` are futures, so that this thread can
    decode the next photo during inference.
    """
    sizes = list(map(get_decode_size, extractors))
    results: dict[int, Vectors | UnreadablePhotoError] = {}
    decoded = {}
    for index, (key, record) in enumerate(photos):
        try:
            images = {size: reader.read_image(key, size) for size in set(sizes)}
            (revision,) = reader.get_revisions([key])
            if isinstance(revision, UnreadablePhotoError):
                raise revision
            if revision != record.revision:
                raise UnreadablePhotoError(key, _CHANGED_REASON)
            decoded[index] = images
        except UnreadablePhotoError as error:
            results[index] = error
    if decoded:
        photo_vectors: list[Vectors] = [[] for _ in decoded]
        for extractor, size in zip(extractors, sizes, strict=True):
            batch = [images[size] for images in decoded.values()]
            block = (
                [extractor.submit_image(image) for image in batch]
                if allow_futures and isinstance(extractor, AsyncExtractor)
                else extractor.extract_features(batch)
            )
            for vectors, vector in zip(photo_vectors, block, strict=True):
                vectors.append(vector)
        results.update(zip(decoded, photo_vectors, strict=True))
    return [results[index] for index in range(len(photos))]


_loaded_extractors: dict[tuple[str, str | None], Extractor] = {}
_loading_lock = threading.Lock()


def _extract_on_cluster(
    extractors: Sequence[Extractor], photos: PhotoRecords, reader: PhotoReader = LOCAL_FILES
) -> list[Vectors | UnreadablePhotoError]:
    # Every task unpickles its own extractors. Reuse the first, so a worker loads each model once.
    with _loading_lock:
        extractors = [
            _loaded_extractors.setdefault((e.version, getattr(e, "device", None)), e)
            for e in extractors
        ]
        for extractor in extractors:
            extractor.load_model(Reporter())
    return extract_vectors(extractors, photos, reader)


class Workers(NamedTuple):
    """The executors, with the task size that amortizes their overhead and the task function."""

    executor: Executor
    fingerprint_executor: Executor
    n_threads: int
    photos_per_task: int
    extract_vectors: Callable[..., list[Vectors | UnreadablePhotoError]]


@contextmanager
def start_local_workers() -> Iterator[Workers]:
    """Start one thread per core. Decoders and extractors release the GIL.

    Fingerprinting is a file's first read, so it has its own threads: they wait for slow storage
    and fill the page cache while the others compute.
    """
    from concurrent.futures import ThreadPoolExecutor

    from joblib import cpu_count

    from tagkin.arrays.threads import limit_to_one_thread

    n_threads = cpu_count()  # Unlike os.cpu_count, it respects a container's CPU quota.
    with ExitStack() as stack:
        executor = ThreadPoolExecutor(n_threads)
        fingerprint_executor = ThreadPoolExecutor(max(n_threads, _MIN_FINGERPRINT_THREADS))
        for pool in (executor, fingerprint_executor):
            stack.callback(pool.shutdown, cancel_futures=True)
        stack.enter_context(limit_to_one_thread())
        extract = partial(extract_vectors, allow_futures=True)
        yield Workers(executor, fingerprint_executor, n_threads, 1, extract)


def _load_security(address: str) -> Security:
    """Return the TLS settings of Dask's configuration, after loading their credential files."""
    from distributed import Security

    security = Security()  # type: ignore[no-untyped-call]
    if not address.startswith("tls://"):
        return security
    try:
        if security.get_connection_args("client")["ssl_context"] is not None:  # type: ignore[no-untyped-call]
            return security
        cause = "Dask's configuration names none"
    except OSError as error:
        cause = summarize_error(error)
    raise InputError(
        f"Cannot load the TLS credentials for {address} ({cause}).",
        remedy="Set DASK_CONFIG to a file that gives `ca-file` and `client.cert` under "
        "`distributed.comm.tls`.",
    )


@contextmanager
def connect_cluster_workers(address: str, reporter: Reporter) -> Iterator[Workers]:
    """Connect to the Dask scheduler at `address`, which retries the tasks of a lost worker."""
    from concurrent.futures import CancelledError

    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            "A cluster needs Dask.",
            remedy="Install tagkin with its extra: pip install '.[cluster]'",
        ) from None
    with ExitStack() as stack:
        try:
            security = _load_security(address)
            client = Client(address, security=security, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
            stack.enter_context(client)
            if not client.nthreads():  # type: ignore[no-untyped-call]
                reporter.note(f"Waiting for a worker to join the scheduler at {address}.")
            client.wait_for_workers(1, timeout=_WORKER_TIMEOUT_SECONDS)
        except InputError:
            raise
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler with workers answers at {address} ({error}).",
                remedy="Start `dask scheduler` and `dask worker`, and pass the address that the "
                "scheduler prints. With tls://, all of them need the same credentials.",
            ) from error
        n_threads = sum(client.nthreads().values())  # type: ignore[no-untyped-call]
        executor = client.get_executor(pure=False)  # type: ignore[no-untyped-call]
        try:
            yield Workers(executor, executor, n_threads, 16, _extract_on_cluster)
        # Dask raises RuntimeError for a closed client and for tasks that it cannot unpickle.
        except (CancelledError, ImportError, KilledWorker, OSError, RuntimeError) as error:
            raise InputError(
                f"The cluster at {address} failed ({summarize_error(error)}).",
                remedy="Check the cluster's logs, and that all its machines have this version of "
                "tagkin. The next scan resumes where this one stopped.",
            ) from error
