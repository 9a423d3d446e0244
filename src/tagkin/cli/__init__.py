"""The `tagkin` command line: argument parsing, calls to `Library`, and output formatting."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from tagkin.errors import TagkinError

COMMANDS = (
    *("demo", "keywords", "scan", "suggest", "learn", "evaluate", "review", "apply", "undo"),
    *("watch", "status", "options", "export", "distances", "related", "search", "map", "audit"),
    "reproduce",
)


def build_app(commands: tuple[str, ...] = COMMANDS) -> typer.Typer:
    """Build the Typer application, importing only the modules of `commands`."""
    # Rich-formatted help is disabled because its imports take longer than all others together.
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_handle_global_options)
    for name in commands:
        app.command(name)(import_module(f"tagkin.cli.commands.{name}").run_command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command. User-correctable errors print a message and exit with status 2."""
    arguments = sys.argv[1:] if arguments is None else arguments
    _configure_streams()
    # Commands allocate many objects but few cycles. At the default threshold, garbage collection
    # takes about 10% of the run time. A server allocates slowly, so it collects more often.
    gc.set_threshold(100_000 if arguments[:1] == ["review"] else 1_000_000)
    atexit.register(gc.freeze)
    requested_commands = tuple(name for name in arguments[:1] if name in COMMANDS)
    try:
        try:
            build_app(requested_commands or COMMANDS)(arguments, prog_name="tagkin")
        finally:
            _flush_stdout()
    # These match Typer's exit statuses for the same exceptions inside a command.
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    except BrokenPipeError:
        raise SystemExit(1) from None
    except TagkinError as error:
        _exit_with_error(error)
    except OSError as error:
        path_prefix = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        remedy = "Check the path, its permissions and free space."
        _exit_with_error(TagkinError(f"{path_prefix}{error.strerror or error}.", remedy=remedy))
    except MemoryError:
        remedy = "Close other programs, or work on a part of the collection."
        _exit_with_error(TagkinError("Out of memory.", remedy=remedy))


def _configure_streams() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # Closed by the caller.
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8", errors="replace"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Output is UTF-8 on every platform, and file names may contain surrogate escapes.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def _flush_stdout() -> None:
    """Flush standard output. On failure, redirect it so that shutdown does not fail again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _exit_with_error(error: TagkinError) -> None:
    from tagkin.cli.output import escape_control_characters

    print(f"Error: {escape_control_characters(str(error))}", file=sys.stderr)
    raise SystemExit(2)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"tagkin {version('tagkin')}")
        raise typer.Exit


def _handle_global_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Keyword your photos the way you already do.

    A SOURCE is a directory, table, COCO file, app database or Immich URL.
    Start with `tagkin demo`, then `tagkin review DIRECTORY`.
    """
