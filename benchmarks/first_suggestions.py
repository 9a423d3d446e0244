"""Measures the time to the first suggestions of a review whose photos are all unscanned.

The library consists of links to the photos of TABLE, repeated with their directories up to the
size, and half of those directories have keywords. The review stops at its first suggestion at the
default precision. The full scan's time is extrapolated from a sample, with the model loaded.
"""

import argparse
import os
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from random import Random

from tagkin import Library
from tagkin.demo import build_xmp_packet
from tagkin.sources.registry import read_source

_RATE_SAMPLE_SIZE = 100
_POLL_INTERVAL_SECONDS = 0.25


def create_library(directory: Path, table: Path, n_photos: int) -> None:
    photos = read_source(table).photos
    for index, photo in enumerate(islice(cycle(photos), n_photos)):
        source = Path(photo.path)
        shoot = directory / f"{index // len(photos)}-{source.parent.name}"
        shoot.mkdir(parents=True, exist_ok=True)
        (shoot / source.name).symlink_to(source)
        if Random(source.parent.name).random() < 0.5:
            (shoot / f"{source.name}.xmp").write_bytes(build_xmp_packet(list(photo.keywords)))


def measure_seconds_per_photo(table: Path) -> float:
    """Scan two disjoint samples. The first one loads the model, and the second is timed."""
    paths = [photo.path for photo in read_source(table).photos[: _RATE_SAMPLE_SIZE + 4]]
    with Library.open(table) as library:
        workspace = library._workspace
        extractors = list(map(workspace.extractors.get_extractor, workspace.features))
        workspace.extractors.scanner.scan(paths[:4], extractors)
        start_time = time.perf_counter()
        scan = workspace.extractors.scanner.scan(paths[4:], extractors)
    return (time.perf_counter() - start_time) / scan.n_computed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, metavar="TABLE")
    parser.add_argument("--size", type=int, default=20_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        os.environ["TAGKIN_HOME"] = str(Path(name, "home"))
        create_library(directory := Path(name, "photos"), arguments.table, arguments.size)
        scan_seconds = arguments.size * measure_seconds_per_photo(arguments.table)
        Path(name, "home", "cache", "features.sqlite").unlink()
        print(f"Full scan, extrapolated: {scan_seconds:.0f} s", flush=True)
        start_time, version = time.perf_counter(), 0
        with Library.open(directory).review(incremental=True) as review:
            while True:
                time.sleep(_POLL_INTERVAL_SECONDS)
                if (status := review.status()).version == version:
                    continue
                version, n_suggested = status.version, review.overview().n_suggested
                seconds = time.perf_counter() - start_time
                print(
                    f"{seconds:.0f} s (1/{scan_seconds / seconds:.0f}): {status.n_photos:,} photos "
                    f"scanned, {n_suggested} suggestions",
                    flush=True,
                )
                if n_suggested or not status.n_unscanned:
                    return


if __name__ == "__main__":
    main()
