"""Libraries as people keep them, for `annotator_libraries.py`: real ones and simulated habits."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import numpy as np
from common import load_table
from PIL import Image

from tagkin.keywords import get_ancestors

_LABELING_RATES = (0.3, 0.5, 0.7)
_SMALL_LIBRARY_SIZE = 800
_COMMON_KEYWORD_COUNT = 40
_ACCEPTANCE_COUNT = 12
_CLASS_SIZE = 80
_NOISE_IMAGE_SHAPE = (16, 16, 3)
_SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class Photos:
    """Completely tagged photos. `columns` are further table columns, with one cell per photo."""

    paths: np.ndarray
    truth: np.ndarray
    keywords: np.ndarray
    times: np.ndarray
    columns: dict[str, np.ndarray] = field(default_factory=dict)

    def select_rows(self, rows: np.ndarray) -> Photos:
        """Return the photos at `rows`."""
        columns = {name: cells[rows] for name, cells in self.columns.items()}
        return Photos(self.paths[rows], self.truth[rows], self.keywords, self.times[rows], columns)

    def select_keywords(self, columns: np.ndarray) -> Photos:
        """Return the photos with only the keywords at `columns`."""
        return replace(self, truth=self.truth[:, columns], keywords=self.keywords[columns])


@dataclass(frozen=True)
class Case:
    """The owner gave `labels`, and accepted the (row, column) pairs `accepted` in review.

    Suggestions for the other photos are scored on the keywords `scored`.
    """

    photos: Photos
    labels: np.ndarray
    accepted: tuple[tuple[int, int], ...] = ()
    scored: np.ndarray | slice = field(default_factory=lambda: slice(None))


def load_photos(table: Path) -> Photos:
    """Load a table's photos, keywords and capture times."""
    loaded = load_table(table)
    times = np.array([capture.taken for capture in loaded.photos.captures], float)
    return Photos(np.array(loaded.photos.paths), loaded.Y > 0, np.array(loaded.keywords), times)


def load_flickr_users(
    directory: Path, image_directory: Path, rng: np.random.Generator
) -> Iterator[tuple[int, Photos]]:
    """Yield each user's number and photos, which are noise images in `image_directory`."""
    for table in sorted(directory.glob("*.csv")):
        with table.open(encoding="utf-8") as file:
            records = sorted(csv.DictReader(file), key=lambda record: int(record["user"]))
        for user, group in groupby(records, key=lambda record: int(record["user"])):
            rows = list(group)
            keyword_sets = [set(row["keywords"].split(";")) for row in rows]
            keywords = sorted(set().union(*keyword_sets))
            truth = np.array([[word in words for word in keywords] for words in keyword_sets])
            columns = {
                name: np.array([row[name] for row in rows])
                for name in ("time", "latitude", "longitude")
            }
            paths = [f"{image_directory}/{table.stem}-{user}-{i}.png" for i in range(len(rows))]
            for path in paths:
                Image.fromarray(rng.integers(256, size=_NOISE_IMAGE_SHAPE, dtype="u1")).save(path)
            times = columns["time"].astype("datetime64[s]").astype(float)
            yield user, Photos(np.array(paths), truth, np.array(keywords), times, columns)


def tag_rows(photos: Photos, is_tagged: np.ndarray) -> Case:
    """The owner tags some photos completely."""
    return Case(photos, photos.truth & is_tagged[:, None])


def iter_few_keywords(
    photos: Photos,
    count: int,
    rng: np.random.Generator,
    size: int = _SMALL_LIBRARY_SIZE,
    rates: tuple[float, ...] = _LABELING_RATES,
) -> Iterator[Case]:
    """The owner uses `count` common keywords, on a fraction of the deserving photos.

    Each common keyword occurs once at each rate, because a random few would dominate the result.
    """
    common = np.argsort(-photos.truth.sum(axis=0), kind="stable")[:_COMMON_KEYWORD_COUNT]
    for rate in rates:
        for columns in rng.permutation(common).reshape(-1, count):
            library = _sample_library(photos, size, rng).select_keywords(columns)
            case = tag_rows(library, rng.random(size) < rate)
            if case.labels.any():
                yield case


def use_random_keyword(photos: Photos, rng: np.random.Generator) -> Case:
    """The owner gives one keyword to a random 12% of the photos. No other photo deserves it."""
    columns = rng.choice(len(photos.keywords), 1)
    truth = rng.random((_SMALL_LIBRARY_SIZE, 1)) < 0.12
    library = _sample_library(photos, _SMALL_LIBRARY_SIZE, rng).select_keywords(columns)
    return Case(replace(library, truth=truth), truth)


