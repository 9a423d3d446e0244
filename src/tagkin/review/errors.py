"""Errors that are specific to a review."""

from tagkin.errors import InputError


class UnknownIdError(InputError):
    """The id of a photo, listing, step or plan does not exist, or has expired."""


class ReviewClosedError(InputError):
    """The review was used after `close`."""

    def __init__(self, cause: str = "This review is closed.") -> None:
        super().__init__(cause, remedy="Start a new review.")


class TaskCancelled(BaseException):
    """Unwinds a slow task. It is no `Exception`, so per-photo handlers do not catch it."""
