"""Measurement of the time and peak memory of subprocesses. Requires a Unix system."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

TAGKIN = str(Path(sys.executable).with_name("tagkin"))
# A child inherits its parent's peak RSS, so a minimal interpreter starts the command.
_MEASUREMENT_SCRIPT = """
import os, subprocess, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status != 0)
"""


class ResourceUsage(NamedTuple):
    seconds: float
    cpu_seconds: float
    mebibytes: float


def measure_command(*command: object, repeats: int = 1) -> ResourceUsage:
    """Return the usage of the fastest of `repeats` runs. Exits if `command` fails."""
    usages = []
    for _ in range(repeats):
        process = subprocess.run(
            [sys.executable, "-c", _MEASUREMENT_SCRIPT, *map(str, command)],
            capture_output=True,
            text=True,
        )
        if process.returncode:
            sys.exit(f"{command} failed:\n{process.stderr}")
        seconds, cpu_seconds, peak = map(float, process.stdout.split())
        usages.append(
            ResourceUsage(
                seconds, cpu_seconds, peak / (2**20 if sys.platform == "darwin" else 1024)
            )
        )
    return min(usages)


@contextmanager
def start_watch(*arguments: object) -> Iterator[Callable[[str], float]]:
    """Run `tagkin watch`, and yield a function that waits for a message that has a given text.

    The function returns the CPU seconds that the process has used so far.
    """
    command = [TAGKIN, "watch", *map(str, arguments)]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with psutil.Popen(command, text=True, **pipes) as process:

        def wait_for_message(text: str) -> float:
            for line in process.stderr:
                if text in line:
                    return sum(process.cpu_times()[:2])
                if "Waiting." in line:
                    sys.exit(f"{command} failed: {line}")
            sys.exit(f"{command} ended before printing {text!r}.")

        try:
            yield wait_for_message
        finally:
            process.terminate()


def clear_result_cache() -> None:
    """Delete cached models and other results, but keep the feature cache."""
    shutil.rmtree(Path(os.environ["TAGKIN_HOME"], "cache", "results"), ignore_errors=True)
