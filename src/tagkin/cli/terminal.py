"""Progress bars and notes on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tagkin.cli.output import print_note
from tagkin.reporting import Reporter

if TYPE_CHECKING:
    from rich.progress import Progress

_LOG_INTERVAL_SECONDS = 15


class TerminalReporter(Reporter):
    """Shows progress bars if standard error is a terminal, else periodic log lines."""

    def __init__(self) -> None:
        self._display: Progress | None = None
        self._printed_notes: set[str] = set()

    def note(self, text: str) -> None:
        if text not in self._printed_notes:  # Evaluation repeats notes in each fold.
            self._printed_notes.add(text)
            print_note(text)

    @contextmanager
    def progress(self, task: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        if not sys.stderr.isatty():
            yield _create_progress_logger(task, total)
            return
        display = self._display = self._display or _create_progress_display()
        task_id = display.add_task(task, total=total)
        try:
            display.start()  # Inside `try`, so that Ctrl+C restores the hidden cursor.
            yield lambda steps: display.advance(task_id, steps)
        finally:
            display.remove_task(task_id)
            if not display.tasks:
                display.stop()


def _create_progress_display() -> Progress:
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn("{task.completed:,} of {task.total:,}"),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    )


def _create_progress_logger(task: str, total: int | None) -> Callable[[int], None]:
    # The rate is measured from the first completed steps, since loading a model precedes them.
    start_time = last_log_time = 0.0
    completed = initial_steps = 0

    def advance(steps: int) -> None:
        nonlocal completed, initial_steps, last_log_time, start_time
        completed += steps
        now = time.monotonic()
        if not initial_steps:
            initial_steps, start_time, last_log_time = completed, now, now
        elif total and completed > initial_steps and now - last_log_time > _LOG_INTERVAL_SECONDS:
            seconds_per_step = (now - start_time) / (completed - initial_steps)
            minutes, seconds = divmod(round(seconds_per_step * (total - completed)), 60)
            print_note(f"{task}: {completed:,} of {total:,}, {minutes}:{seconds:02} left")
            last_log_time = now

    return advance
