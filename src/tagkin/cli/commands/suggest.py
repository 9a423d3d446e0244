"""`tagkin suggest`."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from tagkin.cli.options import (
    FormatOption,
    MethodOption,
    OutputFormat,
    inject_library,
)
from tagkin.cli.output import format_count, print_csv, print_jsonl, print_note, print_table

if TYPE_CHECKING:
    from tagkin.library import Library
    from tagkin.operations.suggest import SuggestedKeyword, Suggestions

_MAX_WITHHELD_LISTED = 30


@inject_library(
    help="A directory, table, COCO file, app database or saved model to learn from.",
    vocabulary=True,
)
def run_command(
    library: Library,
    photos: Annotated[
        str | None,
        typer.Argument(metavar="PHOTOS", help="Photos to keyword. Default: the untagged ones."),
    ] = None,
    precision: Annotated[
        float | None,
        typer.Option(metavar="P", help="The expected share of correct suggestions. Default: 0.8."),
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(metavar="N", help="The N best per photo; with --precision, at most N."),
    ] = None,
    include_tagged: Annotated[bool, typer.Option("--all", help="Include tagged photos.")] = False,
    why: Annotated[bool, typer.Option("--why", help="Show each suggestion's evidence.")] = False,
    method: MethodOption = "coherent",
    output_format: FormatOption = OutputFormat.TABLE,
) -> None:
    """Learn SOURCE's keywords and suggest them for PHOTOS, or else its untagged photos."""
    suggestions = library.suggest(
        photos,
        precision=precision,
        top=top,
        method=method,
        include_tagged=include_tagged,
        evidence=3 if why else 0,
    )
    if output_format is OutputFormat.JSONL:
        print_jsonl(
            {
                "photo": suggestion.photo,
                "keywords": [_serialize_keyword(word, why) for word in suggestion.keywords],
            }
            for suggestion in suggestions
        )
    elif output_format is OutputFormat.CSV:
        print_csv(
            ["photo", "keyword", "probability", *["evidence", "reason"] * why],
            (
                [suggestion.photo, word.keyword, round(word.probability, 6)]
                + [";".join(word.evidence), word.reason] * why
                for suggestion in suggestions
                for word in suggestion.keywords
            ),
        )
    elif suggestions:
        print_suggestions(suggestions, why=why)
    print_summary(suggestions)


def print_suggestions(suggestions: Suggestions, *, why: bool = False) -> None:
    """Print a human-readable table. With `why`, each keyword has a row with its evidence."""
    if why:
        print_table(
            ["Photo", "Keyword", "Probability", "Because"],
            (
                [s.photo, w.keyword, w.probability, _format_evidence(w)]
                for s in suggestions
                for w in s.keywords
            ),
        )
        return
    print_table(
        ["Photo", "Suggested keywords"],
        (
            [s.photo, ", ".join(f"{w.keyword} {w.probability:.0%}" for w in s.keywords) or "-"]
            for s in suggestions
        ),
    )


def print_summary(suggestions: Suggestions) -> None:
    """Print the expected error count, advice and the withheld keywords on standard error."""
    if suggestions.precision is None:
        return
    probabilities = [word.probability for suggestion in suggestions for word in suggestion.keywords]
    if probabilities:
        print_note(
            f"{format_count(len(probabilities), 'keyword')} for "
            f"{sum(bool(suggestion.keywords) for suggestion in suggestions):,} of "
            f"{format_count(len(suggestions), 'photo')}; about "
            f"{len(probabilities) - sum(probabilities):,.0f} are expected to be wrong."
        )
        if 2 * sum(bool(suggestion.keywords) for suggestion in suggestions) < len(suggestions):
            print_note("For keywords on more photos, lower --precision or use --top 5 alone.")
    else:
        print_note(
            f"No keyword is sure enough for a precision of {suggestions.precision:g}. Keyword more "
            "photos, lower --precision, or ask for --top 5."
        )
    if paths := suggestions.photos_to_tag:
        print_note(
            f"To get more suggestions in {os.path.dirname(paths[0]) or 'this directory'}, tag "
            f"these {len(paths)} photos: {', '.join(map(os.path.basename, paths))}."
        )
    if withheld := suggestions.withheld:
        unlisted_count = len(withheld) - _MAX_WITHHELD_LISTED
        print_note(
            f"Withheld, as they fail on held-out photos: "
            f"{', '.join(withheld[:_MAX_WITHHELD_LISTED])}"
            + (
                f" and {unlisted_count:,} more, which `tagkin evaluate` lists."
                if unlisted_count > 0
                else "."
            )
        )


def _format_evidence(word: SuggestedKeyword) -> str:
    return f"{word.reason} {', '.join(map(os.path.basename, word.evidence))}".strip()


def _serialize_keyword(word: SuggestedKeyword, why: bool) -> dict[str, object]:
    fields = {"keyword": word.keyword, "probability": round(word.probability, 6)}
    evidence = {
        "evidence": word.evidence,
        "evidence_kind": word.evidence_kind,
        "reason": word.reason,
    }
    return {**fields, **evidence} if why else fields
