"""Renders the map as one offline HTML file. Bokeh draws it; `page.js` handles interaction."""

import json
from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from html import escape
from importlib.resources import files
from pathlib import PurePath
from string import Template
from typing import Any

from bokeh.embed import json_item
from bokeh.models import ColumnDataSource, PanTool, Range1d, WheelZoomTool
from bokeh.plotting import figure
from bokeh.resources import Resources

from tagkin.maps.model import LABEL_GAP, KeywordMap, estimate_label_width, sanitize_text


def render_page(
    keyword_map: KeywordMap, title: str, thumbnails: Mapping[str, bytes], n_samples: int
) -> str:
    """Render the page with `thumbnails` (WebP bytes by path). It includes no directory names."""
    rows = {point.keyword: row for row, point in enumerate(keyword_map.points)}
    photo_indices = {path: index for index, path in enumerate(thumbnails)}
    data = {
        "plot": _create_plot(),
        "size": [keyword_map.width, keyword_map.height],
        "clusters": [vars(cluster) for cluster in keyword_map.clusters],
        "leftOut": list(keyword_map.left_out.items()),
        "photos": [
            {"name": PurePath(path).name, "webp": b64encode(webp).decode()}
            for path, webp in thumbnails.items()
        ],
        "points": [
            vars(point)
            | {
                "offset": point.radius + LABEL_GAP,
                "width": round(estimate_label_width(point.label, point.font_size)),
                "nearest": [rows[keyword] for keyword in point.nearest],
                "distances": [round(distance, 2) for distance in point.distances],
                "samples": [photo_indices[path] for path in point.samples if path in photo_indices][
                    :n_samples
                ],
            }
            for point in keyword_map.points
        ],
    }
    bokeh = Resources(mode="inline", components=["bokeh"], minified=True, log_level="warn")
    scripts = [*bokeh.js_raw, _read_asset("page.js")]
    return Template(_read_asset("page.html")).substitute(
        title=escape(sanitize_text(title)),
        style=_read_asset("page.css"),
        hashes=" ".join(
            f"'sha256-{b64encode(sha256(s.encode()).digest()).decode()}'" for s in scripts
        ),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        scripts="\n".join(f"<script>{script}</script>" for script in scripts),
    )


def _create_plot() -> Any:
    """Return an empty Bokeh plot, whose data sources `page.js` fills for the current zoom."""
    zoom = WheelZoomTool(maintain_focus=False, zoom_on_axis=False)
    plot: Any = figure(
        name="plot",
        sizing_mode="stretch_both",
        x_range=Range1d(start=0, end=1),
        y_range=Range1d(start=1, end=0),
        tools=[PanTool(), zoom],
        active_scroll=zoom,
        toolbar_location=None,
        x_axis_type=None,
        y_axis_type=None,
        min_border=0,
        outline_line_color=None,
    )

    def create_source(name: str, *columns: str) -> ColumnDataSource:
        return ColumnDataSource({column: [] for column in columns}, name=name)

    links = create_source("links", "x0", "y0", "x1", "y1")
    plot.segment("x0", "y0", "x1", "y1", source=links, color="#888888", alpha=0.6)
    markers = create_source("markers", "x", "y", "size", "color", "alpha")
    plot.scatter("x", "y", size="size", color="color", alpha="alpha", line_width=0, source=markers)
    plot.text(
        "x",
        "y",
        text="text",
        x_offset="offset",
        text_font_size="size",
        text_color="color",
        text_alpha="alpha",
        text_baseline="middle",
        background_fill_color="background",
        padding=1,
        border_radius=3,
        source=create_source(
            "labels", "x", "y", "text", "offset", "size", "color", "alpha", "background"
        ),
    )
    return json_item(plot)


def _read_asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
