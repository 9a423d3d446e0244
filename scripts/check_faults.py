"""Fault injection: results and decisions must survive kills, corrupt stores and full disks.

It runs the real commands on a generated library with the `fast` encoder, and needs Linux, `unshare`
and `strace`. `check_apply_faults.py` does the same for `apply` and `undo`. Arguments select some of
the `checks` in `main`; the default is all.
"""

import os
import random
import resource
import shutil
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

from check_apply_faults import mount_small_disk, require

from tagkin import Library
from tagkin.catalog.decisions import Catalog
from tagkin.demo import paint_library

COMMANDS = [
    ["scan", "photos"],
    ["suggest", "photos", "--format", "csv"],
    ["learn", "photos", "-o", "model"],
    ["evaluate", "photos", "--format", "json"],
    ["distances", "photos", "--format", "csv"],
    ["search", "photos", "sea", "--format", "jsonl"],
    ["audit", "photos", "--format", "jsonl"],
    ["map", "photos", "-o", "map.html"],
]
SUGGEST = COMMANDS[1]
HOME = Path("home")
_KILLS_PER_COMMAND = 3
_MEMORY_LIMIT_BYTES, _CPU_LIMIT_SECONDS = 3 * 2**30, 20


def start_command(
    arguments: list[str], *, command_prefix: tuple[str, ...] = (), **options
) -> subprocess.Popen:
    features = [] if arguments[0] == "keywords" else ["--features", "fast"]
    command = [*command_prefix, sys.executable, "-m", "tagkin", *arguments, *features]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, text=True, **pipes, **options)


def wait_for_command(
    process: subprocess.Popen, statuses: tuple[int, ...] = (0,)
) -> tuple[str, str]:
    stdout_text, stderr_text = process.communicate()
    require(
        process.returncode in statuses and "Traceback" not in stderr_text,
        f"{process.args}: {stderr_text}",
    )
    return stdout_text, stderr_text


def run_command(arguments: list[str]) -> str:
    stdout_text = wait_for_command(start_command(arguments))[0]
    return stdout_text.partition(":")[0] if arguments[0] == "scan" else stdout_text


def delete_cache_files(*patterns: str) -> None:
    for pattern in patterns:
        for file in (HOME / "cache").glob(pattern):
            file.unlink()


def check_kills(expected: list[str], rng: random.Random) -> str:
    n_killed = 0
    for arguments, output in zip(COMMANDS, expected, strict=True):
        cache_patterns = [
            "results/*",
            *(["features.*", "*/*.graph"] if arguments[0] == "scan" else []),
        ]
        delete_cache_files(*cache_patterns)
        started = time.monotonic()
        run_command(arguments)
        seconds = time.monotonic() - started
        delete_cache_files(*cache_patterns)
        for _ in range(_KILLS_PER_COMMAND):
            process = start_command(arguments)
            time.sleep(rng.uniform(0.2, 0.9) * seconds)
            process.kill()
            wait_for_command(process, (0, -9))
            n_killed += process.returncode != 0
        require(run_command(arguments) == output, f"{arguments[0]} differs after a kill")
    return f"{n_killed} runs of {len(COMMANDS)} commands killed midway"


def check_concurrent_runs(expected: list[str]) -> str:
    delete_cache_files("results/*", "features.*", "*/*.graph")
    for arguments, output in list(zip(COMMANDS, expected, strict=True))[1:]:
        for process in [start_command(arguments), start_command(arguments)]:
            require(
                wait_for_command(process)[0] == output,
                f"{arguments[0]} differs in a concurrent run",
            )
        delete_cache_files("results/*")
    return f"{len(COMMANDS) - 1} pairs of concurrent runs"


def iter_corruptions(data: bytes) -> Iterator[bytes]:
    yield b""
    yield data[: len(data) // 2]
    middle = len(data) // 2 // 4096 * 4096
    yield data[:middle] + b"\xff" * 4096 + data[middle + 4096 :]


def check_corruption(expected: str) -> str:
    delete_cache_files("results/*")
    run_command(SUGGEST)
    patterns = [
        "data/catalog.sqlite",
        "cache/features.sqlite",
        "cache/*/*.graph",
        "cache/results/*",
    ]
    n_cases = 0
    for pattern in patterns:
        originals = {file: file.read_bytes() for file in HOME.glob(pattern)}
        require(bool(originals), f"no file matches {pattern}")
        for versions in zip(*map(iter_corruptions, originals.values()), strict=True):
            for file, data in zip(originals, versions, strict=True):
                file.write_bytes(data)
            delete_cache_files("features.*" if "graph" in pattern else "results/candidates-*")
            require(run_command(SUGGEST) == expected, f"suggest differs with {pattern} damaged")
            n_cases += 1
    return f"{n_cases} kinds of damage to the catalog, features, graph and results"


def check_full_disk(expected: str) -> str:
    n_stopped = 0
    for free_bytes in (0, 40_000, 200_000, 500_000):
        with mount_small_disk(Path("disk").absolute()) as disk:
            shutil.copytree(HOME / "data", disk / "data")
            (disk / "cache").mkdir()
            (disk / "cache" / "encoders").symlink_to((HOME / "cache" / "encoders").absolute())
            (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - free_bytes))
            environment = {**os.environ, "TAGKIN_HOME": str(disk)}
            process = start_command(SUGGEST, env=environment)
            stdout_text, stderr_text = wait_for_command(process, (0, 2))
            require(
                stdout_text == expected or "free space" in stderr_text,
                f"a full disk gave: {stderr_text}",
            )
            n_stopped += process.returncode == 2
            subprocess.run(["mount", "-o", "remount,size=20m", disk], check=True)
            stdout_text, _ = wait_for_command(start_command(SUGGEST, env=environment))
            require(stdout_text == expected, "suggest differs after a full disk")
    return f"4 full disks, of which {n_stopped} stopped the run"


