"""Add and remove the items of an XMP array, preserving the rest of the document."""

from collections.abc import Callable, Sequence

from lxml import etree

from tagkin.metadata import xmp
from tagkin.metadata.xmp import Element, qualify_name

_BAG, _SEQ = qualify_name("rdf:Bag"), qualify_name("rdf:Seq")


def read_items(root: Element, name: str) -> list[str]:
    """Return a field's values, or `[]` if it is absent."""
    return xmp.read_fields(root, (name,)).get(name, [])


def add_items(root: Element, name: str, values: Sequence[str]) -> None:
    """Append `values` to a field. An absent field is created, even if `values` is empty."""
    array = _ensure_array(root, name)
    for value in values:
        _append_element(array, xmp.ITEM).text = value


def remove_items(root: Element, name: str, predicate: Callable[[str], bool]) -> None:
    """Remove the matching values. An emptied field is kept, to record that it has no keywords."""
    if any(map(predicate, read_items(root, name))):
        for item in list(_ensure_array(root, name).iterchildren(xmp.ITEM)):
            if predicate(xmp.get_text(item)):
                _remove_element(item)


def set_text(root: Element, name: str, text: str) -> None:
    """Replace a field by a simple text value."""
    remove_field(root, name)
    _append_element(_ensure_description(root), name).text = text


def remove_field(root: Element, name: str) -> None:
    """Remove a field, whether it is serialized as an attribute or as an element."""
    for node in xmp.find_descriptions(root):
        node.attrib.pop(name, None)
        for field in node.findall(name):
            _remove_element(field)


def _ensure_array(root: Element, name: str) -> Element:
    """Return the field's Bag or Seq, converting any other serialization to one first."""
    nodes = xmp.find_descriptions(root)
    fields = [field for node in nodes for field in node.findall(name)]
    if len(fields) == 1 and not any(name in node.attrib for node in nodes):
        for array in fields[0].iterchildren(_BAG, _SEQ):
            return array
    values = read_items(root, name)
    remove_field(root, name)
    array = _append_element(
        _append_element(_ensure_description(root), name), _SEQ if name == xmp.TAGS_LIST else _BAG
    )
    for value in values:
        _append_element(array, xmp.ITEM).text = value
    return array


def _ensure_description(root: Element) -> Element:
    for node in xmp.find_descriptions(root):
        if node.tag == xmp.DESCRIPTION and qualify_name("rdf:nodeID") not in node.attrib:
            return node
    node = _append_element(next(root.iter(xmp.RDF)), xmp.DESCRIPTION)
    node.set(qualify_name("rdf:about"), "")
    return node


def _append_element(parent: Element, name: str) -> Element:
    """Append an indented element, using its namespace's conventional prefix."""
    uri = str(etree.QName(name).namespace)
    is_declared = uri in parent.nsmap.values() or uri not in xmp.PREFIXES
    indent = "\n" + " " * sum(1 for _ in parent.iterancestors())
    if len(parent):
        parent[-1].tail = indent + " "
    else:
        parent.text = indent + " "
    child = etree.SubElement(parent, name, nsmap=None if is_declared else {xmp.PREFIXES[uri]: uri})
    child.tail = indent
    return child


def _remove_element(element: Element) -> None:
    parent, previous = element.getparent(), element.getprevious()
    assert parent is not None
    if previous is not None:
        previous.tail = element.tail
    else:  # Whitespace in an empty array would be read as its text.
        parent.text = element.tail if element.getnext() is not None else None
    parent.remove(element)
