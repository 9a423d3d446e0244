"""Dynamic batching: collects single items from many threads into batches for a few."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, Queue, ShutDown

# With two batches in flight, one is collected and transferred while the other runs.
_N_THREADS = 2
_MAX_WAIT_SECONDS = 0.1


class BatchQueue[Item, Result]:
    """Calls `process_batch` when `batch_size` items are queued, or when no more arrive."""

    def __init__(
        self, process_batch: Callable[[Sequence[Item]], Iterable[Result]], batch_size: int
    ) -> None:
        self._process_batch = process_batch
        self._batch_size = batch_size
        self._queue: Queue[tuple[Item, Future[Result]]] = Queue(batch_size)
        self._collection_lock = threading.Lock()
        for _ in range(_N_THREADS):
            threading.Thread(target=self._process_queue, daemon=True).start()

    def submit_item(self, item: Item) -> Future[Result]:
        """Queue `item`, blocking while the queue is full. Raises `queue.ShutDown` after `close`."""
        future: Future[Result] = Future()
        self._queue.put((item, future))
        return future

    def close(self) -> None:
        """Reject new items. The threads exit after processing those that are queued."""
        self._queue.shutdown()

    def _process_queue(self) -> None:
        with suppress(ShutDown):
            while True:
                items, futures = zip(*self._collect_batch(), strict=True)
                try:
                    results = list(self._process_batch(items))
                except Exception as error:
                    for future in futures:
                        future.set_exception(error)
                else:
                    for future, result in zip(futures, results, strict=True):
                        future.set_result(result)

    def _collect_batch(self) -> list[tuple[Item, Future[Result]]]:
        with self._collection_lock:
            batch = [self._queue.get()]
            with suppress(Empty, ShutDown):
                while len(batch) < self._batch_size:
                    batch.append(self._queue.get(timeout=_MAX_WAIT_SECONDS))
            return batch
