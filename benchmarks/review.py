"""Measures the review app's latency for each page, idle and during a refit.

Each library size has its own `tagkin review` process and catalog. The requests are those that the
pages make, without thumbnails. During the refit, each round starts with a new decision.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import httpx
from synthetic import create_synthetic_library, write_sidecars

_KEYWORD_COUNT = 260
_TAGGED_FRACTION = 0.2  # Most photos are untagged, which makes the listings long.
_IDLE_ROUND_COUNT = 15
# A slow request is repeated only while it has taken less than this share of its phase's rounds.
_SECONDS_PER_ROUND = 1.0
_PAUSE_SECONDS = 0.3
_PHASES = ("First", "Idle", "Refit")


class ReviewClient:
    """An HTTP client for one server, which records each request's latency in milliseconds."""

    def __init__(self, url: str) -> None:
        base, _, token = url.partition("/?token=")
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(
            base_url=f"{base}/api", headers=headers, timeout=None, trust_env=False
        )
        self.latencies_ms: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
        self.keyword = self.get_json("keywords")["keywords"][0]["keyword"]
        while self.get_json("status")["learning"]:
            time.sleep(1)

    def get_json(self, path: str, **query: object) -> dict:
        return self.http.get(path, params=query).raise_for_status().json()

    def run_round(self, phase: str, round_index: int) -> None:
        """Make the main request of each page."""
        shoot = self.get_json("shoots")[0]["shoot"]
        grid = self.get_json("grid", keyword=self.keyword, precision=0.5)
        requests = {
            "By keyword: counts": ("GET", "keywords", {}),
            "By keyword: a grid": ("GET", "grid", {"keyword": self.keyword, "precision": 0.5}),
            "Shoots": ("GET", "shoots", {}),
            "One shoot": ("GET", f"shoots/{shoot}/photos", {}),
            "By photo": ("GET", f"photos/{grid['tiles'][0]['photo']}", {}),
            "Keywords": ("GET", "vocabulary", {}),
            "Search": ("GET", "search", {"query": self.keyword, "wait": False}),
            "Map": ("GET", "map", {"wait": False}),
            "Audit": ("GET", "audit", {"wait": False}),
            "Teach me": ("POST", "teach", {"wait": False}),
            "Write": ("POST", "plans", {"app": "digikam"}),
        }
        for name, (method, path, fields) in requests.items():
            latencies = self.latencies_ms[name, phase]
            if sum(latencies) <= 1000 * _SECONDS_PER_ROUND * round_index:
                arguments = {"params" if method == "GET" else "json": fields}
                start_time = time.perf_counter()
                self.http.request(method, path, **arguments).raise_for_status()
                latencies.append(1000 * (time.perf_counter() - start_time))
        time.sleep(_PAUSE_SECONDS)

    def accept_suggestion(self) -> None:
        listing = self.get_json("grid", keyword=self.keyword)["listing"]
        self.http.post(f"listings/{listing}/decisions", json={"position": 0}).raise_for_status()

    def run_rounds_during_refit(self, timeout_seconds: float) -> None:
        """Trigger a refit with a decision, and run rounds while it is running."""
        self.accept_suggestion()
        while not (status := self.get_json("status"))["fitting"]:
            time.sleep(0.1)
        deadline = time.monotonic() + timeout_seconds
        for round_index in count():
            self.accept_suggestion()
            self.run_round("Refit", round_index)
            if (
                time.monotonic() > deadline
                or self.get_json("status")["version"] > status["version"]
            ):
                return


@contextmanager
def start_server(directory: Path, n_photos: int) -> Iterator[ReviewClient]:
    """Serve the library in `directory` without decisions, after creating it if it is missing."""
    os.environ["TAGKIN_HOME"] = str(directory / "home")
    shutil.rmtree(directory / "home" / "data", ignore_errors=True)
    if not (directory / "photos").exists():
        table = create_synthetic_library(
            directory, n_photos, _KEYWORD_COUNT, tagged_share=_TAGGED_FRACTION
        )
        write_sidecars(table, n_photos)
    command = [sys.executable, "-m", "tagkin", "review", str(directory / "photos"), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield ReviewClient(server.stdout.readline().strip())
        finally:
            server.terminate()


def measure_size(directory: Path, n_photos: int, refit_seconds: float) -> None:
    with start_server(directory, n_photos) as client:
        client.run_round("First", 0)
        for round_index in range(_IDLE_ROUND_COUNT):
            client.run_round("Idle", round_index)
        client.run_rounds_during_refit(refit_seconds)
    header = "".join(f"{title:>10}" for title in (*_PHASES, "Ratio"))
    print(f"{f'{n_photos:,} photos, median ms':32}{header}")
    for name in dict.fromkeys(name for name, _ in client.latencies_ms):
        first, idle, busy = (statistics.median(client.latencies_ms[name, p]) for p in _PHASES)
        print(f"{name:32}{first:10.1f}{idle:10.1f}{busy:10.1f}{busy / idle:10.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[5000, 100_000])
    parser.add_argument("--refit-seconds", type=float, default=600, help="stop measuring after")
    parser.add_argument("--keep", type=Path, help="a directory in which libraries are reused")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        for size in arguments.sizes:
            directory = Path(arguments.keep or temporary_directory, str(size)).absolute()
            measure_size(directory, size, arguments.refit_seconds)


if __name__ == "__main__":
    main()
