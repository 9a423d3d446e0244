"""The callbacks through which operations report progress, skipped files and warnings."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_log = logging.getLogger("tagkin")


class Reporter:
    """Logs messages to the `tagkin` logger and ignores progress. Subclass it to display them."""

    def note(self, text: str) -> None:
        """Report a warning or advice."""
        _log.warning("%s", text)

    def skipped(self, path: str, reason: str) -> None:
        """Report that the file at `path` is skipped because of `reason`."""
        self.note(f"Skipped {path}: {reason}")

    @contextmanager
    def progress(self, task: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """Track a `task` of `total` steps. Call the yielded function with each increment."""
        yield lambda steps: None
