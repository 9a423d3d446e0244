"""The records that a source returns, and the options for reading it."""

from dataclasses import dataclass, field
from pathlib import Path

from tagkin.capture import Capture, Coordinates

type ThesaurusEntries = tuple[tuple[str, tuple[str, ...]], ...]
"""Pairs of a preferred term and its synonyms."""


# `frozen=True` would make the constructor four times as slow, and a source calls it for each photo.
@dataclass(unsafe_hash=True, slots=True)
class Photo:
    """One photo and its metadata, as read from a source. Treat it as immutable."""

    path: str
    """The photo's key in its source: an absolute path, if the source is file-backed.

    For a RAW+JPEG pair it is the JPEG, which decodes faster.
    """
    keywords: tuple[str, ...] = ()
    """Normalized to NFC, with `|` between hierarchy levels."""
    unconfirmed: tuple[str, ...] = ()
    """The subset of `keywords` that tagkin wrote and no person confirmed."""
    people: tuple[str, ...] = ()
    """The names on face regions."""
    companion_paths: tuple[str, ...] = ()
    """The paths of the other files of a RAW+JPEG pair."""
    taken: float | None = None
    """The capture time on the camera's clock, in seconds since 1970. Time zones are ignored."""
    coordinates: Coordinates | None = None
    """Latitude and longitude in degrees."""
    camera: str | None = None
    """The camera's make and model, such as `Apple iPhone 15`."""
    lens: str | None = None
    private: tuple[str, ...] = ()
    """The keywords, and their upper levels, that the photo app never exports. None is learned."""
    has_read_error: bool = False
    """Whether a file or block with keywords was unreadable, so `keywords` may be incomplete."""
    in_files: Photo | None = field(default=None, compare=False, repr=False)
    """If the source is an app's database: the photo as its files and sidecars have it."""
    in_database: Photo | None = field(default=None, compare=False, repr=False)
    """If writes that the database lacks were overlaid: the photo as it was read."""

    @property
    def file_paths(self) -> tuple[str, ...]:
        """`path` and then `companion_paths`."""
        return self.path, *self.companion_paths

    @property
    def capture(self) -> Capture:
        """`taken`, `coordinates`, `camera` and `lens` as one value."""
        return Capture(self.taken, self.coordinates, self.camera, self.lens)

    @property
    def confirmed(self) -> tuple[str, ...]:
        """`keywords` without `unconfirmed`. Only these are used as training labels."""
        if not self.unconfirmed:
            return self.keywords
        return tuple(keyword for keyword in self.keywords if keyword not in self.unconfirmed)


@dataclass(frozen=True)
class Collection:
    """A source's photos. `kind` is its `Source.kind`, such as `folder`, `table` or `coco`."""

    source: Path
    kind: str
    photos: tuple[Photo, ...]


@dataclass(frozen=True)
class TableOptions:
    """How to read a table or a COCO file. Whatever is not given is detected."""

    photo_column: str | None = None
    """A column's name, its letter, or its number counted from 1."""
    keyword_columns: tuple[str, ...] = ()
    image_directory: str | None = None
    """The absolute path of the directory in or below which the photos are."""
    separator: str | None = None
    """The text between the keywords of a cell."""
    level_separator: str | None = None
    """The text between the levels of a keyword."""
    sheet: str | None = None
    is_required: bool = True
    """Whether a missing column or sheet is an error. If False, that option is ignored."""


@dataclass(frozen=True)
class ReadingOptions:
    """How to read a source, and which of its keywords to learn."""

    app: str | None = None
    """The library's photo app. If a photo has two sidecars, this app's takes precedence."""
    folder_names: bool = False
    """Whether the names of the directories between the source and a photo are keywords too."""
    exclude: tuple[str, ...] = ()
    """Keywords or branches not to learn."""
    include: tuple[str, ...] = ()
    """Keywords or branches to learn although they look like dates, names or apps' internal tags."""
    table: TableOptions = TableOptions()
    thesaurus: ThesaurusEntries = ()
    """A controlled vocabulary. If there is one, only its preferred terms are learned."""
    unlearned: tuple[str, ...] = ()
    """Keywords or branches that are not learned. Unlike `exclude`, they are still exported."""
    vocabulary: str | None = None
    """Further keywords: `builtin`, `builtin:LANGUAGE` or a word list's path, or else `none`."""
