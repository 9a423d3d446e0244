"""Dispatch to the reader for a table format, by file extension."""

import os
from pathlib import Path

from tagkin.photo import TableOptions
from tagkin.tables import delimited, label_formats, records
from tagkin.tables.headers import TableSchema, create_photo_table_schema
from tagkin.tables.table import Table

XLSX_SUFFIXES = (".xlsx", ".xlsm")
DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")


def is_delimited_path(path: Path) -> bool:
    """Return whether `path` has one of the usual suffixes of delimited text, or none."""
    return path.suffix.lower() in (*DELIMITED_SUFFIXES, "")


def read_table(
    path: str | os.PathLike[str],
    schema: TableSchema | None = None,
    options: TableOptions | None = None,
) -> Table:
    """Read the table at `path`. `schema` (default: photos) detects its header and separator."""
    path = Path(os.path.abspath(os.path.expanduser(path)))
    options = options or TableOptions()
    table = _read_by_suffix(path, schema or create_photo_table_schema(options), options)
    table.options = options
    return table


def _read_by_suffix(path: Path, schema: TableSchema, options: TableOptions) -> Table:
    label_formats.check_file_format(path)
    match path.suffix.lower():
        case suffix if suffix in XLSX_SUFFIXES:
            from tagkin.tables.workbooks import read_workbook

            return read_workbook(path, schema, options)
        case ".xls" | ".xlsb" | ".ods":
            from tagkin.tables.calamine_workbooks import read_calamine_workbook

            return read_calamine_workbook(path, schema, options)
        case ".parquet" | ".pq":
            return records.read_parquet(path)
        case ".jsonl" | ".ndjson":
            return records.read_json_lines(path)
        case ".json":
            return records.build_json_table(path, records.load_json(path))
        case ".xml" | ".xmp":
            return label_formats.read_cvat_xml(path)
        case _:
            return delimited.read_delimited(path, schema)
