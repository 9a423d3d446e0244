"""`tagkin status`."""

import os
from dataclasses import asdict
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from tagkin.cli.options import inject_library
from tagkin.cli.output import escape_control_characters, format_count, print_json

if TYPE_CHECKING:
    from tagkin.library import Library
    from tagkin.operations.status import LibraryStatus

_MAX_LISTED_DIRECTORY_COUNT = 3


class StatusFormat(StrEnum):
    """The output formats of `status`."""

    TEXT = "text"
    JSON = "json"


@inject_library("LIBRARY", device=False)
def run_command(
    library: Library,
    output_format: Annotated[
        StatusFormat, typer.Option("--format", case_sensitive=False, help="The output format.")
    ] = StatusFormat.TEXT,
) -> None:
    """Show what is tagged, new, pending and learnable, and the next step."""
    status = library.status()
    if output_format is StatusFormat.JSON:
        options = {
            name: os.fspath(value) if isinstance(value, os.PathLike) else value
            for name, value in status.options.items()
        }
        print_json(asdict(status) | {"options": options})
        return
    for label, text in _format_status(status).items():
        print(f"{label:<13}{escape_control_characters(text)}")


def _format_status(status: LibraryStatus) -> dict[str, str]:
    from tagkin.workspace.libraries.settings import format_options

    step = status.next_step
    return {
        "Library": status.library,
        **({} if status.source == status.library else {"Part": status.source}),
        "Tagged": f"{status.n_tagged:,} of {format_count(status.n_photos, 'photo')}",
        "New": f"{format_count(status.n_new, 'photo')} not scanned{_format_directories(status)}",
        "Unconfirmed": format_count(status.n_unconfirmed, "photo"),
        "Pending": f"{format_count(status.n_pending, 'decision')} not written",
        "Learnable": f"{status.n_learnable:,} of {format_count(status.n_keywords, 'keyword')} "
        f"with five photos or more; {status.n_left_out:,} left out",
        "Options": format_options(status.options) or "none remembered",
        "Next step": f"`{step.command}` {step.reason}" if step else "none: every photo is tagged",
    }


def _format_directories(status: LibraryStatus) -> str:
    if not status.n_new or status.n_new == status.n_photos:
        return ""
    if len(status.new_directories) > _MAX_LISTED_DIRECTORY_COUNT:
        return f", in {len(status.new_directories):,} directories"
    names = (path.removeprefix(os.path.join(status.source, "")) for path in status.new_directories)
    return f", in {', '.join(names)}"
