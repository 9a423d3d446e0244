"""`tagkin evaluate`."""

from dataclasses import asdict, astuple, fields
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from tagkin.cli.confusion import print_confusion_matrix
from tagkin.cli.options import MethodOption, inject_library
from tagkin.cli.output import format_count, print_json, print_table

if TYPE_CHECKING:
    from tagkin.library import Library
    from tagkin.operations.evaluate.scores import Evaluation

_SCORE_LABELS = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "micro_f1": "Micro F1",
    "map": "Mean average precision",
    "n_plus": "Keywords found at least once",
    "best_50_precision": "Precision of the best 50",
    "best_50_recall": "Recall of the best 50",
}


class OutputFormat(StrEnum):
    """The output formats of the evaluation scores."""

    TABLE = "table"
    JSON = "json"


@inject_library()
def run_command(
    library: Library,
    test: Annotated[
        str | None,
        typer.Option(metavar="SOURCE", help="Photos to test on. Default: held-out shoots."),
    ] = None,
    method: MethodOption = "coherent",
    against: Annotated[
        str | None,
        typer.Option(metavar="METHOD", help="A method to compare with: its scores, and RCC."),
    ] = None,
    top: Annotated[
        int | None, typer.Option(metavar="N", help="Keywords for each photo. Default: 5.")
    ] = None,
    precision: Annotated[
        float | None,
        typer.Option(metavar="P", help="Score the keywords at this precision instead."),
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", help="Seeds the held-out shoots and the fit.")
    ] = 0,
    plot: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Draw precision-recall and calibration: PNG, SVG, PDF."),
    ] = None,
    output_format: Annotated[
        OutputFormat,
        typer.Option("--format", case_sensitive=False, help="How to print the scores."),
    ] = OutputFormat.TABLE,
) -> None:
    """Score an annotator, overall and for each keyword."""
    from tagkin.filesystem.output_content import FIGURE_SUFFIXES
    from tagkin.filesystem.output_paths import check_output_path

    inputs = library.source, test
    plot_file = None if plot is None else check_output_path(plot, FIGURE_SUFFIXES, inputs=inputs)
    result = library.evaluate(
        test, method=method, against=against, top=top, precision=precision, seed=seed
    )
    if plot_file:
        result.plot(plot_file)
    if output_format is OutputFormat.TABLE:
        _print_tables(result)
        if result.confusion:
            print_confusion_matrix(result.confusion)
        return
    scores = {field.name: getattr(result, field.name) for field in fields(result) if field.repr}
    scores["promises"] = list(map(asdict, result.promises))
    scores["regimes"] = list(map(asdict, result.regimes))
    scores["keywords"] = list(map(asdict, result.keywords))
    if result.against_scores:
        scores["against_scores"] = asdict(result.against_scores)
    if result.confusion:
        scores |= {"accuracy": result.accuracy, "confusion": asdict(result.confusion)}
    print_json({name: value for name, value in scores.items() if value is not None})


def _print_tables(result: Evaluation) -> None:
    print_table(
        ["Keyword", "Photos", "Precision", "Recall", "Average precision", "Predicted by"],
        (
            [
                score.keyword,
                score.n_photos,
                score.precision,
                score.recall,
                score.average_precision,
                "withheld" if score.withheld else ", ".join(score.predictors),
            ]
            for score in result.keywords
        ),
    )
    print(
        f"\n{result.method} on {format_count(result.n_photos, 'photo')} and "
        f"{format_count(result.n_keywords, 'keyword')}:\n"
    )
    _print_overall_scores(result)
    if result.promises:
        print()
        print_table(
            ["Precision asked", "Delivered", "Recall", "Suggestions"],
            (
                [target.asked, target.delivered, target.recall, target.n_suggestions]
                for target in result.promises
            ),
        )
    if result.regimes:
        print()
        print_table(
            ["Photo from", "Photos", "Precision asked", "Delivered", "Recall", "Suggestions"],
            (
                [score.regime, score.n_photos, *astuple(target)]
                for score in result.regimes
                for target in score.promises
            ),
        )


def _print_overall_scores(result: Evaluation) -> None:
    columns = [result, result.against_scores] if result.against_scores else [result]
    print_table(
        ["Score", result.method, result.against] if result.against else ["Score", "Value"],
        (
            [label, *(getattr(scores, name) for scores in columns)]
            for name, label in _SCORE_LABELS.items()
        ),
    )
    if result.rcc_interval:
        low, high = result.rcc_interval
        print(
            f"\nRCC against {result.against}: {result.rcc:.3f} "
            f"(95% interval {low:.3f} to {high:.3f}). RCC ties: {result.rcc_ties:.3f}."
        )
