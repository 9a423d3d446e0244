"""Renders the map's tree as a Lightroom keyword list: one keyword per line, indented by tabs."""

import re
from collections.abc import Iterable, Iterator

from tagkin.concepts.layout import cut_subtree, find_top_level_clusters, list_leaves
from tagkin.keywords import LEVEL_SEPARATOR
from tagkin.maps.model import KeywordMap, get_most_frequent_labels, get_short_names, sanitize_text

_MAX_GROUP_SIZE = 12
_MAX_SUBGROUPS = 8
_MAX_DEPTH = 8
_BRACKETS = str.maketrans("[]{}", "()()")


def render_keyword_list(keyword_map: KeywordMap) -> str:
    """Render the list. Group names are in square brackets, so Lightroom does not export them."""
    points, tree = keyword_map.points, keyword_map.tree
    names = get_short_names([*(point.keyword for point in points), *keyword_map.left_out])

    def render_group(node: int, depth: int) -> Iterator[str]:
        rows = list_leaves(tree, node)
        if len(rows) > 1:
            title = " + ".join(get_most_frequent_labels(points[row] for row in rows))
            yield "\t" * depth + f"[{_sanitize_name(title)}]"
            depth += 1
        if len(rows) <= _MAX_GROUP_SIZE:
            yield from _render_keywords((names[row] for row in rows), depth)
            return
        n_subgroups = min(len(rows) // _MAX_GROUP_SIZE + 2, _MAX_SUBGROUPS)
        for branch in cut_subtree(tree, n_subgroups, node):
            if depth < _MAX_DEPTH:
                yield from render_group(branch, depth)
            else:  # tied distances can give a tree whose depth equals its leaf count
                yield from _render_keywords(
                    (names[row] for row in list_leaves(tree, branch)), depth
                )

    lines = [line for node in find_top_level_clusters(tree) for line in render_group(node, 0)]
    if keyword_map.left_out:
        lines += ["[not placed]", *_render_keywords(names[len(points) :], 1)]
    return "".join(f"{line}\n" for line in lines)


def _render_keywords(names: Iterable[str], depth: int) -> Iterator[str]:
    for name in sorted(names, key=str.casefold):
        for level, part in enumerate(name.split(LEVEL_SEPARATOR), depth):
            yield "\t" * level + _sanitize_name(part)


def _sanitize_name(name: str) -> str:
    """Replace the characters that the format reads as a separator, category or synonym."""
    return sanitize_text(re.sub("[,;|]", " ", name)).translate(_BRACKETS) or "_"