def check_changing_photos(expected: str, rng: random.Random) -> str:
    originals = {path: path.read_bytes() for path in Path("photos").rglob("*.jpg")}
    # One photo stays intact. On a slow machine all others change, and a scan needs a readable one.
    paths, n_changes = list(originals)[1:], 0
    delete_cache_files("features.*")
    process = start_command(COMMANDS[0])
    while process.poll() is None and n_changes < 2000:
        replacement = originals[rng.choice(paths)]
        rng.choice(paths).write_bytes(rng.choice([replacement, replacement, replacement[:300]]))
        n_changes += 1
        time.sleep(0.02)
    wait_for_command(process)
    for path, data in originals.items():
        path.write_bytes(data)
    require(run_command(SUGGEST) == expected, "a photo kept the features of another")
    return f"{n_changes} photos replaced during one scan"


def check_limits() -> str:
    def set_resource_limits() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_LIMIT_BYTES, _MEMORY_LIMIT_BYTES))
        resource.setrlimit(resource.RLIMIT_CPU, (_CPU_LIMIT_SECONDS, _CPU_LIMIT_SECONDS))

    def build_png_chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = build_png_chunk(b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0))
    entities = b"<!DOCTYPE x [<!ENTITY a 'aa'><!ENTITY b '&a;&a;'>]><x>&b;</x>"
    cases = [
        (
            "scan",
            "giant.png",
            b"\x89PNG\r\n\x1a\n" + header + build_png_chunk(b"IDAT"),
            0,
            "megapixels",
        ),
        ("scan", "huge.jpg", b"\xff\xd8", 9 * 2**30, "GiB"),
        ("keywords", "good.jpg.xmp", b"<x>", 2**30, "MiB"),
        ("keywords", "good.jpg.xmp", b"<x>" * 10**5 + b"</x>" * 10**5, 0, "good.jpg.xmp"),
        ("keywords", "good.jpg.xmp", entities, 0, "good.jpg.xmp"),
        ("keywords", "good.txt", b"dog", 2**30, "MiB"),
        ("keywords", "table.csv", b"photo,keywords\n", 2**31, "1,024 MiB"),
        ("keywords", "table.csv", b"photo,keywords\ngood.jpg," + b"x" * 5000, 0, "1,000"),
        ("keywords", "table.json", b"[" * 10**6, 0, "table.json"),
    ]
    for command, name, data, size, message in cases:
        with tempfile.TemporaryDirectory(dir=".") as directory:
            shutil.copy(next(Path("photos").rglob("*.jpg")), Path(directory, "good.jpg"))
            Path(directory, name).write_bytes(data)
            os.truncate(Path(directory, name), size or len(data))
            is_table = name.startswith("table")
            source = Path(directory, name if is_table else "")
            _, stderr_text = wait_for_command(
                start_command([command, str(source)], preexec_fn=set_resource_limits),
                (2 if is_table else 0,),
            )
            require(message in stderr_text, f"{name} over its limit gave: {stderr_text}")
    return f"{len(cases)} inputs over a limit, under 3 GiB and {_CPU_LIMIT_SECONDS} CPU seconds"


def check_offline() -> str:
    delete_cache_files("results/*", "features.*", "*/*.graph")
    for arguments in COMMANDS:
        trace = ("strace", "-f", "--seccomp-bpf", "-e", "trace=%network", "-o", "trace")
        wait_for_command(start_command(arguments, command_prefix=trace))
        calls = [line for line in Path("trace").read_text().splitlines() if "AF_INET" in line]
        require(not calls, f"{arguments[0]} used the network: {calls}")
    return f"{len(COMMANDS)} commands opened no network socket"


def main() -> None:
    if "--unshared" not in sys.argv:
        command = ["unshare", "--mount", "--map-root-user", sys.executable, *sys.argv, "--unshared"]
        os.execvp("unshare", command)
    with tempfile.TemporaryDirectory() as work_directory:
        os.chdir(work_directory)
        os.environ["TAGKIN_HOME"] = str(HOME.absolute())
        untagged = list(paint_library(Path("photos"), 64, width=240).items())[3::16]
        library = Library.open("photos", features="fast")
        with library.review() as review:
            for path, keywords in untagged:
                review.reject(review.photo_id(path), keywords[0])
        library.close()

        def read_decisions() -> object:
            catalog = Catalog()
            history = [entry for entry in catalog.read_entries() if entry.kind == "decide"]
            catalog.close()
            return history

        expected_decisions, rng = read_decisions(), random.Random(0)
        expected = list(map(run_command, COMMANDS))
        require(expected[1].count("\n") > 5, "suggest gave too little to compare")
        checks = {
            "offline": check_offline,
            "limits": check_limits,
            "corruption": lambda: check_corruption(expected[1]),
            "full-disk": lambda: check_full_disk(expected[1]),
            "changing-photos": lambda: check_changing_photos(expected[1], rng),
            "concurrent-runs": lambda: check_concurrent_runs(expected),
            "kills": lambda: check_kills(expected, rng),
        }
        for name in sys.argv[1:-1] or checks:
            print(checks[name](), flush=True)
            require(read_decisions() == expected_decisions, "a decision was lost")


if __name__ == "__main__":
    main()
