"""Builders for the photo and XMP files that the tests read."""

import io
import sqlite3
import struct
from contextlib import closing
from xml.sax.saxutils import escape

from PIL import Image

from tagkin.photo import ReadingOptions
from tagkin.reporting import Reporter
from tagkin.sources.registry import read_source

# Independent of `xmp.NAMESPACES`, so that an error in that table fails a test.
NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "exif": "http://ns.adobe.com/exif/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "mediapro": "http://ns.iview-multimedia.com/mediapro/1.0/",
    "MicrosoftPhoto": "http://ns.microsoft.com/photo/1.0/",
    "acdsee": "http://ns.acdsee.com/iptc/1.0/",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "MP": "http://ns.microsoft.com/photo/1.2/",
    "MPRI": "http://ns.microsoft.com/photo/1.2/t/RegionInfo#",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
    "tagkin": "urn:tagkin:xmp:1.0:",
}


def build_xmp_array(field, *values, container="Bag"):
    items = "".join(f"<rdf:li>{escape(value)}</rdf:li>" for value in values)
    return f"<{field}><rdf:{container}>{items}</rdf:{container}></{field}>"


def build_xmp_packet(*properties):
    declarations = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items())
    return (
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF {declarations}>'
        '<rdf:Description rdf:about="">'
        f"{''.join(properties)}</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def build_subject_packet(*keywords):
    return build_xmp_packet(build_xmp_array("dc:subject", *keywords))


def write_jpeg(path, xmp=None, *, iptc=(), exif=None):
    """Write an 8x8 JPEG, whatever the extension. `iptc` holds keywords as bytes."""
    buffer = io.BytesIO()
    Image.new("RGB", (8, 8)).save(
        buffer, "JPEG", xmp=xmp or b"", exif=b"" if exif is None else exif
    )
    data = buffer.getvalue()
    if iptc:
        records = b"".join(
            b"\x1c\x02\x19" + struct.pack(">H", len(keyword)) + keyword for keyword in iptc
        )
        block = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(records)) + records
        block += b"\0" * (len(records) % 2)
        data = data[:2] + b"\xff\xed" + struct.pack(">H", len(block) + 2) + block + data[2:]
    return write_file(path, data)


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


class RecordingReporter(Reporter):
    def __init__(self):
        self.text = ""

    def note(self, text):
        self.text += f"{text}\n"


def read_keywords_by_path(source, reporter=None, cache=None, **options):
    """Return each photo's sorted keywords, by its path relative to the source's directory."""
    directory = source if source.is_dir() else source.parent
    photos = read_source(source, ReadingOptions(**options), reporter=reporter, cache=cache).photos
    prefix_length = len(str(directory)) + 1
    return {
        photo.path[prefix_length:].replace("\\", "/"): sorted(photo.keywords) for photo in photos
    }


def create_database(path, tables):
    """`tables` maps a signature such as `tags(id, name)` to the table's rows."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        for signature, rows in tables.items():
            database.execute(f"CREATE TABLE {signature}")
            placeholders = ", ".join("?" * (signature.count(",") + 1))
            database.executemany(f"INSERT INTO {signature} VALUES ({placeholders})", rows)
    return path
