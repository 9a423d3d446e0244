"""Requests to a sink, its previews, and their outcomes."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from tagkin.catalog.journal import Run, Write
from tagkin.errors import InputError, UnreadablePhotoError
from tagkin.filesystem.urls import is_url


@dataclass(frozen=True, slots=True)
class Request:
    """The desired state of some keywords of one photo, independent of their current state."""

    add: tuple[str, ...] = ()
    """Keywords to have as confirmed."""
    suggest: tuple[str, ...] = ()
    """Keywords to add as unconfirmed, unless the photo has them."""
    remove: tuple[str, ...] = ()
    unconfirm: tuple[str, ...] = ()
    """Keywords to mark as unconfirmed, if the photo has them."""
    keep: tuple[str, ...] = ()
    """Flat keywords that stay although a path that they are a level of is removed."""


class FieldValue(NamedTuple):
    """One value of a keyword field, such as `("dc:subject", "dog")`."""

    field: str
    value: str


@dataclass(frozen=True, slots=True)
class Change:
    """What happens to the keywords in one `file`: a sidecar of `photo`, or the photo itself.

    `confirmed` keywords lose the unconfirmed mark, and `unconfirmed` ones get it.
    """

    photo: str
    file: str
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    confirmed: tuple[str, ...] = ()
    unconfirmed: tuple[str, ...] = ()
    warning: str = ""
    copied: tuple[FieldValue, ...] = ()
    """Values that a field gains besides `added`: keywords that the photo already has."""
    dropped: tuple[FieldValue, ...] = ()
    """Values that a field loses besides `removed`: stale keywords, and copies of their levels."""

    @property
    def embedded(self) -> bool:
        """Whether the photo file itself is written."""
        return self.file == self.photo and not is_url(self.file)

    def is_subset_of(self, previewed: Change | None) -> bool:
        """Return whether this change does nothing that `previewed` does not."""
        return previewed is not None and all(
            set(value) <= set(getattr(previewed, name))
            for name in self.__slots__
            if isinstance(value := getattr(self, name), tuple)
        )


@dataclass(frozen=True, slots=True)
class Skip:
    """A file that is not changed, and the reason."""

    path: str
    reason: str


@dataclass(frozen=True)
class Plan:
    """A preview of `apply`. `steps` says what to do in the app, before and after."""

    directory: str
    """The source that is written to, which may also be an app's database or a server's URL."""
    app: str
    embed: bool
    steps: str
    changes: tuple[Change, ...]
    skipped: tuple[Skip, ...]
    requests: Mapping[str, Request] = field(repr=False)
    """The requests that `changes` fulfill, by photo key."""
    identities: Mapping[str, str] = field(repr=False)
    """The identity of each photo file when the plan was made."""
    revision: int = field(repr=False)
    """The decision log's latest step when the plan was made."""


@dataclass(frozen=True)
class UndoPlan:
    """A preview of `undo`. `applied_at` is in seconds, or None when there is nothing to undo."""

    directory: str
    run: int | None = None
    applied_at: float | None = None
    changes: tuple[Change, ...] = ()
    skipped: tuple[Skip, ...] = ()
    app: str | None = None


@dataclass(frozen=True)
class PastApply:
    """An apply that can be undone. The counts cover its writes that are still in effect."""

    run: int
    applied_at: float
    app: str
    n_files: int
    n_added: int
    n_removed: int


def summarize_run(run: Run, writes: Collection[Write]) -> PastApply:
    """Count the files and keywords of `writes`, which has one entry for each file of `run`."""
    return PastApply(
        run.id,
        run.time,
        run.app,
        n_files=len(writes),
        n_added=sum(len(write.keywords.added) for write in writes),
        n_removed=sum(len(write.keywords.removed) for write in writes),
    )


@dataclass(frozen=True)
class Outcome:
    """The changes that were written, and the files that were skipped."""

    changes: tuple[Change, ...]
    skipped: tuple[Skip, ...]
    run: int | None = None
    """The id by which `undo` selects this apply. None for an undo, or if nothing was written."""


@contextmanager
def skip_on_error(path: str, skipped: list[Skip]) -> Iterator[None]:
    """Append an error about the file at `path` to `skipped`, so that the run continues."""
    try:
        yield
    except UnreadablePhotoError as error:
        skipped.append(Skip(path, error.reason))
    except InputError as error:
        skipped.append(Skip(path, error.format_inline()))
    except OSError as error:
        skipped.append(Skip(path, error.strerror or str(error)))