def tag_classes(photos: Photos, classes: tuple[str, ...], rng: np.random.Generator) -> Case:
    """Half of the photos of four `classes` are labeled, a tenth of them wrongly.

    The other half are mixed with as many photos of no class.
    """
    columns = np.flatnonzero(np.isin(photos.keywords, rng.choice(classes, 4, replace=False)))
    photos = photos.select_keywords(columns)
    counts = photos.truth.sum(axis=1)
    members = [np.flatnonzero(column & (counts == 1)) for column in photos.truth.T]
    rows = rng.permutation(np.concatenate([rng.permutation(m)[:_CLASS_SIZE] for m in members]))
    others = rng.choice(np.flatnonzero(counts == 0), len(rows) // 2, replace=False)
    library = photos.select_rows(np.concatenate([rows, others]))
    case = tag_rows(library, np.arange(len(library.paths)) < len(others))
    for row in np.flatnonzero(rng.random(len(others)) < 0.1):
        case.labels[row] = np.roll(case.labels[row], rng.integers(1, len(columns)))
    return case


def tag_few_shoots(photos: Photos, count: int, rng: np.random.Generator) -> Case:
    """The owner has tagged `count` directories. The untagged photos are from the others."""
    directories = _encode_directories(photos)
    is_tagged = np.isin(directories, rng.choice(directories.max() + 1, count, replace=False))
    rows = np.flatnonzero(rng.random(len(directories)) < np.where(is_tagged, 0.5, 0.2))
    case = tag_rows(photos.select_rows(rows), is_tagged[rows])
    return replace(case, scored=np.flatnonzero(case.labels.any(axis=0)))


def iter_untagged_shoots(photos: Photos) -> Iterator[Case]:
    """The owner has tagged all directories but one."""
    directories = _encode_directories(photos)
    return (tag_rows(photos, directories != code) for code in np.unique(directories))


def tag_half(photos: Photos, rng: np.random.Generator) -> Case:
    """The owner tags a random half of the photos."""
    return tag_rows(photos, rng.random(len(photos.paths)) < 0.5)


def tag_one_a_day(photos: Photos, rng: np.random.Generator) -> Case:
    """The owner tags one photo of each day."""
    order = rng.permutation(len(photos.paths))
    rows = order[np.unique(_encode_days(photos)[order], return_index=True)[1]]
    return tag_rows(photos, np.isin(np.arange(len(order)), rows))


def tag_most_days(photos: Photos, rng: np.random.Generator) -> Case:
    """The owner tags 70% of the days."""
    days = _encode_days(photos)
    n_days = days.max() + 1
    return tag_rows(photos, rng.permutation(n_days)[days] < int(0.7 * n_days))


def tag_past(photos: Photos, n_tenths: int) -> Case:
    """The owner has tagged the first `n_tenths` of the photos, and the next tenth is new."""
    order = np.argsort(photos.times, kind="stable")
    start, stop = (len(order) * tenths // 10 for tenths in (n_tenths, n_tenths + 1))
    return tag_rows(photos.select_rows(order[:stop]), np.arange(stop) < start)


def add_late_keywords(photos: Photos, rng: np.random.Generator) -> Case:
    """A third of the photos are tagged without five keywords, each then accepted on 12 others."""
    is_old = rng.random(len(photos.paths)) < 1 / 3
    counts = photos.truth[~is_old].sum(axis=0)
    late = rng.choice(np.flatnonzero(counts >= 4 * _ACCEPTANCE_COUNT), 5, replace=False)
    labels = photos.truth & is_old[:, None]
    labels[:, late] = False
    accepted = tuple(
        (row, column)
        for column in late
        for row in rng.choice(
            np.flatnonzero(photos.truth[:, column] & ~is_old), _ACCEPTANCE_COUNT, replace=False
        )
    )
    return Case(photos, labels, accepted, late)


def add_hierarchy(photos: Photos, rng: np.random.Generator) -> Case:
    """Half the photos are tagged, and each keyword is filed under two levels. Scores those."""
    paths = [
        f"Area {column % 4}|Topic {column % 24}|{word}"
        for column, word in enumerate(photos.keywords)
    ]
    levels = sorted({level for path in paths for level in get_ancestors(path)})
    ancestry = np.array([[level in get_ancestors(path) for level in levels] for path in paths])
    truth = np.hstack([photos.truth, photos.truth @ ancestry])
    case = tag_half(replace(photos, truth=truth, keywords=np.array(paths + levels)), rng)
    case.labels[:, len(paths) :] = False
    return replace(case, scored=slice(len(paths), None))


def _sample_library(photos: Photos, size: int, rng: np.random.Generator) -> Photos:
    return photos.select_rows(rng.choice(len(photos.paths), size, replace=False))


def _encode_directories(photos: Photos) -> np.ndarray:
    return np.unique([Path(path).parent for path in photos.paths], return_inverse=True)[1]


def _encode_days(photos: Photos) -> np.ndarray:
    return np.unique(photos.times // _SECONDS_PER_DAY, return_inverse=True)[1]
