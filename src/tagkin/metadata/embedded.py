"""Read the metadata inside a photo file, without decoding its pixels."""

import mmap
import os
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import exiv2

from tagkin.capture import Capture, merge_captures
from tagkin.errors import UnreadablePhotoError
from tagkin.keywords.lists import XML_ILLEGAL_CHARACTERS, drop_flattened_levels
from tagkin.metadata import iptc, xmp
from tagkin.metadata.blocks import MetadataBlocks, read_blocks, read_tiff_blocks
from tagkin.metadata.capture_fields import read_exif_capture
from tagkin.metadata.charset_evidence import TextEvidence, find_utf8_words, resolve_charset
from tagkin.metadata.charsets import CHARSET_REMEDY, Charset, find_words, is_utf8
from tagkin.metadata.containers import TIFF_SIGNATURES
from tagkin.metadata.xmp_metadata import Metadata, read_metadata

exiv2.LogMsg.setLevel(exiv2.LogMsg.Level.mute)

_get_exif_key = cache(exiv2.ExifKey)
_BYTE_TYPES = (exiv2.TypeId.unsignedByte, exiv2.TypeId.undefined)
# The exceptions that exiv2, libheif, libavif and Pillow raise for malformed input.
_PARSE_ERRORS = (
    exiv2.Exiv2Error, RuntimeError, ValueError, OverflowError, IndexError, EOFError, SyntaxError,
    TypeError, struct.error,
)  # fmt: skip
# An XMP packet, an IPTC keyword, and the directory entry of XPKeywords in either byte order.
_KEYWORD_MARKERS = re.compile(rb"<rdf:RDF|\x1c\x02\x19\0|\x9e\x9c\x01\0|\x9c\x9e\0\x01")
_MAX_SEARCH_BYTES = 2**24
_HEADER_BYTES = 512


@dataclass(frozen=True, slots=True)
class EmbeddedMetadata:
    """The raw metadata in a photo file, before precedence between fields is applied."""

    packet: bytes
    """The XMP packet; empty if there is none."""
    added_packets: Sequence[bytes]
    """A JPEG's Extended XMP and further XMP segments, whose properties add to `packet`."""
    other_packets: Sequence[bytes]
    """Further packets, which count only if the others have no keyword field."""
    exif: exiv2.ExifData
    datasets: Sequence[iptc.Dataset]
    resolve_charset: Callable[[int], Charset]
    """Returns the character set of the non-UTF-8 values of the IPTC dataset with this number."""
    legacy_keywords: tuple[str, ...]
    """The IPTC keywords, else the Exif XPKeywords, else a PNG's `Keywords` text."""
    capture: Capture
    defect: str
    """The cause for which keywords may be missing, or empty."""
    legacy_defect: str
    """The cause for which `legacy_keywords` may be wrong, or empty."""

    def get_defect(self, metadata: Metadata) -> str:
        """Return the defect that affects `metadata`, the result of `parse_embedded_metadata`."""
        uses_legacy_keywords = metadata.keywords == self.legacy_keywords
        return self.defect or (self.legacy_defect if uses_legacy_keywords else "")

    def build_legacy_metadata(self) -> Metadata:
        """Return the metadata outside XMP.

        Keywords in a guessed character set are unconfirmed, so that they are shown, but are not
        learned and thus not written to other photos.
        """
        keywords = self.legacy_keywords
        guesses = tuple(word for word in keywords if self.legacy_defect and not word.isascii())
        return Metadata(keywords, guesses, capture=self.capture, legacy_keywords=keywords)


class _Container(NamedTuple):
    """A file's metadata blocks, before any legacy text is decoded."""

    blocks: MetadataBlocks
    exif: exiv2.ExifData
    datasets: list[iptc.Dataset]
    exif_defect: str


def read_embedded_metadata(path: str) -> EmbeddedMetadata:
    """Raises `OSError`, or `UnreadablePhotoError` if the file is corrupt or not an image."""
    with translate_read_errors(path):
        container = _read_container(path)
        blocks, exif = container.blocks, container.exif
        charset = _resolve_charset(path, container, iptc.KEYWORDS)
        keywords = _read_legacy_keywords(container, charset.name)
        legacy_defect = "" if keywords else container.exif_defect
        if not charset.is_certain:
            legacy_defect = (
                f"its IPTC keywords declare no character set, and {charset.name} is only a guess; "
                + CHARSET_REMEDY
            )
        packets = [packet for packet in blocks.packets if packet.strip(b"\0 \n\r\t")] or [b""]
        return EmbeddedMetadata(
            packet=packets[0],
            added_packets=blocks.added_packets,
            other_packets=packets[1:],
            exif=exif,
            datasets=container.datasets,
            resolve_charset=partial(_resolve_charset, path, container),
            legacy_keywords=drop_flattened_levels(keywords),
            capture=read_exif_capture(partial(_get_exif_text, exif)),
            defect=blocks.defect,
            legacy_defect=legacy_defect,
        )


