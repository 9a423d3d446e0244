"""The map, the dendrogram and the heat map, drawn with Matplotlib. Lengths are in pixels."""

import math
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import font_manager, rc_context, style
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from tagkin.concepts.layout import list_leaves
from tagkin.filesystem.output_content import FIGURE_METADATA
from tagkin.maps.model import LABEL_GAP, KeywordMap, MapPoint, estimate_label_width

_DPI = 72  # one point equals one pixel
_MAX_UPSCALED_PIXELS = 4_000_000  # smaller figures are saved at 2x resolution
# DejaVu Sans lacks CJK glyphs; Matplotlib falls back to whichever of these is installed.
_FALLBACK_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "Hiragino Sans", "PingFang SC"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Arial Unicode MS", "Droid Sans Fallback"),
)
_GRAY = "#999999"
_ROW_HEIGHT = 14
_FONT_SIZE = 11
_MARGIN = 20
_MAX_HEAT_MAP_LABELS = 300


def save_figure(draw: Callable[[], Figure], path: Path) -> bool:
    """Save in the format of `path`'s suffix. Return False if the fonts lack a glyph."""
    installed = font_manager.fontManager.get_font_names()
    settings: Any = {
        "font.family": [
            "DejaVu Sans",
            *(f for f in _FALLBACK_FONTS if f in installed),
            "sans-serif",
        ],
        "text.parse_math": False,
        "svg.fonttype": "none",
    }
    with (
        style.context("default"),
        rc_context(settings),
        warnings.catch_warnings(record=True) as caught_warnings,
    ):
        warnings.simplefilter("always")
        figure = draw()
        scale = 2 if figure.bbox.width * figure.bbox.height < _MAX_UPSCALED_PIXELS else 1
        figure.savefig(path, dpi=scale * _DPI, metadata=FIGURE_METADATA)
    # SVG stores text, which the viewer renders with its own fonts.
    return path.suffix.lower() == ".svg" or not any(
        "Glyph" in str(w.message) for w in caught_warnings
    )


