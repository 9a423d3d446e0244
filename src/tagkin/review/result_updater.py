"""The thread that recomputes outdated results, such as the audit, in the background."""

import threading
from collections.abc import Callable


class ResultUpdater:
    """Runs tasks one at a time, in a daemon thread that exists only while there are any."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tasks: list[Callable[[], None]] = []
        self._thread: threading.Thread | None = None

    @property
    def has_tasks(self) -> bool:
        """Whether a task is running or queued."""
        return bool(self._tasks)

    def submit_task(self, task: Callable[[], None]) -> None:
        """Queue `task`, which must not raise, unless it is running or queued."""
        with self._lock:
            if task not in self._tasks:
                self._tasks.append(task)
            if self._thread is None:
                self._thread = threading.Thread(
                    target=self._run_tasks, name="tagkin review results", daemon=True
                )
                self._thread.start()

    def stop_thread(self, timeout_seconds: float) -> None:
        """Drop the queued tasks, and wait up to `timeout_seconds` for a running one."""
        with self._lock:
            del self._tasks[1:]
            thread = self._thread
        if thread:
            thread.join(timeout_seconds)

    def _run_tasks(self) -> None:
        while True:
            self._tasks[0]()
            with self._lock:
                del self._tasks[0]
                if not self._tasks:
                    self._thread = None
                    return
