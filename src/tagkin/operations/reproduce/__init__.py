"""The `reproduce` command: runs a paper's experiments on a collection and writes a report."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING

from tagkin.errors import InputError
from tagkin.filesystem.input_files import resolve_input_path
from tagkin.workspace.workspace import Workspace

if TYPE_CHECKING:
    from tagkin.operations.reproduce.report import Report

type StrPath = str | os.PathLike[str]

_MAX_SEED_COUNT = 100


def reproduce_mei(
    workspace: Workspace, path: StrPath | None, *, test: StrPath | None, seed_count: int
) -> Report:
    """Run Experiments I and II of Mei et al., and write the report to `path` unless it is None."""
    from tagkin.operations.reproduce.mei import CSV_COLUMNS, create_report

    _check_seed_count(seed_count)
    return _run_and_write(
        lambda: create_report(workspace, test, seed_count),
        path,
        CSV_COLUMNS,
        [workspace.source, test],
    )


def reproduce_nakamura(
    workspace: Workspace, path: StrPath | None, *, ratings: StrPath | None, seed_count: int
) -> Report:
    """Run the experiments of Nakamura and Babaguchi, and write the report to `path`, if any."""
    from tagkin.operations.reproduce.nakamura import CSV_COLUMNS, create_report
    from tagkin.tables.ratings import read_ratings

    _check_seed_count(seed_count)
    ratings_file = None if ratings is None else resolve_input_path(ratings)
    rated_pairs = [] if ratings_file is None else read_ratings(ratings_file)
    return _run_and_write(
        lambda: create_report(workspace, rated_pairs, seed_count),
        path,
        CSV_COLUMNS,
        [workspace.source, ratings_file],
    )


def _check_seed_count(seed_count: int) -> None:
    if not (isinstance(seed_count, Integral) and 1 <= seed_count <= _MAX_SEED_COUNT):
        raise InputError(
            f"The number of seeds must be from 1 to {_MAX_SEED_COUNT}, not {seed_count!r}."
        )


def _run_and_write(
    create_report: Callable[[], Report],
    path: StrPath | None,
    csv_columns: Mapping[str, Sequence[str]],
    inputs: Sequence[StrPath | None],
) -> Report:
    from tagkin.operations.reproduce.output import ReportFiles

    if path is None:
        return create_report()
    files = ReportFiles.check(path, csv_columns, inputs)
    report = create_report()
    # The experiments take minutes, in which a file may have appeared.
    files = ReportFiles.check(files.page, csv_columns, inputs)
    files.write(report)
    return replace(report, files=(files.page, *files.tables.values()))
