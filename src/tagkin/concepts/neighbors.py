"""Each keyword's nearest neighbors: the subset of a distance table that fast lookups need."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tagkin.concepts.table import DistanceTable, decode_json_array, encode_json_array

_NEAR_QUANTILE = 0.2
_MIN_RELATIVE_WEIGHT = 0.25  # Relative to a uniform weight of 1 / n_views.


@dataclass(frozen=True, eq=False)
class NeighborTable:
    """`rows[i]` are the keywords nearest to `keywords[i]`, nearest first, at `distances[i]`.

    `view_distances`, `weights` and `alike` have a last axis over the `views`. A pair is `alike` in
    a view if the view has a non-negligible weight and ranks it in the nearest 20% of all pairs.
    """

    keywords: tuple[str, ...]
    views: tuple[str, ...]
    left_out: dict[str, str]
    counts: NDArray[np.int64]
    rows: NDArray[np.int32]
    distances: NDArray[np.float32]
    view_distances: NDArray[np.float32]
    weights: NDArray[np.float32]
    alike: NDArray[np.bool_]

    @classmethod
    def from_distance_table(cls, table: DistanceTable, count: int) -> Self:
        """Select up to `count` nearest neighbors of each keyword."""
        n, dissimilarities = len(table.keywords), table.fusion.dissimilarities
        rows = np.zeros((n, max(min(count, n - 1), 0)), np.int32)
        for row in range(n):
            rows[row] = table.find_nearest(row, count)
        query_rows = np.arange(n)[:, None]
        weights = np.moveaxis(table.fusion.compute_weights(query_rows, rows), 0, -1).astype(
            np.float32
        )
        view_distances = np.moveaxis(dissimilarities[:, query_rows, rows], 0, -1)
        alike = (weights * len(table.views) >= _MIN_RELATIVE_WEIGHT) & (
            view_distances < _compute_near_thresholds(dissimilarities)
        )
        return cls(
            keywords=table.keywords,
            views=table.views,
            left_out=table.left_out,
            counts=table.counts,
            rows=rows,
            distances=table.distances[query_rows, rows],
            view_distances=view_distances,
            weights=weights,
            alike=alike,
        )

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Serialize to named arrays."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)[3:]}
        return {"text": encode_json_array([self.keywords, self.views, self.left_out]), **arrays}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Deserialize the output of `to_arrays`."""
        keywords, views, left_out = decode_json_array(arrays["text"])
        numbers = (arrays[field.name] for field in fields(cls)[3:])
        return cls(tuple(keywords), tuple(views), left_out, *numbers)


def _compute_near_thresholds(dissimilarities: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return each view's `_NEAR_QUANTILE` quantile of dissimilarity, from a sample of pairs."""
    n_views, n, _ = dissimilarities.shape
    if n < 2:
        return np.zeros(n_views)
    step = max(n // 1000, 1)
    sample = dissimilarities[:, ::step, ::step]
    first, second = np.triu_indices(sample.shape[1], 1)
    return np.asarray(
        np.quantile(sample[:, first, second], _NEAR_QUANTILE, axis=1, method="higher")
    )
