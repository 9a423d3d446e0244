"""Generate docs/commands.md from the Typer application. A test fails when the page is stale."""

from collections import defaultdict
from enum import StrEnum
from pathlib import Path

import typer

from tagkin.cli import build_app
from tagkin.cli.options import SHARED_OPTIONS

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"
INTRODUCTION = """\
# Commands

<!-- Written by scripts/write_command_reference.py. -->

SOURCE and LIBRARY are [sources](sources.md). An option without a description defaults to its first
choice. Results go to standard output, in UTF-8 with absolute paths, and messages to standard error.
The exit status is 0 on success, even with skipped photos, 2 for bad usage or input, 130 after
Ctrl+C and 1 for a broken pipe. The environment variables are [`TAGKIN_HOME`](storage.md),
[`TAGKIN_MODELS`](encoders.md), [`TAGKIN_CHARSET`](sources.md#character-sets) and
[`IMMICH_API_KEY`](immich.md). `tagkin COMMAND --help` also describes the arguments."""


def format_option(option) -> str:
    """Format a Typer option as a Markdown list item. A list of choices needs no help text."""
    name, default = ", ".join(option.opts), option.default
    choices = (
        list(type(default)) if isinstance(default, StrEnum) else (option.metavar or "").split("|")
    )
    if default == choices[0] and len(choices) > 1:
        return f"- `{name} {'|'.join(choices)}`"
    if not option.is_flag:
        name += f" {'|'.join(choices) or option.name.upper()}"
    text = option.help + " Required." * option.required
    if default not in (None, False):
        text += f" Default: {default}."
    return f"- `{name}`: {text}"


def format_command(name, command) -> list[str]:
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    options = [p for p in command.params if p not in arguments and p.name not in SHARED_OPTIONS]
    usage = [name, *(p.metavar if p.required else f"[{p.metavar}]" for p in arguments)]
    summary = command.help.partition("\n\n")[0]
    return [f"## {' '.join(usage)}", summary, "\n".join(map(format_option, options))]


def format_shared_options(commands) -> list[str]:
    """Return each shared option once, grouped by the commands that accept it."""
    names_by_item, items_by_names = defaultdict(list), defaultdict(list)
    for name, command in commands.items():
        for option in command.params:
            if option.name in SHARED_OPTIONS:
                names_by_item[format_option(option)].append(name)
    for item, names in names_by_item.items():
        items_by_names[tuple(names)].append(item)
    paragraphs = ["## Shared options"]
    for names, items in items_by_names.items():
        others = [name for name in commands if name not in names]
        prefix, listed = ("Except for", others) if len(others) < len(names) else ("For", names)
        paragraphs += [f"{prefix} {', '.join(f'`{name}`' for name in listed)}:", "\n".join(items)]
    return paragraphs


def build_reference() -> str:
    commands = typer.main.get_command(build_app()).commands
    paragraphs = [INTRODUCTION, *format_shared_options(commands)]
    for name, command in commands.items():
        paragraphs += format_command(name, command)
    return "\n\n".join(filter(None, paragraphs)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(build_reference(), "utf-8", newline="\n")
