"""Check with ExifTool and darktable what `apply` writes to copies of real files.

    python scripts/check_writeback.py [--data ../shared/data]

It needs `exiftool` and `darktable-cli` (Debian: libimage-exiftool-perl, darktable).
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from tagkin import Library
from tagkin.reporting import Reporter
from tagkin.tables.csv_escaping import write_csv

ADDED = ["Tiere|Säugetiere|Hündin", "Smith, John & <Sons>", "0042"]
EXPECTED = {
    "XMP-dc:Subject": [keyword.rpartition("|")[2] for keyword in ADDED],
    "XMP-lr:HierarchicalSubject": ADDED,
    "XMP-digiKam:TagsList": [keyword.replace("|", "/") for keyword in ADDED],
}
# File system attributes, derived tags, tagkin's own fields, and byte offsets.
IGNORED_PREFIXES = ("SourceFile", "System:", "Composite:", "ExifTool:", "XMP-tagkin:")
OFFSET_SUFFIXES = ("Offset", "Offsets", "Start", "MPImage1:MPImageLength")
# A new sidecar omits the packet's own properties, darktable's history of an export, the XMP of an
# HDR gain map (which ExifTool lists with the photo's), and dates and geometry.
NOT_SEEDED = ("XMP-x:", "XMP-rdf:", "XMP-xmpNote:", "XMP-darktable:", "XMP-hdrgm:")
NOT_SEEDED_PATTERN = re.compile(r"Date|TimeZone|TimeStamp|Image(Width|Height)$|:Orientation$")
RUNS = [
    *[(app, False) for app in ("digikam", "darktable", "immich", "photoprism", "lightroom")],
    ("lightroom", True),
    ("digikam", True),
]


class QuietReporter(Reporter):
    def note(self, text: str) -> None:
        pass


def run_exiftool(directory: Path) -> dict[str, dict[str, object]]:
    """Return every field of every file, with numbers as strings."""
    command = [
        "exiftool",
        "-r",
        "-ext",
        "*",
        "-json",
        "-G1",
        "-a",
        "-u",
        "-n",
        "-b",
        "-q",
        directory,
    ]
    output = subprocess.run(command, capture_output=True).stdout
    records = json.loads(output, parse_int=str, parse_float=str)
    return {record["SourceFile"]: record for record in records}


def to_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def read_contents(directory: Path) -> dict[str, bytes]:
    return {str(path): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def apply_to_all(library: Library, app: str, embed: bool):
    table = library.source.with_suffix(".csv")
    with table.open("w", encoding="utf-8", newline="") as file:
        rows = [(photo.path, ";".join(ADDED)) for photo in library.keywords().photos]
        write_csv(file, ("photo", "keywords"), rows)
    return library.apply(library.plan_apply(table=table, app=app, embed=embed))


def list_differences(old: dict, new: dict, *, is_seeded: bool) -> list[str]:
    """Compare a file's fields before and after. For a new sidecar, `old` is its photo's."""
    failures = [
        f"{name} lacks {keyword!r}"
        for name, added in EXPECTED.items()
        for keyword in [*added, *([] if is_seeded else to_list(old.get(name)))]
        if keyword not in to_list(new.get(name))
    ]
    if is_seeded:
        names = {name for name in old if name.startswith("XMP") and not name.startswith(NOT_SEEDED)}
        names = {name for name in names if not NOT_SEEDED_PATTERN.search(name)}
    else:
        names = {name for name in {*old, *new} if not name.startswith(IGNORED_PREFIXES)}
        if old.get("File:MIMEEncoding") == "utf-16le":
            names = set()  # ExifTool found no field in the UTF-16 sidecar. It is UTF-8 now.
        if (warning := new.get("ExifTool:Warning")) not in (None, old.get("ExifTool:Warning")):
            failures.append(f"ExifTool warns: {warning}")
    return failures + [
        f"{name}: {old.get(name)!r:.50} became {new.get(name)!r:.50}"
        for name in sorted(names - EXPECTED.keys())
        if old.get(name) != new.get(name) and not name.endswith(OFFSET_SUFFIXES)
    ]


def check_with_exiftool(directory: Path) -> list[str]:
    failures = []
    old_bytes, old = read_contents(directory), run_exiftool(directory)
    for app, embed in RUNS:
        library = Library.open(directory, app=app, reporter=QuietReporter())
        old_keywords = {photo.path: set(photo.keywords) for photo in library.keywords().photos}
        outcome = apply_to_all(library, app, embed)
        new_bytes, new = read_contents(directory), run_exiftool(directory)
        run_failures = [] if outcome.changes else ["nothing was written"]
        for change in outcome.changes:
            is_seeded = change.file not in old
            # If another sidecar already overrode the photo's XMP, it is the reference.
            other = str(Path(change.photo).with_suffix(".xmp"))
            before = old.get(change.file) or old.get(other) or old[change.photo]
            problems = list_differences(before, new[change.file], is_seeded=is_seeded)
            run_failures += [f"{change.file}: {problem}" for problem in problems]
        touched = {path for path in new_bytes if new_bytes[path] != old_bytes.get(path)}
        run_failures += [
            f"{p} changed without a preview" for p in touched - {c.file for c in outcome.changes}
        ]
        written = {change.photo for change in outcome.changes}
        for photo in library.keywords().photos:
            if photo.path in written and set(photo.keywords) != old_keywords[photo.path] | set(
                ADDED
            ):
                run_failures.append(f"{photo.path} reads back as {photo.keywords}")
        if apply_to_all(library, app, embed).changes:
            run_failures.append("a second apply wrote again")
        library.undo(library.plan_undo())
        if read_contents(directory) != old_bytes:
            sys.exit(f"FAILED: undo did not restore the bytes after --app {app}")
        print(
            f"--app {app}{' --embed' * embed}: {len(outcome.changes)} files written "
            f"({sum(change.embedded for change in outcome.changes)} photos), "
            f"{len(outcome.skipped)} skipped, {len(run_failures)} faults"
        )
        if app != "lightroom":
            print(
                *(f"  {Path(s.path).name}: {s.reason}\n" for s in outcome.skipped), sep="", end=""
            )
        failures += run_failures
    return failures


def export_with_darktable(photo: Path, work_directory: Path) -> tuple[bytes, list[object]]:
    """Return the pixels and the keywords of darktable's export."""
    out = Path(tempfile.mkdtemp(dir=work_directory))
    core = [
        "--configdir",
        work_directory / "darktable",
        "--cachedir",
        work_directory / "darktable",
        "--disable-opencl",
    ]
    command = ["darktable-cli", photo, out / "out.jpg", "--width", "64", "--core", *core]
    subprocess.run(command, check=True, capture_output=True)
    with Image.open(out / "out.jpg") as image:
        fields = run_exiftool(out)[str(out / "out.jpg")]
        return image.tobytes(), to_list(fields.get("XMP-dc:Subject"))


