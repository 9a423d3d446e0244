"""`tagkin apply`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from tagkin.cli.changes import (
    EmbedOption,
    YesOption,
    ask_confirmation,
    format_change_summary,
    format_file_count,
    print_changes,
    print_skipped,
)
from tagkin.cli.options import MethodOption, inject_library
from tagkin.cli.output import print_note

if TYPE_CHECKING:
    from tagkin.library import Library


@inject_library(
    "LIBRARY",
    "A directory, an app's database or an Immich URL. Before PHOTOS, any source or saved model.",
    vocabulary=True,
)
def run_command(
    library: Library,
    photos: Annotated[
        str | None,
        typer.Argument(metavar="PHOTOS", help="The only directory to write to. Default: LIBRARY."),
    ] = None,
    table: Annotated[
        str | None,
        typer.Option("--from", metavar="TABLE", help="A table's keywords, or an audit's actions."),
    ] = None,
    precision: Annotated[
        float | None,
        typer.Option(metavar="P", help="Write suggestions, marked as unconfirmed."),
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="N", help="At most N suggestions per photo.")
    ] = None,
    include_tagged: Annotated[
        bool, typer.Option("--all", help="Also suggest for tagged photos.")
    ] = False,
    method: MethodOption = "coherent",
    embed: EmbedOption = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the changes.")] = False,
    yes: YesOption = False,
) -> None:
    """Write keywords, by default the decisions from review."""
    plan = library.plan_apply(
        photos,
        table=table,
        precision=precision,
        top=top,
        include_tagged=include_tagged,
        method=method,
        embed=embed,
    )
    print_changes(plan.changes, plan.directory)
    print_skipped(plan.skipped)
    if plan.steps and (plan.changes or plan.skipped):
        print_note(plan.steps)
    if dry_run:
        print_note(f"Would write {format_change_summary(plan.changes)}.")
        return
    if plan.changes and not (
        yes or ask_confirmation(f"Write {format_change_summary(plan.changes)}?")
    ):
        print_note("Nothing was written.")
        return
    outcome = library.apply(plan)
    print_skipped(outcome.skipped[len(plan.skipped) :])
    skipped_count = format_file_count(len(outcome.skipped), plan.directory)
    skipped = f" Skipped {skipped_count}." if outcome.skipped else ""
    if outcome.changes:
        print_note(
            f"Wrote {format_change_summary(outcome.changes)}.{skipped} "
            f"`tagkin undo {shlex.quote(plan.directory)}` takes this back."
        )
    elif skipped:
        print_note(f"Nothing was written.{skipped}")
    elif table is None and precision is None:
        print_note(
            "Nothing to write. Accept keywords in `tagkin review`, or give --from or --precision."
        )
    else:
        print_note("Nothing to write.")
