"""CPU time of apply, and of undo after a move, for a library that is half copies of one picture.

python benchmarks/undo.py [--sizes 1000 10000]
"""

import argparse
import os
import random
import shutil
import tempfile
import time
from pathlib import Path

from PIL import Image

from tagkin import Library


def create_library(directory: Path, photo_count: int) -> Path:
    """Write the photos, and return a table that gives each a keyword."""
    rows = ["photo,keywords"]
    for index in range(photo_count):
        path = directory / f"shoot-{index // 200}" / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = random.Random(index * (index % 2)).randbytes(16 * 16 * 3)
        Image.frombytes("RGB", (16, 16), pixels).save(path)
        rows.append(f"{path},sky")
    table = directory.with_name("table.csv")
    table.write_text("\n".join(rows), "utf-8")
    return table


def measure_library(work: Path, photo_count: int, *, is_another_disk: bool) -> tuple[float, float]:
    """Return the CPU seconds of the apply and of the undo."""
    os.environ["TAGKIN_HOME"] = str(work / "home")
    table = create_library(work / "photos", photo_count)
    start = time.process_time()
    with Library.open(work / "photos") as library:
        library.apply(library.plan_apply(table=table, app="darktable"))
    apply_seconds = time.process_time() - start
    if is_another_disk:
        shutil.copytree(work / "photos", work / "moved")
        shutil.rmtree(work / "photos")
    else:
        (work / "photos").rename(work / "moved")
    start = time.process_time()
    with Library.open(work / "moved") as library:
        outcome = library.undo(library.plan_undo())
    undo_seconds = time.process_time() - start
    assert len(outcome.changes) == photo_count and not any(work.glob("moved/*/*.xmp"))
    return apply_seconds, undo_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000])
    print("| Photos | Move | Apply, s | Undo, s |\n|---|---|---|---|")
    for photo_count in parser.parse_args().sizes:
        for move, is_another_disk in (("Rename", False), ("Copy and delete", True)):
            with tempfile.TemporaryDirectory() as work:
                seconds = measure_library(Path(work), photo_count, is_another_disk=is_another_disk)
            print(f"| {photo_count:,} | {move} | {seconds[0]:.1f} | {seconds[1]:.1f} |", flush=True)


if __name__ == "__main__":
    main()
