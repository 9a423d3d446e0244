"""The result types of `Review`. Their field names are also the keys of the JSON API."""

from dataclasses import dataclass
from typing import Literal

from tagkin.sinks.results import Change, Skip

Verdict = Literal["accepted", "rejected"]


@dataclass(frozen=True)
class Progress:
    """The current slow task. `total` is None if the number of steps is unknown."""

    task: str
    done: int
    total: int | None


@dataclass(frozen=True)
class SourceChange:
    """What the latest reread of the source found. `generation` increases with each one."""

    generation: int = 0
    n_added: int = 0
    n_removed: int = 0
    n_changed: int = 0


@dataclass(frozen=True)
class Status:
    """The state of a review. `version` increases with each fit, and is 0 until the first ends.

    `learning` is true while a fit is running or scheduled, and `fitting` while it is running.
    `error` is the message of the last failed fit, and `advice` is set if no photo is tagged.
    `n_unwritten` counts the photos that have a decision which is not yet in their files.
    `can_suggest` is true if there is a model, which a vocabulary gives even without tagged photos.
    `can_write` is false if the source can only be exported. `revision` increases with each step
    of any process, and `n_unscanned` counts the photos that the first scan has yet to read.
    `updating` is true while a result with `is_outdated` is being computed again.
    """

    source: str
    version: int
    learning: bool
    fitting: bool
    progress: Progress | None
    error: str
    notes: tuple[str, ...]
    n_skipped: int
    kind: str = ""
    advice: str = ""
    n_photos: int = 0
    n_tagged: int = 0
    n_keywords: int = 0
    n_unwritten: int = 0
    can_undo: bool = False
    can_suggest: bool = False
    can_redo: bool = False
    can_write: bool = False
    revision: int = 0
    source_change: SourceChange = SourceChange()
    n_unscanned: int = 0
    n_unconfirmed: int = 0
    updating: bool = False


@dataclass(frozen=True)
class KeywordCount:
    """A keyword's undecided suggestions. It has none if `withheld` for failing validation."""

    keyword: str
    n_photos: int
    n_suggested: int
    expected_wrong: float
    n_unconfirmed: int
    withheld: bool


@dataclass(frozen=True)
class KeywordUsage:
    """A keyword and its number of photos, without descendants. `reason` says why it is not learned.

    `is_excluded` is true after `Review.exclude` of it or an ancestor.
    """

    keyword: str
    n_photos: int
    is_excluded: bool
    reason: str


@dataclass(frozen=True)
class Overview:
    """Counts of the undecided suggestions that are selected at `precision`."""

    precision: float
    n_suggested: int
    expected_wrong: float
    keywords: tuple[KeywordCount, ...]


@dataclass(frozen=True)
class PhotoName:
    """A photo's catalog id and file name. As evidence, it has a `relation` in time and location."""

    photo: str
    name: str
    relation: tuple[str, ...] = ()


@dataclass(frozen=True)
class Shoot:
    """A directory, or one trip of a large one. `start` and `end` are capture times in seconds."""

    shoot: str
    name: str
    directory: str
    start: float | None
    end: float | None
    n_photos: int
    n_tagged: int
    n_suggested: int
    covers: tuple[PhotoName, ...]


@dataclass(frozen=True)
class Tile:
    """A photo in a listing, and the `keyword` to decide on. `tagged` is true if its file has it.

    `note` is the reason that the photo is listed, and `examples` are photos to compare it with.
    `keywords` are all that the photo has, and `stack` holds the ids of its burst and copies.
    """

    photo: str
    name: str
    keyword: str | None
    score: float | None
    note: str
    examples: tuple[PhotoName, ...]
    tagged: bool
    verdict: Verdict | None
    keywords: tuple[str, ...]
    stack: tuple[str, ...]


@dataclass(frozen=True)
class Page:
    """The tiles of the listing with id `listing`, from index `start`. Their order never changes.

    The listing has `size` photos, of which the first `n_sure` meet the requested precision. The
    verdicts are those of the log's step `revision`.
    """

    listing: int
    size: int
    n_sure: int
    start: int
    tiles: tuple[Tile, ...]
    revision: int


@dataclass(frozen=True)
class ListingCounts:
    """The undecided photos among the first `Page.n_sure` of a listing."""

    n_undecided: int
    expected_wrong: float


