import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from tagkin.cli import main
from tagkin.demo import paint_library

# One thread keeps rounding independent of the core count, and parallel workers from competing.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[variable] = "1"
threadpool_limits(1)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test has an empty TAGKIN_HOME of its own."""
    directory = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("TAGKIN_HOME", str(directory))
    return directory


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run `tagkin` with the given arguments, in this process."""

    def run_command(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_info:
            main([os.fspath(a) if isinstance(a, os.PathLike) else str(a) for a in arguments])
        return CommandResult(exit_info.value.code or 0, *capsys.readouterr())

    return run_command


@pytest.fixture(scope="session")
def _session_library(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sample_library")
    return directory, paint_library(directory, 96, width=96)


class SampleLibrary(NamedTuple):
    directory: Path
    truth: dict[Path, list[str]]


@pytest.fixture
def sample_library(_session_library, tmp_path):
    """A library of 96 small synthetic scenes that the test may change; every fourth is untagged."""
    original, truth = _session_library
    directory = shutil.copytree(original, tmp_path / "library")
    return SampleLibrary(
        directory, {directory / p.relative_to(original): keywords for p, keywords in truth.items()}
    )
