"""Decides from an existing file's content whether an output may replace it.

The rule is an allowlist, so that it also protects image formats that tagkin cannot read: text
replaces text, and a binary format replaces only a file with that format's signature.
"""

import codecs
import re
from pathlib import Path

FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
FIGURE_METADATA = {"Creator": "tagkin figure"}
"""The `metadata` argument of Matplotlib's `savefig` that identifies a figure as tagkin's."""

_HEADER_BYTES = 2**13
_MAX_PDF_BYTES = 2**26
_FIGURE_MARKER = re.compile(
    rb"\A\x89PNG.*tEXtCreator\0tagkin figure"
    rb"|\A<\?xml.*<svg.*<dc:title>tagkin figure</dc:title>"
    rb"|\A%PDF.*/Creator \(tagkin figure\)",
    re.DOTALL,
)
_SIGNATURE_BY_SUFFIX = {".xlsx": b"PK", ".xlsm": b"PK", ".ods": b"PK", ".parquet": b"PAR1"}
# Netpbm, XPM and SVG, which can be plain text.
_TEXT_IMAGE = re.compile(r"P[1-7Ff]\s+[#\dW]|/\* XPM|\s*(?:<[?!][^>]*>\s*)*<svg")
_XMP_DOCUMENT = re.compile(r"\s*(?:<[?!][^>]*>\s*)*<(?:x:x[am]pmeta|rdf:RDF)")


def is_tagkin_figure(path: Path) -> bool:
    """Return whether the file at `path` was saved with `FIGURE_METADATA`."""
    with path.open("rb") as file:
        content = file.read(_HEADER_BYTES)
        if content.startswith(b"%PDF"):  # Its metadata follows the pages.
            content += file.read(_MAX_PDF_BYTES)
    return _FIGURE_MARKER.match(content) is not None


def describe_protected_content(path: Path, output_suffix: str) -> str | None:
    """Return what the file at `path` is, or None if an output of that suffix may replace it."""
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if not header or is_tagkin_figure(path):
        return None
    if output_suffix in FIGURE_SUFFIXES:
        return "is a photo or another file that tagkin did not draw"
    if output_suffix in _SIGNATURE_BY_SUFFIX and header.startswith(
        _SIGNATURE_BY_SUFFIX[output_suffix]
    ):
        return None
    is_utf16 = header.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = header.decode("utf-16" if is_utf16 else "utf-8-sig", "replace")
    if "\0" in text or _TEXT_IMAGE.match(text):
        return "is a photo, a database or another binary file"
    return "is an XMP sidecar" if _XMP_DOCUMENT.match(text) else None
