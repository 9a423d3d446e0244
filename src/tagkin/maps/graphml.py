"""The map as a GraphML graph, for Gephi, Cytoscape or NetworkX."""

from typing import Any

from lxml import etree

from tagkin.maps.model import KeywordMap, sanitize_text

_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
_ATTRIBUTE_TYPES = {
    "node": {"label": "string", "photos": "int", "cluster": "int", "x": "double", "y": "double"},
    "edge": {"distance": "double", "weight": "double"},
}


def render_graphml(keyword_map: KeywordMap) -> bytes:
    """Render one node per keyword, with an edge to each of its nearest neighbors."""
    root = etree.Element(f"{{{_NAMESPACE}}}graphml", nsmap={None: _NAMESPACE})
    for scope, types in _ATTRIBUTE_TYPES.items():
        for name, value_type in types.items():
            _add_element(
                root, "key", {"id": name, "for": scope, "attr.name": name, "attr.type": value_type}
            )
    graph = _add_element(root, "graph", {"edgedefault": "undirected"})
    rows = {point.keyword: row for row, point in enumerate(keyword_map.points)}
    edges = {}
    for row, point in enumerate(keyword_map.points):
        data = {"label": sanitize_text(point.keyword), "photos": point.n_photos}
        data |= {"cluster": point.cluster, "x": point.x, "y": -point.y}
        _add_element(graph, "node", {"id": f"n{row}"}, **data)
        for other, distance in zip(point.nearest, point.distances, strict=True):
            edges[min(row, rows[other]), max(row, rows[other])] = distance
    for (a, b), distance in edges.items():
        endpoints = {"source": f"n{a}", "target": f"n{b}"}
        _add_element(
            graph, "edge", endpoints, distance=round(distance, 6), weight=round(1 - distance, 6)
        )
    document: bytes = etree.tostring(
        root, encoding="utf-8", xml_declaration=True, pretty_print=True
    )
    return document


def _add_element(parent: Any, tag: str, attributes: dict[str, str], **data: object) -> Any:
    element = etree.SubElement(parent, f"{{{_NAMESPACE}}}{tag}", attributes)
    for key, value in data.items():
        _add_element(element, "data", {"key": key}).text = str(value)
    return element
