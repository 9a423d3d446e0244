"""Tests `apply` and `undo` under kills, a full disk, a read-only directory and concurrent runs.

    python scripts/check_apply_faults.py [--kills 200]

It needs Linux, since it mounts small disks in its own mount namespace. After each fault every file
must have its old or its new bytes, and undo must restore all of them.
"""

import argparse
import contextlib
import io
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from PIL import Image

from tagkin.cli import main as tagkin_main

SIDECAR = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about=""
 xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:subject><rdf:Bag><rdf:li>old</rdf:li></rdf:Bag>
</dc:subject></rdf:Description></rdf:RDF></x:xmpmeta>"""
# With --embed these give new sidecars, merged sidecars and rewritten photos.
NAMES = [
    f"{directory}/{kind}.{kind}" for directory in "ab" for kind in ("jpg", "png", "tif", "webp")
]
FILE_COUNT = 11


class SampleLibrary:
    """A small library, with its files as they are before and after an undisturbed apply."""

    def __init__(self, parent: Path, home: Path) -> None:
        self.directory, self._home = parent / "photos", home
        self._work = Path(tempfile.mkdtemp(dir=home.parent))
        for name in NAMES:
            (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
            noise = random.Random(name).randbytes(96 * 64 * 3)
            Image.frombytes("RGB", (96, 64), noise).save(self.directory / name)
            if name.startswith("a"):
                (self.directory / f"{name}.xmp").write_bytes(SIDECAR)
        self.old_contents = self.read_contents()
        started = time.monotonic()
        require(wait_for_exit(self.start_apply()) == 0, self.read_log())
        self.seconds = time.monotonic() - started
        self.new_contents = self.read_contents()
        require(
            len(self.list_written_files()) == FILE_COUNT, f"an apply must write {FILE_COUNT} files"
        )
        self.check_undo()

    def read_contents(self) -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in self.directory.rglob("*") if path.is_file()}

    def list_written_files(self) -> list[Path]:
        contents = self.read_contents()
        return [
            path for path in self.new_contents if contents.get(path) != self.old_contents.get(path)
        ]

    def start_apply(self, keyword: str = "Animals|dog") -> int:
        table = self._work / f"{keyword[-3:]}.csv"
        if not table.exists():
            rows = "".join(f"{self.directory / name},{keyword}\n" for name in NAMES)
            table.write_text(f"photo,keywords\n{rows}", "utf-8")
        return self._start_command("apply", "--from", str(table), "--app", "darktable", "--embed")

    def start_undo(self) -> int:
        return self._start_command("undo")

    def read_log(self) -> str:
        return (self._work / "log").read_text("utf-8")

    def check_files_intact(self) -> None:
        contents = self.read_contents()
        for path in self.new_contents:
            require(
                contents.get(path) in (self.old_contents.get(path), self.new_contents[path]),
                f"{path} is neither old nor new",
            )

    def check_undo(self, times: int = 1) -> None:
        for _ in range(times):
            require(wait_for_exit(self.start_undo()) == 0, self.read_log())
        require(
            self.read_contents() == self.old_contents,
            f"undo did not restore every file:\n{self.read_log()}",
        )

    def _start_command(self, command: str, *options: str) -> int:
        sys.stdout.flush()
        if child := os.fork():
            return child
        status = 1
        try:
            os.environ["TAGKIN_HOME"] = str(self._home)
            log = os.open(self._work / "log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC)
            os.dup2(log, 1)
            os.dup2(log, 2)
            tagkin_main([command, str(self.directory), *options, "--yes"])
        except SystemExit as stop:
            status = int(stop.code or 0)
        except BaseException as error:
            sys.excepthook(type(error), error, error.__traceback__)
        finally:
            os._exit(status)


def require(condition: bool, message: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {message}")


def wait_for_exit(child: int) -> int:
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def kill_after(child: int, seconds: float) -> bool:
    """Return whether the process was still running when it was killed."""
    time.sleep(seconds)
    os.kill(child, signal.SIGKILL)
    status = wait_for_exit(child)
    require(status in (0, -signal.SIGKILL), f"a run ended with status {status}")
    return status != 0


@contextlib.contextmanager
def mount_small_disk(parent: Path):
    parent.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", parent], check=True)
    try:
        yield parent
    finally:
        subprocess.run(["umount", parent], check=True)


def warm_up(work: Path) -> None:
    """Run once in this process, so that the forks import nothing and kills fall in the work."""
    os.environ["TAGKIN_HOME"] = str(work / "home")
    Image.new("RGB", (8, 8)).save(work / "a.jpg")
    (work / "a.csv").write_text("photo,keywords\na.jpg,dog\n", "utf-8")
    apply = ["apply", "--from", str(work / "a.csv"), "--app", "darktable", "--embed"]
    for arguments in (apply, ["undo"]):
        with (
            contextlib.redirect_stdout(io.StringIO()),
            contextlib.redirect_stderr(io.StringIO()),
            contextlib.suppress(SystemExit),
        ):
            tagkin_main([*arguments, str(work), "--yes"])


def check_kills(work: Path, kill_count: int) -> str:
    library, rng, counts = SampleLibrary(work, work / "home"), random.Random(0), Counter[str]()
    while counts["killed"] < kill_count:
        killed = kill_after(library.start_apply(), rng.uniform(0, library.seconds))
        library.seconds *= 1.03 if killed else 0.8  # Follows the speed of the machine.
        library.check_files_intact()
        counts["killed"] += killed
        counts["midway"] += 0 < len(library.list_written_files()) < FILE_COUNT
        counts["temporary"] += bool(library.read_contents().keys() - library.new_contents.keys())
        if rng.random() < 0.25:
            counts["undo"] += kill_after(library.start_undo(), rng.uniform(0, library.seconds / 2))
            library.check_files_intact()
        library.check_undo()
    require(counts["midway"] > 0, "no kill fell between two writes")
    return (
        f"{counts['killed']} applies killed ({counts['midway']} with some files written, "
        f"{counts['temporary']} with a temporary file), and {counts['undo']} undos"
    )


def check_full_disk(work: Path, *, with_journal: bool) -> str:
    counts = Counter[str]()
    with mount_small_disk(work / "disk") as disk:
        home = work / "home"
        if with_journal:
            (disk / "home").mkdir()
            (home := work / "linked-home").symlink_to(disk / "home")
        library, filler = SampleLibrary(disk, home), disk / "filler"
        for free in range(0, 400_000 if with_journal else 70_000, 20_000 if with_journal else 4096):
            filler.write_bytes(bytes(shutil.disk_usage(disk).free - free))
            status = wait_for_exit(library.start_apply())
            require(
                status == 0 or (status == 2 and "space" in library.read_log()), library.read_log()
            )
            library.check_files_intact()
            counts["stopped"] += status == 2
            counts["midway"] += 0 < len(library.list_written_files()) < FILE_COUNT
            require(
                wait_for_exit(library.start_undo()) in (0, 2), library.read_log()
            )  # It may fail for lack of space.
            library.check_files_intact()
            filler.unlink()
            library.check_undo()
    require(counts["midway"] > 0, "the disk never filled between two writes")
    return f"{counts['stopped']} applies stopped, {counts['midway']} with some files written"


def check_read_only(work: Path) -> str:
    with mount_small_disk(work / "disk") as disk:
        library = SampleLibrary(disk, work / "home")
        (library.directory / "a").chmod(0o555)
        require(
            wait_for_exit(library.start_apply()) == 0 and "read-only" in library.read_log(),
            library.read_log(),
        )
        require(
            {path.parent.name for path in library.list_written_files()} == {"b"},
            "only b is writable",
        )
        (library.directory / "a").chmod(0o755)
        subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
        for start in (library.start_apply, library.start_undo):
            require(
                wait_for_exit(start()) == 0 and "read-only" in library.read_log(),
                library.read_log(),
            )
            library.check_files_intact()
        subprocess.run(["mount", "-o", "remount,rw", disk], check=True)
        library.check_undo()
    return "a read-only directory and a read-only disk were skipped by name"


def check_concurrent_runs(work: Path, round_count: int = 20) -> str:
    library = SampleLibrary(work, work / "home")
    for _ in range(round_count // 2):
        require(
            [*map(wait_for_exit, [library.start_apply(), library.start_apply()])] == [0, 0],
            library.read_log(),
        )
        require(
            library.read_contents() == library.new_contents,
            "two equal applies must give what one does",
        )
        library.check_undo()
        require(
            [*map(wait_for_exit, [library.start_apply(), library.start_apply("Pets|cat")])]
            == [0, 0],
            library.read_log(),
        )
        for path in library.list_written_files():
            data = path.read_bytes()
            require(b"Animals|dog" in data and b"Pets|cat" in data, f"{path} lost a keyword")
        library.check_undo(times=2)
    return f"{round_count} pairs of runs"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--unshared", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.unshared:
        command = ["unshare", "--mount", "--map-root-user", sys.executable, *sys.argv, "--unshared"]
        os.execvp("unshare", command)
    with tempfile.TemporaryDirectory() as work:
        warm_up(Path(work))
    checks = {
        "Read-only": check_read_only,
        "Full disk under the photos": lambda work: check_full_disk(work, with_journal=False),
        "Full disk under the journal too": lambda work: check_full_disk(work, with_journal=True),
        "Concurrent runs": check_concurrent_runs,
        "Kills": lambda work: check_kills(work, arguments.kills),
    }
    for name, check in checks.items():
        with tempfile.TemporaryDirectory() as work:
            print(f"{name}: {check(Path(work))}. All files intact and restored.", flush=True)


if __name__ == "__main__":
    main()
