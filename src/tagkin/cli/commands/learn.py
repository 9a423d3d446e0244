"""`tagkin learn`."""

from typing import TYPE_CHECKING, Annotated

import typer

from tagkin.cli.options import inject_library
from tagkin.cli.output import escape_control_characters, format_count

if TYPE_CHECKING:
    from tagkin.library import Library


@inject_library(vocabulary=True)
def run_command(
    library: Library,
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE", help="The model file.")],
    exact_context: Annotated[
        bool,
        typer.Option("--exact-context", help="Store unrounded times and coordinates."),
    ] = False,
) -> None:
    """Save a model, for use as the SOURCE of `suggest`."""
    model = library.learn(output, exact_context=exact_context)
    print(
        f"Saved {escape_control_characters(model.path)}: "
        f"{format_count(len(model.keywords), 'keyword')}, learned from "
        f"{format_count(model.n_photos, 'photo')}."
    )
