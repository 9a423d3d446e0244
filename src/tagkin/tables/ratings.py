"""Reader for human word-similarity ratings: MEN, SimLex-999 or a user's own table."""

import math
import os
import re
from collections.abc import Sequence

from tagkin.errors import InputError
from tagkin.keywords import normalize_keyword
from tagkin.keywords.lists import find_keyword_error
from tagkin.tables.headers import TableSchema
from tagkin.tables.reader import read_table
from tagkin.tables.table import Table

_WORD_COLUMN_NAMES = (
    *(("a", "b"), ("word1", "word2"), ("worda", "wordb"), ("keyword1", "keyword2")),
    *(("keyword", "other"), ("concept1", "concept2"), ("term1", "term2"), ("w1", "w2")),
)
_SCORE_COLUMN_NAMES = (
    "score",
    "simlex999",
    "similarity",
    "relatedness",
    "rating",
    "human",
    "mean",
    "sim",
)
_DISTANCE_COLUMN_NAMES = ("distance", "dissimilarity")
_NUMBER = re.compile(r"[-+−]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?")  # noqa: RUF001
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def _is_record(row: Sequence[str]) -> bool:
    cells = [cell.strip() for cell in row if cell.strip()]
    return len(cells) >= 3 and any(map(_NUMBER.fullmatch, cells))


_SCHEMA = TableSchema(
    frozenset(_SCORE_COLUMN_NAMES + _DISTANCE_COLUMN_NAMES).union(*_WORD_COLUMN_NAMES),
    _is_record,
    "\t;,| ",
)


def read_ratings(path: str | os.PathLike[str]) -> list[tuple[str, str, float]]:
    """Return `(word, word, score)` triples, where a higher score means more similar.

    Values in a `distance` or `dissimilarity` column are negated.
    """
    table = read_table(path, _SCHEMA)
    (first_column, second_column), score_column = _find_columns(table)
    sign = -1 if score_column == table.find_column(*_DISTANCE_COLUMN_NAMES) else 1
    column_count = len(table.header) or 3
    scores = table.get_texts(score_column)
    commas_are_decimal = any("," in score and not _THOUSANDS.fullmatch(score) for score in scores)
    ratings = []
    for row, (a, b, score) in enumerate(
        zip(table.get_texts(first_column), table.get_texts(second_column), scores, strict=True)
    ):
        if "".join(table.rows[row][0]).startswith("#") and not _NUMBER.fullmatch(score):
            continue
        if any(table.rows[row][column_count:]) or not (
            normalize_keyword(a) and normalize_keyword(b) and _NUMBER.fullmatch(score)
        ):
            raise table.create_error(
                row,
                f"{a[:40]!r}, {b[:40]!r} and {score[:40]!r} are not two words and a score, or the "
                "row has more cells than the others.",
                "Correct or delete the row.",
            )
        if "," in score and not commas_are_decimal:
            raise table.create_error(
                row, f"the comma in {score!r} is unclear.", "Use a decimal point."
            )
        value = float(score.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        if (
            problem := find_keyword_error(a)
            or find_keyword_error(b)
            or (math.isinf(value) and "the score is too large")
        ):
            raise table.create_error(row, f"{problem}.")
        ratings.append((normalize_keyword(a), normalize_keyword(b), sign * value))
    if not ratings:
        raise _create_no_ratings_error(table)
    return ratings


def _find_columns(table: Table) -> tuple[list[int], int]:
    """Return the two word columns and the score column, found by name or else by content."""
    nonempty_cells = {
        c: cells
        for c in range(table.column_count)
        if (cells := list(filter(None, table.get_texts(c))))
    }
    numeric_columns = [
        column
        for column, cells in nonempty_cells.items()
        if sum(1 for cell in cells if _NUMBER.fullmatch(cell)) > len(cells) / 2
    ]
    named_pairs = (
        [c for c in map(table.find_column, pair) if c is not None] for pair in _WORD_COLUMN_NAMES
    )
    word_columns = next((pair for pair in named_pairs if len(pair) == 2), None)
    word_columns = (
        word_columns or [column for column in nonempty_cells if column not in numeric_columns][:2]
    )
    score_column = table.find_column(*_SCORE_COLUMN_NAMES, *_DISTANCE_COLUMN_NAMES)
    if score_column is None:
        candidates = [column for column in numeric_columns if column not in word_columns]
        if len(candidates) > 1:
            raise InputError(
                f"{table.path} has several columns of numbers.",
                remedy="Name the column to use `score`, in a header such as `a,b,score`.",
            )
        score_column = candidates[0] if candidates else None
    if score_column is None or len(word_columns) < 2:
        raise _create_no_ratings_error(table)
    return word_columns, score_column


def _create_no_ratings_error(table: Table) -> InputError:
    return InputError(
        f"{table.path} holds no ratings.",
        remedy="Write two words and a score on each line, below a header such as `a,b,score`.",
    )
