"""Builds a `KeywordMap` from keyword distances and their 2D embedding."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tagkin.concepts.layout import LinkageMatrix, find_top_level_clusters, list_leaves
from tagkin.concepts.layout_boxes import compute_box_positions
from tagkin.concepts.neighbors import NeighborTable
from tagkin.keywords.exclusion import drop_excluded_entries
from tagkin.maps.model import (
    COLORS,
    LABEL_GAP,
    Cluster,
    KeywordMap,
    MapPoint,
    compute_prominence,
    estimate_label_width,
    format_label,
    get_most_frequent_labels,
    get_short_names,
)

_N_NEIGHBORS = 8
_MARGIN = 16
_PADDING = (5, 3)


def build_keyword_map(
    neighbors: NeighborTable,
    embedding: NDArray[np.float64],
    tree: LinkageMatrix,
    samples: Sequence[Sequence[str]],
) -> KeywordMap:
    """Lay out the keywords near their `(n_keywords, 2)` `embedding`, without label overlap.

    `tree` is their linkage matrix, and `samples` holds each keyword's representative photos.
    """
    labels = [format_label(name) for name in get_short_names(neighbors.keywords)]
    weights = np.array(compute_prominence(neighbors.counts.tolist()))
    radii, font_sizes = 3 + 8 * weights, np.round(11 + 8 * weights)
    widths = (
        2 * radii + LABEL_GAP + list(map(estimate_label_width, labels, font_sizes, strict=False))
    )
    sizes = np.column_stack([widths, np.maximum(2 * radii, 1.15 * font_sizes)]) + _PADDING
    frequency_order = np.argsort(-neighbors.counts, kind="stable")
    corners = np.empty_like(sizes)
    corners[frequency_order] = (
        compute_box_positions(embedding[frequency_order], sizes[frequency_order]) + _MARGIN
    )

    groups = [list_leaves(tree, node) for node in find_top_level_clusters(tree)]
    cluster_by_row = {row: cluster for cluster, rows in enumerate(groups) for row in rows}
    points = [
        MapPoint(
            keyword=keyword,
            label=labels[row],
            x=round(float(corners[row, 0] + radii[row]), 1),
            y=round(float(corners[row, 1] + sizes[row, 1] / 2), 1),
            radius=round(float(radii[row]), 1),
            font_size=float(font_sizes[row]),
            cluster=cluster_by_row[row],
            n_photos=int(neighbors.counts[row]),
            nearest=tuple(
                neighbors.keywords[other] for other in neighbors.rows[row, :_N_NEIGHBORS]
            ),
            distances=tuple(neighbors.distances[row, :_N_NEIGHBORS].tolist()),
            samples=tuple(samples[row]),
        )
        for row, keyword in enumerate(neighbors.keywords)
    ]
    clusters = [
        Cluster(", ".join(get_most_frequent_labels(points[row] for row in rows)), color)
        for rows, color in zip(groups, COLORS, strict=False)
    ]
    width, height = ((corners + sizes).max(axis=0) + _MARGIN).tolist()
    left_out = drop_excluded_entries(neighbors.left_out)  # A saved map lists these keywords.
    return KeywordMap(tuple(points), tuple(clusters), width, height, left_out, tree)
