"""`tagkin reproduce`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from tagkin.cli.options import inject_library
from tagkin.cli.output import print_note, print_table

if TYPE_CHECKING:
    from tagkin.library import Library


class Paper(StrEnum):
    """The papers that can be reproduced."""

    MEI = "mei"
    NAKAMURA = "nakamura"


@inject_library(leading_arguments=("paper",))
def run_command(
    library: Library,
    paper: Annotated[
        Paper, typer.Argument(metavar="PAPER", case_sensitive=False, help="mei or nakamura.")
    ],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help="The report. Default: PAPER.html."),
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="The number of seeds.")] = 3,
    test: Annotated[
        str | None,
        typer.Option(metavar="SOURCE", help="For mei: test photos. Default: a random tenth."),
    ] = None,
    ratings: Annotated[
        str | None, typer.Option(metavar="FILE", help="For nakamura: rated word pairs.")
    ] = None,
) -> None:
    """Run a paper's experiments, and write an HTML report with CSV files.

    PAPER is mei or nakamura. The default features are the paper's.
    """
    from tagkin.operations.reproduce.report import format_estimate

    path = f"{paper}.html" if output is None else output
    if paper is Paper.MEI:
        if ratings is not None:
            raise typer.BadParameter("--ratings applies only to nakamura.")
        report = library.reproduce_mei(path, test=test, seeds=seeds)
    else:
        if test is not None:
            raise typer.BadParameter("--test applies only to mei.")
        report = library.reproduce_nakamura(path, ratings=ratings, seeds=seeds)
    print_table(
        ["Claim", "Measure", "Difference", "95% interval", "Verdict"],
        (
            [claim.statement, claim.measure, *format_estimate(claim.difference), claim.verdict]
            for claim in report.claims
        ),
    )
    for note in report.notes:
        print_note(note)
    page, *tables = report.files
    print_note(f"Wrote {page}, and beside it {', '.join(table.name for table in tables)}.")
