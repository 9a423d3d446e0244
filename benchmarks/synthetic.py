"""A synthetic library of any size with cached features, for timing only."""

import os
from pathlib import Path
from random import Random

import numpy as np

from tagkin.arrays.vectors import normalize_rows
from tagkin.catalog.features import FeatureStore, FileRecord
from tagkin.demo import build_xmp_packet
from tagkin.demo.scenes import paint_scene
from tagkin.features import DEFAULT_TEXT_FEATURE, create_extractor
from tagkin.filesystem.revisions import get_file_revision
from tagkin.sources.registry import read_source
from tagkin.tables.csv_escaping import write_csv

_DIMENSIONS = 768
_PHOTOS_PER_DIRECTORY = 200
_KEYWORDS_PER_PHOTO = 4
_BATCH_SIZE = 20_000
_IMAGE_COUNT = 64


def create_synthetic_library(
    directory: Path, n_photos: int, n_keywords: int, *, tagged_share: float = 0.8, seed: int = 0
) -> Path:
    """Fill `directory` and the feature cache in TAGKIN_HOME, and return the photo table.

    The files under `directory / "photos"` are hard links to a few generated images. Each photo's
    vector is the normalized sum of random directions for its keywords and its directory, and noise.
    """
    rng = np.random.default_rng(seed)
    paths = _link_photos(directory, n_photos)
    keywords = [f"word-{number}" for number in range(n_keywords)]
    directions = normalize_rows(rng.standard_normal((n_keywords, _DIMENSIONS), np.float32))
    shoots = normalize_rows(
        rng.standard_normal((n_photos // _PHOTOS_PER_DIRECTORY + 1, _DIMENSIONS), "f4")
    )
    popularity = 1 / (np.arange(n_keywords) + 10)
    words = rng.choice(n_keywords, (n_photos, _KEYWORDS_PER_PHOTO), p=popularity / popularity.sum())

    extractor = create_extractor(DEFAULT_TEXT_FEATURE)
    store, version = FeatureStore(), extractor.version
    names = normalize_rows(
        directions + 2 * normalize_rows(rng.standard_normal(directions.shape, np.float32))
    )
    store.put_vectors(
        zip([extractor.get_text_encoder().version] * n_keywords, keywords, names, strict=True)
    )
    for start in range(0, n_photos, _BATCH_SIZE):
        rows = np.arange(start, min(n_photos, start + _BATCH_SIZE))
        noise = normalize_rows(rng.standard_normal((len(rows), _DIMENSIONS), np.float32))
        vectors = directions[words[rows]].sum(axis=1) + shoots[rows // _PHOTOS_PER_DIRECTORY]
        keys = [rng.bytes(16).hex() for _ in rows]
        store.put_vectors(
            zip([version] * len(rows), keys, normalize_rows(vectors + 4 * noise), strict=True)
        )
        store.put_files(
            (paths[row], FileRecord(get_file_revision(paths[row]), key, key))
            for row, key in zip(rows, keys, strict=True)
        )
    store.close()

    tagged = rng.random(n_photos) < tagged_share
    cells = (";".join(keywords[word] for word in set(row)) for row in words.tolist())
    table = directory / "photos.csv"
    with table.open("w", encoding="utf-8") as file:
        rows = zip(paths, cells, tagged.tolist(), strict=True)
        write_csv(file, ["photo", "keywords"], ([path, cell * keep] for path, cell, keep in rows))
    return table


def write_sidecars(table: Path, n_photos: int) -> None:
    """Write the keywords of the first `n_photos` rows of `table` to sidecars."""
    for photo in read_source(table).photos[:n_photos]:
        if photo.keywords:
            Path(f"{photo.path}.xmp").write_bytes(build_xmp_packet(list(photo.keywords)))


def _link_photos(directory: Path, n_photos: int) -> list[str]:
    (directory / "pictures").mkdir(parents=True)
    image_paths = [directory / "pictures" / f"{number}.jpg" for number in range(_IMAGE_COUNT)]
    for number, image_path in enumerate(image_paths):
        paint_scene(Random(number), 600)[0].save(image_path)
    paths = []
    for number in range(n_photos):
        shoot, offset = divmod(number, _PHOTOS_PER_DIRECTORY)
        if offset == 0:
            parent = directory.absolute() / "photos" / f"{shoot:05}"
            parent.mkdir(parents=True)
        paths.append(f"{parent}{os.sep}{number:07}.jpg")
        os.link(image_paths[number % _IMAGE_COUNT], paths[-1])
    return paths
