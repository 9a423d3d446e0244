"""`tagkin export`."""

from typing import TYPE_CHECKING, Annotated

import typer

from tagkin.cli.options import inject_library
from tagkin.cli.output import format_count, print_note

if TYPE_CHECKING:
    from tagkin.library import Library


@inject_library(features=False)
def run_command(
    library: Library,
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A file or directory.",
        ),
    ],
    format: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="csv, jsonl, txt, source, classes, coco or huggingface. Default: from PATH.",
        ),
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")] = False,
    unconfirmed: Annotated[
        bool, typer.Option("--unconfirmed", help="Include unconfirmed keywords.")
    ] = False,
    table: Annotated[
        str | None,
        typer.Option("--from", metavar="FILE", help="Suggestions or an audit to apply first."),
    ] = None,
    link: Annotated[
        bool, typer.Option("--link", help="Link photos instead of copying them.")
    ] = False,
) -> None:
    """Write keywords as a table, tag files or a data set."""
    n_photos = library.export(
        output, format=format, overwrite=overwrite, unconfirmed=unconfirmed, table=table, link=link
    )
    print_note(f"Exported the keywords of {format_count(n_photos, 'photo')} to {output}.")