def _read_container(path: str) -> _Container:
    blocks, image = _open_container(path)
    exif_defect = ""
    if image is None and blocks.exif:
        try:
            image = _load_metadata(blocks.exif)
        except _PARSE_ERRORS:
            exif_defect = "its Exif is damaged" if _KEYWORD_MARKERS.search(blocks.exif) else ""
    exif = exiv2.ExifData() if image is None else image.exifData()
    datasets = [dataset for block in blocks.iptc for dataset in iptc.parse_datasets(block)]
    if image is not None:
        blocks.packets.append(_to_raw_bytes(image.xmpData().xmpPacket()))
        datasets = datasets or list(_iter_exiv2_datasets(image))
        if not any(blocks.packets):
            blocks.add_photoshop_resources(_get_exif_bytes(exif, "Exif.Image.ImageResources"))
    return _Container(blocks, exif, datasets, exif_defect)


def _resolve_charset(path: str, container: _Container, number: int) -> Charset:
    """Return the character set of the values of the IPTC dataset `number` that are not UTF-8."""
    values = [
        value
        for other_number, value in iptc.iter_text_values(container.datasets)
        if other_number == number and not is_utf8(value)
    ]
    if not values:
        return Charset("latin-1")  # The encoding of a PNG's text chunks.
    if declared_name := iptc.get_declared_charset(container.datasets):
        return Charset(declared_name)
    return resolve_charset(values, _collect_evidence(container), path, _read_evidence)


def _collect_evidence(container: _Container) -> TextEvidence:
    values = [value for _, value in iptc.iter_text_values(container.datasets)]
    texts = [*container.blocks.packets, *container.blocks.added_packets, *values]
    words = find_words(_read_xp_keywords(container.exif)).union(*map(find_utf8_words, texts))
    legacy_values = tuple(value for value in values if not is_utf8(value))
    if declared_name := iptc.get_declared_charset(container.datasets):
        words |= find_words(b" ".join(legacy_values).decode(declared_name, "replace"))
        legacy_values = ()
    return TextEvidence(legacy_values, frozenset(words))


def _read_evidence(path: str) -> TextEvidence:
    with translate_read_errors(path):
        return _collect_evidence(_read_container(path))


def read_embedded_capture(path: str) -> Capture:
    """Return the capture metadata in the photo's Exif; all unknown if it cannot be parsed."""
    try:
        with translate_read_errors(path):
            return read_exif_capture(partial(_get_exif_text, _read_container(path).exif))
    except UnreadablePhotoError:
        return Capture()


def has_exif_date(path: str) -> bool:
    """Return whether the photo's Exif has a capture time."""
    return read_embedded_capture(path).taken is not None


@contextmanager
def translate_read_errors(path: str) -> Iterator[None]:
    """Convert the libraries' parse errors into `UnreadablePhotoError`."""
    try:
        yield
    except _PARSE_ERRORS as error:
        from tagkin.images.diagnosis import find_unsupported_format

        with open(path, "rb") as file:
            cause = find_unsupported_format(file.read(_HEADER_BYTES))
        raise UnreadablePhotoError(
            path, cause or "it is damaged, or its metadata is in an unknown format"
        ) from error


def parse_embedded_xmp(embedded: EmbeddedMetadata) -> xmp.Element | None:
    """Return the file's XMP as one tree, or None if it has none. Raises `xmp.XmpError`."""
    if not embedded.packet:
        return None
    root = xmp.parse_xmp(embedded.packet)
    rdf = next(root.iter(xmp.RDF))
    for packet in embedded.added_packets:
        rdf.extend(xmp.find_descriptions(xmp.parse_xmp(packet)))
    for packet in embedded.other_packets:
        if not xmp.read_fields(root, xmp.KEYWORD_FIELDS):
            rdf.extend(xmp.find_descriptions(xmp.parse_xmp(packet)))
    return root


