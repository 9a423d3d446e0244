"""The result types of `search`."""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class SearchHit:
    """A photo that matches a query.

    `match` is its weakest kind of match over all terms: `tagged`, `likely` (predicted), `related`
    (tagged with a related keyword), `text`, or `similar` (to an example photo).
    """

    photo: str
    score: float
    match: str
    why: str


@dataclass(frozen=True)
class SearchResult:
    """The hits in rank order. `n_matches` and `n_tagged` are counted before any limit.

    `related` lists keywords for a next query, and `hint` proposes a spelling for an unknown word.
    """

    hits: tuple[SearchHit, ...]
    n_matches: int
    n_tagged: int
    related: tuple[str, ...]
    hint: str

    def __iter__(self) -> Iterator[SearchHit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)
