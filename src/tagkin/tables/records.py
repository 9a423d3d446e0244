"""Readers for record formats, whose fields may be lists: JSON, JSON Lines and Parquet."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from tagkin.errors import InputError
from tagkin.filesystem.file_types import is_photo_name
from tagkin.filesystem.input_files import (
    MAX_FILE_BYTES,
    create_json_decoder,
    decode_json,
    guard_file_read,
    open_text,
)
from tagkin.tables.annotation_json import (
    extract_indicated_labels,
    extract_labels,
    is_label_group,
    simplify_label_studio_task,
)
from tagkin.tables.delimited import iter_lines
from tagkin.tables.headers import KEYWORD_COLUMN_NAMES
from tagkin.tables.label_formats import check_json_format
from tagkin.tables.table import (
    MAX_CELLS,
    MAX_ROWS,
    NON_TEXT_SENTINEL,
    Cell,
    Row,
    ScoredItem,
    Table,
    create_size_error,
)

_MAX_DEPTH = 3


def load_json(path: Path) -> Any:
    """Load a JSON document without COCO's segmentations and keypoints, to save memory."""

    def drop_geometry(entry: dict[str, Any]) -> dict[str, Any]:
        if "image_id" in entry:
            entry.pop("segmentation", None)
            entry.pop("keypoints", None)
        return entry

    with open_text(path) as file:
        return decode_json(create_json_decoder(drop_geometry), file.read(), path)


def build_json_table(path: Path, document: Any) -> Table:
    """Build a table from a parsed JSON document.

    `document` is a list of records, an object that contains one such list, or a mapping from photo
    paths to keywords.
    """
    if isinstance(document, dict):
        for record in (document, next(iter(document.values()), None)):
            check_json_format(path, record)
        lists = [value for value in document.values() if _is_record_list(value)]
        if any(map(is_photo_name, document)):
            document = [
                {"photo": name, **(value if isinstance(value, dict) else {"keywords": value})}
                for name, value in document.items()
            ]
        elif len(lists) == 1:
            document = lists[0]
    if not isinstance(document, list):
        raise InputError(
            f"{path} is neither a COCO file (with `images`, `annotations` and `categories`) nor "
            'a list of records such as {"photo": "a.jpg", "keywords": ["dog"]}.'
        )
    return _build_record_table(path, "record", enumerate(document, 1))


def read_json_lines(path: Path) -> Table:
    decoder = create_json_decoder()
    with open_text(path) as file:
        if "".join(file.read(256).split()).startswith("[{"):  # Not lines, but one JSON list.
            return build_json_table(path, load_json(path))
        file.seek(0)
        records = (
            (number, decode_json(decoder, line.rstrip("\n"), path, number))
            for number, line in enumerate(iter_lines(path, file), 1)
            if not line.isspace()
        )
        return _build_record_table(path, "line", records)


def read_parquet(path: Path) -> Table:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError as error:
        raise InputError(
            f"Reading {path} needs PyArrow.",
            remedy="Install tagkin[parquet], or save the table as CSV.",
        ) from error
    try:
        with guard_file_read(path), pq.ParquetFile(path) as file:
            metadata = file.metadata
            groups = map(metadata.row_group, range(metadata.num_row_groups))
            if (
                metadata.num_rows > min(MAX_ROWS, MAX_CELLS // max(metadata.num_columns, 1))
                or sum(group.total_byte_size for group in groups) > MAX_FILE_BYTES
            ):
                raise create_size_error(path)
            records = (record for batch in file.iter_batches(4096) for record in batch.to_pylist())
            return _build_record_table(path, "row", enumerate(records, 1))
    except (pa.ArrowException, UnicodeDecodeError, OverflowError) as error:
        raise InputError(
            f"{path} is damaged or no Parquet file.", remedy="Export the file again."
        ) from error


def _is_record_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _build_record_table(path: Path, row_unit: str, records: Iterable[tuple[int, Any]]) -> Table:
    columns: dict[str, int] = {}

    def iter_rows() -> Iterator[tuple[int, Row]]:
        for number, record in records:
            if not isinstance(record, dict):
                raise InputError(
                    f"{path}, {row_unit} {number}: this is no record.",
                    remedy='Write each record like {"photo": "a.jpg", "keywords": ["dog"]}.',
                )
            if not columns:
                check_json_format(path, record)
            cells = {
                columns.setdefault(name, len(columns)): cell
                for name, cell in _flatten_record(simplify_label_studio_task(record))
            }
            yield number, tuple([cells.get(column, "") for column in range(len(columns))])

    table = Table(path, [], row_unit)
    table.extend(iter_rows())
    table.header = list(columns)
    return table


def _flatten_record(
    record: dict[str, Any], prefix: str = "", depth: int = 0
) -> Iterator[tuple[str, Cell]]:
    """Yield `(column name, cell)` pairs. Nested fields get dotted names such as `image.path`."""
    for name, value in record.items():
        if is_label_group(value):
            yield prefix + name, tuple(_format_list_item(value))
        elif (
            name.casefold() in KEYWORD_COLUMN_NAMES
            and (labels := extract_indicated_labels(value)) is not None
        ):
            yield prefix + name, tuple(labels)
        elif isinstance(value, dict) and depth < _MAX_DEPTH:
            yield from _flatten_record(value, f"{prefix}{name}.", depth + 1)
        elif isinstance(value, list):
            yield prefix + name, tuple(chain.from_iterable(map(_format_list_item, value)))
        else:
            yield prefix + name, _format_value(value)


def _format_list_item(value: Any) -> list[str]:
    labels = extract_labels(value) if isinstance(value, dict) else None
    if labels is None:
        return [_format_value(value)]
    if probability := _format_value(value.get("probability")):
        return [ScoredItem.create(label, probability) for label in labels]
    return labels


def _format_value(value: Any) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.15g}" if value == value else ""
        case bytes() | list() | dict() | tuple():
            return NON_TEXT_SENTINEL
        case _:
            return str(value)
