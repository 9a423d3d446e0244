"""What the pages refer to exists: links, anchors, files and options."""

import re
from functools import cache

import pytest
import typer

from scripts import write_command_reference
from tagkin.cli import build_app
from tests.docs.pages import PAGES, ROOT, list_anchors, list_code_spans, list_relative_links

for_each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
OPTION_PATTERN = r"(?<![\w-])--[a-z][\w-]*"


@cache
def list_options():
    application = typer.main.get_command(build_app())
    return {
        option
        for command in (application, *application.commands.values())
        for parameter in command.params
        for option in (*parameter.opts, *parameter.secondary_opts, "--help")
    }


def test_command_reference_is_current():
    stored = write_command_reference.PAGE.read_text("utf-8")
    assert stored == write_command_reference.build_reference(), (
        "Run scripts/write_command_reference.py"
    )


@for_each_page
def test_links_and_anchors_resolve(page):
    broken_links = []
    for link in list_relative_links(page):
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            broken_links.append(link)
    assert broken_links == []


@for_each_page
def test_named_scripts_exist(page):
    paths = re.findall(r"\b(?:benchmarks|scripts|tests)/[\w/.-]*\w", page.read_text("utf-8"))
    assert [path for path in paths if not (ROOT / path).exists()] == []


@for_each_page
def test_inline_commands_use_existing_options(page):
    spans = [span for span in list_code_spans(page) if span.startswith("tagkin ")]
    assert set(re.findall(OPTION_PATTERN, " ".join(spans))) - list_options() == set()


def test_readme_links_to_every_page():
    targets = {ROOT / link.partition("#")[0] for link in list_relative_links(PAGES[0])}
    assert set(ROOT.glob("docs/*.md")) - targets == set()
