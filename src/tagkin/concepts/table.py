"""The distances of a vocabulary, in a form that can be stored and loaded with NumPy only."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tagkin.concepts.fusion import Fusion
from tagkin.keywords import fold_keyword

_PAIRS_PER_BATCH = 10_000


class KeywordPair(NamedTuple):
    """Two keywords, their distance, and the weight that each view had in it."""

    a: str
    b: str
    distance: float
    weights: dict[str, float]


@dataclass(frozen=True, eq=False)
class DistanceTable:
    """Row and column `i` of `distances` is `keywords[i]`, which is on `counts[i]` photos.

    Keywords without distances are not among them: `left_out` gives each with its reason.
    """

    method: str
    keywords: tuple[str, ...]
    counts: NDArray[np.int64]
    distances: NDArray[np.float32]
    fusion: Fusion
    left_out: dict[str, str]

    @classmethod
    def create_empty(cls, method: str, left_out: dict[str, str]) -> Self:
        """Return a table in which no keyword has distances."""
        empty_matrix = np.zeros((0, 0), np.float32)
        fusion = Fusion((), np.zeros((0, 0, 0), np.float32), empty_matrix, 0.0, 1.0)
        return cls(method, (), np.zeros(0, np.int64), empty_matrix, fusion, left_out)

    @property
    def views(self) -> tuple[str, ...]:
        """The names of the features and other views that were fused."""
        return self.fusion.views

    def get_index(self, keyword: str) -> int | None:
        """Return the row index of `keyword`, ignoring case, or None."""
        return self._rows.get(fold_keyword(keyword))

    def reindex_distances(self, keywords: Sequence[str]) -> NDArray[np.float32]:
        """Return the distance matrix in the order of `keywords`, with NaN for unknown ones."""
        rows = np.array(
            [self._rows.get(fold_keyword(keyword), -1) for keyword in keywords], np.intp
        )
        known = np.flatnonzero(rows >= 0)
        table = np.full((len(rows), len(rows)), np.nan, np.float32)
        table[np.ix_(known, known)] = self.distances[np.ix_(rows[known], rows[known])]
        return table

    def compute_weights(self, row: int) -> NDArray[np.float64]:
        """Return each view's weight in the distances of `row`, `(n_views, n_keywords)`."""
        return self.fusion.compute_weights(np.array([row]), np.arange(len(self.keywords)))

    def find_nearest(self, row: int, count: int) -> NDArray[np.intp]:
        """Return the row indices of the `count` nearest other keywords, nearest first."""
        order = np.argsort(self.distances[row], kind="stable")
        return np.asarray(order[order != row][:count])

    def pairs(self) -> Iterator[KeywordPair]:
        """Yield every pair of distinct keywords once, nearest first."""
        for a, b, distance, *weights in self.iter_records(self.keywords):
            yield KeywordPair(a, b, distance, dict(zip(self.views, weights, strict=True)))

    def iter_records(self, labels: Sequence[str]) -> Iterator[tuple[Any, ...]]:
        """Yield `pairs` as flat tuples, which is much faster, with `labels` as keyword names."""
        n, names = len(self.keywords), np.array(labels, dtype=object)
        order = np.argsort(self.distances[~np.tri(n, dtype=bool)], kind="stable")
        row_ends = np.cumsum(np.arange(n - 1, 0, -1))
        for start in range(0, len(order), _PAIRS_PER_BATCH):
            pair_indices = order[start : start + _PAIRS_PER_BATCH]
            first = np.searchsorted(row_ends, pair_indices, side="right")
            second = pair_indices - row_ends[first] + n
            columns = names[first], names[second], self.distances[first, second]
            weights = self.fusion.compute_weights(first, second)
            yield from zip(*(column.tolist() for column in (*columns, *weights)), strict=True)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Serialize to named arrays."""
        fusion = self.fusion
        return {
            "text": encode_json_array([self.method, self.keywords, self.views, self.left_out]),
            "counts": self.counts,
            "distances": self.distances,
            "dissimilarities": fusion.dissimilarities,
            "reliability": fusion.reliability,
            "weighting": np.array([fusion.beta, fusion.epsilon]),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Deserialize the output of `to_arrays`."""
        method, keywords, views, left_out = decode_json_array(arrays["text"])
        fusion = Fusion(
            tuple(views),
            arrays["dissimilarities"],
            arrays["reliability"],
            *arrays["weighting"].tolist(),
        )
        return cls(method, tuple(keywords), arrays["counts"], arrays["distances"], fusion, left_out)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {fold_keyword(keyword): row for row, keyword in enumerate(self.keywords)}


def encode_json_array(value: object) -> NDArray[np.uint8]:
    """Encode `value` as JSON bytes. A string array would pad every keyword to the longest."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def decode_json_array(array: NDArray[np.uint8]) -> Any:
    """Decode the output of `encode_json_array`."""
    return json.loads(array.tobytes())
