"""Measure how the time and memory of commands scale with the photo count (synthetic data)."""

import argparse
import os
import tempfile
from pathlib import Path

from processes import TAGKIN, clear_result_cache, measure_command
from synthetic import create_synthetic_library

COMMANDS = {
    "learn": ["-o", "{directory}/model"],
    "suggest": ["--format", "jsonl"],
    "distances": ["--format", "csv"],
    "audit": ["--format", "jsonl", "--no-duplicates"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--sizes",
        nargs="+",
        metavar="PHOTOSxKEYWORDS",
        default=["20000x1000", "200000x1000", "1000000x5000"],
    )
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    arguments = parser.parse_args()

    print("| Photos | Keywords | Command | Seconds | CPU seconds | Peak MiB |\n" + "|---" * 6 + "|")
    for size in arguments.sizes:
        n_photos, n_keywords = map(int, size.split("x"))
        with tempfile.TemporaryDirectory() as directory:
            os.environ["TAGKIN_HOME"] = f"{directory}/home"
            table = create_synthetic_library(Path(directory), n_photos, n_keywords)
            for name in arguments.commands:
                clear_result_cache()
                options = [option.format(directory=directory) for option in COMMANDS[name]]
                usage = measure_command(TAGKIN, name, table, *options)
                print(
                    f"| {n_photos:,} | {n_keywords:,} | `{name}` | {usage.seconds:.1f} | "
                    f"{usage.cpu_seconds:.1f} | {usage.mebibytes:,.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
