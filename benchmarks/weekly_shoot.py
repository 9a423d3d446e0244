"""Measure the CPU time of adding a shoot to a scanned library, relative to a full fit.

The library is a synthetic directory with sidecars. The shoot's vectors are stored beforehand, so
the times exclude its encoding.
"""

import argparse
import os
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

from processes import TAGKIN, measure_command, start_watch
from synthetic import create_synthetic_library, write_sidecars

from tagkin import Library
from tagkin.learning.fitted_model import get_model

SHOOT_SIZE = 200


def create_library(directory: Path, n_photos: int, n_keywords: int) -> tuple[Path, Path]:
    """Return the library, and the path of its newest shoot, which has no keywords."""
    table = create_synthetic_library(directory, n_photos + SHOOT_SIZE, n_keywords)
    write_sidecars(table, n_photos)
    return directory / "photos", max((directory / "photos").iterdir())


def measure_fit(library_directory: Path) -> float:
    """Return the CPU seconds of a fit alone, without start-up and without reading the library."""
    with Library.open(library_directory) as library:
        model = get_model(library._workspace)
        start_time = time.process_time()
        model.keyword_model  # noqa: B018 - It fits and caches the model.
        return time.process_time() - start_time


def measure_watch(library: Path, shoot: Path, staged_shoot: Path, *options: object) -> float:
    """Return the CPU seconds that a running `watch` spends on the shoot."""
    with start_watch(library, *options) as wait_for_message:
        start_seconds = wait_for_message("Up to date.")
        staged_shoot.rename(shoot)
        return wait_for_message(f"{SHOOT_SIZE} new photos.") - start_seconds


def print_measurements(library: Path, shoot: Path) -> None:
    """Print a Markdown table of each step's CPU time."""
    staged_shoot = shoot.rename(library.with_name("staged"))
    measure_command(TAGKIN, "options", library, "--app", "digikam")
    fit_seconds = measure_fit(library)
    measure_command(TAGKIN, "suggest", library)
    results = Path(os.environ["TAGKIN_HOME"], "cache", "results")
    results_before_shoot = shutil.copytree(results, library.with_name("results"))
    print("| Step | CPU seconds | Of a fit |\n|---|---|---|")

    def print_row(step: str, seconds: float) -> None:
        print(f"| {step} | {seconds:.1f} | {seconds / fit_seconds:.1%} |", flush=True)

    def measure_suggest(*sources: Path) -> float:
        staged_shoot.rename(shoot)
        return measure_command(TAGKIN, "suggest", *sources).cpu_seconds

    print_row("A full fit", fit_seconds)
    run_watch = partial(measure_watch, library, shoot, staged_shoot)
    for step, measure_step in {
        "`suggest LIBRARY PHOTOS`": partial(measure_suggest, library, shoot),
        "`suggest LIBRARY`, which prints all untagged photos": partial(measure_suggest, library),
        "A running `watch`": run_watch,
        "A running `watch --apply`": partial(run_watch, "--apply", "--precision", 0.5),
    }.items():
        print_row(step, measure_step())
        # No step may reuse the metadata or the predictions that another cached for the shoot.
        shoot.rename(staged_shoot)
        shutil.rmtree(results)
        shutil.copytree(results_before_shoot, results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=100_000)
    parser.add_argument("--keywords", type=int, default=1000)
    parser.add_argument("--keep", type=Path, help="A new directory to keep the library in.")
    arguments = parser.parse_args()

    directory = arguments.keep or Path(tempfile.mkdtemp())
    os.environ["TAGKIN_HOME"] = str(directory / "home")
    try:
        print_measurements(*create_library(directory, arguments.photos, arguments.keywords))
    finally:
        if not arguments.keep:
            shutil.rmtree(directory)


if __name__ == "__main__":
    main()
