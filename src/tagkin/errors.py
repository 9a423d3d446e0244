"""The exceptions that tagkin raises. Each message leads with the remedy, then gives the cause."""

import os


class TagkinError(Exception):
    """The base class of all errors that the user can correct.

    The message is `remedy` on the first line and `cause` below it, so `remedy` must be
    understandable alone. It is omitted only if `cause` is one sentence that states the rule.
    """

    def __init__(self, cause: str, *, remedy: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.remedy}\n{self.cause}" if self.remedy else self.cause

    def format_inline(self) -> str:
        """Return the cause and then the remedy on one line, for use inside another message."""
        return f"{self.cause} {self.remedy}".rstrip()


class InputError(TagkinError, ValueError):
    """A source, an option or an argument is invalid."""


class WriteSkippedError(InputError):
    """One file cannot be changed safely. The message is the cause, without the path."""


class ModelError(TagkinError):
    """A pretrained model cannot be downloaded or built, or a saved model cannot be read."""


class StorageError(TagkinError):
    """The catalog, the journal or an output file cannot be read or written."""


class ServerError(TagkinError):
    """A photo server is unreachable, or fails to do what was requested."""


class UnreadablePhotoError(TagkinError):
    """One photo cannot be read. Batch operations report it and continue."""

    def __init__(self, photo: str | os.PathLike[str], reason: str) -> None:
        self.photo = os.fspath(photo)
        self.reason = reason
        super().__init__(f"{self.photo}: {reason}")
        self.args = (self.photo, reason)  # Unpickling passes `args` to the constructor.


def summarize_error(error: BaseException) -> str:
    """Return the first line of `error`'s cause, for use inside another message."""
    message = error.cause if isinstance(error, TagkinError) else str(error)
    return (message.strip() or type(error).__name__).splitlines()[0].rstrip(".")
