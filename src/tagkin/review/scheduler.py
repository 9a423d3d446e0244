"""The thread that refits a review's model in the background."""

import math
import threading
import time
from collections.abc import Callable

_DEBOUNCE_SECONDS = 1.5
_MAX_REFIT_DELAY_SECONDS = 20.0


class RefitScheduler:
    """Runs debounced refits on one thread.

    All times are `time.monotonic` values. A due time of infinity means that no refit is scheduled.
    """

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._due_time = self._deadline = self._cooldown_end_time = 0.0
        self._is_refitting = False
        self._is_stopped = False

    def start_thread(self, refit: Callable[[], None]) -> None:
        """Start the thread, which calls `refit` immediately. `refit` must not raise."""
        self._thread = threading.Thread(
            target=self._run_refits, args=[refit], name="tagkin review", daemon=True
        )
        self._thread.start()

    @property
    def has_pending_refit(self) -> bool:
        """Whether a refit is running or scheduled."""
        with self._condition:
            return self._is_refitting or self._due_time < math.inf

    @property
    def is_refitting(self) -> bool:
        """Whether a refit is running."""
        with self._condition:
            return self._is_refitting

    def schedule_refit(self) -> None:
        """Schedule a refit `_DEBOUNCE_SECONDS` after the latest call.

        Repeated calls postpone it by at most `_MAX_REFIT_DELAY_SECONDS`. It does not start during
        the cooldown of the previous refit.
        """
        now = time.monotonic()
        with self._condition:
            self._deadline = min(self._deadline, now + _MAX_REFIT_DELAY_SECONDS)
            debounced_time = min(now + _DEBOUNCE_SECONDS, self._deadline)
            self._due_time = max(debounced_time, self._cooldown_end_time)
            self._condition.notify_all()

    def expedite_refit(self) -> None:
        """Make the scheduled refit, if any, due immediately."""
        with self._condition:
            if self._due_time < math.inf:
                self._due_time = self._deadline = self._cooldown_end_time = 0.0
                self._condition.notify_all()

    def wait_until_idle(self) -> None:
        """Block until no refit is running or scheduled."""
        with self._condition:
            while self.has_pending_refit and not self._is_stopped:
                self.expedite_refit()
                self._condition.wait()

    def stop_thread(self, timeout_seconds: float) -> None:
        """Start no further refit, and wait up to `timeout_seconds` for a running one."""
        with self._condition:
            self._is_stopped = True
            self._condition.notify_all()
        self._thread.join(timeout_seconds)

    def _run_refits(self, refit: Callable[[], None]) -> None:
        while self._wait_until_due():
            self._run_refit(refit)

    def _wait_until_due(self) -> bool:
        """Return True when a refit is to start, or False once the scheduler is stopped."""
        with self._condition:
            while not self._is_stopped:
                delay_seconds = self._due_time - time.monotonic()
                if delay_seconds <= 0:
                    self._due_time = self._deadline = math.inf
                    self._is_refitting = True
                    return True
                self._condition.wait(delay_seconds if delay_seconds < math.inf else None)
        return False

    def _run_refit(self, refit: Callable[[], None]) -> None:
        start_cpu_time = time.process_time()
        refit()
        with self._condition:
            # A cooldown as long as the refit's CPU time leaves the CPU free for thumbnails.
            cooldown_seconds = min(time.process_time() - start_cpu_time, _MAX_REFIT_DELAY_SECONDS)
            self._cooldown_end_time = time.monotonic() + cooldown_seconds
            self._is_refitting = False
            self._condition.notify_all()
