"""Mapping from keywords to the columns of a label matrix."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from tagkin.keywords import fold_keyword, get_ancestors, get_leaf

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class KeywordIndex:
    """Maps keywords to column indices, ignoring case.

    A flat `dog` and `Animals|dog` match each other if exactly one path ends in `dog`.
    """

    def __init__(self, keywords: Sequence[str]) -> None:
        self.keywords = list(keywords)
        self._by_path = {fold_keyword(keyword): column for column, keyword in enumerate(keywords)}
        leaf_counts = Counter(map(get_leaf, self._by_path))
        self._by_leaf = {
            get_leaf(k): c for k, c in self._by_path.items() if leaf_counts[get_leaf(k)] == 1
        }
        self.get_index = cache(self._find_index)

    def __len__(self) -> int:
        return len(self.keywords)

    def with_keywords(self, keywords: Iterable[str]) -> KeywordIndex:
        """Return a new index with a column appended for each unknown keyword in `keywords`."""
        new: dict[str, str] = {}
        for keyword in keywords:
            if self.get_index(keyword) is None:
                new.setdefault(fold_keyword(keyword), keyword)
        return KeywordIndex([*self.keywords, *new.values()])

    def to_matrix(self, keywords: Iterable[Iterable[str]]) -> csr_array:
        """Return a binary matrix with one row per keyword list, ignoring unknown keywords."""
        return build_keyword_matrix(keywords, self.get_index, len(self))

    def to_matrix_with_ancestors(self, keywords: Iterable[Iterable[str]]) -> csr_array:
        """Return the result of `to_matrix` with the columns of all ancestors set too."""
        implied = self.to_matrix(keywords).astype(bool) @ self.build_ancestor_matrix(self.keywords)
        return implied.sorted_indices().astype("int8")

    def build_ancestor_matrix(self, keywords: Iterable[str]) -> csr_array:
        """Return a boolean row per keyword, with its own and its ancestors' columns set."""
        paths = ([key, *get_ancestors(key)] for key in map(fold_keyword, keywords))
        return build_keyword_matrix(paths, self._by_path.get, len(self)).astype(bool)

    def _find_index(self, keyword: str) -> int | None:
        folded = fold_keyword(keyword)
        if folded in self._by_path:
            return self._by_path[folded]
        if folded == get_leaf(folded):
            return self._by_leaf.get(folded)
        return self._by_path.get(get_leaf(folded))


def build_keyword_matrix(
    keywords: Iterable[Iterable[str]], get_index: Callable[[str], int | None], n_keywords: int
) -> csr_array:
    """Return a binary int8 matrix of shape `(n_lists, n_keywords)`.

    `get_index` returns a keyword's column, or None to ignore the keyword.
    """
    import numpy as np
    from scipy.sparse import csr_array

    columns: list[int] = []
    row_offsets = [0]
    for words in keywords:
        columns += sorted({column for column in map(get_index, words) if column is not None})
        row_offsets.append(len(columns))
    return csr_array(
        (
            np.ones(len(columns), np.int8),
            np.array(columns, np.int32),
            np.array(row_offsets, np.int32),
        ),
        shape=(len(row_offsets) - 1, n_keywords),
    )