def draw_map(keyword_map: KeywordMap) -> Figure:
    """Draw each keyword as a marker and a label, above a legend of the clusters."""
    names = [cluster.name for cluster in keyword_map.clusters]
    column_width = max(estimate_label_width(name, _FONT_SIZE) for name in names) + 2 * _MARGIN
    width = max(keyword_map.width, column_width + _MARGIN)
    n_columns = int((width - _MARGIN) // column_width)
    legend_top = keyword_map.height + _MARGIN
    figure, axes = _create_canvas(width, legend_top + math.ceil(len(names) / n_columns) * 18 + 6)
    points = keyword_map.points
    axes.scatter(
        [point.x for point in points],
        [point.y for point in points],
        s=[(2 * point.radius) ** 2 for point in points],
        c=list(map(keyword_map.get_color, points)),
        alpha=0.7,
        linewidths=0,
    )
    for point in points:
        x = point.x + point.radius + LABEL_GAP
        _draw_text(
            axes, x, point.y, point.label, keyword_map.get_color(point), size=point.font_size
        )
    axes.axhline(keyword_map.height, color="#dddddd", linewidth=1)
    for index, cluster in enumerate(keyword_map.clusters):
        x, y = _MARGIN + index % n_columns * column_width, legend_top + index // n_columns * 18
        _draw_text(axes, x, y, f"■ {cluster.name}", cluster.color)
    return figure


def draw_dendrogram(keyword_map: KeywordMap) -> Figure:
    """Draw the tree with its root on the left, wrapped into columns if it has many leaves."""
    points, tree = keyword_map.points, keyword_map.tree
    n_points, order = len(points), list_leaves(tree)
    tree_width = 150
    column_width = tree_width + _get_max_label_width(points) + 2 * _MARGIN
    n_columns = (
        max(round(math.sqrt(1.3 * n_points * _ROW_HEIGHT / column_width)), 1)
        if n_points > 40
        else 1
    )
    n_rows = math.ceil(n_points / n_columns)
    figure, axes = _create_canvas(
        n_columns * column_width + _MARGIN, n_rows * _ROW_HEIGHT + 2 * _MARGIN
    )

    heights = tree[:, 2] / max(tree[:, 2].max(initial=0), 1e-9)
    xs = tree_width * (1 - np.concatenate([np.zeros(n_points), heights]))
    ys, colors = np.zeros(2 * n_points - 1), list(map(keyword_map.get_color, points))
    ys[order] = np.arange(n_points)
    lines, line_colors = [], []
    for node, (a, b) in enumerate(tree[:, :2].astype(int).tolist(), n_points):
        ys[node] = (ys[a] + ys[b]) / 2
        colors.append(colors[a] if colors[a] == colors[b] else _GRAY)
        for child in (a, b):
            lines.append([(xs[node], ys[node]), (xs[node], ys[child]), (xs[child], ys[child])])
            line_colors.append(colors[child])
    polylines = np.array(lines).reshape(-1, 3, 2)

    for column in range(n_columns):
        first, left = column * n_rows, _MARGIN + column * column_width
        rows = order[first : first + n_rows]
        for index, row in enumerate(rows):
            y = _MARGIN + (index + 0.5) * _ROW_HEIGHT
            _draw_text(axes, left + tree_width + 4, y, points[row].label, colors[row])
        relative_ys = polylines[:, :, 1] - first + 0.5
        visible = np.flatnonzero(
            (relative_ys.max(axis=1) > 0) & (relative_ys.min(axis=1) < len(rows))
        )
        clipped_ys = relative_ys[visible].clip(0, len(rows))
        clipped_xs = np.where(
            clipped_ys == relative_ys[visible], polylines[visible, :, 0], polylines[visible, :1, 0]
        )
        segments = np.stack([left + clipped_xs, _MARGIN + clipped_ys * _ROW_HEIGHT], axis=2)
        axes.add_collection(
            LineCollection(list(segments), colors=[line_colors[i] for i in visible], linewidths=1)
        )
    return figure


def draw_heat_map(keyword_map: KeywordMap, distances: NDArray[np.float32]) -> Figure:
    """Draw the distance matrix in the tree's leaf order.

    Above `_MAX_HEAT_MAP_LABELS` keywords, consecutive rows are grouped and each group is labeled
    with its most frequent keyword.
    """
    points, order = keyword_map.points, list_leaves(keyword_map.tree)
    n_points = len(points)
    group_size = math.ceil(n_points / _MAX_HEAT_MAP_LABELS)
    n_groups = math.ceil(n_points / group_size)
    cell_size = max(_ROW_HEIGHT - 2, min(400 / n_points, 40))
    matrix_size, offset = n_groups * cell_size, _get_max_label_width(points) + _MARGIN
    width, height = offset + matrix_size + 90, offset + matrix_size + _MARGIN
    figure, axes = _create_canvas(width, height)

    ordered = distances[np.ix_(order, order)]
    sample = ordered[::group_size, ::group_size][np.triu_indices(n_groups, 1)]
    limits = np.quantile(sample, [0.005, 0.75]) if len(sample) > 10 else (0, 1)
    image = axes.imshow(
        ordered,
        cmap="magma",
        vmin=limits[0],
        vmax=limits[1],
        extent=(
            offset,
            offset + cell_size * n_points / group_size,
            offset + cell_size * n_points / group_size,
            offset,
        ),
        aspect="auto",
        interpolation="nearest" if group_size == 1 else "auto",
        interpolation_stage="data",
    )
    axes.set(xlim=(0, width), ylim=(height, 0))
    for index in range(n_groups):
        members = (points[row] for row in order[index * group_size : (index + 1) * group_size])
        point = max(members, key=lambda point: point.n_photos)
        center, color = offset + (index + 0.5) * cell_size, keyword_map.get_color(point)
        _draw_text(axes, offset - 4, center, point.label, color, ha="right")
        _draw_text(
            axes, center, offset - 4, point.label, color, rotation=90, rotation_mode="anchor"
        )
    bar_height = min(matrix_size, 400) / height
    bar = figure.add_axes(
        (
            (offset + matrix_size + 14) / width,
            1 - offset / height - bar_height,
            14 / width,
            bar_height,
        )
    )
    figure.colorbar(image, cax=bar, extend="both", label="distance")
    return figure


def _create_canvas(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width / _DPI, height / _DPI), dpi=_DPI)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    return figure, axes


def _draw_text(
    axes: Axes, x: float, y: float, text: str, color: str, size: float = _FONT_SIZE, **layout: Any
) -> None:
    axes.text(x, y, text, color=color, size=size, va="center_baseline", **layout)


def _get_max_label_width(points: tuple[MapPoint, ...]) -> float:
    return max(estimate_label_width(point.label, _FONT_SIZE) for point in points)
