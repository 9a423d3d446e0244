"""`tagkin related`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from tagkin.cli.options import DistanceMethodOption, FormatOption, OutputFormat, inject_library
from tagkin.cli.output import print_csv, print_jsonl, print_note, print_table

if TYPE_CHECKING:
    from tagkin.library import Library


@inject_library()
def run_command(
    library: Library,
    keyword: Annotated[
        str, typer.Argument(metavar="KEYWORD", help="A full path or its last level.")
    ],
    top: Annotated[int, typer.Option(metavar="N", help="How many.")] = 10,
    method: DistanceMethodOption = "fused",
    output_format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Show the nearest keywords, and why each is near."""
    related = library.related(keyword, top=top, method=method)
    header = ["keyword", "distance", "photos", "why"]
    rows = [(other.keyword, other.distance, other.n_photos, other.why) for other in related]
    if output_format is OutputFormat.JSONL:
        print_jsonl({**asdict(other), "why": other.why} for other in related)
    elif output_format is OutputFormat.CSV:
        print_csv(header, rows)
    elif related:
        print_table(header, [(word, f"{distance:#.3g}", *rest) for word, distance, *rest in rows])
    if not related:
        print_note("No other keyword has the five photos that distances need.")
