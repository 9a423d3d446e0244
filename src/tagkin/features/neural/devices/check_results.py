"""Stores the result of a device check between runs."""

import hashlib
import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from tagkin.filesystem.atomic import write_atomically
from tagkin.filesystem.home import get_cache_directory

# A driver's version is unknown, so results expire to let an updated driver be checked.
_MAX_AGE_SECONDS = 30 * 24 * 3600


@dataclass(frozen=True)
class CheckResult:
    """Either the `precision` that agreed with the CPU, or the `error` of the last one tried.

    `speedup` is the device's throughput over that of all CPU cores.
    """

    precision: str | None = None
    speedup: float = 0.0
    error: str | None = None


def load_check_result(key: str) -> CheckResult | None:
    """Return the result stored under `key`, or None if it is missing, expired or corrupt."""
    path = _get_path(key)
    with suppress(OSError, TypeError, ValueError):
        if time.time() - path.stat().st_mtime < _MAX_AGE_SECONDS:
            return CheckResult(**json.loads(path.read_bytes()))
    return None


def save_check_result(key: str, result: CheckResult) -> None:
    """Store `result` under `key`. After a write error, the next scan repeats the check."""
    with suppress(OSError), write_atomically(_get_path(key)) as temporary_path:
        temporary_path.write_text(json.dumps(asdict(result)), encoding="utf-8")


def _get_path(key: str) -> Path:
    digest = hashlib.sha256(key.encode()).hexdigest()[:16]
    return get_cache_directory("encoders") / f"device-{digest}.json"
