"""What an app's database has for a photo, and would lose by reading a file that lacks it."""

from dataclasses import dataclass
from typing import NamedTuple


class EditHistory(NamedTuple):
    """A summary of darktable's history stack."""

    item_count: int
    checksum: str | None
    changed_at: int | None
    """In microseconds since year 1 or, before darktable 4, in seconds since 1970."""


@dataclass(frozen=True, slots=True)
class PhotoRecord:
    """One photo's entry in an app's database."""

    keywords: tuple[str, ...] = ()
    """Without the app's internal tags."""
    is_dirty: bool = False
    """Whether the app itself records that it has unsaved changes."""
    history: EditHistory | None = None
    """None if the user has not edited the photo."""
    color_labels: tuple[int, ...] = ()
    rating: int | None = None
    """-1 for rejected; None for the app's default."""
    texts: tuple[str, ...] = ()
    """The title, description, creator and similar fields."""
