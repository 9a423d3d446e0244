"""`tagkin watch`."""

import signal
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from tagkin.cli.changes import EmbedOption, format_change_summary, print_changes, print_skipped
from tagkin.cli.options import inject_library
from tagkin.cli.output import format_count, print_note

if TYPE_CHECKING:
    from tagkin.library import Library
    from tagkin.operations.watch import WatchUpdate


@inject_library(
    "LIBRARY", "A directory, an app's database or an Immich URL.", tables=False, vocabulary=True
)
def run_command(
    library: Library,
    apply: Annotated[bool, typer.Option("--apply", help="Write them, as unconfirmed.")] = False,
    precision: Annotated[
        float | None,
        typer.Option(metavar="P", help="As for suggest. --apply requires it."),
    ] = None,
    embed: EmbedOption = False,
    debounce: Annotated[
        float, typer.Option(metavar="SECONDS", help="How long a file must be unchanged.")
    ] = 2.0,
    interval: Annotated[
        float, typer.Option(metavar="SECONDS", help="The polling interval.")
    ] = 600.0,
) -> None:
    """Scan new photos as they arrive, and suggest keywords."""
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            updates = library.watch(
                apply=apply, precision=precision, embed=embed, debounce=debounce, interval=interval
            )
            _print_event(f"Watching {library.source}. Ctrl+C stops.")
            for update in updates:
                _print_update(update, str(library.source))
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
    _print_event("Stopped.")


def _print_update(update: WatchUpdate, directory: str) -> None:
    if update.error:
        _print_event(f"Waiting. {update.error}")
        return
    if not update.n_new:
        _print_event("Up to date.")
        return
    print_changes(update.outcome.changes, directory)
    print_skipped(update.outcome.skipped)
    if update.outcome.changes:
        result = f"Wrote {format_change_summary(update.outcome.changes)}."
    else:
        keyword_count = sum(len(suggestion.keywords) for suggestion in update.suggestions)
        result = f"{format_count(keyword_count, 'suggestion')} ready for review."
    _print_event(f"{format_count(update.n_new, 'new photo')}. {result}")


def _print_event(text: str) -> None:
    print_note(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {text}")
