"""Help output, usage errors and resource cleanup of the command line."""

import pytest

from tagkin import Library
from tagkin.cli import COMMANDS
from tagkin.cli.options import ANNOTATION_METHODS
from tagkin.errors import InputError
from tagkin.learning.registry import check_method


def test_help_choices_match_registries():
    with pytest.raises(InputError, match=rf"Choose from {', '.join(ANNOTATION_METHODS)}\."):
        check_method("unknown", ())


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(cli, command):
    result = cli(command, "--help")
    assert result.status == 0 and result.out.startswith(f"Usage: tagkin {command} ")


@pytest.mark.parametrize(
    ("command_line", "expected_name"),
    [
        ("sugest", "sugest"),
        ("related source", "KEYWORD"),
        ("related source dog --top many", "--top"),
        ("related source dog --format xml", "--format"),
        ("review source --port 70000", "--port"),
        ("learn source", "--output"),
    ],
)
def test_usage_error_exits_with_status_2(cli, command_line, expected_name):
    result = cli(*command_line.split())
    assert (result.status, result.out) == (2, "")
    assert expected_name in result.err.splitlines()[-1]


@pytest.mark.parametrize(("content", "expected_status"), [("photo\na.jpg\n", 0), ("", 2)])
def test_command_closes_library(cli, tmp_path, monkeypatch, content, expected_status):
    closed_libraries = []
    monkeypatch.setattr(Library, "close", lambda library: closed_libraries.append(library))
    (tmp_path / "photos.csv").write_text(content)
    assert cli("keywords", tmp_path / "photos.csv").status == expected_status
    assert len(closed_libraries) == 1