def parse_embedded_metadata(
    embedded: EmbeddedMetadata,
    infer_edited_field: Callable[[xmp.Element], str | None] = lambda _: None,
) -> Metadata:
    """Parse the XMP, falling back to the legacy keywords. Raises `xmp.XmpError`."""
    root = parse_embedded_xmp(embedded)
    metadata = Metadata() if root is None else read_metadata(root, infer_edited_field(root))
    if not (metadata.keywords or metadata.stale):
        legacy = embedded.build_legacy_metadata()
        metadata = replace(metadata, keywords=legacy.keywords, unconfirmed=legacy.unconfirmed)
    return replace(
        metadata,
        legacy_keywords=embedded.legacy_keywords,
        capture=merge_captures([embedded.capture, metadata.capture]),
    )


def find_unread_keywords(path: str) -> str:
    """Return the cause for which the photo may have keywords that were missed or misread, or ""."""
    try:
        embedded = read_embedded_metadata(path)
        return embedded.get_defect(parse_embedded_metadata(embedded))
    except xmp.XmpError as error:
        return str(error)
    except UnreadablePhotoError as error:
        with open(path, "rb") as file:
            start = file.read(_MAX_SEARCH_BYTES)
            file.seek(max(len(start), file.seek(0, os.SEEK_END) - _MAX_SEARCH_BYTES))
            return error.reason if _KEYWORD_MARKERS.search(start + file.read()) else ""


def _open_container(path: str) -> tuple[MetadataBlocks, exiv2.Image | None]:
    """Return either the file's blocks, or empty blocks and the file as Exiv2 opened it."""
    with open(path, "rb") as file:
        if not (header := file.read(12)):
            raise UnreadablePhotoError(path, "the file is empty")
        if blocks := read_blocks(file, header):
            return blocks, None
        try:
            if _is_exiv2_safe_path(path):
                return MetadataBlocks(), _load_metadata(path)
            # The memory map is closed with the image. It is only the fallback, because an I/O
            # error on a mapped file kills the process (SIGBUS) instead of raising an exception.
            mapped_file = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            return MetadataBlocks(), _load_metadata(mapped_file)
        except exiv2.Exiv2Error:
            if header.startswith(TIFF_SIGNATURES):
                return read_tiff_blocks(file), None
            raise


def _load_metadata(source: str | bytes | mmap.mmap) -> exiv2.Image:
    image = exiv2.ImageFactory.open(source)
    image.readMetadata()
    return image


def _is_exiv2_safe_path(path: str) -> bool:
    """Return whether exiv2 would open `path` as this local file.

    It encodes a path as UTF-8, or on Windows in the local code page, and it downloads URLs.
    """
    if not os.path.isabs(path):
        return False
    is_utf8 = os.name != "nt" and os.fsencode(path) == path.encode("utf-8", "replace")
    return is_utf8 or path.isascii()


def _iter_exiv2_datasets(image: exiv2.Image) -> Iterator[iptc.Dataset]:
    for datum in image.iptcData():
        value = _to_raw_bytes(datum.toString())
        if datum.typeId() != exiv2.TypeId.string:
            datum.value().copy(buffer := bytearray(datum.size()), exiv2.ByteOrder.bigEndian)
            value = bytes(buffer)
        yield iptc.Dataset(datum.record(), datum.tag(), value)


def _read_legacy_keywords(container: _Container, charset: str) -> list[str]:
    """Return the keywords outside XMP. `charset` applies to those that are not UTF-8."""
    texts = iptc.iter_text_values(container.datasets)
    values = [value for number, value in texts if number == iptc.KEYWORDS]
    if not values and (text := _read_xp_keywords(container.exif)):
        return text.split(";")
    values = values or [container.blocks.text_keywords]
    keywords = [iptc.decode_value(value, charset) for value in values if value]
    return iptc.split_joined_keyword(keywords[0]) if len(keywords) == 1 else keywords


def _read_xp_keywords(exif: exiv2.ExifData) -> str:
    text = _get_exif_bytes(exif, "Exif.Image.XPKeywords").decode("utf-16-le", "replace")
    return XML_ILLEGAL_CHARACTERS.sub(" ", text.partition("\0")[0].removeprefix("\ufeff"))


def _to_raw_bytes(text: str) -> bytes:
    """Recover the bytes of a string that the exiv2 binding decoded."""
    return text.encode("utf-8", "surrogateescape")


def _get_exif_text(exif: exiv2.ExifData, key: str) -> str:
    datum = exif.findKey(_get_exif_key(key))
    return "" if datum == exif.end() else datum.toString()


def _get_exif_bytes(exif: exiv2.ExifData, key: str) -> bytes:
    datum = exif.findKey(_get_exif_key(key))
    if datum == exif.end() or datum.typeId() not in _BYTE_TYPES:
        return b""
    return bytes(map(int, datum.toString().split()))
