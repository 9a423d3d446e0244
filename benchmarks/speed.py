"""Time each operation through Python, the command line and the web API, and against peers.

The libraries are synthetic, with cached features, so no setting was tuned on them. Peers that need
real photos are run by the benchmarks in `PEER_BENCHMARKS`, which this script calls.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx
from common import create_parser, measure_min_wall_time
from processes import TAGKIN, ResourceUsage, clear_result_cache, measure_command, start_watch
from synthetic import create_synthetic_library, write_sidecars

from tagkin import Library
from tagkin.tables.csv_escaping import write_csv

_KEYWORD_COUNT = 300
_SHOOT_SIZE = 200
_TABLE, _DIRECTORY, _SUGGESTIONS = "photos.csv", "photos", "suggestions.csv"


class Feature(NamedTuple):
    """One feature in each interface that has it. The second word of `command` is the source."""

    command: str | None
    call: Callable[[Library], object] | None
    route: str | None = None


FEATURES = {
    "keywords": Feature(f"keywords {_TABLE}", Library.keywords, "vocabulary"),
    "scan": Feature(f"scan {_TABLE}", Library.scan),
    "status": Feature(f"status {_DIRECTORY}", Library.status, "status"),
    "suggest": Feature(f"suggest {_TABLE}", Library.suggest, "grid?keyword=word-1"),
    "built-in vocabulary": Feature(
        f"suggest {_TABLE} --vocabulary builtin",
        lambda library: library.suggest(vocabulary="builtin"),
    ),
    "new shoot": Feature(
        f"suggest {_DIRECTORY} {{shoot}}", lambda library: library.suggest(find_shoot())
    ),
    "watch": Feature(f"watch {_DIRECTORY}", lambda library: next(library.watch())),
    "shoots page": Feature(None, None, "shoots"),
    "learn": Feature(f"learn {_TABLE} -o model", lambda library: library.learn("model")),
    "evaluate": Feature(f"evaluate {_TABLE}", Library.evaluate),
    "distances": Feature(f"distances {_TABLE} --format csv", Library.distances),
    "related": Feature(f"related {_TABLE} word-1", lambda library: library.related("word-1")),
    "search": Feature(
        f"search {_TABLE} word-1", lambda library: library.search("word-1"), "search?query=word-1"
    ),
    "audit": Feature(
        f"audit {_TABLE} --no-duplicates", lambda library: library.audit(duplicates=False), "audit"
    ),
    "audit with duplicates": Feature(f"audit {_TABLE}", Library.audit),
    "map": Feature(
        f"map {_TABLE} -o map.html", lambda library: library.save_map("map.html"), "map"
    ),
    "export": Feature(
        f"export {_TABLE} -o out.csv --overwrite",
        lambda library: library.export("out.csv", overwrite=True),
        "export",
    ),
    "edited table": Feature(
        f"export {_TABLE} --from {_SUGGESTIONS} -o edited.csv --overwrite",
        lambda library: library.export("edited.csv", table=_SUGGESTIONS, overwrite=True),
    ),
}
PEER_BENCHMARKS = [
    "encoders",
    "reading",
    "annotator",
    "sdf_solver",
    "concept_speed",
    "search",
    "audit",
]
DIRECTORY_WALK_SCRIPT = """
import os, sys
def walk(directory):
    for entry in os.scandir(directory):
        walk(entry.path) if entry.is_dir() else entry.stat()
