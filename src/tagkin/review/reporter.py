"""Records the progress and notes of slow tasks for `Review.status`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from tagkin.reporting import Reporter
from tagkin.review.errors import TaskCancelled
from tagkin.review.results import Progress

_MAX_NOTE_COUNT = 200


class RecordingReporter(Reporter):
    """Records each report and forwards it to `delegate`.

    After `is_cancelled` is set, the next progress update raises `TaskCancelled`.
    """

    def __init__(self, delegate: Reporter) -> None:
        self._progress_by_task: dict[object, Progress] = {}
        self.notes: tuple[str, ...] = ()
        self.skipped_paths: set[str] = set()
        self.is_cancelled = False
        self._delegate = delegate
        self._forwarded_notes: set[str] = set()

    @property
    def current_progress(self) -> Progress | None:
        """The progress of the task that started last, in any thread."""
        return next(reversed(self._progress_by_task.copy().values()), None)

    def clear_reports(self) -> None:
        """Forget the notes and skipped files, before the source is read again."""
        self.notes, self.skipped_paths = (), set()

    def note(self, text: str) -> None:
        # Every refit repeats the same notes, so duplicates are dropped.
        if text not in self.notes:
            self.notes = (*self.notes, text)[-_MAX_NOTE_COUNT:]
        if text not in self._forwarded_notes:
            self._forwarded_notes.add(text)
            self._delegate.note(text)

    def skipped(self, path: str, reason: str) -> None:
        self.skipped_paths.add(path)
        super().skipped(path, reason)

    @contextmanager
    def progress(self, task: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        task_key, progress = object(), Progress(task, 0, total)
        with self._delegate.progress(task, total) as advance_delegate:

            def advance_progress(step_count: int) -> None:
                nonlocal progress
                if self.is_cancelled:
                    raise TaskCancelled
                progress = replace(progress, done=progress.done + step_count)
                self._progress_by_task[task_key] = progress
                advance_delegate(step_count)

            try:
                advance_progress(0)
                yield advance_progress
            finally:
                self._progress_by_task.pop(task_key, None)
