"""`tagkin undo`."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from tagkin.cli.changes import (
    YesOption,
    ask_confirmation,
    format_change_summary,
    format_file_count,
    print_changes,
    print_skipped,
)
from tagkin.cli.options import inject_library
from tagkin.cli.output import print_note

if TYPE_CHECKING:
    from tagkin.library import Library


@inject_library(
    "LIBRARY",
    "A directory of photos, a photo app's database or an Immich URL.",
    reading=False,
    features=False,
    tables=False,
)
def run_command(
    library: Library,
    show_list: Annotated[bool, typer.Option("--list", help="List the applies.")] = False,
    run: Annotated[int | None, typer.Option(metavar="N", help="Revert this one.")] = None,
    yes: YesOption = False,
) -> None:
    """Revert the latest apply that is not yet undone."""
    if show_list:
        _print_applies(library)
        return
    plan = library.plan_undo(run)
    if plan.applied_at is None:
        print_note(f"Nothing to undo in {plan.directory}.")
        return
    print_changes(plan.changes, plan.directory)
    print_skipped(plan.skipped)
    label = f"the apply of {_format_time(plan.applied_at)} for {plan.app}"
    if not (yes or ask_confirmation(f"Undo {label} in {format_change_summary(plan.changes)}?")):
        print_note("Nothing was written.")
        return
    outcome = library.undo(plan)
    already_reported = set(plan.skipped)
    print_skipped(skip for skip in outcome.skipped if skip not in already_reported)
    summary = format_change_summary(outcome.changes)
    if outcome.skipped:
        skipped = format_file_count(len(outcome.skipped), plan.directory)
        print_note(f"Undid only a part of {label}: {summary}. Skipped {skipped}, named above.")
    else:
        print_note(f"Undid {label} in {summary}.")


def _print_applies(library: Library) -> None:
    applies = library.list_applies()
    for apply in applies:
        print(
            f"{apply.run:>4}  {_format_time(apply.applied_at)}  {apply.app:<10}  "
            f"{format_file_count(apply.n_files, str(library.source))}, {apply.n_added:,} added, "
            f"{apply.n_removed:,} removed"
        )
    print_note("Revert one with --run N." if applies else f"Nothing to undo in {library.source}.")


def _format_time(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp))
