"""Limits the threads of BLAS and OpenMP, safely for several threads at once."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from threadpoolctl import ThreadpoolController


class _SharedLimit:
    """The limit is global to the process, so it is the lowest one that any thread holds.

    Overlapping `threadpool_limits` blocks would restore each other's limit, and leave it set.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._held_counts: list[int] = []
        self._applied_count: int | None = None
        self._limit = ExitStack()

    @contextmanager
    def hold_limit(self, thread_count: int) -> Iterator[None]:
        with self._lock:
            self._held_counts.append(thread_count)
            self._apply_limit()
        try:
            yield
        finally:
            with self._lock:
                self._held_counts.remove(thread_count)
                self._apply_limit()

    def _apply_limit(self) -> None:
        if (count := min(self._held_counts, default=None)) != self._applied_count:
            self._applied_count = count
            self._limit.close()
            if count is not None:
                # A pool that has fewer threads, as by OMP_NUM_THREADS, keeps that number.
                controller = ThreadpoolController()
                larger_counts = [
                    p["num_threads"] for p in controller.info() if p["num_threads"] > count
                ]
                self._limit.enter_context(
                    controller.select(num_threads=larger_counts).limit(limits=count)
                )


_shared_limit = _SharedLimit()


def limit_to_one_thread() -> AbstractContextManager[None]:
    """Return a context manager inside which each native thread pool has one thread."""
    return _shared_limit.hold_limit(1)


def reserve_one_core() -> AbstractContextManager[None]:
    """Return a context manager inside which the native thread pools leave one core unused."""
    from joblib import cpu_count

    return _shared_limit.hold_limit(max(1, cpu_count() - 1))
