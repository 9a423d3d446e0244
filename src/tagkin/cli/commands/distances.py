"""`tagkin distances`."""

import io
import sys
from dataclasses import asdict
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tagkin.cli.options import inject_library
from tagkin.cli.output import (
    format_choices,
    format_count,
    group_keywords_by_reason,
    print_csv,
    print_json,
    print_jsonl,
    print_note,
    print_table,
)
from tagkin.concepts.methods import METHODS, PAPER_SETTINGS
from tagkin.tables.csv_escaping import write_csv

if TYPE_CHECKING:
    from tagkin.concepts.table import DistanceTable
    from tagkin.library import Library
    from tagkin.operations.distances.agreement import Interval, JcnAgreement, RatingAgreement


_PRESET_HELP = (
    "adaptive with K {n_codes}, prior {prior:g}, beta {beta:g}, epsilon {epsilon:g}.".format(
        **PAPER_SETTINGS
    )
)


class OutputFormat(StrEnum):
    """The output formats of keyword pairs and agreement scores."""

    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    JSONL = "jsonl"


@inject_library()
def run_command(
    library: Library,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"{format_choices(METHODS)}. Default: fused."),
    ] = None,
    against: Annotated[
        str | None,
        typer.Option(metavar="jcn|RATINGS", help="Score the distances instead."),
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(metavar="paper", help=_PRESET_HELP),
    ] = None,
    beta: Annotated[
        float | None, typer.Option(help="The weighting exponent, from 0 to inf.")
    ] = None,
    epsilon: Annotated[
        float | None, typer.Option(help="Added to distances before weighting.")
    ] = None,
    codes: Annotated[int | None, typer.Option(metavar="K", help="The codebook size.")] = None,
    prior: Annotated[
        float | None, typer.Option(help="The Dirichlet prior, from 1. Default: estimated.")
    ] = None,
    output_format: Annotated[
        OutputFormat,
        typer.Option("--format", case_sensitive=False, help="The output format."),
    ] = OutputFormat.TABLE,
) -> None:
    """List keyword pairs, nearest first, with the weights of their views."""
    settings: dict[str, Any] = {"beta": beta, "epsilon": epsilon, "n_codes": codes, "prior": prior}
    if against is None:
        if output_format is OutputFormat.JSON:
            raise typer.BadParameter("json is for --against. List pairs as jsonl or csv.")
        _print_pairs(library.distances(method, preset=preset, **settings), output_format)
    else:
        _print_scores(
            library.evaluate_distances(against, method, preset=preset, **settings), output_format
        )


def _print_pairs(table: DistanceTable, output_format: OutputFormat) -> None:
    header = ["a", "b", "distance", *table.views]
    if output_format is OutputFormat.CSV:
        # For speed with millions of pairs, escape each keyword once and format a row in one call.
        line_format = "%s,%s" + ",%.7g" * len(header[2:]) + "\n"
        print_csv(header, [])
        sys.stdout.writelines(
            map(
                line_format.__mod__, table.iter_records(list(map(_format_csv_cell, table.keywords)))
            )
        )
    elif output_format is OutputFormat.JSONL:
        print_jsonl(pair._asdict() for pair in table.pairs())
    elif len(table.keywords) > 1:
        # Use significant digits: three decimals would round the paper's small divergences to 0.
        records = table.iter_records(table.keywords)
        print_table(header, ((a, b, f"{d:#.3g}", *weights) for a, b, d, *weights in records))

    for reason, keywords in sorted(group_keywords_by_reason(table.left_out).items()):
        keyword_count = format_count(len(keywords), "keyword")
        print_note(f"No distances for {keyword_count} ({reason}): {', '.join(keywords)}")
    if len(table.keywords) < 2:
        print_note("There are no pairs yet: distances need two keywords with five photos each.")


def _format_csv_cell(keyword: str) -> str:
    text = io.StringIO()
    write_csv(text, [keyword], [])
    return text.getvalue()[:-1]


def _print_scores(scores: JcnAgreement | RatingAgreement, output_format: OutputFormat) -> None:
    from tagkin.operations.distances.agreement import JcnAgreement

    if output_format in (OutputFormat.JSON, OutputFormat.JSONL):
        print_json(asdict(scores))
        return
    rows: list[tuple[str, float, Interval | None, int]]
    if isinstance(scores, JcnAgreement):
        rows = [("ccj", scores.ccj, scores.interval, scores.n_pairs)]
        summary = f"WordNet lacks {format_count(len(scores.missing_words), 'keyword')}."
    else:
        rows = [("spearman", scores.spearman, scores.interval, scores.n_pairs)]
        summary = f"{scores.n_pairs:,} of {scores.n_ratings:,} rated pairs have distances."
        if scores.mean_rank is not None:
            rows += [("mean_rank", scores.mean_rank, scores.mean_rank_interval, scores.n_similar)]
            summary += f" mean_rank is where those rated similar lie among {scores.n_ranked:,}."
    (print_csv if output_format is OutputFormat.CSV else print_table)(
        ["measure", "value", "low", "high", "pairs"],
        [(name, value, *(interval or (None, None)), n) for name, value, interval, n in rows],
    )
    print_note(f"low and high bound a 95% interval. {summary}")
