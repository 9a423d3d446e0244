"""Conversion of a table to photos and their keywords."""

from collections import defaultdict

from tagkin.capture import Capture, merge_captures
from tagkin.keywords.lists import deduplicate_keywords
from tagkin.photo import Photo
from tagkin.reporting import Reporter
from tagkin.tables.capture_columns import read_row_captures
from tagkin.tables.keyword_columns import read_keyword_layout
from tagkin.tables.photo_paths import find_photo_column, resolve_photo_paths
from tagkin.tables.table import Table


def read_photo_table(table: Table, reporter: Reporter, *, with_keywords: bool) -> list[Photo]:
    """Return one photo per distinct path, in row order, without checking that files exist."""
    for note in table.notes:
        reporter.note(note)
    paths = resolve_photo_paths(table, reporter)
    if not with_keywords:
        return [Photo(path) for path in dict.fromkeys(paths) if path]
    column = find_photo_column(table)
    table, paths = drop_annotation_rows(table, column, paths)
    keywords = read_keyword_layout(table, column, reporter).row_keywords

    keywords_by_path: dict[str, tuple[str, ...]] = {}
    extra_keywords: dict[str, list[str]] = defaultdict(list)
    for row, (path, words) in enumerate(zip(paths, keywords, strict=True)):
        if path is None:
            if words:
                raise table.create_error(
                    row, f"the keyword {words[0]!r} has no photo.", "Name the photo in every row."
                )
        elif path in keywords_by_path:
            extra_keywords[path] += words
        else:
            keywords_by_path[path] = words
    keywords_by_path.update(
        {
            path: deduplicate_keywords([*keywords_by_path[path], *words])
            for path, words in extra_keywords.items()
        }
    )
    if (row_captures := read_row_captures(table, reporter)) is None:
        return list(map(Photo, keywords_by_path, keywords_by_path.values(), strict=True))
    captures: dict[str | None, Capture] = {}
    for path, capture in zip(paths, row_captures, strict=True):
        captures[path] = merge_captures([captures[path], capture]) if path in captures else capture
    return [
        Photo(path, words, (), (), (), *captures[path]) for path, words in keywords_by_path.items()
    ]


def drop_annotation_rows(
    table: Table, photo_column: int, paths: list[str | None]
) -> tuple[Table, list[str | None]]:
    """Return `table` and `paths` without the totals and comments in `photo_column`."""
    if None not in paths:
        return table, paths
    names = table.get_texts(photo_column)
    rows = {row for row, path in enumerate(paths) if path is None and names[row]}
    return table.drop_rows(rows), [path for row, path in enumerate(paths) if row not in rows]