@dataclass(frozen=True)
class AssignedKeyword:
    """A photo's keyword. `origin` is "accepted" until that is written; a rename keeps "file"."""

    keyword: str
    origin: Literal["file", "unconfirmed", "accepted"]


@dataclass(frozen=True)
class SuggestedKeyword:
    """A suggestion and the tagged photos that support it. `sure` ones meet the precision.

    `reason` relates the photo to `evidence`, such as "looks like" or "same hour as".
    """

    keyword: str
    probability: float
    sure: bool
    evidence: tuple[PhotoName, ...]
    reason: str


@dataclass(frozen=True)
class PhotoDetail:
    """One photo. `related` holds the nearest neighbors of its assigned and suggested keywords."""

    photo: str
    name: str
    directory: str
    taken: float | None
    keywords: tuple[AssignedKeyword, ...]
    rejected: tuple[str, ...]
    suggestions: tuple[SuggestedKeyword, ...]
    related: tuple[str, ...]
    coordinates: tuple[float, float] | None
    camera: str | None
    lens: str | None
    revision: int


@dataclass(frozen=True)
class Step:
    """The decisions that one call stored or reverted. `number` is None if nothing changed.

    `n_in_files` counts the acceptances whose keyword is already in the file. Reverting a decision
    does not remove such a keyword. `kind` is "decide", "clear", "finish", "rename", "exclude" or
    "include", and `photos` are the first of its `n_photos`.
    `is_stale` is true if an outdated `Action` was ignored.
    """

    number: int | None
    n_accepted: int
    n_rejected: int
    keywords: tuple[str, ...]
    n_in_files: int
    kind: str = ""
    n_photos: int = 0
    photos: tuple[PhotoName, ...] = ()
    is_stale: bool = False


@dataclass(frozen=True)
class SearchPage:
    """Search results, `related` queries, and the `keyword` that the query matches, if any."""

    page: Page
    keyword: str | None
    n_tagged: int
    related: tuple[str, ...]
    hint: str
    is_outdated: bool


@dataclass(frozen=True)
class SynonymPair:
    """Two keywords that are probably synonyms. `keyword` is the less frequent one."""

    keyword: str
    other: str
    why: str
    n_photos: int
    n_other: int
    examples: tuple[PhotoName, ...]
    other_examples: tuple[PhotoName, ...]


@dataclass(frozen=True)
class OutsideKeyword:
    """A keyword outside the thesaurus. `other` is the most similarly spelled term, or empty."""

    keyword: str
    other: str
    why: str
    n_photos: int
    examples: tuple[PhotoName, ...]


@dataclass(frozen=True)
class DuplicatePage:
    """Groups of duplicates. Each is one photo followed by its copies, which `n_copies` counts."""

    page: Page
    n_copies: int
    is_outdated: bool


@dataclass(frozen=True)
class AuditResult:
    """Listings of probably wrong and missing keywords, synonyms, and thesaurus findings."""

    wrong: Page
    missing: Page
    synonyms: tuple[SynonymPair, ...]
    outside: tuple[OutsideKeyword, ...]
    is_outdated: bool


@dataclass(frozen=True)
class MapNode:
    """A keyword on the map. `color` identifies its cluster, and `label` is drawn to its right."""

    keyword: str
    label: str
    x: float
    y: float
    radius: float
    font_size: float
    color: str
    n_photos: int
    nearest: tuple[str, ...]
    samples: tuple[PhotoName, ...]


@dataclass(frozen=True)
class MapLayout:
    """The nodes of the keyword map, on a canvas of `width` by `height`."""

    width: float
    height: float
    nodes: tuple[MapNode, ...]
    is_outdated: bool


@dataclass(frozen=True)
class ChangeSummary:
    """Planned or applied changes to files. The lists are truncated; the counts are not.

    `plan` is the id to pass to `write`, and `steps` holds instructions for the photo app. `run`
    identifies the apply that was written or is to be undone. A preview of `apply` lists in
    `excluded` the keywords that are excluded from learning, which changes no file.
    """

    plan: int | None
    steps: str
    n_files: int
    n_added: int
    n_removed: int
    n_skipped: int
    changes: tuple[Change, ...]
    skipped: tuple[Skip, ...]
    warnings: tuple[str, ...]
    run: int | None
    is_undo: bool
    excluded: tuple[str, ...] = ()


@dataclass(frozen=True)
class PhotoApp:
    """A photo app that keywords can be written for. `chosen` is true for the library's app."""

    name: str
    title: str
    chosen: bool
