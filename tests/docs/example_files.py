"""Generates the files that the examples name, in a home directory that is also the current one."""

import csv
import json
import shutil
from datetime import datetime, timedelta
from itertools import combinations
from pathlib import Path
from random import Random
from typing import NamedTuple

from openpyxl import Workbook
from PIL import ExifTags, Image

from tagkin.demo import build_xmp_packet
from tagkin.demo.scenes import GROUNDS, paint_scene
from tests.apps.builders import write_app_database

_PHOTOS_PER_DIRECTORY = 16
_DIRECTORY_NAMES = [*(f"trip-{number:02}" for number in range(1, 7)), "harbor"]


class Scene(NamedTuple):
    """`path` is relative to the home directory. An untagged scene's file lacks `keywords`."""

    path: Path
    keywords: list[str]
    is_tagged: bool

    @property
    def row(self):
        return [self.path.as_posix(), ";".join(self.keywords * self.is_tagged)]


def write_example_files(home):
    """Write all inputs into `home`, and return the scenes of `Pictures`."""
    scenes = _write_pictures(home)
    for index, scene in enumerate(scenes[:48]):
        label = next(keyword for keyword in scene.keywords if keyword in GROUNDS)
        _copy_photo(home / scene.path, home / "pets" / label / scene.path.name)
        if index < 12:
            _copy_photo(home / scene.path, home / "Untagged" / scene.path.name)
    for name in ("photo.jpg", "Downloads/example.jpg"):
        _copy_photo(home / scenes[0].path, home / name)
    _write_tables(home, scenes)
    _write_vocabularies(home, sorted({keyword for scene in scenes for keyword in scene.keywords}))
    _write_coco(home / "instances.json", scenes)
    tags = {s.path.relative_to("Pictures").as_posix(): s.keywords * s.is_tagged for s in scenes}
    # A root that does not exist is found beside the database, so also in a copy of `home`.
    write_app_database(home / "digiKam/digikam4.db", "/moved/Pictures", tags)
    return scenes


def _write_pictures(home):
    scenes = []
    for index in range(len(_DIRECTORY_NAMES) * _PHOTOS_PER_DIRECTORY):
        directory_index = index // _PHOTOS_PER_DIRECTORY
        name = _DIRECTORY_NAMES[directory_index]
        image, keywords = paint_scene(Random(f"0 {index}"), 96)
        scene = Scene(
            Path("Pictures", name, f"scene-{index + 1:03}.jpg"),
            keywords + ["harbor"] * ("lighthouse" in keywords),
            is_tagged=index % 4 != 3 and name != "harbor",
        )
        time = datetime(2024, 1, 6) + timedelta(days=28 * directory_index, hours=5 * index)
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{time:%Y:%m:%d %X}"
        (home / scene.path).parent.mkdir(parents=True, exist_ok=True)
        xmp = build_xmp_packet(scene.keywords * scene.is_tagged)
        image.save(home / scene.path, quality=88, exif=exif, xmp=xmp)
        scenes.append(scene)
    return scenes


def _copy_photo(source, target):
    """Copy the picture without its metadata."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with Image.open(source) as image:
        image.save(target, quality=95, xmp=b"")


def _write_csv(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def _write_tables(home, scenes):
    tagged = [scene for scene in scenes if scene.is_tagged]
    for name, subset in {"photos": scenes, "train": tagged[:56], "test": tagged[56:]}.items():
        _write_csv(home / f"{name}.csv", ["photo", "keywords"], [scene.row for scene in subset])
    shutil.copy(home / "photos.csv", home / "master.csv")
    workbook = Workbook()
    for row in [["photo", "keywords"], *(scene.row for scene in scenes)]:
        workbook.active.append(row)
    workbook.save(home / "master.xlsx")


def _write_vocabularies(home, keywords):
    (home / "words.txt").write_text("\n".join(keywords), "utf-8")
    concepts = (f'<urn:{k}> a skos:Concept; skos:prefLabel "{k}"@en .' for k in keywords[1:])
    prefix = "@prefix skos: <http://www.w3.org/2004/02/skos/core#> ."
    (home / "terms.ttl").write_text("\n".join([prefix, *concepts]), "utf-8")
    random = Random(0)
    ratings = [(*pair, random.randint(0, 10)) for pair in combinations(keywords, 2)]
    _write_csv(home / "ratings.csv", ["word1", "word2", "similarity"], ratings)


def _write_coco(path, scenes):
    names = sorted({keyword for scene in scenes for keyword in scene.keywords})
    pairs = [(i, k) for i, scene in enumerate(scenes) for k in scene.keywords * scene.is_tagged]
    document = {
        "images": [{"id": i, "file_name": s.path.as_posix()} for i, s in enumerate(scenes)],
        "categories": [{"id": i, "name": name} for i, name in enumerate(names)],
        "annotations": [
            {"id": i, "image_id": image_id, "category_id": names.index(keyword)}
            for i, (image_id, keyword) in enumerate(pairs)
        ],
    }
    path.write_text(json.dumps(document), "utf-8")
