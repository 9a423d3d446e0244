"""Shared benchmark code: the data directory, tables as arrays, and timers."""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

from tagkin import Library
from tagkin.filesystem.home import get_cache_directory
from tagkin.operations.reproduce.report import Report, format_estimate
from tagkin.workspace.photo_set import PhotoSet

COLLECTIONS = {"corel5k": "corel5k/all.csv", "flickr": "flickr/train.csv"}
SPLITS = {
    "corel5k": ("corel5k/train.csv", "corel5k/test.csv"),
    "train-300": ("corel5k/train-300.csv", "corel5k/test.csv"),
    "new-folders": ("corel5k/new-folders-train.csv", "corel5k/new-folders-test.csv"),
    "flickr": ("flickr/train.csv", "flickr/test.csv"),
}


class Table(NamedTuple):
    """A table as arrays. `X` is `photos.load_vectors()`, with all features."""

    X: np.ndarray
    Y: np.ndarray
    keywords: list[str]
    groups: np.ndarray
    name_vectors: np.ndarray | None
    photos: PhotoSet


def create_parser(description: str) -> argparse.ArgumentParser:
    """Create an argument parser with the `--data` option."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--data", type=Path, default=Path("../shared/data"))
    return result


def load_table(table: Path, features: str = "siglip2") -> Table:
    """Load `table` with its feature vectors, computing those that are not cached."""
    workspace = Library.open(table, features=features)._workspace
    photos = workspace.get_photo_set()
    groups = np.unique(photos.directories, return_inverse=True)[1]
    names = workspace.encode_keywords(photos.keywords)
    return Table(photos.load_vectors(), photos.Y.toarray(), photos.keywords, groups, names, photos)


def load_split(data: Path, split: str, features: str = "siglip2") -> tuple[Table, Table]:
    """Load the training and test tables of `split`, both in the training vocabulary."""
    train, test = (load_table(data / table, features) for table in SPLITS[split])
    test_labels = train.photos.to_matrix(photo.keywords for photo in test.photos.photos).toarray()
    codes = np.unique(train.photos.directories + test.photos.directories, return_inverse=True)[1]
    return (
        train._replace(groups=codes[: len(train.X)]),
        test._replace(
            Y=test_labels,
            keywords=train.keywords,
            groups=codes[len(train.X) :],
            name_vectors=train.name_vectors,
        ),
    )


@contextmanager
def use_empty_catalog() -> Iterator[str]:
    """Yield a temporary directory that is the home of all decisions, but shares the cache."""
    cache = get_cache_directory()
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, TAGKIN_HOME=home):
        Path(home, "cache").symlink_to(cache)
        yield home


def measure_cpu_time(function: Callable[[], Any]) -> tuple[float, Any]:
    """Return the CPU time of `function` in this process, and its result."""
    start_time = time.process_time()
    result = function()
    return time.process_time() - start_time, result


def measure_min_wall_time(function: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """Return the minimum wall time of `function` over `repeats` calls, and its result."""
    times = []
    for _ in range(repeats):
        start_time = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start_time)
    return min(times), result


def print_report(report: Report) -> None:
    """Print the verdicts of a `reproduce` report, and the path of its page."""
    for claim in report.claims:
        mean, interval = format_estimate(claim.difference)
        print(f"{claim.statement}. {claim.measure}: {mean} ({interval}), {claim.verdict}")
    print(f"Wrote {report.files[0]}\n", flush=True)
