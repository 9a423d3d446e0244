"""Small photos and sidecars, and a reader of them that shares no code with tagkin's."""

import io
import random
import struct
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from PIL import Image, PngImagePlugin

from tagkin import Library
from tagkin.keywords.delimited import join_keywords
from tagkin.tables.csv_escaping import write_csv
from tests.decisions.builders import record_decision

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "mediapro": "http://ns.iview-multimedia.com/mediapro/1.0/",
    "acdsee": "http://ns.acdsee.com/iptc/1.0/",
    "crs": "http://ns.adobe.com/camera-raw-settings/1.0/",
    "darktable": "http://darktable.sf.net/",
    "tagkin": "urn:tagkin:xmp:1.0:",
}
BY_LIGHTROOM = "<xmp:CreatorTool>Adobe Photoshop Lightroom Classic 13.0</xmp:CreatorTool>"


def build_bag(name, *values):
    items = "".join(f"<rdf:li>{escape(value)}</rdf:li>" for value in values)
    return f"<{name}><rdf:Bag>{items}</rdf:Bag></{name}>"


def build_subject(*keywords):
    return build_bag("dc:subject", *keywords)


def build_packet(*fields):
    declared = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items())
    return (
        f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF {declared}><rdf:Description rdf:about="">'
        f"{''.join(fields)}</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()


def read_field(path, name):
    """The items of a field in a sidecar or a photo, or None if it has no such field."""
    data = path.read_bytes()
    xml = data[data.index(b"<x:xmpmeta") : data.index(b"</x:xmpmeta>") + 12]
    field = ElementTree.fromstring(xml).find(f".//{name}", NAMESPACES)
    return None if field is None else [li.text for li in field.iterfind(".//rdf:li", NAMESPACES)]


def create_image(seed):
    return Image.frombytes("RGB", (16, 12), random.Random(ascii(seed)).randbytes(16 * 12 * 3))


def build_iptc_records(*records):
    return b"".join(struct.pack(">BBBH", 0x1C, 2, n, len(text)) + text for n, text in records)


def build_resource(number, data):
    return b"8BIM" + struct.pack(">HHI", number, 0, len(data)) + data + bytes(len(data) % 2)


def build_app13(*resources):
    body = b"Photoshop 3.0\0" + b"".join(resources)
    return struct.pack(">BBH", 0xFF, 0xED, len(body) + 2) + body


class PhotoDirectory:
    def __init__(self, path):
        self.path = path
        path.mkdir()

    def __truediv__(self, name):
        return self.path / name

    def photo(self, name, *fields, **options):
        """A RAW name gets a TIFF, which is what most RAW files are."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        kind = {".jpg": "JPEG", ".png": "PNG", ".webp": "WEBP"}.get(path.suffix, "TIFF")
        if fields and kind == "PNG":
            options["pnginfo"] = PngImagePlugin.PngInfo()
            options["pnginfo"].add_itxt(
                "XML:com.adobe.xmp", build_packet(*fields).decode(), zip=True
            )
        elif fields and kind == "TIFF":
            options["tiffinfo"] = {700: build_packet(*fields), **options.get("tiffinfo", {})}
        elif fields:
            options["xmp"] = build_packet(*fields)
        create_image(name).save(path, kind, **options)
        return path

    def sidecar(self, name, *fields):
        (self.path / name).write_bytes(build_packet(*fields))
        return self.path / name

    def rename(self, old, new):
        """Move a photo together with its `x.ext.xmp`."""
        (self / new).parent.mkdir(exist_ok=True)
        for suffix in ("", ".xmp"):
            if (self / (old + suffix)).exists():
                (self / (old + suffix)).rename(self / (new + suffix))

    def table(self, rows, header=("photo", "keywords")):
        text = io.StringIO()
        write_csv(text, header, rows)
        path = self.path.parent / "table.csv"
        path.write_text(text.getvalue(), "utf-8", newline="")
        return path

    def plan(self, keywords_by_name, app="darktable", **options):
        table = self.table(
            [(str(self / name), join_keywords(k)) for name, k in keywords_by_name.items()]
        )
        return self.library.plan_apply(table=table, app=app, **options)

    def add(self, keywords_by_name, app="darktable", **options):
        return self.library.apply(self.plan(keywords_by_name, app, **options))

    def audit(self, *rows):
        return self.table(
            [(kind, name and str(self / name), a, b, 0.9, act) for kind, name, a, b, act in rows],
            ("kind", "photo", "keyword", "other", "score", "action"),
        )

    def remove(self, name, keyword, app="darktable", **options):
        table = self.audit(("wrong", name, keyword, "", "remove"))
        return self.library.apply(self.library.plan_apply(table=table, app=app, **options))

    def decide(self, name, keyword, accepted):
        record_decision(self / name, keyword, accepted, self.path)

    def write_decisions(self):
        return self.library.apply(self.library.plan_apply(app="darktable"))

    def undo(self):
        return self.library.undo(self.library.plan_undo())

    @property
    def library(self):
        return Library.open(self.path)

    def read(self, name):
        photos = self.library.keywords().photos
        return next(
            photo for photo in photos if str(self / name) in (photo.path, *photo.companion_paths)
        )

    def keywords(self, name):
        return sorted(self.read(name).keywords)

    def contents(self):
        files = filter(lambda path: path.is_file(), self.path.rglob("*"))
        return {path.relative_to(self.path).as_posix(): path.read_bytes() for path in files}
