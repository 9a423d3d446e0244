"""Preview and confirmation prompt for `apply` and `undo`."""

import os
import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Annotated

import typer

from tagkin.cli.output import escape_control_characters, format_count, print_note
from tagkin.errors import InputError
from tagkin.filesystem.urls import is_url

if TYPE_CHECKING:
    from tagkin.sinks.results import Change, FieldValue, Skip

YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
EmbedOption = Annotated[bool, typer.Option("--embed", help="Write into the photo files.")]


def print_changes(changes: Sequence[Change], base_directory: str) -> None:
    """Print each file's path relative to `base_directory`, then its keyword changes."""
    try:
        for line in chain.from_iterable(
            _format_change(change, base_directory) for change in changes
        ):
            print(escape_control_characters(line).replace("\n", "\\n"))
        sys.stdout.flush()
    except BrokenPipeError:
        print_note("Nothing was written, since the list of changes was cut off. Send it to a file.")
        raise


def _format_change(change: Change, base_directory: str) -> list[str]:
    is_absolute = os.path.isfile(base_directory) or is_url(base_directory)
    path = change.file if is_absolute else os.path.relpath(change.file, base_directory)
    lines = [path + (" (the photo itself)" * change.embedded)]
    suffixes = dict.fromkeys(change.unconfirmed, " (unconfirmed)")
    lines += [f"  + {word}{suffixes.pop(word, '')}" for word in change.added]
    lines += [f"  - {word}" for word in change.removed]
    lines += [f"  = {word} (confirmed)" for word in change.confirmed]
    lines += [f"  = {word}{suffix}" for word, suffix in suffixes.items()]
    lines += _format_field_values("also writes", change.copied, "to")
    lines += _format_field_values("also removes", change.dropped, "from")
    return lines + ([f"  ! {change.warning}"] if change.warning else [])


def _format_field_values(verb: str, items: Sequence[FieldValue], preposition: str) -> list[str]:
    """Return one line for each group of fields that have the same values."""
    values_by_field: dict[str, list[str]] = {}
    for field, value in items:
        values_by_field.setdefault(field, []).append(value)
    fields_by_values: dict[str, list[str]] = {}
    for field, values in values_by_field.items():
        fields_by_values.setdefault("; ".join(sorted(values)), []).append(field)
    return [
        f"  ~ {verb} {preposition} {', '.join(fields)}: {values}"
        for values, fields in fields_by_values.items()
    ]


def print_skipped(skipped: Iterable[Skip]) -> None:
    """Print the skipped files on standard error, grouped by reason."""
    by_reason: dict[str, list[str]] = {}
    for skip in skipped:
        by_reason.setdefault(skip.reason, []).append(skip.path)
    for reason, paths in by_reason.items():
        if len(paths) == 1:
            print_note(f"Skipped {paths[0]}: {reason}.")
        else:
            print_note("\n  ".join([f"Skipped each of {len(paths):,} files: {reason}.", *paths]))


def format_change_summary(changes: Sequence[Change]) -> str:
    """Return a summary such as `3 files (5 keywords added, 1 keyword removed)`."""
    counts = {
        "added": sum(len(change.added) for change in changes),
        "removed": sum(len(change.removed) for change in changes),
        "confirmed": sum(len(change.confirmed) for change in changes),
    }
    parts = ", ".join(f"{format_count(n, 'keyword')} {verb}" for verb, n in counts.items() if n)
    file_count = format_file_count(len(changes), changes[0].file if changes else "")
    return file_count + (f" ({parts})" if parts else "")


def format_file_count(count: int, location: str) -> str:
    """Return `3 files`, or `3 photos` if `location` is on a server."""
    return format_count(count, "photo" if is_url(location) else "file")


def ask_confirmation(question: str) -> bool:
    """Prompt on standard error and return True for `y` or `yes`. Raises `InputError` at EOF."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if not (answer := sys.stdin.readline() if sys.stdin else ""):
        print(file=sys.stderr)
        raise InputError(
            "Nothing was written, since there is nobody to ask.", remedy="Add --yes to write."
        )
    return answer.strip().lower() in ("y", "yes")
