"""A small synthetic library of rendered scenes, most of them with XMP keywords."""

import random
from datetime import datetime, timedelta
from pathlib import Path
from xml.sax.saxutils import escape

from PIL import ExifTags, Image

from tagkin.demo.scenes import paint_scene
from tagkin.filesystem.atomic import write_atomically
from tagkin.keywords import get_leaf

_UNTAGGED_INTERVAL = 4
_PHOTOS_PER_DIRECTORY = 16


def paint_library(
    directory: Path, n_photos: int = 192, *, width: int = 600, seed: int = 0
) -> dict[Path, list[str]]:
    """Render JPEGs into `directory` and return the ground-truth keywords by path.

    Every fourth photo is saved without keywords. Existing files are not overwritten.
    """
    ground_truth = {}
    for index in range(n_photos):
        trip_index = index // _PHOTOS_PER_DIRECTORY
        path = directory / f"trip-{trip_index + 1:02}" / f"scene-{index + 1:03}.jpg"
        exists = path.exists()
        rng = random.Random(f"{seed} {index}")
        image, ground_truth[path] = paint_scene(rng, 12 if exists else width)
        if exists:
            continue
        capture_time = datetime(2024, 1, 6) + timedelta(days=28 * trip_index, hours=5 * index)
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = (
            f"{capture_time:%Y:%m:%d %X}"
        )
        is_tagged = index % _UNTAGGED_INTERVAL != _UNTAGGED_INTERVAL - 1
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(path) as temporary_path:
            image.save(
                temporary_path,
                quality=88,
                exif=exif,
                xmp=build_xmp_packet(ground_truth[path] * is_tagged),
            )
    return ground_truth


def build_xmp_packet(keywords: list[str]) -> bytes:
    """Build an XMP packet with flat and hierarchical keywords, in Lightroom's layout."""

    def format_bag(field: str, values: list[str]) -> str:
        items = "".join(f"<rdf:li>{escape(value)}</rdf:li>" for value in values)
        return f"<{field}><rdf:Bag>{items}</rdf:Bag></{field}>" if values else ""

    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" '
        'xmlns:lr="http://ns.adobe.com/lightroom/1.0/">'
        f"{format_bag('dc:subject', list(map(get_leaf, keywords)))}"
        f"{format_bag('lr:hierarchicalSubject', keywords)}"
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    ).encode()
