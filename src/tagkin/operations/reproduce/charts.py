"""Draws a section's panels as an SVG image."""

from base64 import b64encode
from collections.abc import Sequence
from io import BytesIO

import numpy as np
from matplotlib import rc_context, style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tagkin.operations.reproduce.report import Panel

# Okabe and Ito's palette, for color vision deficiency. Markers distinguish the series as well.
_COLORS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "os^vDPX"
_GROUP_WIDTH = 0.4


def render_chart(panels: Sequence[Panel]) -> str:
    """Return a data URL of `panels` side by side. They share the y axis and the legend."""
    with (
        style.context("default"),
        rc_context({"text.parse_math": False, "svg.hashsalt": "tagkin"}),
    ):
        figure = Figure(figsize=(11, 4), layout="constrained")
        (row,) = figure.subplots(1, len(panels), sharey=True, squeeze=False)
        for axes, panel in zip(row, panels, strict=True):
            _draw_panel(axes, panel)
        row[0].set_ylabel(panels[0].y_label)
        handles, labels = row[0].get_legend_handles_labels()
        figure.legend(handles, labels, loc="outside upper center", ncols=7, frameon=False)
        image = BytesIO()
        figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(image.getvalue()).decode()}"


def _draw_panel(axes: Axes, panel: Panel) -> None:
    positions = np.arange(len(panel.ticks))
    # Series are offset horizontally, so that their intervals do not overlap.
    offsets = np.linspace(-_GROUP_WIDTH / 2, _GROUP_WIDTH / 2, len(panel.series))
    for index, (name, estimates) in enumerate(panel.series.items()):
        means, lows, highs = np.transpose([(e.mean, e.low, e.high) for e in estimates])
        x, color = positions + offsets[index], _COLORS[index % len(_COLORS)]
        axes.vlines(x, lows, highs, color=color, linewidth=1, alpha=0.5)
        axes.plot(
            x,
            means,
            color=color,
            marker=_MARKERS[index % len(_MARKERS)],
            markersize=4 if panel.is_ordered else 7,
            linewidth=(2 if index < 2 else 0.8) if panel.is_ordered else 0,
            zorder=3 if index < 2 else 2,
            label=name,
        )
    axes.set_xticks(positions, panel.ticks)
    axes.set(title=panel.title, xlabel=panel.x_label, xlim=(-0.5, len(positions) - 0.5))
    axes.grid(axis="y", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
