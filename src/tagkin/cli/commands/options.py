"""`tagkin options`."""

from typing import TYPE_CHECKING, Annotated

import typer

from tagkin.cli.options import inject_library
from tagkin.cli.output import escape_control_characters, print_note

if TYPE_CHECKING:
    from tagkin.library import Library


@inject_library("LIBRARY", vocabulary=True, device=False)
def run_command(
    library: Library,
    forget: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Forget one, such as exclude. Repeatable."),
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Forget all options.")] = False,
    standalone: Annotated[
        bool | None,
        typer.Option(
            "--standalone/--no-standalone",
            show_default=False,
            help="Make a subdirectory a separate library.",
        ),
    ] = None,
) -> None:
    """Show or change a library's remembered options."""
    from tagkin.workspace.libraries.settings import format_options

    if standalone is not None:
        library.set_standalone(standalone)
    if clear or forget:
        library.forget_options(None if clear else forget)
    library.remember_options()
    if options := library.read_options():
        print(escape_control_characters(format_options(options)))
    else:
        print_note(f"{library.root} remembers no options.")
