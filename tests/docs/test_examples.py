"""Every example runs, on the files of `example_files.py`, or is listed in `PARSED_BLOCKS`."""

import configparser
import plistlib
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import typer

from tagkin.cli import build_app
from tagkin.workspace import extractor_pool
from tests.docs.example_files import write_example_files
from tests.docs.pages import PAGES, list_blocks
from tests.docs.runner import ExampleRunner, list_commands
from tests.docs.scene_encoder import SceneEncoder

DATA_LANGUAGES = ("text", "csv", "json")
# Blocks that cannot run in a test, by page and by a text that only they contain. Their syntax and
# their `tagkin` arguments are checked instead.
PARSED_BLOCKS = [
    ("README.md", "scripts/install.sh &&"),  # Installs; tests/demo runs the demo.
    ("README.md", "scripts/install.sh dev"),  # .ci/run executes this line.
    ("encoders.md", "hf:"),  # Needs PyTorch and a download.
    ("first-run.md", "uv tool install"),  # Installs.
    ("speed.md", "python benchmarks/"),  # Takes minutes.
    ("speed.md", "tcp://"),  # Starts a cluster; tests/workspace scans on one.
    ("speed.md", "#SBATCH"),
    ("weekly-shoot.md", "[Service]"),
    ("weekly-shoot.md", "<plist"),
]


def list_executable_blocks(page):
    markers = [marker for name, marker in PARSED_BLOCKS if name == page.name]
    return [
        block
        for block in list_blocks(page)
        if block.language not in DATA_LANGUAGES and not any(m in block.code for m in markers)
    ]


def list_sidecars():
    return list(Path("Pictures").rglob("*.xmp"))


# Conditions on a page's Python variables and printed output, after its last block.
EXPECTED_RESULTS = {
    "annotator.md": lambda names, _: len(names["chosen"]) > 100,
    "distances.md": lambda names, _: names["concepts"].distances_.shape == (8, 8),
    "first-run.md": lambda *_: list_sidecars() and list(Path("Untagged").glob("*.xmp")),
    "photo-apps.md": lambda *_: list_sidecars(),
    "python.md": lambda names, output: (
        "scene-004.jpg" in output and names["plan"].changes and names["scores"].map > 0.9
    ),
    "review.md": lambda *_: any("Places|Oslo" in p.read_text("utf-8") for p in list_sidecars()),
    "sdf.md": lambda names, _: list(names["sdf"].missing_words_) == ["Schnuffi"],
    "weekly-shoot.md": lambda *_: {p.parent.name for p in list_sidecars()} == {"harbor", "trip-01"},
    "writing.md": lambda *_: not list_sidecars() and Path("keywords.csv").stat().st_size > 1000,
}


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("examples")
    scenes = write_example_files(directory)
    return directory, scenes, SceneEncoder(directory, scenes)


@pytest.fixture
def runner(example_files, tmp_path, cli, monkeypatch):
    directory, scenes, encoder = example_files
    monkeypatch.chdir(user_home := shutil.copytree(directory, tmp_path / "user"))
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(user_home))
    create_extractor = extractor_pool.create_extractor
    monkeypatch.setattr(
        extractor_pool,
        "create_extractor",
        lambda name, **options: (
            encoder if name in ("siglip2", "fast") else create_extractor(name, **options)
        ),
    )
    with ExampleRunner(scenes, cli, monkeypatch) as example_runner:
        yield example_runner


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if list_executable_blocks(page) or page.name in EXPECTED_RESULTS],
    ids=lambda page: page.name,
)
def test_examples_run(page, runner, capsys):
    python_output = ""
    for block in list_executable_blocks(page):
        assert block.language in ("sh", "python"), f"List in PARSED_BLOCKS: {block.code}"
        runner.run_block(block)
        python_output += capsys.readouterr().out
    if is_expected := EXPECTED_RESULTS.get(page.name):
        assert is_expected(runner.namespace, python_output)


def parse_commands(block):
    """Check the syntax of a script, a systemd unit or a launchd job, and return its commands."""
    match block.language:
        case "sh":
            subprocess.run(["bash", "-n"], input=block.code, text=True, check=True)
            return list_commands(block.code.replace("&&", "\n"))
        case "ini":
            unit = configparser.ConfigParser(interpolation=None)
            unit.read_string(block.code)
            return [shlex.split(unit["Service"]["ExecStart"])]
        case "xml":
            return [plistlib.loads(block.code.encode())["ProgramArguments"]]


@pytest.mark.parametrize(("page_name", "marker"), PARSED_BLOCKS)
def test_unexecuted_blocks_parse(page_name, marker):
    (page,) = (page for page in PAGES if page.name == page_name)
    (block,) = (block for block in list_blocks(page) if marker in block.code)
    commands = typer.main.get_command(build_app()).commands
    for program, *arguments in parse_commands(block):
        if Path(program).name == "tagkin":
            commands[arguments[0]].make_context(arguments[0], arguments[1:])
