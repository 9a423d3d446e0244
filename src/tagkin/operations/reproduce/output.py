"""Writes a report as one self-contained HTML page, with a CSV file per table beside it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Self
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined

from tagkin.filesystem.output_paths import OutputGuard, StrPath, write_output
from tagkin.maps.model import sanitize_text
from tagkin.metrics.intervals import Estimate
from tagkin.operations.reproduce.charts import render_chart
from tagkin.operations.reproduce.report import Report, format_estimate
from tagkin.tables.csv_escaping import write_csv

_PAGE_PREFIX = "<!DOCTYPE html>\n<!-- tagkin reproduce -->\n"


@dataclass(frozen=True)
class ReportFiles:
    """The checked paths of the page, and of the CSV files by table name."""

    page: Path
    tables: Mapping[str, Path]

    @classmethod
    def check(
        cls,
        path: StrPath,
        csv_columns: Mapping[str, Sequence[str]],
        inputs: Sequence[StrPath | None],
    ) -> Self:
        """Return the paths for the page `path`, or raise `InputError` if one must not be written.

        The user names at most the page, so only the files of an earlier report are replaced. A
        table is recognized by its leading `csv_columns`.
        """
        guard = OutputGuard(inputs)
        page = guard.check_file(path, (".html",), is_own_format=partial(_has_prefix, _PAGE_PREFIX))
        tables = {
            name: guard.check_file(
                page.with_name(f"{page.stem}-{name}.csv"),
                is_own_format=partial(_has_prefix, ",".join(columns)),
            )
            for name, columns in csv_columns.items()
        }
        return cls(page, tables)

    def write(self, report: Report) -> None:
        """Write the page and every table, so that none is left from an earlier report."""
        page = _PAGE_PREFIX + self._render_page(report)
        for name, path in self.tables.items():
            with (
                write_output(path) as temporary_path,
                temporary_path.open(
                    "w", encoding="utf-8", errors="backslashreplace", newline=""
                ) as file,
            ):
                write_csv(file, report.tables[name].header, report.tables[name].rows)
        with write_output(self.page) as temporary_path:
            temporary_path.write_bytes(page.encode())

    def _render_page(self, report: Report) -> str:
        environment = Environment(
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            finalize=lambda value: sanitize_text(value) if type(value) is str else value,
        )
        environment.filters |= {
            "chart": render_chart,
            "estimate_texts": format_estimate,
            "quote_file_name": lambda name: quote(os.fsencode(name), safe=""),
        }
        environment.tests["estimate"] = lambda value: isinstance(value, Estimate)
        template = files(__package__).joinpath("report.html").read_text("utf-8")
        return environment.from_string(template).render(
            report=report, table_paths=self.tables, version=version("tagkin")
        )


def _has_prefix(prefix: str, path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(prefix)) == prefix.encode()