walk(sys.argv[1])
"""


def create_library(directory: Path, n_photos: int) -> Path:
    (directory / str(n_photos)).mkdir()
    os.chdir(directory / str(n_photos))
    os.environ["TAGKIN_HOME"] = str(Path("home").absolute())
    return create_synthetic_library(Path.cwd(), n_photos, _KEYWORD_COUNT, seed=n_photos)


def find_shoot() -> Path:
    return max(Path(_DIRECTORY).iterdir())


def add_shoot_and_suggestions(table: Path, n_photos: int) -> None:
    """Write `_SUGGESTIONS`, and sidecars for all of `_DIRECTORY` except its last shoot."""
    write_sidecars(table, n_photos - _SHOOT_SIZE)
    untagged = (photo for photo in Library.open(table).keywords().photos if not photo.keywords)
    with open(_SUGGESTIONS, "w", encoding="utf-8") as file:
        write_csv(file, ["photo", "keywords"], ([photo.path, "word-1"] for photo in untagged))


def time_web_routes(routes: list[str]) -> dict[str, float]:
    """Return each route's minimum response time over two requests, in seconds."""
    command = [TAGKIN, "review", _TABLE, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            base, _, token = server.stdout.readline().strip().partition("/?token=")
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(headers=headers, timeout=None, trust_env=False) as http:

                def fetch_route(route: str) -> None:
                    http.get(f"{base}/api/{route}").raise_for_status()

                return {
                    route: measure_min_wall_time(partial(fetch_route, route), 2)[0]
                    for route in routes
                }
        finally:
            server.terminate()


def measure_cpu_seconds(arguments: list[str]) -> float:
    """Return a command's CPU seconds; for `watch`, those until it is up to date."""
    if arguments[0] != "watch":
        return measure_command(TAGKIN, *arguments).cpu_seconds
    with start_watch(*arguments[1:]) as wait_for_message:
        return wait_for_message("Up to date.")


def benchmark_feature(feature: Feature) -> list[str]:
    """Return the CPU seconds of the command's first and second run, and of the Python call."""
    if feature.command is None or feature.call is None:
        return [""] * 3
    arguments = feature.command.format(shoot=find_shoot()).split()
    clear_result_cache()
    seconds = [measure_cpu_seconds(arguments) for _ in range(2)]
    with Library.open(arguments[1]) as library:
        start_time = time.process_time()
        feature.call(library)
        seconds.append(time.process_time() - start_time)
    return [f"{value:.2f}" for value in seconds]


def benchmark_interfaces(names: list[str], n_photos: int) -> None:
    cells = {name: benchmark_feature(FEATURES[name]) for name in names}
    routes = [route for name in names if (route := FEATURES[name].route)]
    web = time_web_routes(routes) if routes else {}
    for name in names:
        web_cell = f"{web[route]:.3f}" if (route := FEATURES[name].route) else ""
        print(f"| {name} | {n_photos:,} | {' | '.join(cells[name])} | {web_cell} |", flush=True)


def print_comparison(task: str, usage: ResourceUsage, peer: str, peer_usage: ResourceUsage) -> None:
    print(
        f"| {task} | {usage.seconds:.3f} | {usage.mebibytes:,.0f} | {peer} | "
        f"{peer_usage.seconds:.3f} | "
        f"{peer_usage.mebibytes:,.0f} | {usage.seconds / peer_usage.seconds:.2f} |",
        flush=True,
    )


def benchmark_peers(directory: Path, table: Path) -> None:
    print(
        "\n| Work | Seconds | MiB | Beside | Seconds | MiB | Ratio of times |\n" + "|---" * 7 + "|"
    )
    imports = measure_command(sys.executable, "-c", "import typer, rich", repeats=9)
    print_comparison(
        "`--help`", measure_command(TAGKIN, "--help", repeats=9), "`import typer, rich`", imports
    )

    usages = []
    for method in ("coherent", "logistic"):
        clear_result_cache()
        usages.append(measure_command(TAGKIN, "suggest", table, "--top", 5, "--method", method))
    print_comparison("First `suggest`", usages[0], "scikit-learn's regression per word", usages[1])

    photos = create_library(directory, 100_000).with_name("photos")
    walk = measure_command(sys.executable, "-c", DIRECTORY_WALK_SCRIPT, photos, repeats=5)
    rescan = measure_command(TAGKIN, "scan", photos, repeats=5)
    print_comparison("Rescan of 100,000 files", rescan, "`os.scandir` and `stat`", walk)


def main() -> None:
    options = create_parser(__doc__)
    options.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000])
    options.add_argument("--features", nargs="+", choices=FEATURES, help="Time these, and no peer.")
    options.add_argument("--synthetic-only", action="store_true", help="Call no other benchmark.")
    arguments = options.parse_args()
    original_directory, data, environment = Path.cwd(), arguments.data.absolute(), dict(os.environ)
    benchmarks = Path(__file__).absolute().parent

    print("| Feature | Photos | Command, first | Command, again | Python, again | Web |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as directory:
        for n_photos in sorted(arguments.sizes, reverse=True):
            table = create_library(Path(directory), n_photos)
            add_shoot_and_suggestions(table, n_photos)
            benchmark_interfaces(arguments.features or list(FEATURES), n_photos)
        if not arguments.features:
            benchmark_peers(Path(directory), table)
        os.chdir(original_directory)
    for script in [] if arguments.synthetic_only or arguments.features else PEER_BENCHMARKS:
        print(f"\n{script}", flush=True)
        command = [sys.executable, benchmarks / f"{script}.py", "--data", data]
        subprocess.run(command, check=True, env=environment)


if __name__ == "__main__":
    main()
