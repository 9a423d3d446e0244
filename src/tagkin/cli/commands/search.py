"""`tagkin search`."""

from typing import TYPE_CHECKING, Annotated

import typer

from tagkin.cli.options import FormatOption, OutputFormat, inject_library
from tagkin.cli.output import format_count, print_csv, print_jsonl, print_note, print_table

if TYPE_CHECKING:
    from tagkin.library import Library

# A terminal shows the end of long output, so the table omits low-scoring matches.
_MIN_TABLE_SCORE = 0.1
_MIN_TABLE_ROWS = 10


@inject_library()
def run_command(
    library: Library,
    query: Annotated[
        list[str],
        typer.Argument(
            metavar="QUERY", help='Keywords, other words or a photo: "beach sunset -people".'
        ),
    ],
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="KEYWORD", help="Exclude photos of this. Repeatable."),
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", help="The N best, whatever their scores."),
    ] = None,
    output_format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Find photos that are tagged with QUERY or probably show it."""
    result = library.search(" ".join(query), without=without or (), limit=limit)
    hits = list(result)
    if output_format is OutputFormat.TABLE and limit is None:
        hits = [hit for hit in hits if hit.match == "tagged" or hit.score >= _MIN_TABLE_SCORE]
        hits = hits if len(hits) >= _MIN_TABLE_ROWS else list(result)[:_MIN_TABLE_ROWS]
    header = ["photo", "score", "match", "why"]
    rows = [(hit.photo, hit.score, hit.match, hit.why) for hit in hits]
    if output_format is OutputFormat.JSONL:
        print_jsonl(dict(zip(header, row, strict=True)) for row in rows)
    elif output_format is OutputFormat.CSV:
        print_csv(header, rows)
    elif rows:
        print_table(["photo", "score", "why"], [(hit.photo, hit.score, hit.why) for hit in hits])
    truncation_note = f" The best {len(rows):,} are shown." if len(rows) < result.n_matches else ""
    untagged_count = format_count(result.n_matches - result.n_tagged, "possible one")
    print_note(
        f"Found {format_count(result.n_tagged, 'tagged photo')} and "
        f"{untagged_count}.{truncation_note}"
    )
    if result.hint:
        print_note(result.hint)
    if result.related:
        print_note(f"Related: {', '.join(result.related)}")