def check_with_darktable(files: Path, work_directory: Path) -> list[str]:
    """Check that a new sidecar and one with a history add the keywords and change no pixel."""
    (directory := work_directory / "developed").mkdir()
    photos = [directory / "new.jpg", directory / "edited.jpg"]
    for photo in photos:
        shutil.copyfile(files / "embedded/picasa.jpg", photo)
    shutil.copyfile(files / "sidecars/blendif-and-or.xmp", directory / "edited.jpg.xmp")
    before = [export_with_darktable(photo, work_directory)[0] for photo in photos]
    apply_to_all(Library.open(directory), "darktable", embed=False)
    failures = [] if before[0] != before[1] else ["darktable ignores the history"]
    # It exports each level as a flat keyword, and cuts one at a comma, as the preview warns.
    expected = [level.partition(",")[0] for keyword in ADDED for level in keyword.split("|")]
    for photo, old_pixels in zip(photos, before, strict=True):
        pixels, keywords = export_with_darktable(photo, work_directory)
        failures += [f"darktable lost {k!r} of {photo.name}" for k in expected if k not in keywords]
        failures += [f"darktable develops {photo.name} differently"] * (pixels != old_pixels)
    print(f"darktable-cli: {len(photos)} photos exported, {len(failures)} faults")
    return failures


def check_darktable_library(files: Path, work_directory: Path) -> list[str]:
    """Check that a photo is skipped if and only if its edits are only in a real `library.db`."""
    (directory := work_directory / "imported").mkdir()
    config = work_directory / "config/darktable"
    for name in ("plain.jpg", "saved.jpg", "unsaved.jpg"):
        shutil.copyfile(files / "embedded/picasa.jpg", directory / name)
        if name != "plain.jpg":
            shutil.copyfile(files / "sidecars/blendif-and-or.xmp", directory / f"{name}.xmp")
        options = ["--configdir", config, "--cachedir", config, "--library", config / "library.db"]
        options += ["--disable-opencl", "--conf", "write_sidecar_files=never"]
        command = [
            "darktable-cli",
            directory / name,
            work_directory / name,
            "--width",
            "64",
            "--core",
            *options,
        ]
        subprocess.run(command, check=True, capture_output=True)
    (directory / "unsaved.jpg.xmp").unlink()
    outcome = apply_to_all(Library.open(directory), "darktable", embed=False)
    skipped = {Path(skip.path).name: skip.reason for skip in outcome.skipped}
    print(f"library.db: {len(outcome.changes)} files written, {len(skipped)} skipped")
    return [] if list(skipped) == ["unsaved.jpg.xmp"] else [f"library.db: skipped {skipped}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    files = parser.parse_args().data / "photo-files"
    with tempfile.TemporaryDirectory() as temporary_directory:
        work_directory = Path(temporary_directory)
        os.environ["TAGKIN_HOME"] = str(work_directory / "home")
        os.environ["XDG_CONFIG_HOME"] = str(work_directory / "config")
        (work_directory / "config").mkdir()
        directory = work_directory / "photos"
        for path in files.glob("*/*"):
            (directory / path.parent.name).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, directory / path.parent.name / path.name)
        # A RAW file as Lightroom leaves it.
        shutil.copyfile(files / "sidecars/IMG_5910.jpg.xmp", directory / "raw/CanonRaw.xmp")
        failures = check_with_exiftool(directory) + check_with_darktable(files, work_directory)
        failures += check_darktable_library(files, work_directory)
    if failures:
        sys.exit("\n".join(["FAILED:", *failures]))


if __name__ == "__main__":
    main()
