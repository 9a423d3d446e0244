"""`tagkin keywords`."""

from typing import TYPE_CHECKING, Annotated

import typer

from tagkin.cli.options import FormatOption, OutputFormat, inject_library
from tagkin.cli.output import (
    format_count,
    group_keywords_by_reason,
    print_csv,
    print_jsonl,
    print_note,
    print_table,
)

if TYPE_CHECKING:
    from tagkin.keywords.vocabulary import Vocabulary
    from tagkin.library import Library
    from tagkin.photo import Collection

_MAX_EXAMPLES = 5


@inject_library(features=False)
def run_command(
    library: Library,
    output_format: FormatOption = OutputFormat.TABLE,
    counts: Annotated[
        bool,
        typer.Option("--counts", help="List the keywords and whether each is learned."),
    ] = False,
) -> None:
    """Show each photo's keywords as read."""
    collection = library.keywords()
    vocabulary = library.vocabulary()
    if counts:
        _print_keywords(vocabulary, output_format)
    else:
        _print_photos(collection, output_format)
    _print_summary(collection, vocabulary)


def _print_photos(collection: Collection, output_format: OutputFormat) -> None:
    from tagkin.keywords.delimited import join_keywords

    photos, header = collection.photos, ("photo", "keywords")
    if output_format is OutputFormat.JSONL:
        print_jsonl({"photo": photo.path, "keywords": photo.keywords} for photo in photos)
    elif output_format is OutputFormat.CSV:
        print_csv(header, ((photo.path, join_keywords(photo.keywords)) for photo in photos))
    else:
        print_table(header, ((photo.path, "; ".join(photo.keywords)) for photo in photos))


def _print_keywords(vocabulary: Vocabulary, output_format: OutputFormat) -> None:
    header = ("keyword", "photos", "left_out")
    rows = [
        (keyword, n_photos, vocabulary.left_out.get(keyword))
        for keyword, n_photos in vocabulary.n_photos.most_common()
    ]
    if output_format is OutputFormat.JSONL:
        print_jsonl(dict(zip(header, row, strict=True)) for row in rows)
    elif output_format is OutputFormat.CSV:
        print_csv(header, rows)
    else:
        print_table(("keyword", "photos", "not learned, since it is"), rows)


def _print_summary(collection: Collection, vocabulary: Vocabulary) -> None:
    from tagkin.sources.advice import get_untagged_advice

    n_tagged = vocabulary.n_tagged
    print_note(
        f"{format_count(len(collection.photos), 'photo')}: {n_tagged:,} tagged, "
        f"{len(collection.photos) - n_tagged:,} untagged. "
        f"{format_count(len(vocabulary.keywords), 'keyword')} to learn."
    )
    by_reason = group_keywords_by_reason(vocabulary.left_out)
    for reason, keywords in by_reason.items():
        overflow_suffix = (
            f" and {len(keywords) - _MAX_EXAMPLES:,} more" if len(keywords) > _MAX_EXAMPLES else ""
        )
        print_note(
            f"Not learned ({reason}): {'; '.join(keywords[:_MAX_EXAMPLES])}{overflow_suffix}."
        )
    if by_reason.keys() - {"excluded", "private"}:
        print_note("To learn one of these, name it with --include.")
    for branch in vocabulary.unmatched:
        print_note(f"No keyword or branch is named {branch!r}.")
    if not n_tagged and not any(photo.unconfirmed for photo in collection.photos):
        print_note(get_untagged_advice(collection.kind))
