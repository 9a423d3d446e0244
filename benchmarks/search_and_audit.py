"""Shared by the search and audit benchmarks: whole collections and relabeled copies."""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from common import Table, create_parser, load_table

from tagkin import Library
from tagkin.tables.csv_escaping import write_csv

COLLECTIONS = {
    "corel5k": ("corel5k/all.csv",),
    "flickr": ("flickr/train.csv", "flickr/test.csv"),
    "corel5k-train": ("corel5k/train.csv",),
    "flickr-train": ("flickr/train.csv",),
}


def create_collection_parser(description: str) -> argparse.ArgumentParser:
    """Create a parser with `--on` and `--seed`. Tune settings on the `-train` collections."""
    result = create_parser(description)
    result.add_argument("--on", nargs="+", choices=COLLECTIONS, default=["corel5k", "flickr"])
    result.add_argument("--seed", type=int, default=0)
    return result


def load_collection(data: Path, name: str) -> Table:
    """Load the concatenated tables of the collection `name`."""
    tables = [Library.open(data / table).keywords() for table in COLLECTIONS[name]]
    rows = [(photo.path, photo.keywords) for table in tables for photo in table.photos]
    with _write_temporary_table(rows) as table:
        return load_table(table)


@contextmanager
def open_relabeled_library(
    table: Table, Y: np.ndarray, keywords: Sequence[str]
) -> Iterator[Library]:
    """Open a library of the photos in `table`, labeled with `Y`."""
    words = ([keywords[column] for column in np.flatnonzero(row)] for row in Y)
    with (
        _write_temporary_table(list(zip(table.photos.paths, words, strict=True))) as file,
        Library.open(file) as library,
    ):
        yield library


def drop_random_labels(Y: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Return a copy of `Y` with a random `fraction` of its ones set to zero."""
    remaining = Y.copy()
    remaining.flat[rng.choice(np.flatnonzero(Y), round(fraction * Y.sum()), replace=False)] = 0
    return remaining


@contextmanager
def _write_temporary_table(rows: list[tuple[str, Sequence[str]]]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "photos.csv")
        with path.open("w", encoding="utf-8") as file:
            write_csv(file, ["photo", "keywords"], ((p, ";".join(words)) for p, words in rows))
        yield path
