"""Keyword reading: correctness on real files, and speed against ExifTool, os.scandir and csv."""

import csv
import json
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from common import create_parser, measure_cpu_time

from tagkin.reporting import Reporter
from tagkin.sources.registry import list_photos, read_source

EXIFTOOL_FIELDS = (
    *("XMP:Subject", "HierarchicalSubject", "TagsList", "LastKeywordXMP", "CatalogSets"),
    *("XMP:Categories", "IPTC:Keywords", "XPKeywords", "RegionName", "DateTimeOriginal"),
)


class SilentReporter(Reporter):
    def note(self, text: str) -> None:
        pass


def check_real_files(directory: Path) -> bool:
    expected = json.loads((directory / "expected.json").read_text("utf-8"))
    photos = read_source(directory, reporter=SilentReporter()).photos
    actual = {Path(p.path).relative_to(directory).as_posix(): sorted(p.keywords) for p in photos}
    mismatches = [
        name for name, keywords in expected.items() if actual.get(name) != sorted(keywords)
    ]
    for name in mismatches:
        print(f"  {name}: read {actual.get(name)}, expected {expected[name]}")
    print(
        f"expected.json: {len(expected) - len(mismatches)} of {len(expected)} files read correctly"
    )
    return not mismatches


def build_library(samples: Path, root: Path, n_files: int) -> None:
    """Fill `root` with `n_files` hard links to copies of the keyworded samples and sidecars."""
    originals = root.with_name("originals")
    originals.mkdir()
    for directory in ("embedded", "derived", "pairs", "sidecars"):
        for sample in (samples / directory).iterdir():
            shutil.copyfile(sample, originals / sample.name)
    names = sorted(os.listdir(originals))
    for index in range(n_files):
        directory = root / f"{index // (4 * len(names)):04}"
        directory.mkdir(parents=True, exist_ok=True)
        name = names[index % len(names)]
        os.link(originals / name, directory / f"{index // len(names)}-{name}")


def run_command(*command: str | Path, home: Path) -> tuple[float, bytes]:
    """Return a command's CPU seconds, including start-up, and its standard output."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = {**os.environ, "TAGKIN_HOME": str(home)}
    output = subprocess.run(command, capture_output=True, env=environment, check=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def compare_with_exiftool(samples: Path, work_directory: Path, n_files: int) -> bool:
    root, home = work_directory / "library", work_directory / "home"
    build_library(samples, root, n_files)
    tagkin = (sys.executable, "-c", "from tagkin.cli import main; main()", "keywords", root)
    cold_seconds, tagkin_output = run_command(*tagkin, "--format", "jsonl", home=home)
    warm_seconds, warm_output = run_command(*tagkin, "--format", "jsonl", home=home)
    fields = (f"-{field}" for field in EXIFTOOL_FIELDS)
    exiftool_seconds, exiftool_output = run_command(
        "exiftool", "-r", "-fast", "-json", *fields, root, home=home
    )
    n_photos, n_read = len(tagkin_output.splitlines()), len(json.loads(exiftool_output))
    print(f"{n_files:,} files, of which {n_photos:,} photos and the rest sidecars:")
    print(f"  exiftool -r -fast    {exiftool_seconds:6.2f} s  ({n_read:,} files read)")
    for label, seconds in (("tagkin keywords", cold_seconds), ("with a warm cache", warm_seconds)):
        print(f"  {label:20} {seconds:6.2f} s  {exiftool_seconds / seconds:.1f} times as fast")

    cache: dict = {}
    read_source(root, reporter=SilentReporter(), cache=cache)
    compare_cpu_time(
        "read_source with its cache, against a walk with a stat of each file",
        lambda: read_source(root, reporter=SilentReporter(), cache=cache),
        lambda: [os.stat(path) for path in walk_with_scandir(root)],
    )
    return exiftool_seconds / cold_seconds >= 2 and tagkin_output == warm_output


def walk_with_scandir(directory: str | Path) -> list[str]:
    paths = []
    with os.scandir(directory) as entries:
        for entry in entries:
            if entry.is_dir():
                paths += walk_with_scandir(entry.path)
            else:
                paths.append(entry.path)
    return paths


def compare_cpu_time(title: str, run_tagkin, run_baseline, repeats: int = 3) -> None:
    seconds, baseline_seconds = (
        min(measure_cpu_time(function)[0] for _ in range(repeats))
        for function in (run_tagkin, run_baseline)
    )
    ratio = seconds / baseline_seconds
    print(f"{title}: {seconds:.2f} s against {baseline_seconds:.2f} s, {ratio:.1f} times the cost")


def compare_with_scandir(work_directory: Path, n_files: int) -> None:
    for start in range(0, n_files, 200):
        directory = work_directory / "names" / str(start)
        directory.mkdir(parents=True)
        (directory / "IMG_0.JPG").touch()
        for index in range(1, 200):
            os.link(directory / "IMG_0.JPG", directory / f"IMG_{index}.JPG")
    compare_cpu_time(
        f"list_photos on {n_files:,} files, against os.scandir",
        lambda: list_photos(work_directory / "names"),
        lambda: walk_with_scandir(work_directory / "names"),
    )


def compare_with_csv_reader(work_directory: Path, n_rows: int) -> None:
    path, generator = work_directory / "table.csv", random.Random(0)
    vocabulary = [f"word {index}" for index in range(2000)]
    rows = (f"images/{n}.jpg,{';'.join(generator.sample(vocabulary, 4))}\n" for n in range(n_rows))
    path.write_text("photo,keywords\n" + "".join(rows), "utf-8")

    def run_baseline() -> list:
        with path.open(encoding="utf-8") as file:
            return [(photo, keywords.split(";")) for photo, keywords in csv.reader(file)]

    title = f"read_source on {n_rows:,} rows, against csv.reader and split"
    compare_cpu_time(title, lambda: read_source(path), run_baseline, repeats=1)


def main() -> None:
    options = create_parser(__doc__)
    options.add_argument("--files", type=int, default=20_000)
    arguments = options.parse_args()
    samples = Path(os.path.abspath(arguments.data / "photo-files"))
    is_correct = check_real_files(samples)
    with tempfile.TemporaryDirectory() as work_directory:
        is_fast = compare_with_exiftool(samples, Path(work_directory), arguments.files)
        compare_with_scandir(Path(work_directory), 5 * arguments.files)
        compare_with_csv_reader(Path(work_directory), 50 * arguments.files)
    sys.exit(0 if is_correct and is_fast else 1)


if __name__ == "__main__":
    main()
