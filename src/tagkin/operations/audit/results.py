"""The result types of `audit`."""

from collections.abc import Iterator
from dataclasses import dataclass

MIN_DEFAULT_SCORE = 0.25
"""The lowest score of a keyword finding that is listed without a `limit`."""


@dataclass(frozen=True)
class PhotoFinding:
    """A keyword that is probably `wrong` on a photo, or `missing` from it.

    `examples` holds the keyword's typical photos (wrong), or its photos that are most similar to
    this one (missing).
    """

    kind: str
    photo: str
    keyword: str
    score: float
    why: str
    examples: tuple[str, ...]


@dataclass(frozen=True)
class RelabelFinding(PhotoFinding):
    """A `wrong` label in single-label data, with the `other` class that probably is right."""

    other: str


@dataclass(frozen=True)
class DuplicateFinding:
    """A `photo` that repeats `other`, the one to keep. `score` is 1 only for an `exact` copy.

    `conflict` is true if their labels differ, and `leak` if `other` is in a later split.
    """

    kind: str
    photo: str
    other: str
    score: float
    why: str
    exact: bool
    conflict: bool
    leak: bool

    @property
    def flags(self) -> str:
        """`leak` and `conflict`, as far as they apply, for a table cell."""
        return " ".join(["leak"] * self.leak + ["conflict"] * self.conflict)


@dataclass(frozen=True)
class SynonymFinding:
    """Two probable synonyms with their typical photos. `keyword` is the less frequent one."""

    kind: str
    keyword: str
    other: str
    score: float
    why: str
    n_photos: int
    n_other: int
    n_both: int
    examples: tuple[str, ...]
    other_examples: tuple[str, ...]


@dataclass(frozen=True)
class OutsideFinding:
    """A keyword outside the thesaurus. `other` is the most similarly spelled term, or empty."""

    kind: str
    keyword: str
    other: str
    score: float
    why: str
    n_photos: int
    examples: tuple[str, ...]


@dataclass(frozen=True)
class Audit:
    """The findings of each kind, by descending score. Iteration yields all of them."""

    wrong: tuple[PhotoFinding, ...]
    missing: tuple[PhotoFinding, ...]
    synonyms: tuple[SynonymFinding, ...]
    duplicates: tuple[DuplicateFinding, ...] = ()
    outside: tuple[OutsideFinding, ...] = ()

    def __iter__(
        self,
    ) -> Iterator[PhotoFinding | SynonymFinding | DuplicateFinding | OutsideFinding]:
        return iter((*self.wrong, *self.missing, *self.synonyms, *self.duplicates, *self.outside))

    def __len__(self) -> int:
        return sum(1 for _ in self)
