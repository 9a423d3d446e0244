"""An inverted index from keywords to tagged and probable photos. Reading it needs only NumPy."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csc_array, csr_array

    from tagkin.annotate.keyword_model import Block

# A photo's probabilities sum to about its keyword count, so few of them reach this threshold.
MIN_PROBABILITY = 0.05
TAIL_LENGTH = 500


class TagStatus(IntEnum):
    """The status of a keyword on a photo."""

    REJECTED = -1
    UNTAGGED = 0
    UNCONFIRMED = 1
    TAGGED = 2


class Entries(NamedTuple):
    """A sparse `(n_photos, n_keywords)` matrix in coordinate format."""

    rows: NDArray[np.int32]
    columns: NDArray[np.int32]
    values: NDArray[np.float32]

    @classmethod
    def concatenate(cls, parts: Iterable[Entries]) -> Self:
        """Return the entries of all `parts`."""
        empty = np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32)
        return cls(*map(np.concatenate, zip(empty, *parts, strict=True)))

    def select(self, indexer: NDArray[Any]) -> Entries:
        """Return the entries that a boolean mask or an index array selects."""
        return Entries(*(array[indexer] for array in self))


@dataclass(frozen=True, eq=False)
class SearchIndex:
    """Posting lists in compressed sparse column layout.

    Keyword `j` has the slice `starts[j]:starts[j + 1]` of `rows`, `probabilities` and `statuses`.
    `related[j]` holds its nearest keywords, padded with -1, at `distances[j]`.
    """

    starts: NDArray[np.int64]
    rows: NDArray[np.int32]
    probabilities: NDArray[np.float32]
    statuses: NDArray[np.int8]
    related: NDArray[np.int32]
    distances: NDArray[np.float32]

    @classmethod
    def build(
        cls,
        statuses: csr_array,
        blocks: Iterable[Block],
        related: NDArray[np.int32],
        distances: NDArray[np.float32],
    ) -> Self:
        """Index `statuses` of shape `(n_photos, n_keywords)` and `(rows, probabilities)` blocks.

        The blocks may cover only the first keywords. The index keeps every probability of at least
        `MIN_PROBABILITY`, and the next `TAIL_LENGTH` of each keyword.
        """
        from scipy.sparse import csc_array

        entries = _collect_entries(blocks, statuses.shape[1])
        # A complex sum aligns the two sparsity patterns: statuses real, probabilities imaginary.
        table = csc_array(
            (entries.values * np.complex64(1j), (entries.rows, entries.columns)),
            shape=statuses.shape,
        )
        return cls._from_table(table + statuses.tocsc(), related, distances)

    def replace_statuses(self, rows: NDArray[np.intp], statuses: csr_array, n_photos: int) -> Self:
        """Return a copy in which `rows` have `statuses`, whose extra columns are new keywords."""
        from scipy.sparse import csc_array

        shape, padding = (n_photos, statuses.shape[1]), (0, statuses.shape[1] - len(self.related))
        is_kept = np.ones(n_photos, bool)
        is_kept[rows] = False
        values = self.statuses * is_kept[self.rows] + self.probabilities * np.complex64(1j)
        table = csc_array((values, self.rows, np.pad(self.starts, padding, "edge")), shape=shape)
        entries = statuses.tocoo()
        return self._from_table(
            table + csc_array((entries.data, (rows[entries.row], entries.col)), shape=shape),
            np.pad(self.related, (padding, (0, 0)), constant_values=-1),
            np.pad(self.distances, (padding, (0, 0)), constant_values=1),
        )

    @classmethod
    def _from_table(
        cls, table: csc_array, related: NDArray[np.int32], distances: NDArray[np.float32]
    ) -> Self:
        return cls(
            table.indptr.astype(np.int64),
            table.indices.astype(np.int32),
            table.data.imag.astype(np.float32),
            table.data.real.astype(np.int8),
            related,
            distances,
        )

    def get_entry_slice(self, column: int) -> slice:
        """Return the slice of the posting list of keyword `column`."""
        return slice(self.starts[column], self.starts[column + 1])

    def get_tagged_rows(self, column: int) -> NDArray[np.int32]:
        """Return the rows of the photos that have keyword `column`."""
        entries = self.get_entry_slice(column)
        return self.rows[entries][self.statuses[entries] > 0]

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the index as named arrays."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Restore an index from the output of `to_arrays`."""
        return cls(*(arrays[field.name] for field in fields(cls)))


def _collect_entries(blocks: Iterable[Block], n_keywords: int) -> Entries:
    head: list[Entries] = []
    tail: list[Entries] = []
    thresholds = np.zeros(n_keywords, np.float32)
    for rows, probabilities in blocks:
        block_rows, columns = np.nonzero(probabilities > thresholds[: probabilities.shape[1]])
        entries = Entries(
            rows[block_rows].astype(np.int32),
            columns.astype(np.int32),
            probabilities[block_rows, columns].astype(np.float32),
        )
        is_head = entries.values >= MIN_PROBABILITY
        head.append(entries.select(is_head))
        tail.append(entries.select(~is_head))
        if sum(len(part.rows) for part in tail) > 2 * TAIL_LENGTH * n_keywords:
            tail = [_truncate_tail(Entries.concatenate(tail), thresholds)]
    return Entries.concatenate([*head, _truncate_tail(Entries.concatenate(tail), thresholds)])


def _truncate_tail(entries: Entries, thresholds: NDArray[np.float32]) -> Entries:
    """Keep each keyword's best `TAIL_LENGTH` entries, and raise `thresholds` in place."""
    entries = entries.select(np.lexsort((-entries.values, entries.columns)))
    ranks = np.arange(len(entries.rows)) - np.searchsorted(entries.columns, entries.columns)
    last = entries.select(ranks == TAIL_LENGTH - 1)
    thresholds[last.columns] = last.values
    return entries.select(ranks < TAIL_LENGTH)
