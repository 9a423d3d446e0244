"""The SOURCE argument and the options that commands share."""

import annotationlib
import inspect
from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tagkin.apps.profiles import APP_NAMES
from tagkin.cli.output import format_choices
from tagkin.concepts.methods import METHODS as DISTANCE_METHODS
from tagkin.features import DEFAULT_FEATURES, FEATURE_NAMES

if TYPE_CHECKING:
    from tagkin.library import Library


# A copy of the registry's keys, because importing it loads NumPy, which would slow `--help`.
# A test checks that they match.
ANNOTATION_METHODS = (
    *("coherent", "sdf", "sdf-pca", "svm", "svm-uncalibrated"),
    *("logistic", "zero-shot"),
)


class OutputFormat(StrEnum):
    """The output formats of a list of results."""

    TABLE = "table"
    JSONL = "jsonl"
    CSV = "csv"


FormatOption = Annotated[
    OutputFormat, typer.Option("--format", case_sensitive=False, help="The output format.")
]
MethodOption = Annotated[
    str, typer.Option(metavar="|".join(ANNOTATION_METHODS), help="The annotator.")
]
DistanceMethodOption = Annotated[
    str, typer.Option(metavar="|".join(DISTANCE_METHODS), help="The distance measure.")
]

_READING_OPTIONS: dict[str, tuple[Any, Any]] = {
    "exclude": (
        list[str] | None,
        typer.Option(metavar="KEYWORD", help="Neither learn nor export this branch. Repeatable."),
    ),
    "include": (
        list[str] | None,
        typer.Option(
            metavar="KEYWORD", help="Learn a keyword that is excluded by default. Repeatable."
        ),
    ),
    "thesaurus": (
        str | None,
        typer.Option(metavar="FILE", help="Learn only this word list's or SKOS file's terms."),
    ),
    "thesaurus_language": (
        str | None,
        typer.Option(metavar="TAG", help="The language of preferred terms."),
    ),
    "folder_names": (
        bool | None,
        typer.Option(
            "--folder-names/--no-folder-names",
            show_default=False,
            help="Use directory names as keywords.",
        ),
    ),
    "app": (
        str | None,
        typer.Option("--app", metavar="APP", help=f"{format_choices(APP_NAMES)}."),
    ),
}
_FEATURE_OPTIONS: dict[str, tuple[Any, Any]] = {
    "features": (
        str | None,
        typer.Option(
            metavar="NAMES",
            help=f"Comma-separated: {', '.join(FEATURE_NAMES)}. "
            f"Default: {','.join(DEFAULT_FEATURES)}.",
        ),
    ),
    "device": (
        str | None,
        typer.Option(metavar="NAME", help="auto (default), cpu, gpu, cuda or mps."),
    ),
}
_CLUSTER_OPTIONS: dict[str, tuple[Any, Any]] = {
    "cluster": (
        str | None,
        typer.Option(metavar="tls://HOST:PORT", help="A Dask scheduler; tcp:// is unencrypted."),
    )
}
_TABLE_OPTIONS: dict[str, tuple[Any, Any]] = {
    name: (
        list[str] | None if name == "keyword_columns" else str | None,
        typer.Option(flag, metavar=metavar, help=text),
    )
    for name, flag, metavar, text in (
        ("photo_column", "--photo-column", "NAME", "The photo column, by name or letter."),
        ("keyword_columns", "--keyword-column", "NAME", "A keyword column. Repeatable."),
        ("image_directory", "--image-directory", "PATH", "The photos' directory."),
        ("separator", "--separator", "TEXT", "Separates keywords."),
        ("level_separator", "--level-separator", "TEXT", "Separates hierarchy levels."),
        ("sheet", "--sheet", "NAME", "The worksheet."),
    )
}
_VOCABULARY_OPTIONS: dict[str, tuple[Any, Any]] = {
    "vocabulary": (
        str | None,
        typer.Option(
            metavar="NAME",
            help="Additional keywords: builtin[:de|fr|es], a word list, or none.",
        ),
    )
}
SHARED_OPTIONS = (
    *_VOCABULARY_OPTIONS,
    *_FEATURE_OPTIONS,
    *_CLUSTER_OPTIONS,
    *_READING_OPTIONS,
    *_TABLE_OPTIONS,
)


def inject_library(
    metavar: str = "SOURCE",
    help: str = "A directory, table, COCO file, app database or Immich URL.",
    *,
    reading: bool = True,
    features: bool = True,
    cluster: bool = False,
    tables: bool = True,
    vocabulary: bool = False,
    device: bool = True,
    leading_arguments: tuple[str, ...] = (),
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return a decorator that replaces a command's `library` parameter with CLI parameters.

    The decorated command takes a source argument and the selected groups of shared options. The
    library is opened from them, and closed when the command ends. The command's own
    `leading_arguments` precede the source.
    """
    shared_options = {
        **(_VOCABULARY_OPTIONS if vocabulary else {}),
        **(_FEATURE_OPTIONS if features else {}),
        **(_CLUSTER_OPTIONS if cluster else {}),
        **(_READING_OPTIONS if reading else {}),
        **(_TABLE_OPTIONS if tables else {}),
    }
    if not device:
        del shared_options["device"]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        def run_with_library(source: str, **arguments: Any) -> None:
            options = {
                name: value for name in shared_options if (value := arguments.pop(name)) is not None
            }
            with open_library(source, **options) as library:
                command(library, **arguments)

        # `Library` is slow to import, so commands import it only under `TYPE_CHECKING`.
        signature = inspect.signature(command, annotation_format=annotationlib.Format.FORWARDREF)
        parameters = [
            _create_parameter("source", Annotated[str, typer.Argument(metavar=metavar, help=help)]),
            *(
                _create_parameter(name, parameter.annotation, parameter.default)
                for name, parameter in list(signature.parameters.items())[1:]
            ),
            *(
                _create_parameter(name, Annotated[value_type, option], None)
                for name, (value_type, option) in shared_options.items()
            ),
        ]
        parameters.sort(key=lambda parameter: parameter.name not in leading_arguments)
        run_with_library.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run_with_library.__annotations__ = {
            parameter.name: parameter.annotation for parameter in parameters
        }
        run_with_library.__doc__ = command.__doc__
        return run_with_library

    return decorate


def open_library(source: str, **options: Any) -> Library:
    """Open `source` with a reporter that writes to standard error."""
    from tagkin.cli.terminal import TerminalReporter
    from tagkin.library import Library

    return Library.open(source, reporter=TerminalReporter(), **options)


def _create_parameter(
    name: str, annotation: Any, default: Any = inspect.Parameter.empty
) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )
