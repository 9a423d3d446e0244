"""`tagkin audit`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from tagkin.cli.options import FormatOption, OutputFormat, inject_library
from tagkin.cli.output import print_csv, print_jsonl, print_note, print_table

if TYPE_CHECKING:
    from tagkin.library import Library
    from tagkin.operations.audit import Audit

_COLUMNS = ("kind", "photo", "keyword", "other", "score", "action")


@inject_library()
def run_command(
    library: Library,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", help="The top N of each kind."),
    ] = None,
    test: Annotated[
        str | None,
        typer.Option(metavar="SOURCE", help="A test set to check for leaks."),
    ] = None,
    no_duplicates: Annotated[
        bool, typer.Option("--no-duplicates", help="Skip the duplicate search.")
    ] = False,
    output_format: FormatOption = OutputFormat.TABLE,
) -> None:
    """List wrong, missing and synonymous keywords, and duplicate photos."""
    audit = library.audit(limit=limit, test=test, duplicates=not no_duplicates)
    if output_format is OutputFormat.JSONL:
        print_jsonl(map(asdict, audit))
    elif output_format is OutputFormat.CSV:
        print_csv(_COLUMNS, map(_format_csv_row, audit))
    else:
        _print_tables(audit)
    if not audit:
        print_note("No keyword looks doubtful.")
    elif output_format is OutputFormat.CSV:
        print_note(
            "Fill in `action` with remove, relabel, add, merge or drop where you agree. Then give "
            "the file to `tagkin apply --from`, or for a data set to `tagkin export --from`."
        )
    elif output_format is OutputFormat.TABLE:
        print_note(
            "To act on these, save them with --format csv and see `tagkin apply --from` or "
            "`tagkin export --from`."
        )


def _format_csv_row(finding: object) -> list[object]:
    """Return the cells of `_COLUMNS`. A duplicate has no keyword, and shows its flags instead."""
    defaults = {"keyword": getattr(finding, "flags", "")}
    return [getattr(finding, name, defaults.get(name, "")) for name in _COLUMNS]


def _print_tables(audit: Audit) -> None:
    for title, findings, columns in (
        ("Probably wrong", audit.wrong, ["keyword", "score", "photo", "why"]),
        ("Probably missing", audit.missing, ["keyword", "score", "photo", "why"]),
        ("Probably synonyms", audit.synonyms, ["keyword", "other", "score", "why"]),
        ("Duplicates", audit.duplicates, ["photo", "other", "score", "why"]),
        ("Outside the thesaurus", audit.outside, ["keyword", "n_photos", "other", "why"]),
    ):
        if findings:
            print(title)
            print_table(columns, ([getattr(row, name) for name in columns] for row in findings))
            print()
