"""`tagkin review`."""

from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from tagkin.cli.options import inject_library
from tagkin.cli.output import print_note

if TYPE_CHECKING:
    from tagkin.library import Library


@inject_library(vocabulary=True)
def run_command(
    library: Library,
    photos: Annotated[
        str | None,
        typer.Argument(metavar="PHOTOS", help="The only photos to work on. Default: all."),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="Default: a free port.")
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
) -> None:
    """Review suggestions in a browser."""
    from tagkin.web.address import open_in_browser, open_listener

    with (
        suppress(KeyboardInterrupt),
        open_listener(port) as (listener, address),
        library.review(photos, incremental=True) as review,
    ):
        print(address.url, flush=True)
        print_note("Keep this address to yourself. Every decision is stored at once; Ctrl+C stops.")
        with nullcontext() if no_browser else open_in_browser(address):
            from tagkin.web.server import serve_review

            serve_review(review, listener, address)
