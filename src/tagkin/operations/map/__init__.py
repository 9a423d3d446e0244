"""The `map` command: lays out the vocabulary and renders it to a file."""

import os
from typing import TYPE_CHECKING

from tagkin.errors import InputError
from tagkin.filesystem.output_paths import check_output_path, write_output
from tagkin.operations.distances.cache import get_distance_table
from tagkin.workspace.workspace import Workspace

if TYPE_CHECKING:
    from pathlib import Path

    from tagkin.maps import KeywordMap

MAX_SAMPLES = 12
_KINDS = ("map", "dendrogram", "heatmap")
_FIGURE_SUFFIXES = (".png", ".svg")


def get_keyword_map(workspace: Workspace, *, method: str = "fused") -> KeywordMap:
    """Return the layout and clusters of the keywords, by the distances of `method`."""
    from tagkin.operations.map.builder import compute_keyword_map

    return compute_keyword_map(workspace, method, MAX_SAMPLES)


def render_map_html(workspace: Workspace, *, method: str = "fused", samples: int = 4) -> str:
    """Return the map as a self-contained page, with up to `samples` thumbnails per keyword."""
    _check_samples(samples)
    return _render_page(workspace, get_keyword_map(workspace, method=method), samples)


def save_map(
    workspace: Workspace,
    path: str | os.PathLike[str],
    *,
    kind: str = "map",
    method: str = "fused",
    samples: int = 4,
) -> KeywordMap:
    """Write the map to `path`, in the format that its suffix selects."""
    suffixes = (".html", *_FIGURE_SUFFIXES, ".graphml", ".txt")
    file = check_output_path(path, suffixes, inputs=[workspace.source])
    suffix, kind = file.suffix.lower(), kind.lower()
    if kind not in _KINDS:
        raise InputError(f"Unknown kind {kind!r}.", remedy=f"Choose from {', '.join(_KINDS)}.")
    if kind != "map" and suffix not in _FIGURE_SUFFIXES:
        raise InputError(f"A {kind} is a figure, so {file.name} must end in .png or .svg.")
    _check_samples(samples)
    keyword_map = get_keyword_map(workspace, method=method)
    with write_output(file) as temporary_path:
        if suffix in _FIGURE_SUFFIXES:
            _save_figure(workspace, keyword_map, kind, method, temporary_path)
        elif suffix == ".graphml":
            from tagkin.maps.graphml import render_graphml

            temporary_path.write_bytes(render_graphml(keyword_map))
        elif suffix == ".txt":
            from tagkin.maps.keyword_list import render_keyword_list

            temporary_path.write_text(render_keyword_list(keyword_map), "utf-8")
        else:
            temporary_path.write_bytes(_render_page(workspace, keyword_map, samples).encode())
    return keyword_map


def _render_page(workspace: Workspace, keyword_map: KeywordMap, samples: int) -> str:
    from tagkin.maps.page import render_page
    from tagkin.operations.map.builder import render_thumbnails

    thumbnail_data = render_thumbnails(
        workspace.photo_source, keyword_map, samples, workspace.reporter
    )
    return render_page(keyword_map, workspace.source.name, thumbnail_data, samples)


def _save_figure(
    workspace: Workspace, keyword_map: KeywordMap, kind: str, method: str, file: Path
) -> None:
    from tagkin.maps import figures

    draw = {
        "map": lambda: figures.draw_map(keyword_map),
        "dendrogram": lambda: figures.draw_dendrogram(keyword_map),
        "heatmap": lambda: figures.draw_heat_map(
            keyword_map, get_distance_table(workspace, method).distances
        ),
    }
    with workspace.reporter.progress("Drawing"):
        complete = figures.save_figure(draw[kind], file)
    if not complete:
        workspace.reporter.note(
            "The figure's fonts lack some characters of the keywords. Save as .svg or .html, "
            "which the viewer draws with its own fonts."
        )


def _check_samples(samples: int) -> None:
    if not 0 <= samples <= MAX_SAMPLES:
        raise InputError(f"samples must be from 0 to {MAX_SAMPLES}, not {samples}.")
